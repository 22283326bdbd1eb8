"""The section from which the analysis can be described and repeated."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from popdask.output.report.blocks import Block, Fold, Table, Text
from popdask.output.verdict.methods import methods_paragraph
from popdask.output.verdict.references import references
from popdask.reducers.analysis import Analysis
from popdask.settings.fields import declared
from popdask.settings.run import RunSettings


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
        yield Text(
            "To repeat the run, add to this command the tables, filters and layout listed under "
            "Input and versions.",
            "note",
        )
        yield Text(_command(store.settings.without_idle(), source["file"]), "code")
        longer = sorted({g.attrs["sweeps"] for g in analysis.stored.values()})[1:]
        if longer and store.settings.fixed_length:
            yield Text(f"Some K were then extended, to as many as {longer[-1]:,} sweeps.", "note")
        yield Fold(
            "Every setting", [_listing(store.settings.as_dict(), "As resolved for this run.")]
        )
    yield Fold("Input and versions", [_listing(record, "As recorded in the store.")])


def _command(settings: RunSettings, data: str) -> str:
    words = ["popdask", "run", data, "-o", "again.zarr"]
    for setting in declared(RunSettings):
        value = getattr(settings, setting.name)
        if setting.name not in settings.changed:
            continue
        if isinstance(value, bool):
            words.append(setting.flag if value else f"--no-{setting.flag[2:]}")
        elif setting.name == "covariates":
            words += [word for entry in value for word in (setting.flag, entry)]
        else:
            text = ",".join(map(str, value)) if setting.many else str(value)
            words += [setting.about.short or setting.flag, text]
    return shlex.join(words)


def _listing(values: Mapping[str, Any], caption: str) -> Table:
    flat = pd.json_normalize(dict(values), sep=": ").iloc[0]
    words = [", ".join(map(str, v)) if isinstance(v, list | tuple) else str(v) for v in flat]
    table = pd.DataFrame({"name": flat.index, "value": words})
    return Table(table[~table["value"].isin(["", "None"])], caption)
