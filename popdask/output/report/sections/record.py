"""The section from which the analysis can be described and repeated."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from popdask.output.report.blocks import Block, Fold, Table, Text
from popdask.output.verdict.methods import methods_paragraph
from popdask.output.verdict.references import references
from popdask.reducers.analysis import Analysis
from popdask.store.repeating import repeat_command


def paragraph(text: str) -> Iterator[Block]:
    yield Text(text, "quote")
    if works := references(text):
        yield Text("\n".join(works), "works")


def methods(analysis: Analysis) -> Iterator[Block]:
    store = analysis.store
    yield from paragraph(methods_paragraph(analysis))
    record = {name: value for name, value in store.provenance.items() if name != "history"}
    source = dict(record.get("input") or {}) if store.settings else {}
    if store.settings is not None:
        # The report is for sending, and the folders of this computer are nobody's business.
        source["file"] = PurePath(source.get("file", "DATA")).name
        source["tables"] = [PurePath(table["file"]).name for table in source.get("tables", ())]
        source["filters"] = [step["option"] for step in source.get("filters", ())]
        record["input"] = source
        if command := repeat_command(store.path, store.manifest, folders=False):
            yield Text("In the folder of the input files, this repeats the run:", "note")
            yield Text(command, "code")
        yield Fold(
            "Every setting", [_listing(store.settings.as_dict(), "As resolved for this run.")]
        )
    yield Fold("Input and versions", [_listing(record, "As recorded in the store.")])


def _listing(values: Mapping[str, Any], caption: str) -> Table:
    flat = pd.json_normalize(dict(values), sep=": ").iloc[0]
    words = [", ".join(map(str, v)) if isinstance(v, list | tuple) else str(v) for v in flat]
    table = pd.DataFrame({"name": flat.index, "value": words})
    return Table(table[~table["value"].isin(["", "None"])], caption)
