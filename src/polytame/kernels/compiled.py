"""How kernels are compiled.

Kernels are serial and release the GIL; `threads` runs them side by side. Numba's own parallel
mode does not survive a fork. `fastmath` stays off: it would erase the rounding errors that
`double_double` recovers, and `lanes` gives vector code without it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from polytame.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small piece of arithmetic into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def inline_for(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Say what a call to a plain function means in compiled code."""
    options = {"forceinline": True, "error_model": "numpy"}
    return lambda body: numba.extending.overload(plain, options, strict=False)(lambda *_: body)
