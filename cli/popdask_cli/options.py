"""Typer options made from the library's declared settings."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from popdask.settings.fields import Options, Setting, declared

Command = Callable[..., None]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]
_METAVARS = {bool: " ", int: "N", float: "X", str: "TEXT"}


def with_options(
    *groups: type[Options], only: Collection[str] | None = None
) -> Callable[[Command], Command]:
    """Give a command a flag for each setting; they arrive in its `**options`, None if not given."""
    settings = [s for g in groups for s in declared(g) if only is None or s.name in only]
    # A file may turn on what is off by default. The flags that undo it would crowd the help.
    switches = [setting for setting in settings if setting.kind is bool and not setting.default]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_switches(**arguments: Any) -> None:
            for setting in switches:
                if arguments.pop(f"no_{setting.name}"):
                    arguments[setting.name] = False
            command(**arguments)

        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [*map(_parameter, settings), *map(_undoing, switches)]
        with_switches.__signature__ = Signature(own + added)  # type: ignore[attr-defined]
        with_switches.__annotations__ = {p.name: p.annotation for p in own + added}
        return with_switches

    return decorate


def _parameter(setting: Setting) -> Parameter:
    about = setting.about
    kind: Any = list[str] if about.repeatable else str if about.parse else setting.kind
    name, text = setting.flag, about.help
    if setting.default is True:
        name += f"/--no-{name[2:]}"
    if kind is bool and setting.default is None:
        text += " Start the flag with --no- to turn it off."
    elif setting.default is not False and setting.default not in (None, ()):
        text += f" Default: {setting.default}."
    option = typer.Option(
        *filter(None, (name, about.short)),
        help=text,
        metavar=about.metavar or _METAVARS[setting.kind],
        hidden=about.hidden,
        rich_help_panel=about.section,
    )
    return _keyword(setting.name, Annotated[kind | None, option])


def _undoing(setting: Setting) -> Parameter:
    option = typer.Option(f"--no-{setting.flag[2:]}", hidden=True)
    return _keyword(f"no_{setting.name}", Annotated[bool | None, option])


def _keyword(name: str, annotation: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
