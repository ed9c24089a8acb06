"""mpmath's precision, lent to the user's functions and then put back."""

import contextlib
import os
import threading
from collections.abc import Iterator

_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)  # the thread that held it is not in the child


@contextlib.contextmanager
def mpmath_digits(digits: int) -> Iterator[None]:
    """`mpmath.exp` and its kin obey one setting for the whole process, so threads take turns."""
    import mpmath

    with _lock, mpmath.workdps(digits):
        yield
