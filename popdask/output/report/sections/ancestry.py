"""The sections of bar plots. Individuals keep one order through all of them."""

from collections.abc import Iterator

import pandas as pd

from popdask.errors import SettingError, span
from popdask.output.figures.ancestry import KEY, comparison_k, mode_rows, row
from popdask.output.figures.arrangement import Arrangement, arrange
from popdask.output.figures.bars import Row, draw_bars
from popdask.output.report.blocks import (
    WIDTH,
    Block,
    Fold,
    Heading,
    Menu,
    Picture,
    Table,
    Text,
    plot,
)
from popdask.reducers.alignment.matching import g_prime
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k.criteria import featured_k, richest_model
from popdask.reducers.summary import r_posterior
from popdask.reducers.tables import mode_table, moved_individuals
from popdask.settings.results import PlotOptions

_OPTIONS = PlotOptions(width=WIDTH, sort="ancestry")
_MAX_CORNERS = 15_000
"""A figure with more individuals times clusters is embedded as pixels."""
_MINOR_MODES = 2
_MOST_MOVED, _MOST_IN_MENU = 20, 30


@remembered
def _arrangement(analysis: Analysis) -> Arrangement:
    model = richest_model(analysis)
    k = featured_k(analysis, model)
    # Sorting by clusters that the data do not support would draw a gradient out of noise.
    options = _OPTIONS if k > 1 else PlotOptions(sort="input")
    return arrange(analysis, options, analysis.fit(model, k).major.q)


def bars(analysis: Analysis, rows: list[Row], caption: str, model: str = "") -> Picture:
    large = sum(each.q.size for each in rows) > _MAX_CORNERS
    drawing = draw_bars(rows, _arrangement(analysis), _OPTIONS, caption=caption, as_image=large)
    models = [m for m in analysis.models if any(m in each.label.split("\n") for each in rows)]
    ks = sorted({each.q.sizes["cluster"] for each in rows})
    return Picture(drawing, f"{model or ' '.join(models)} K{span(ks)}")


def supported(analysis: Analysis) -> Iterator[Block]:
    """The picture that goes with the verdict."""
    fits = [analysis.fit(m, k) for m in analysis.originals if (k := featured_k(analysis, m)) > 1]
    if fits:
        rows = [row(fit, fit.major, f"{fit.model}\nK = {fit.k}") for fit in fits]
        yield bars(analysis, rows, KEY)


def all_k(analysis: Analysis) -> Iterator[Block]:
    for model in analysis.originals:
        fits = [fit for fit in analysis.fits(model) if fit.k > 1]
        if not fits:
            continue
        yield Heading(model)
        rows = [row(fit, fit.major, f"K = {fit.k}") for fit in fits]
        yield bars(analysis, rows, f"The major mode at each K under {model}. {KEY}", model)
        if split := [fit for fit in fits if len(fit.modes) > 1]:
            best = featured_k(analysis, model)
            nearest = sorted(
                sorted(split, key=lambda fit: abs(fit.k - best))[:4], key=lambda fit: fit.k
            )
            rows = [each for fit in nearest for each in mode_rows(fit, 1 + _MINOR_MODES)]
            table = pd.concat(
                {f.k: mode_table(f).assign(least_similarity=f.threshold) for f in split},
                names=["k"],
            )
            rule = (
                "Chains are in one mode while their mean G' is above the least similarity, which "
                "allows for their Monte Carlo noise. A mode of one chain has no H'."
            )
            picture = bars(analysis, rows, f"The commonest modes near K = {best}. {KEY}", model)
            yield Fold("Minor modes", [picture, Table(table, rule)])
    yield from _one_at_a_time(analysis)


def _one_at_a_time(analysis: Analysis) -> Iterator[Block]:
    """Each model alone, and all together, at the K nearest to the supported one."""
    models, best = analysis.originals, featured_k(analysis, richest_model(analysis))
    sets = {model: [model] for model in models} | ({"All models": models} if models[1:] else {})
    keys = [(name, k) for name, own in sets.items() for k in analysis.ks(own[0]) if k > 1]
    keys = [key for key in keys if all(key[1] in analysis.ks(model) for model in sets[key[0]])]
    nearest, pictures = sorted(keys, key=lambda key: abs(key[1] - best))[:_MOST_IN_MENU], {}
    for name, k in (key for key in keys if key in nearest):
        fits = [analysis.fit(model, k) for model in sets[name]]
        rows = [row(fit, fit.major, f"{fit.model}\nK = {k}") for fit in fits]
        pictures[f"{name}, K = {k}"] = bars(analysis, rows, KEY)
    if len(pictures) > 1:
        yield Heading("One K at a time")
        yield Menu("Model and K", dict(pictures), "{}, K = {}".format(*nearest[0]))


def compared(analysis: Analysis) -> Iterator[Block]:
    models = analysis.originals
    try:
        k = comparison_k(analysis, models)
    except SettingError:
        k = 1
    if len(models) > 1 and k > 1:
        fits = [analysis.fit(model, k) for model in models]
        rows = [row(fit, fit.major, fit.model) for fit in fits]
        yield bars(analysis, rows, f"The models at K = {k}, in the same colours and order. {KEY}")
        first, *others = fits
        for other in others:
            similarity = g_prime(first.major.q, other.major.q)
            moved = moved_individuals(first.major.q, other.major.q)[:_MOST_MOVED]
            caption = (
                f"Moved is the share of ancestry that changed cluster. Before is {first.model} and "
                f"after is {other.model}; each gives the main cluster and its share."
            )
            title = f"The individuals that {other.model} moved most ({similarity:.0%} alike in all)"
            yield Fold(title, [Table(moved, caption)])


def locations(analysis: Analysis) -> Iterator[Block]:
    if any("r" in group and k > 1 for (_, k), group in analysis.finished.items()):
        yield plot(analysis, "r")


def sensitivity(analysis: Analysis) -> Iterator[Block]:
    for model in analysis.originals:
        for name in analysis.variants(model):
            yield Heading(name)
            shared = [k for k in analysis.ks(name) if k > 1 and k in analysis.ks(model)]
            if not shared:
                yield Text("No K above 1 has finished in both it and its original.", "note")
                continue
            k = comparison_k(analysis, [model, name])
            original, variant = analysis.fit(model, k), analysis.fit(name, k)
            rows = [
                row(original, original.major, "original"),
                row(variant, variant.major, str(analysis.variant(name))),
            ]
            caption = f"{model} at K = {k} above its variant, for the individuals in both. {KEY}"
            yield bars(analysis, rows, caption)
            pairs = {k: (analysis.fit(model, k), analysis.fit(name, k)) for k in shared}
            table = pd.DataFrame(
                [
                    (g_prime(a.major.q, b.major.q), r_posterior(a)[0], r_posterior(b)[0])
                    for a, b in pairs.values()
                ],
                pd.Index(shared, name="k"),
                ["similarity", "original_r", "variant_r"],
            )
            yield Table(
                table, "Similarity is G' between the two. A variant has no say in the choice of K."
            )
