"""Pieces of the exact posteriors."""

from scipy import special, stats

LEVEL = 1e-4


def quadrature(size):
    """Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = special.roots_legendre(size)
    return (nodes + 1) / 2, weights / 2


def log_multinomial(counts, shapes):
    """log Pr(an ordered sample with these counts) under Dirichlet(shapes), along the last axis."""
    each = special.gammaln(shapes + counts) - special.gammaln(shapes)
    total = shapes.sum(-1)
    return each.sum(-1) - special.gammaln(total + counts.sum(-1)) + special.gammaln(total)


def p_value(samples, exact):
    p_values = stats.ttest_1samp(samples, exact[None]).pvalue
    return p_values.min() * len(p_values)
