"""Writes the files that are derived from the declared settings: `python scripts/generate.py`."""

from pathlib import Path

from popdask.settings.assignment import AssignOptions
from popdask.settings.cluster import ClusterOptions, OutputOptions
from popdask.settings.compat import TABLE_OPTIONS, ImportOptions, ProjectOptions
from popdask.settings.fields import Setting, declared
from popdask.settings.ordination import PcaOptions
from popdask.settings.reading import ReadOptions
from popdask.settings.results import ExportOptions, LookOptions, PlotOptions, Selection
from popdask.settings.run import RunSettings
from popdask.settings.subclustering import INHERITED, SubclusterOptions

ROOT = Path(__file__).parents[1]

_HEAD = '''"""The keywords of each verb, for editors and type checkers.

Written by scripts/generate.py from the declared settings. Do not edit it.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from pandas import DataFrame
'''
# Each class has the settings of a group, or those named, that its bases and its verb lack.
_CLASSES = [
    ("Table", [], ReadOptions, TABLE_OPTIONS),
    ("Read", ["Table"], ReadOptions, None),
    ("Cluster", [], ClusterOptions, None),
    ("Resume", ["Cluster"], OutputOptions, ("report", "overwrite")),
    ("Chain", [], RunSettings, INHERITED),
    ("Extend", ["Chain", "Resume"], RunSettings, None),
    ("Run", ["Extend", "Read"], ProjectOptions, None),
    ("Subcluster", ["Chain", "Cluster"], SubclusterOptions, None),
    ("Pca", ["Read"], PcaOptions, None),
    ("Assign", ["Read"], AssignOptions, None),
    ("Import", ["Table"], ImportOptions, None),
    ("Selection", [], Selection, None),
    ("Look", [], LookOptions, None),
    ("Plot", ["Selection", "Look"], PlotOptions, None),
    ("Export", ["Selection", "Look"], ExportOptions, None),
]


def _annotation(setting: Setting) -> str:
    kinds = [setting.kind.__name__, *["str"] * bool(setting.about.parse)]
    if setting.kind is str and setting.about.metavar in ("TABLE", "FILE", "WHO", "ADDRESS"):
        kinds.append("PathLike[str]")
    if setting.many:
        kinds.append(f"Iterable[{setting.kind.__name__}]")
    kinds += ["Mapping[str, str]"] * (setting.name == "covariates")
    text = " | ".join(dict.fromkeys([*kinds, "None"]))
    return f'"DataFrame | {text}"' if setting.about.metavar == "TABLE" else text


def keywords() -> str:
    text, held = _HEAD, {}
    for name, bases, group, only in _CLASSES:
        held[name] = {key for base in bases for key in held[base]}
        parents = ", ".join(f"{base}Keywords" for base in bases) or "TypedDict"
        text += f"\n\nclass {name}Keywords({parents}, total=False):\n"
        for setting in declared(group):
            if setting.name not in held[name] and (only is None or setting.name in only):
                held[name].add(setting.name)
                text += f"    {setting.name}: {_annotation(setting)}\n"
    return text


FILES = {"popdask/settings/keywords.py": keywords}

if __name__ == "__main__":
    for path, make in FILES.items():
        (ROOT / path).write_text(make(), encoding="utf-8", newline="\n")
