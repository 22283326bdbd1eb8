"""The shell line that makes a store again, from its history and the declared settings."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from popdask.settings.fields import Options, Setting, declared
from popdask.settings.reading import ReadOptions, tables_in
from popdask.settings.run import RunSettings
from popdask.store.manifest import Manifest
from popdask.store.shell import shell_line

_NEVER_FILES = ("COLUMN", "NAME", "CODE")


def run_record(data: Any, reading: Mapping[str, Any], settings: RunSettings) -> dict[str, Any]:
    """What the history keeps of a new run; nothing if some of its input was given in memory."""
    if not isinstance(data, str | os.PathLike) or any(
        hasattr(table, "columns") for table in tables_in(reading)
    ):
        return {}
    options, given = ReadOptions(**reading), {}
    for setting in declared(ReadOptions):
        if (value := getattr(options, setting.name)) != setting.default:
            located = [_located(setting, item) for item in (value if setting.many else [value])]
            given[setting.name] = located if setting.many else located[0]
    return {"data": {"file": _absolute(data)}, "reading": given, "settings": _needed(settings)}


def with_totals_replaced(
    provenance: dict[str, Any], since: int, totals: Collection[str]
) -> dict[str, Any]:
    """The unfinished extensions in the history, from `since` on, give way to these totals."""
    history = list(provenance["history"])
    for index, entry in list(enumerate(history))[since:]:
        changes = {n: value for n, value in entry.get("changes", {}).items() if n not in totals}
        unconverged = entry.get("unconverged", False) and "sweeps" not in totals
        history[index] = entry | {"changes": changes, "unconverged": unconverged}
    return provenance | {"history": history}


def repeat_command(store: Path, manifest: Manifest, *, folders: bool = True) -> str | None:
    """One `run`, followed by each `extend` if no single run gives the same chains.

    Without `folders`, files have only their names, as suits a report that is sent to others.
    """
    first, *later = manifest.provenance.get("history") or [{}]
    if manifest.settings is None or "data" not in first:
        return None
    output, at_once = f"{store.stem}-again.zarr", _made_by_one_run(manifest)
    settings = _needed(manifest.settings) if at_once else first["settings"]
    words = [*_words(RunSettings, settings), *_words(ReadOptions, first["reading"])]
    lines = [["popdask", "run", first["data"], "-o", output, *words]]
    for entry in () if at_once else later:
        words = [*_words(RunSettings, entry.get("changes", {}))]
        if words := words + ["--unconverged"] * bool(entry.get("unconverged")):
            lines.append(["popdask", "extend", output, *words])

    def text(word: Any) -> str:
        if isinstance(word, dict):
            # Windows' rules split the paths of every system.
            return word["file"] if folders else PureWindowsPath(word["file"]).name
        return str(word)

    return " && ".join(shell_line(map(text, line)) for line in lines)


def _made_by_one_run(manifest: Manifest) -> bool:
    settings = manifest.run_settings
    if not (settings.k and settings.sweeps and settings.draws):
        return False
    return all(
        one.sweeps == settings.sweeps
        and one.first_draws * settings.sweeps == settings.draws * one.first_sweeps
        for one in (plan.schedule for plan in manifest.plans.values())
    )


def _needed(settings: RunSettings) -> dict[str, Any]:
    """The settings off their defaults, and those whose default one of the others would move."""
    if settings.idle:
        settings = replace(settings.without_idle(), seed=settings.seed)
    given = {name: getattr(settings, name) for name in settings.changed}
    implied = vars(RunSettings(**given))
    return given | {name: value for name, value in vars(settings).items() if value != implied[name]}


def _located(setting: Setting, value: Any) -> Any:
    """A value that names a file is marked as one, and made absolute."""
    named = setting.about.choices or (setting.about.metavar or "").startswith(_NEVER_FILES)
    if isinstance(value, str) and not named and os.path.isfile(_absolute(value)):  # noqa: PTH113
        return {"file": _absolute(value)}
    return value


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111 (Path's can raise)


def _words(group: type[Options], values: Mapping[str, Any]) -> Iterator[Any]:
    for setting in (setting for setting in declared(group) if setting.name in values):
        value, flag = values[setting.name], setting.about.short or setting.flag
        if isinstance(value, bool):
            yield setting.flag if value else f"--no-{setting.flag[2:]}"
        elif setting.many and not setting.about.repeatable:
            yield from (flag, ",".join(map(str, value)))
        else:
            for item in value if setting.many else [value]:
                yield from (flag, item)
