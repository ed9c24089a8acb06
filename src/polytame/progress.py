"""The one hook through which long work reports how far it has come."""

import contextlib
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator

_PATIENCE = 1.0  # seconds before anything is drawn
_REDRAW = 0.1
_CELLS = 24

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
    bar = _Bar(label, total)
    try:
        yield bar.advance
    finally:
        _LINE.release()
        bar.wipe()


class _Bar:
    def __init__(self, label: str, total: float | None) -> None:
        self._label, self._total = label, total
        self._done, self._width = 0.0, 0
        self._due = time.monotonic() + _PATIENCE
        self._lock = threading.Lock()

    def advance(self, amount: float) -> None:
        with self._lock:
            self._done += amount
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + _REDRAW
                # A line that wrapped could not be overwritten.
                line = self._line()[: shutil.get_terminal_size().columns - 1]
                self._width = max(self._width, len(line))
                _write(f"\r{line:<{self._width}}")

    def wipe(self) -> None:
        if self._width:
            _write(f"\r{' ' * self._width}\r")

    def _line(self) -> str:
        if not self._total:
            return f"{self._label} {self._done:,.0f}"
        share = min(self._done / self._total, 1)
        return f"{self._label} [{'#' * int(share * _CELLS):.<{_CELLS}}] {share:4.0%}"


def _write(text: str) -> None:
    with contextlib.suppress(OSError):  # a terminal that has gone must not end the work
        print(text, end="", file=sys.stderr, flush=True)
