"""When this process loaded the package, and what a fork must wait for.

A child has only the thread that forked, so a lock that another thread held stays held for ever.
A fork therefore waits until no other thread is compiling, or importing on our behalf.
"""

import _imp

# This and `logging` lock themselves for a fork, and other threads need those locks to finish.
# Hooks run last first, so importing them here makes them take their turn after ours.
import concurrent.futures.thread  # noqa: F401
import contextlib
import functools
import os
import sys
import threading
import time
import traceback
from types import FrameType

LOADED_AT = time.time()
FORK_LOCK = threading.RLock()  # held around short work that a fork must not cut in two

_LONGEST_IMPORT = 60.0  # seconds; an import may itself be waiting for the thread that forks
_held: list[contextlib.ExitStack] = []


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "polytame"


def _is_importing(innermost: FrameType) -> bool:
    """Whether a thread is loading one of our modules, or one that our code asked for."""
    loading = False
    for frame, _ in traceback.walk_stack(innermost):
        code = frame.f_code
        loading = loading or code.co_name == "<module>" or "importlib._boot" in code.co_filename
        if loading and _is_ours(frame.f_globals.get("__name__", "")):
            return True
    return False


def _take_locks(locks: contextlib.ExitStack) -> None:
    """Keep other threads from starting to compile or import. Numba may not be loaded yet."""
    unloaded = contextlib.nullcontext()
    compiler = sys.modules.get("numba.core.compiler_lock")
    locks.enter_context(getattr(compiler, "global_compiler_lock", unloaded))
    locks.enter_context(FORK_LOCK)
    _imp.acquire_lock()
    locks.callback(_imp.release_lock)
    llvm = getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None)
    locks.enter_context(getattr(llvm, "_lock", unloaded))


def _before_fork() -> None:
    deadline = time.monotonic() + _LONGEST_IMPORT
    while True:
        with contextlib.ExitStack() as locks:
            _take_locks(locks)
            others = sys._current_frames()
            del others[threading.get_ident()]
            if not any(map(_is_importing, others.values())) or time.monotonic() > deadline:
                _held.append(locks.pop_all())
                return
        time.sleep(0.01)


def _after_fork() -> None:
    if _held:  # Ctrl-C may have ended the wait
        _held.pop().close()


def _renew_property_locks() -> None:
    """Python 3.11 computes a cached property under one lock for the whole class."""
    modules = [module for name, module in sys.modules.items() if _is_ours(name)]
    values = (value for module in modules for value in vars(module).values())
    for kind in {value for value in values if isinstance(value, type)}:
        for member in vars(kind).values():
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
    if sys.version_info < (3, 12):
        os.register_at_fork(after_in_child=_renew_property_locks)
