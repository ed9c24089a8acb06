"""The one hook through which long work reports how far it has come."""

import contextlib
import math
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

_DELAY = 1.0  # seconds before anything is drawn

# One line holds one bar: work inside other work, or beside it, stays silent.
_LINE = threading.Lock()


@contextlib.contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function to call, from any thread, with each amount of work that gets done.

    A bar appears on standard error if that is a terminal and the work has lasted a second. It is
    wiped at the end. Without a `total`, the amount done is shown in its place.

    Examples
    --------
    >>> with progress("Reading rows", total=300) as advance:
    ...     for batch in range(3):
    ...         advance(100)
    """
    if not (sys.stderr and sys.stderr.isatty() and _LINE.acquire(blocking=False)):
        yield lambda amount: None
        return
    due, lock = time.monotonic() + _DELAY, threading.Lock()
    done, bar = 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        with lock:
            done = min(done + amount, total or math.inf)
            if bar is not None:
                bar.n = done
                bar.update(0)
            elif time.monotonic() >= due:  # so that short work never waits for tqdm's import
                bar = _new_bar(label, total, done)

    try:
        yield advance
    finally:
        _LINE.release()
        if bar is not None:
            bar.close()


@contextlib.contextmanager
def status(text: str) -> Iterator[None]:
    """Show a line on a terminal during work that cannot say how far it has come."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    width = shutil.get_terminal_size().columns - 1
    print(f"\r{text:{width}.{width}}", end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)


def _new_bar(label: str, total: float | None, done: float) -> Any:
    from tqdm import tqdm

    # tqdm's own lock would fix multiprocessing's start method, and its monitor thread would
    # outlive the work and make a later fork unsafe.
    bar_type = type("Bar", (tqdm,), {"_lock": threading.RLock(), "monitor_interval": 0})
    columns, lines = shutil.get_terminal_size()  # tqdm hides the bar where the size reads as 0
    return bar_type(
        desc=label,
        total=total,
        initial=done,
        bar_format="{desc} [{bar:24}] {percentage:3.0f}%" if total else "{desc} {n:,.0f}",
        ascii=".#",
        ncols=columns - 1,
        nrows=lines,
        miniters=0,
        leave=False,
    )
