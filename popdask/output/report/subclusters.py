"""The index of the runs inside a store's clusters."""

from collections.abc import Mapping

import pandas as pd

import popdask
from popdask.output.figures.ancestry import KEY, row
from popdask.output.report.blocks import Table
from popdask.output.report.page import templates
from popdask.output.report.sections import ancestry
from popdask.reducers.analysis import Analysis
from popdask.reducers.fit import Fit


def index_html(
    parent: Analysis,
    fit: Fit,
    rule: str,
    clusters: pd.DataFrame,
    individuals: pd.DataFrame,
    inside: Mapping[int, Analysis],
) -> str:
    left_out = individuals.loc[~individuals["member"], ["cluster", "ancestry"]]
    if (sites := parent.labels()) is not None:
        left_out.insert(0, "site", sites[left_out.index])
    caption = "Each one's main cluster, and its ancestry from that cluster."
    return (
        templates()
        .get_template("subclusters.html")
        .render(
            name=parent.store.path.stem,
            version=popdask.__version__,
            rule=rule,
            picture=[ancestry.bars(parent, [row(fit, fit.major, f"K = {fit.k}")], KEY)],
            clusters=clusters.to_dict("index"),
            pictures={number: list(ancestry.supported(one)) for number, one in inside.items()},
            left_out=[Table(left_out, caption)] if len(left_out) else [],
        )
    )
