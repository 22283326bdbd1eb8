"""How a setting is declared, converted and checked.

A setting is a field of a frozen dataclass, annotated with an `About`. The same declaration gives
the Python keyword, the TOML key, the flag and its help.
"""

import math
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from popdask.errors import InputError, SettingError, suggest


@dataclass(frozen=True)
class About:
    """A setting's help and bounds. `low` and `high` are inclusive, `above` is exclusive."""

    help: str
    section: str = "Options"
    low: float | None = None
    above: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    short: str | None = None
    metavar: str | None = None
    parse: Callable[[Any], Any] | None = None
    """Turns what a user gave (text from a flag, or a Python value) into the field's type."""
    repeatable: bool = False
    hidden: bool = False


@dataclass(frozen=True)
class Setting:
    """One declared setting. `kind` is its type without `| None`, or its items' type."""

    name: str
    kind: type
    many: bool
    default: Any
    about: About

    @property
    def flag(self) -> str:
        return flag(self.name)

    def convert(self, value: Any) -> Any:
        """The value in this setting's type, or a `SettingError` that says what is allowed."""
        if value is None:
            return self.default
        if self.about.parse:
            value = self.about.parse(value)
        if not self.many:
            return self._check(value)
        single = isinstance(value, str) or not isinstance(value, Iterable)
        return tuple(self._check(item) for item in ([value] if single else value))

    def _check(self, value: Any) -> Any:
        about = self.about
        accepted, words = _KINDS[self.kind]
        if not isinstance(value, accepted) or isinstance(value, bool) != (self.kind is bool):
            raise SettingError(f"{self.flag} takes {words}, not {value!r}.")
        value = fspath(value) if isinstance(value, PathLike) else self.kind(value)
        if self.kind is float and not math.isfinite(value):
            raise SettingError(f"{self.flag} takes a finite number, not {value}.")
        if about.choices:
            if value.lower() not in about.choices:
                raise SettingError(
                    f"{self.flag} cannot be {value}. {suggest(value, about.choices)}"
                )
            return value.lower()
        if about.low is not None and value < about.low:
            raise SettingError(f"{self.flag} must be at least {about.low:,}, not {value}.")
        if about.above is not None and value <= about.above:
            raise SettingError(f"{self.flag} must be above {about.above:,}, not {value}.")
        if about.high is not None and value > about.high:
            raise SettingError(f"{self.flag} must be at most {about.high:,}, not {value}.")
        return value


_KINDS: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str | PathLike, "text"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every group of settings: converts and checks each field on creation."""

    def __post_init__(self) -> None:
        for setting in declared(type(self)):
            object.__setattr__(self, setting.name, setting.convert(getattr(self, setting.name)))

    def as_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold and the constructor takes back."""
        return asdict(self)


_DECLARED: dict[type, tuple[Setting, ...]] = {}


def flag(name: str) -> str:
    """The command line's spelling of a keyword."""
    return "--" + name.rstrip("_").replace("_", "-")


def declared(group: type[Options]) -> tuple[Setting, ...]:
    """The settings of a group, in the order of their declaration."""
    if group in _DECLARED:
        return _DECLARED[group]
    hints = get_type_hints(group, include_extras=True)
    settings = []
    for field in fields(group):
        kind, about = get_args(hints[field.name])
        if get_origin(kind) is UnionType:
            (kind,) = (part for part in get_args(kind) if part is not NoneType)
        many = get_origin(kind) is tuple
        default = None if field.default is MISSING else field.default
        item = get_args(kind)[0] if many else kind
        settings.append(Setting(field.name, item, many, default, about))
    return _DECLARED.setdefault(group, tuple(settings))


def sort_options(values: Mapping[str, Any], *groups: type[Options]) -> list[dict[str, Any]]:
    """Deal keywords or TOML keys out to the groups that declare them; refuse any other name."""
    homes = {s.flag: (index, s.name) for index, g in enumerate(groups) for s in declared(g)}
    dealt: list[dict[str, Any]] = [{} for _ in groups]
    for name, value in values.items():
        if flag(name) not in homes:
            known = (field for _, field in homes.values())
            raise SettingError(f"There is no setting called {name}. {suggest(name, known)}")
        if value is not None:
            index, field = homes[flag(name)]
            dealt[index][field] = value
    return dealt


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """The contents of a TOML file."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError.at(path, None, f"{error.strerror}. Check the path.") from None
    except ValueError as error:
        remedy = 'Save it as UTF-8, with lines such as: k = "1-10"'
        raise InputError.at(path, None, f"this is not TOML ({error}). {remedy}") from None
