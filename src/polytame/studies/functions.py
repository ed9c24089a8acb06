"""The curves that studies are run on."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option

Function = Callable[[Any], Any]


def kinked(x: Any) -> Any:
    """A test curve on [-1, 1], smooth but for a few corners.

    Examples
    --------
    >>> round(float(kinked(0.0)), 4)
    0.8768
    """
    x = np.asarray(x, dtype=float)
    first = np.sin(np.pi * (x + np.abs(x - 0.75) ** 1.5))
    second = np.cos(0.8 * np.pi * (np.abs(x + 0.75) ** 1.5 - x)) + 0.5
    return 2 * np.minimum(first, second)


def values_of(f: Function, x: Array) -> Array:
    """f at every x, whether it takes flat arrays or single numbers."""
    if not callable(f):
        raise InputError(f"f must be a function, such as np.sin, not {reprlib.repr(f)}.")
    values: np.ndarray
    with np.errstate(all="ignore"):
        try:
            values = np.ma.asarray(f(x.flatten()), complex).filled(np.nan).reshape(x.shape)
        except Exception:  # each library has its own way to say "one number at a time"
            values = np.reshape([_value_at(f, point) for point in x.ravel().tolist()], x.shape)
    if (wrong := ~np.isfinite(values) | (values.imag != 0)).any():
        raise _undefined(x[wrong][0], "it is not a real, finite number there")
    return np.ascontiguousarray(values.real)


def _value_at(f: Function, point: float) -> complex:
    try:
        return complex(f(point))
    except Exception as error:
        raise _undefined(point, str(error).rstrip(".") or type(error).__name__) from error


def _undefined(point: float, cause: str) -> InputError:
    return InputError(
        f"The function fails at x = {point:.6g}: {cause}. It must have a value all over the "
        "domain, which ",
        Option("domain", ("low", "high")),
        " sets.",
    )
