"""The user's function, called so that a point outside its domain is an answer, not a failure."""

from collections.abc import Callable, Iterable
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError


class NoSeriesError(InputError):
    """The function is not smooth at the point."""

    def __init__(self) -> None:
        super().__init__(
            "No Taylor series exists at this point: however close one looks, the function has a "
            "kink, a jump, a pole or a branch point there, or is mostly noise. Choose another "
            "point, or give the formula for one side only."
        )


class TooFewDigitsError(InputError):
    """The function rounds its values, whatever mpmath's precision."""

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"More digits were asked for, but {finding}. Use mpmath's functions throughout "
            "(mpmath.exp, not math.exp or np.exp), or leave digits out."
        )


class SampledFunction:
    """Samples f, and remembers why it last could not."""

    def __init__(self, f: Callable[[Any], Any]) -> None:
        self._f = f
        self._needs_arrays = False
        self.failure: Exception | None = None

    def first_value(self, at: float) -> Any:
        """Some value near `at`, which shows the kind of number that f takes and gives."""
        offsets = [0.0] + [sign * 0.7**power for power in (2, 20, 60) for sign in (1, -1)]
        points = [at + offset * (abs(at) or 1) for offset in offsets[::-1]]
        for self._needs_arrays in (False, True):
            for point in points:
                try:
                    return self._call(point)
                except Exception:
                    continue
        self._needs_arrays = False
        return None

    def floats(self, points: NDArray[Any]) -> NDArray[Any] | None:
        """Finite values, real where the points are, or None."""
        try:
            if self._needs_arrays:
                values = np.array(self._f(points.copy()), complex).reshape(points.shape)
            else:
                values = np.array([self._f(x) for x in points.tolist()], complex)
                values = values.reshape(points.shape)
            if not np.isfinite(values).all():
                raise ValueError("a value is not a finite number")
            if np.iscomplexobj(points):
                return values
            if np.abs(values.imag).max() > 1e-14 * np.abs(values.real).max():
                raise ValueError("a value is not real")
        except Exception as error:  # each library has its own way to say "outside my domain"
            self.failure = error
            return None
        return values.real

    def precise(self, points: Iterable[Any]) -> list[Any] | None:
        """Finite real values at mpmath's current precision, or None."""
        try:
            given = [self._call(x) for x in points]
            values = list(map(mpmath.mp.convert, given))
            if not all(map(mpmath.isfinite, values)):
                raise ValueError("a value is not a finite number")
            if imaginary := [abs(value.imag) for value in values if type(value) is mpmath.mpc]:
                rounding = mpmath.ldexp(max(map(abs, values)), -mpmath.mp.prec // 2)
                if max(imaginary) > rounding:
                    raise ValueError("a value is not real")
        except Exception as error:
            self.failure = error
            return None
        if len({value for value in given if isinstance(value, float | complex | np.inexact)}) > 2:
            raise TooFewDigitsError("f works in float64")
        return [value.real for value in values]

    def undefined(self) -> InputError:
        """The error for a function that gave no values."""
        cause = str(self.failure).rstrip(".") or type(self.failure).__name__
        error = InputError(
            f"The function gives no real, finite values on either side of the point: {cause}."
        )
        error.__cause__ = self.failure
        return error

    def _call(self, x: Any) -> Any:
        value = self._f(np.array([x]) if self._needs_arrays else x)
        return value.item() if isinstance(value, np.ndarray) else value
