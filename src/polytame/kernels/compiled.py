"""How kernels are compiled.

Kernels are serial and release the GIL; `threads` runs them side by side. Numba's own parallel
mode does not survive a fork. `fastmath` stays off: it would erase the rounding errors that
`double_double` recovers, and `lanes` gives vector code without it.

Numba's cache misses an edit to a callee in another file. After one, delete `__pycache__` here.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:  # noqa: SIM105
        compiled.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so each process compiles for itself.
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small piece of arithmetic into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))
