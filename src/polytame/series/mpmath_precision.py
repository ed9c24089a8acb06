"""mpmath's one precision: lent to the user's functions, and kept from rounding our results."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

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


class KeepsDigits:
    """For dataclasses that are pickled: mpmath would round its numbers as it unpickles them.

    Only the fields travel, so cached values are made anew.
    """

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: _packed(getattr(self, field.name)) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _unpacked(value) for name, value in state.items()})


@dataclass(frozen=True)
class _Packed:
    parts: tuple[int, ...]


def _packed(value: Any) -> Any:
    import mpmath

    if type(value) is tuple:
        return tuple(map(_packed, value))
    return _Packed(value._mpf_) if isinstance(value, mpmath.mpf) else value


def _unpacked(value: Any) -> Any:
    import mpmath

    if type(value) is tuple:
        return tuple(map(_unpacked, value))
    return mpmath.mp.make_mpf(value.parts) if isinstance(value, _Packed) else value
