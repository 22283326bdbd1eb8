"""The section from which the analysis can be described and repeated."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from popdask.output.methods import methods_paragraph
from popdask.output.report.blocks import Block, Fold, Table, Text
from popdask.reducers.analysis import Analysis


def methods(analysis: Analysis) -> Iterator[Block]:
    store = analysis.store
    yield Text(methods_paragraph(analysis), "quote")
    if store.settings is not None:
        yield Fold(
            "Every setting", [_listing(store.settings.as_dict(), "As resolved for this run.")]
        )
    yield Fold("Input and versions", [_listing(store.provenance, "As recorded in the store.")])


def _listing(values: Mapping[str, Any], caption: str) -> Table:
    flat = pd.json_normalize(dict(values), sep=": ").iloc[0]
    words = [", ".join(map(str, v)) if isinstance(v, list | tuple) else str(v) for v in flat]
    return Table(pd.DataFrame({"name": flat.index, "value": words}), caption)
