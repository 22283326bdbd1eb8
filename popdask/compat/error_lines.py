"""Errors traced back to the lines of a parameter file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any

from popdask.compat.project import Project
from popdask.errors import InputError, PopdaskError, SettingError, some
from popdask.settings.fields import flag

if TYPE_CHECKING:
    from popdask.data.genotypes import Genotypes

_COUNTS = ("individuals", "loci")
_NOT_LAYOUT = ("samples", "sites", "id_column", "join_by_order", "keep", "drop", "drop_loci")


@contextmanager
def naming_lines(project: Project | None, data: Any, reading: Mapping[str, Any]) -> Iterator[None]:
    """Add to an error the lines that it stems from, since the user may have typed no flag."""
    try:
        yield
    except (InputError, SettingError) as error:
        if project is None:
            raise
        if isinstance(error, InputError) and (fault := _layout_fault(project, data, reading)):
            raise InputError(fault) from None
        flags = set(re.findall(r"(?<!\S)--?[a-z][a-z0-9-]*", str(error)))
        flags |= {"--k"} if "-k" in flags else set()
        lines = [
            f"\n  {flag(option).replace('--k', '-k')} comes from {line}."
            for option, line in project.sources.items()
            if flag(option) in flags
        ]
        raise type(error)(f"{error}{''.join(lines)}") from None


def _layout_fault(project: Project, data: Any, reading: Mapping[str, Any]) -> str:
    """The lines that disagree with the data, found by reading them with one thing changed."""
    layout = {name: value for name, value in reading.items() if name not in _NOT_LAYOUT}
    if not isinstance(data, str | PathLike) or _read(data, layout):
        return ""
    lines = {name: line for name, line in project.sources.items() if name in project.reading}
    remedies = [
        f"{lines[name]} were {value:d}"
        for name in lines
        for value in _other_values(name, layout[name])
        if _read(data, layout | {name: value})
    ]
    if found := _read(data, layout | {name: None for name in _COUNTS if name in lines}):
        counts = zip(_COUNTS, (found.num_individuals, found.num_loci), strict=True)
        wrong = [f"{lines[n]} were {c}" for n, c in counts if n in lines and c != layout[n]]
        remedies += [" and ".join(wrong)] if wrong else []
    if remedies:
        choices = ",\n  or if ".join(remedies)
        return (
            f"The parameter files disagree with {data}. They would agree\n  if {choices}.\n"
            "Mend what is wrong, or check that they belong to these data."
        )
    if found := _read(data, {}):
        return (
            f"The parameter files disagree with {data} in more than one way. Read without them, "
            f"it has {found.num_individuals:,} individuals and {found.num_loci:,} loci, in "
            f"{found.source['format']} format. See its layout with popdask check, and mend "
            f"{some(lines.values(), 20)}."
        )
    return ""


def _other_values(option: str, value: Any) -> list[int]:
    if isinstance(value, bool):
        return [not value]
    near = {"extra_columns": range(7), "ploidy": (1, 2, 4)}.get(option, ())
    return [other for other in near if other != value]


def _read(data: Any, options: Mapping[str, Any]) -> "Genotypes | None":
    from popdask.data.reading import read

    try:
        return read(data, **options)
    except PopdaskError:
        return None
