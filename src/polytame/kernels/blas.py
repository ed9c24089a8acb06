"""Hold BLAS to one thread. Most have one count for the whole process, so users share a hold."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import ThreadpoolController

from polytame.process import FORK_LOCK

_holders: list[tuple[int, int]] = []  # a thread's identity, and the modules loaded at its hold
_shared_hold = contextlib.ExitStack()  # restores the counts that belong to the whole process


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Run every loaded BLAS on one thread, until the last such block in any thread ends."""
    if (holder := (threading.get_ident(), len(sys.modules))) in _holders:
        yield  # an outer block holds all that are loaded
        return
    with contextlib.ExitStack() as own_hold:
        with FORK_LOCK:
            _holders.append(holder)
            own_hold.callback(_leave, holder)
            for library in _libraries(len(sys.modules)):
                if (count := library.num_threads) not in (1, None):
                    # From 3.8, the public setter obeys only the first thread that called it.
                    set_count = getattr(library, "_real_set_num_threads", library.set_num_threads)
                    set_count(1)
                    (_shared_hold if _is_shared(library) else own_hold).callback(set_count, count)
        yield


@functools.lru_cache(1)
def _libraries(modules: int) -> Any:
    """Finding them takes longer than a small fit, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.lru_cache(8)
def _is_shared(library: Any) -> bool:
    """Whether other threads see the count of 1 just set. MKL and OpenMP keep one for each."""
    with contextlib.suppress(RuntimeError), ThreadPoolExecutor(1) as pool:  # Python may be exiting
        return bool(pool.submit(library.get_num_threads).result() == 1)
    return True


def _leave(holder: tuple[int, int]) -> None:
    with FORK_LOCK:
        _holders.remove(holder)
        if not _holders:
            _shared_hold.close()


def _forget_other_threads() -> None:
    _holders[:] = [holder for holder in _holders if holder[0] == threading.get_ident()]
    if not _holders:
        _shared_hold.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
