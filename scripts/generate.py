"""Writes the files that are derived from the declared settings: `python scripts/generate.py`."""

import inspect
import re
from pathlib import Path

import typer

import popdask
from popdask.api.ancestry import Ancestry
from popdask.api.assigning import Assignment
from popdask.api.results import Results
from popdask.settings.assignment import AssignOptions
from popdask.settings.cluster import ClusterOptions, OutputOptions
from popdask.settings.compat import TABLE_OPTIONS, ImportOptions, ProjectOptions
from popdask.settings.fields import Setting, declared
from popdask.settings.ordination import PcaOptions
from popdask.settings.reading import ReadOptions
from popdask.settings.results import ExportOptions, LookOptions, PlotOptions, Selection
from popdask.settings.run import RunSettings
from popdask.settings.subclustering import INHERITED, SubclusterOptions
from popdask_cli.app import app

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


def _line(*cells: object) -> str:
    return "| " + " | ".join(" ".join(str(c).split()).replace("|", "\\|") for c in cells) + " |\n"


def _slug(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _summary(thing: object) -> str:
    return (inspect.getdoc(thing) or "").split("\n\n")[0]


def reference() -> str:
    """Options that several commands share are listed once, under the title of their panel."""
    commands, panels = typer.main.get_command(app).commands, {}
    text = (
        "# Reference\n\nWritten by `scripts/generate.py` from the declarations. In Python an "
        "option "
        "`--min-maf` is the\nkeyword `min_maf`.\n\n## Commands\n"
    )
    for name, command in commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = " ".join([name, *((p.metavar or p.name).upper() for p in arguments)])
        text += f"\n### popdask {usage}\n\n{' '.join(command.help.split())}\n"
        own, shared = [], {}
        for option in command.params:
            if option in arguments or option.hidden:
                continue
            flags = ", ".join(f"`{flag}`" for flag in (*option.opts, *option.secondary_opts))
            row = _line(flags, option.help or "")
            if (panel := option.rich_help_panel) and panel != "Options":
                shared.setdefault(panel, []).append((option.opts[0], row))
            else:
                own.append(row)
        text += f"\n{_TABLE}{''.join(own)}" if own else ""
        for panel, rows in shared.items():
            panels.setdefault(panel, {}).update((row, None) for _, row in rows)
        links = [f"[{panel.lower()}](#{_slug(panel)})" for panel in shared]
        text += f"\nIt also takes options for: {', '.join(links)}.\n" if links else ""
    text += (
        "\n## Shared options\n\n`popdask COMMAND --help` shows which of a group a command takes.\n"
    )
    text += "".join(f"\n### {panel}\n\n{_TABLE}{''.join(rows)}" for panel, rows in panels.items())
    text += "\n## Python\n"
    for title, owner in _PYTHON.items():
        names = popdask.__all__ if owner is popdask else [n for n in vars(owner) if n[0] != "_"]
        text += f"\n### {title}\n\n| Name | |\n|---|---|\n"
        text += "".join(_line(f"`{name}`", _summary(getattr(owner, name))) for name in names)
    return text


_TABLE = "| Option | |\n|---|---|\n"
_PYTHON = {
    "The package `popdask`": popdask,
    "Results, from `run` and `open`": Results,
    "One solution, from `Results.sel`": Ancestry,
    "An assignment, from `assign`": Assignment,
}
FILES = {"popdask/settings/keywords.py": keywords, "docs/reference.md": reference}

if __name__ == "__main__":
    for path, make in FILES.items():
        (ROOT / path).write_text(make(), encoding="utf-8", newline="\n")
