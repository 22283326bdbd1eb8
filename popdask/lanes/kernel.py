"""Compiling kernels, and binding them to their arrays.

A chain's arrays are made once and changed in place. So a kernel's types are checked once, when it
is bound, and each later call goes straight to compiled code.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

import popdask.lanes.indexing  # noqa: F401  (teaches numba about tables)
from popdask.lanes.arrays import Constant
from popdask.lanes.cache import enable_caching

Step = Callable[..., None]

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INLINE: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
_LATER = {int: numba.int64, float: numba.float64, bool: numba.boolean}

inline: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(**_INLINE)
"""Marks a function that only kernels call."""


class Kernel:
    """A function that Python calls. It is compiled on first use, and only then."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.__doc__ = function.__doc__
        self.cached = function.__module__.startswith("popdask.")
        """Only the package's own sources are in the cache's key."""
        code, annotations = function.__code__, function.__annotations__
        self._constant = [annotations[n] is Constant for n in code.co_varnames[: code.co_argcount]]
        self._compiled: dict[tuple[Any, ...], Step] = {}

    def bind(self, *arguments: Any) -> Step:
        """The kernel with its arguments fixed.

        The last ones may be the types `int`, `float` or `bool`; those are given at each call.
        """
        signature = tuple(map(_type_of, arguments, self._constant))
        if len(arguments) != len(self._constant):
            raise TypeError(f"{self.function.__name__} takes {len(self._constant)} arguments")
        if signature not in self._compiled:
            self._compiled[signature] = self._compile(signature)
        given = (argument for argument in arguments if not isinstance(argument, type))
        return partial(self._compiled[signature], *given)

    def __call__(self, *arguments: Any) -> None:
        self.bind(*arguments)()

    @global_compiler_lock
    def _compile(self, signature: tuple[Any, ...]) -> Step:
        function = self.function
        copy = FunctionType(function.__code__, function.__globals__)
        label = hashlib.sha256(repr((function.__code__.co_filename, signature)).encode())
        copy.__qualname__ = f"{function.__name__}_{label.hexdigest()[:12]}"
        dispatcher = numba.njit(**_OPTIONS)(copy)
        if self.cached:
            enable_caching(dispatcher)
        entry = dispatcher.compile(signature)
        _ALIVE.append(dispatcher)
        return entry


# An entry point does not keep its machine code alive; its dispatcher does.
_ALIVE: list[Any] = []


def _type_of(argument: Any, constant: bool) -> Any:
    if constant:
        return numba.types.literal(int(argument))
    return _LATER[argument] if isinstance(argument, type) else numba.typeof(argument)
