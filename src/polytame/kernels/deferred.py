"""Loops that run in NumPy until the work repays loading Numba. Importing this loads none of it."""

import functools
import pkgutil
import sys
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_COMPILER = "polytame.kernels.compiled"
# Loading takes about a second. A process that has spent a fifth of that is likely to go on.
_BREAK_EVEN_SECONDS = 0.2


class Loop(Generic[Arguments, Result]):
    """A plain function and its compiled equivalent, called as one."""

    seconds_spent = 0.0  # by the plain functions of all loops, as they estimate it

    def __init__(
        self, plain: Callable[Arguments, Result], seconds: Callable[..., float], kernel: str | None
    ) -> None:
        self.plain, self._seconds, self._kernel = plain, seconds, kernel

    @functools.cached_property
    def compiled(self) -> Callable[Arguments, Result]:
        found: Any = pkgutil.resolve_name(self._kernel or f"{_COMPILER}:kernel")
        return found if self._kernel else found(self.plain)  # type: ignore[no-any-return]

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if _COMPILER not in sys.modules:
            Loop.seconds_spent += self._seconds(*arguments)
            if Loop.seconds_spent < _BREAK_EVEN_SECONDS:
                with np.errstate(all="ignore"):  # as in compiled code
                    return self.plain(*arguments, **options)
        return self.compiled(*arguments, **options)


def deferred(
    seconds: Callable[..., float], kernel: str | None = None
) -> Callable[[Callable[Arguments, Result]], Loop[Arguments, Result]]:
    """Pair a plain function with the kernel at "module:name", or else with itself compiled.

    `seconds` estimates the plain function's time from its arguments. No clock is read, so a
    program takes the same path on every run.
    """
    return lambda plain: Loop(plain, seconds, kernel)
