"""The hybrid classes that were found, and how far the loci can tell them apart."""

from collections.abc import Iterator

import numpy as np

from popdask.errors import listed
from popdask.output.look import clusters_in_words
from popdask.output.verdict.findings import Finding, Level
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import SIMULATED, class_power, class_table, classified

_SURE, _RELIABLE = 0.9, 0.9


def class_in_words(name: str) -> str:
    kind, _, side = name.partition("_")
    return f"{kind}{' to' * (kind != 'pure')} {clusters_in_words([int(side)], 2)}" if side else kind


def headline(analysis: Analysis) -> str:
    """Empty unless the main model has classes."""
    fits = classified(analysis)
    if not fits or fits[0].model != analysis.originals[0]:
        return ""
    if np.diag(class_power(analysis, fits[0]))[:2].mean() < 0.6:
        return "These loci cannot tell hybrids from pure individuals."
    table = class_table(fits[0].major)
    hybrid = 1 - table["pure_1"] - table["pure_2"]
    text = f"{(hybrid >= _SURE).sum():,} of {len(table):,} individuals are hybrids"
    unsure = ((hybrid > 1 - _SURE) & (hybrid < _SURE)).sum()
    return f"{text}, and {unsure:,} more may be." if unsure else f"{text}."


def classes(analysis: Analysis) -> Iterator[Finding]:
    for fit in classified(analysis):
        table = class_table(fit.major)
        sure = table["class"][table.iloc[:, 1:].max(axis=1) >= _SURE]
        counts = sure.value_counts().reindex(table.columns[1:]).dropna().astype(int)
        found = listed(f"{count:,} {class_in_words(str(name))}" for name, count in counts.items())
        text = (
            f"With a probability of at least {_SURE:g}: {found or 'none'}. Later generations of "
            "crosses are put in the nearest of the six classes."
        )
        yield Finding("Hybrids", "note", text)
        power = class_power(analysis, fit)
        right = dict(zip(power.index, np.diag(power), strict=True))
        level: Level = "good" if min(right.values()) >= _RELIABLE else "warning"
        each = listed(f"{share:.0%} of {class_in_words(name)}" for name, share in right.items())
        yield Finding("Power", level, f"In simulations, these loci rightly class {each}.")


def methods(analysis: Analysis) -> Iterator[str]:
    if classified(analysis):
        yield (
            "The shares of the six hybrid classes were inferred, and power was measured on "
            f"{SIMULATED} individuals of each class, simulated from the parental frequencies with "
            "their uncertainty."
        )
