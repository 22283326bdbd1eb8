"""Typer options made from the library's declared settings."""

from collections.abc import Callable, Collection
from inspect import Parameter, signature
from typing import Annotated, Any, TypeVar

import typer

from popdask.settings.fields import Options, Setting, declared

Command = TypeVar("Command", bound=Callable[..., None])


def with_options(
    *groups: type[Options], only: Collection[str] | None = None
) -> Callable[[Command], Command]:
    """Give a command a flag for each setting; they arrive in its `**options`, None if not given."""

    def decorate(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        settings = [s for g in groups for s in declared(g) if only is None or s.name in only]
        added = [_parameter(setting) for setting in settings]
        command.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__.update({p.name: p.annotation for p in added})
        return command

    return decorate


def _parameter(setting: Setting) -> Parameter:
    about = setting.about
    kind: Any = list[str] if about.repeatable else str if about.parse else setting.kind
    name = setting.flag
    if kind is bool and setting.default is not False:
        name += f"/--no-{name[2:]}"
    shown = setting.default is not False and setting.default not in (None, ())
    option = typer.Option(
        *filter(None, (name, about.short)),
        help=about.help,
        metavar=about.metavar,
        hidden=about.hidden,
        rich_help_panel=about.section,
        show_default=str(setting.default) if shown else False,
    )
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return Parameter(setting.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
