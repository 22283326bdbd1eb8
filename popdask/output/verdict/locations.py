"""What the sampling design did to the result: LOCPRIOR's r, and the two variants of a model."""

from collections.abc import Iterator

import numpy as np

from popdask.output.verdict.findings import Finding
from popdask.reducers.alignment.matching import g_prime
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k, supported_k
from popdask.reducers.summary import R_LEVEL, r_posterior

_INFORMATIVE = 1.5
"""Hubisz et al. read an r near or below 1 as informative locations."""
_UNINFORMATIVE = 5.0
SAME_PICTURE = 0.9


def informative(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        if not any("r" in analysis.finished[model, k] for k in analysis.ks(model)):
            continue
        if supported_k(analysis, model) == 1:
            text = f"{model}: with no structure to explain, r says nothing about the locations."
            yield Finding("Locations", "note", text)
            continue
        k = featured_k(analysis, model)
        r, low, high = r_posterior(analysis.fit(model, k))
        if np.isnan(r):
            continue
        settings = analysis.store.settings
        if settings and settings.r is not None:
            text = f"{model}: r was held at {r:.3g}, so it cannot say whether locations matter."
            yield Finding("Locations", "note", text)
            continue
        if r <= _INFORMATIVE:
            reading = "are informative about ancestry"
        elif r <= _UNINFORMATIVE:
            reading = "are only weakly informative about ancestry"
        else:
            reading = "say little about ancestry"
        text = (
            f"{model}: the sampling locations {reading}. At K = {k}, r = {r:.3g} ({R_LEVEL:.0%} "
            f"interval {low:.3g} to {high:.3g}); near or below 1 means informative."
        )
        yield Finding("Locations", "good" if r <= _INFORMATIVE else "note", text)


def variants(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        k = featured_k(analysis, model)
        for name in analysis.variants(model):
            if k == 1 or k not in analysis.ks(name):
                continue
            original, variant = analysis.fit(model, k), analysis.fit(name, k)
            similarity = g_prime(original.major.q, variant.major.q)
            same = similarity >= SAME_PICTURE
            result = f"{model} at K = {k} gives {'the same' if same else 'a different'} picture"
            if analysis.variant(name) == "balanced":
                text = (
                    f"On a balanced subsample of {variant.major.q.sizes['sample']:,} individuals, "
                    f"{result} ({similarity:.0%} alike)."
                )
                if not same:
                    text += " The clusters may reflect uneven sampling, or need the full sample."
                yield Finding("Sensitivity", "good" if same else "warning", text)
                continue
            text = f"With the locations shuffled, {result} ({similarity:.0%} alike)"
            before, after = r_posterior(original)[0], r_posterior(variant)[0]
            text += f", and r goes from {before:.3g} to {after:.3g}. "
            if same:
                text += "The prior did not make these clusters."
            else:
                text += "The true locations carry information that the genotypes alone lack."
            yield Finding("Sensitivity", "good" if same else "note", text)
