"""How kernels are compiled.

Kernels are serial and release the GIL; `threads` runs them side by side. Numba's own parallel
mode does not survive a fork. `fastmath` stays off: it would erase the rounding errors that
`double_double` recovers, and `lanes` gives vector code without it.
"""

import contextlib
import pkgutil
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event

from polytame.kernels.cache import KernelCache
from polytame.kernels.deferred import Form, Function, unregistered
from polytame.process import FORK_LOCK
from polytame.progress import status


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    with FORK_LOCK:
        while unregistered:
            _register(*unregistered.pop())
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small piece of arithmetic into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def inline_for(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Say what a call to a plain function means in compiled code."""
    return lambda body: _register(plain, body)


def _register(plain: Callable[..., Any], form: Form) -> None:
    def body(*_: Any) -> Any:
        return pkgutil.resolve_name(form) if isinstance(form, str) else form or plain

    options = {"forceinline": True, "error_model": "numpy"}
    numba.extending.overload(plain, options, strict=False)(body)


class _Notice(event.Listener):  # type: ignore[misc]
    """Says why nothing seems to happen. Numba compiles in one thread at a time."""

    def __init__(self) -> None:
        self._line, self._outermost = contextlib.ExitStack(), None

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self._outermost is None and isinstance(dispatcher._cache, KernelCache):
            self._outermost = dispatcher
            self._line.enter_context(status(f"Compiling {dispatcher.__name__}, for later runs too"))

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._outermost:
            self._outermost = None
            self._line.close()


event.register("numba:compile", _Notice())
