"""Run a kernel over the chunks of an array on several threads."""

import contextlib
import functools
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from polytame.errors import InputError

Part = TypeVar("Part")
Result = TypeVar("Result")

CHUNK_ROWS = 2**18
_FEWEST_ROWS_TO_SHARE = 2**16  # below this, waking a thread costs more than it saves
_cap: ContextVar[int | None] = ContextVar("polytame_threads", default=None)


@contextlib.contextmanager
def threads(count: int) -> Iterator[None]:
    """Use at most `count` threads for the passes over rows inside a ``with`` block.

    Outside one, the cap is the environment variable ``POLYTAME_THREADS``, or else
    ``OMP_NUM_THREADS``, or else the number of processors. Results do not depend on it.

    Examples
    --------
    >>> import polytame as pt
    >>> with pt.threads(1):
    ...     fit = pt.fit([0, 1, 2], [1, 3, 5], degree=1)
    """
    if not isinstance(count, numbers.Integral) or count < 1:
        raise InputError(f"threads needs a whole number from 1 up, not {count!r}.")
    token = _cap.set(int(count))
    try:
        yield
    finally:
        _cap.reset(token)


def thread_count() -> int:
    setting = os.environ.get("POLYTAME_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    cap = _cap.get() or (int(setting) if setting.isdecimal() else 0)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cap or usable or 1, usable or 1)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="polytame")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the pool's threads


def map_chunks(task: Callable[[slice], Result], rows: int) -> list[Result]:
    """`task` of each chunk of `rows` rows, in order.

    The chunks depend on `rows` alone, so sums round alike on any number of threads.
    """
    if rows < _FEWEST_ROWS_TO_SHARE:
        return [task(slice(0, rows))]
    return map_parts(task, equal_slices(rows, 2 * -(-rows // (2 * CHUNK_ROWS))))


def equal_slices(rows: int, count: int) -> list[slice]:
    return [slice(k * rows // count, (k + 1) * rows // count) for k in range(count)]


def map_parts(task: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`task` of each part, in order."""
    count = len(parts)
    waiting = iter(range(count))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            for index in waiting:
                results[index] = task(parts[index])
        finally:
            list(waiting)  # after an error or Ctrl-C, leave the other threads nothing to start

    helpers = []
    with contextlib.suppress(RuntimeError):  # the pool takes no work once Python starts to exit
        helpers = [_pool().submit(work) for _ in range(min(thread_count(), count) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(count)]
