"""Find one function's Taylor coefficients in many ways, and score each against a reference."""

from collections.abc import Iterator
from typing import Any

import mpmath
import numpy as np

from polytame.errors import InputError
from polytame.series.mpmath_precision import mpmath_digits
from polytame.series.stepwise.fitting import stepwise
from polytame.series.stepwise.system import FLOAT_DIGITS
from polytame.series.taylor.fitting import taylor
from polytame.series.taylor.function import SampledFunction

DIGITS = (FLOAT_DIGITS, 30, 60)
_SPARE_DIGITS = 15
_OFFSETS = np.linspace(-0.5, 0.5, 201)  # every other one is fitted, and the rest are predicted


class Trials:
    """The reference is `taylor` with spare digits, or in float64 if f can do no better."""

    def __init__(self, f: Any, at: Any, order: int, digits: list[int] | None) -> None:
        self._f, self._at, self._order = mpmath.exp if f is None else f, at, order
        self.digits = digits or list(DIGITS)
        self._most = self.digits[-1] + _SPARE_DIGITS
        try:
            self._reference = taylor(self._f, at, order, self._most)
        except InputError:
            if digits not in (None, [FLOAT_DIGITS]):
                raise
            self._reference, self.digits = taylor(self._f, at, order), [FLOAT_DIGITS]
        self._samples: dict[float, list[Any] | None] = {}
        self._function = SampledFunction(self._f)
        with mpmath_digits(self._most):
            self._centre = +mpmath.mpmathify(at)
        if self._reference.digits is None:
            with np.errstate(all="ignore"):
                self._function.first_value(float(self._centre))

    def by_taylor(self, method: str, digits: int) -> list[float]:
        f, asked = (self._in_floats, None) if digits == FLOAT_DIGITS else (self._f, digits)
        series = taylor(f, self._at, self._order, asked, method)
        return self._correct_digits(series.coefficients, digits)

    def by_steps(
        self, method: Any, digits: int, widths: list[float]
    ) -> Iterator[tuple[float, list[float], float]]:
        """Each usable width, its correct digits, and its worst prediction error relative to f."""
        for width in widths:
            if width not in self._samples:
                self._samples[width] = self._sample(width)
        if not any(self._samples.values()):
            raise InputError("The function has no real values over any of the widths. Narrow them.")
        for width in widths:
            if (exact := self._samples[width]) is None:
                continue
            x, asked = width * _OFFSETS, None if digits == FLOAT_DIGITS else digits
            with mpmath_digits(digits):
                y = [+value if asked else float(value) for value in exact[::2]]
            steps = stepwise(x[::2], y, self._order, method, asked)
            with mpmath_digits(self._most):
                errors = [abs(a - b) for a, b in zip(exact[1::2], steps(x[1::2]), strict=True)]
                error = float(max(errors) / (max(map(abs, exact)) or 1))
            yield width, self._correct_digits(steps.coefficients, digits), error

    def _in_floats(self, x: Any) -> Any:
        """f rounded, since `taylor` would draw more digits from a function of mpmath numbers."""
        value = self._f(x)
        if isinstance(value, mpmath.mpf | mpmath.mpc):
            return complex(value) if value.imag else float(value.real)
        return value

    def _sample(self, width: float) -> list[Any] | None:
        if self._reference.digits is None:
            with np.errstate(all="ignore"):
                values = self._function.floats(float(self._centre) + width * _OFFSETS)
            return None if values is None else list(map(mpmath.mpf, values.tolist()))
        with mpmath_digits(self._most):
            return self._function.precise(self._centre + t for t in (width * _OFFSETS).tolist())

    def _correct_digits(self, found: Any, digits: int) -> list[float]:
        """−log₁₀ of the relative error; a zero is measured against the largest coefficient."""
        counts, reference = [], self._reference
        with mpmath_digits(self._most):
            truths = [mpmath.mpf(truth) for truth in reference.coefficients]
            largest = max(map(abs, truths)) or 1
            for value, truth, uncertainty in zip(found, truths, reference.errors, strict=True):
                size = abs(truth) if abs(truth) > uncertainty else largest
                error = max(abs(truth - value), mpmath.mpf(uncertainty)) / size
                counts.append(float(min(max(-mpmath.log10(error), 0), digits)))
        return counts
