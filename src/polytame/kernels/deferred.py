"""Loops that run in NumPy until the work repays Numba. Importing this loads none of Numba."""

import contextlib
import functools
import math
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
Form = str | Callable[..., Any] | None  # "module:name", source to compile, or the plain source

IS_JIT_DISABLED = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
MANY_ROWS = 2**18  # a table this long goes to the kernels at once

_COMPILER = "polytame.kernels.compiled"
# A process that has spent a good part of a cost in plain loops is likely to go on. Loading Numba
# and cached code takes about a second, and compiling the loops of one job 5 to 25.
_SECONDS_BEFORE_LOADING = 0.8
_SECONDS_BEFORE_COMPILING = 3.0
_OWN_SHARE_OF_COMPILING = 0.02  # so that a small job of a new kind does not wait after other work

_repeats = ContextVar("polytame_repeats", default=1.0)
unregistered: list[tuple[Callable[..., Any], Form]] = []  # shared functions, until Numba is told


class Loop(Generic[Arguments, Result]):
    """A plain function and its compiled equivalent, called as one."""

    seconds_spent = 0.0  # by the plain functions of all loops, as they estimate it
    patience = math.inf if IS_JIT_DISABLED else 1.0  # scales every wait: 0 compiles at once

    def __init__(
        self,
        plain: Callable[Arguments, Result],
        seconds: Callable[..., float],
        kernel: Form,
        compile_seconds: float,
    ) -> None:
        self.plain, self._seconds, self._kernel = plain, seconds, kernel or plain
        self._compile_seconds, self._own_seconds, self._is_repaid = compile_seconds, 0.0, False

    @functools.cached_property
    def compiled(self) -> Callable[Arguments, Result]:
        if isinstance(self._kernel, str):
            return pkgutil.resolve_name(self._kernel)  # type: ignore[no-any-return]
        return pkgutil.resolve_name(f"{_COMPILER}:kernel")(self._kernel)  # type: ignore[no-any-return]

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if self._is_repaid or self._repays(self._seconds(*arguments, **options)):
            self._is_repaid = True
            return self.compiled(*arguments, **options)
        with np.errstate(all="ignore"):  # as in compiled code
            return self.plain(*arguments, **options)

    def _repays(self, seconds: float) -> bool:
        seconds *= _repeats.get()
        self._own_seconds += seconds
        Loop.seconds_spent += seconds
        spent, patience = Loop.seconds_spent, Loop.patience
        share = _OWN_SHARE_OF_COMPILING if spent >= patience * _SECONDS_BEFORE_COMPILING else 1.0
        if self._own_seconds >= patience * share * self._compile_seconds:
            return True
        is_loaded = _COMPILER in sys.modules and patience < math.inf
        return (is_loaded or spent >= patience * _SECONDS_BEFORE_LOADING) and self._is_cached

    @functools.cached_property
    def _is_cached(self) -> bool:
        from polytame.kernels.stamps import has_entries

        if isinstance(self._kernel, str):  # it may name a class that calls its module's kernels
            return has_entries(self._kernel.partition(":")[0])
        return has_entries(self._kernel.__module__, self._kernel.__name__)


def deferred(
    seconds: Callable[..., float], kernel: Form = None, compile_seconds: float = 1.0
) -> Callable[[Callable[Arguments, Result]], Loop[Arguments, Result]]:
    """Pair a plain function with its kernel, or else with itself compiled.

    `seconds` estimates the plain function's time from its arguments. No clock is read, so a
    program takes the same path on every run that finds the same cache.
    """
    return lambda plain: Loop(plain, seconds, kernel, compile_seconds)


@contextlib.contextmanager
def repeated(times: float) -> Iterator[None]:
    """Count the work in this block so many times, since that much like it is to come."""
    token = _repeats.set(times)
    try:
        yield
    finally:
        _repeats.reset(token)


def shared(compiled: Form = None) -> Callable[[Function], Function]:
    """Let kernels call a plain function. They compile its own source, or else `compiled`."""

    def note(plain: Function) -> Function:
        unregistered.append((plain, compiled))
        return plain

    return note


def pass_seconds(rows: int, operations: float) -> float:
    """A NumPy operation takes about half a microsecond, and as long again for each 1,000 rows.

    Many rows are worth any wait: kernels pass over them with no memory of their own.
    """
    is_many = 2 * rows >= MANY_ROWS  # threads take such a table in halves
    return 3600.0 if is_many else operations * (6e-7 + 5e-10 * rows)
