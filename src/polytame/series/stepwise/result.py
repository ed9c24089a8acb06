"""What `pt.stepwise` returns."""

import functools
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.io.reports.text import text_table
from polytame.polynomial.checks import (
    checked_count,
    checked_level,
    checked_seed,
)
from polytame.series.mpmath_precision import KeepsDigits
from polytame.series.stepwise.digits import Digits, checked_decimal
from polytame.series.stepwise.floats import Floats
from polytame.series.stepwise.methods import CoefficientPath, without_round_off
from polytame.series.stepwise.monte_carlo import central_range, refits
from polytame.series.stepwise.system import Decimals, System, decimal_precision, from_floats

MOST_REPEATS = 100_000
_SHOWN_STEPS = 24


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(KeepsDigits):
    """The steps of a stepwise regression. Call it for the curve's values after the last one.

    Numbers are float64 or, with ``digits=``, mpmath numbers in arrays of objects.

    Attributes
    ----------
    method : str
    digits : int or None
    stop : int
        The step, counting from 0, after which the rest gain no more than noise would.
    """

    method: str
    digits: int | None
    stop: int
    _system: System
    _path: CoefficientPath
    _form: Floats | Digits

    @functools.cached_property
    def coefficients(self) -> np.ndarray:
        """After the last step: of 1, x, x², … in the user's own x, or of the functions."""
        self._form.check(self._path.coefficients[-1])
        return self._shown(self._steps[-1])

    @functools.cached_property
    def history(self) -> np.ndarray:
        """The coefficients after every step, a row each. Those not yet reached are zero."""
        return self._shown(self._steps)

    @functools.cached_property
    def errors(self) -> np.ndarray:
        """The weighted root mean square of the residuals after every step."""
        return self._shown(self._errors)

    def __call__(self, x: Any) -> Any:
        """The curve's values, in the shape of x."""
        with decimal_precision(self._system.precision):
            return _masked_like(x, self._form.numbers(self._curve(x)))

    def intervals(
        self, level: float = 0.95, *, noise: Any = None, repeats: int = 1000, seed: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Monte Carlo intervals for the coefficients: add normal noise to y, and refit.

        They show the scatter that noise causes, not the bias of the method or of the degree.

        Parameters
        ----------
        level : float
            The share of refits that lies between the ends.
        noise : float, optional
            The standard deviation of y at weight 1, or a multiple of `sigma`. By default `sigma`
            itself or, without one, the estimate from the joint fit's residuals.
        repeats, seed : int

        Returns
        -------
        lower, upper : ndarray

        Examples
        --------
        >>> import polytame as pt
        >>> lower, upper = pt.stepwise([0, 1, 2, 3], [1, 3, 5, 7], 1).intervals(noise=0.01)
        >>> lower.round(2), upper.round(2)
        (array([0.98, 1.99]), array([1.02, 2.01]))
        """
        with decimal_precision(self._system.precision):
            level, noise = checked_level(level), self._noise(noise)
            units, departures, _ = self._refits(noise, repeats, seed)
            ends = central_range(np.eye(len(units)), departures, level)
            limits = self._steps[-1] + from_floats(ends) * units * noise
            if self._path.bounds is not None:
                limits = np.clip(limits, *self._path.bounds[:, : len(units)])
        lower, upper = self._form.numbers(limits)
        return lower, upper

    def band(
        self, x: Any, level: float = 0.95, *, noise: Any = None, repeats: int = 1000, seed: int = 0
    ) -> tuple[Any, Any]:
        """Pointwise (lower, upper) limits for the curve at x, from the refits of `intervals`."""
        system = self._system
        with decimal_precision(system.precision):
            level, noise = checked_level(level), self._noise(noise)
            units, _, departures = self._refits(noise, repeats, seed)
            size, root_weight = len(units), system.total_weight.sqrt()
            rows = self._form.values(x, system.inverse[:size, :size] * root_weight).astype(float)
            ends = central_range(rows.reshape(-1, size), departures, level)
            unit = noise / root_weight
            offsets = from_floats(ends) * unit if self.digits else ends * float(unit)
            lower, upper = self._form.numbers(self._curve(x) + offsets.reshape(2, *rows.shape[:-1]))
        return _masked_like(x, lower), _masked_like(x, upper)

    def __repr__(self) -> str:
        steps, size = self._steps.shape
        arithmetic = "float64" if self.digits is None else f"{self.digits} digits"
        rows = [["step", "term", "final coefficient", "RMS error", ""]]
        shown = range(steps) if steps <= max(size, _SHOWN_STEPS) else range(size)
        previous = -1
        with decimal_precision(self._system.precision):
            for step in sorted({*shown, self.stop, steps - 1}):
                if step > previous + 1:
                    rows.append(["...", "", "", "", ""])
                value = _text(self._steps[-1, step], 12) if step < size else ""
                error, mark = _text(self._errors[step], 3), "<- stop" if step == self.stop else ""
                rows.append([str(step), str(step % size), value, error, mark])
                previous = step
        return "\n".join([f"Stepwise regression: {self.method}, {arithmetic}", *text_table(rows)])

    @functools.cached_property
    def _steps(self) -> Decimals:
        with decimal_precision(self._system.precision):
            return without_round_off(self._system, self._path)

    @functools.cached_property
    def _errors(self) -> Decimals:
        with decimal_precision(self._system.data_digits + 5):
            weight = self._system.total_weight
            return np.array([(each / weight).sqrt() for each in self._path.residual_sums])

    def _shown(self, values: Decimals) -> np.ndarray:
        numbers = self._form.numbers(values)
        numbers.setflags(write=False)
        return numbers

    def _curve(self, x: Any) -> np.ndarray:
        return self._form.values(x, self._path.coefficients[-1:].T)[..., 0]

    def _refits(self, noise: Decimal, repeats: Any, seed: Any) -> tuple[Decimals, Array, Array]:
        repeats = checked_count(repeats, "repeats", 2, MOST_REPEATS)
        return refits(self._system, self._path, noise, repeats, checked_seed(seed))

    def _noise(self, given: Any) -> Decimal:
        if given is not None:
            if (noise := checked_decimal(given, "noise")) < 0:
                raise InputError(
                    Option("noise"), f" is a standard deviation, so it cannot be {given}."
                )
            return noise
        if (variance := self._system.noise_variance) is None:
            raise InputError(
                "The joint fit passes through every row, which leaves none to estimate the "
                "noise from. Give noise or sigma, or use a lower degree."
            )
        return variance.sqrt()


def _masked_like(x: Any, values: Any) -> Any:
    if isinstance(x, np.ma.MaskedArray):
        return np.ma.masked_array(values, np.ma.getmaskarray(x).copy())
    return values if np.ndim(values) else np.asarray(values).item()


def _text(value: Decimal, digits: int) -> str:
    """Like a float's "g" format, at any exponent."""
    fits = not value or abs(value.adjusted()) < 300
    return format(float(value) if fits else value, f".{digits}g")
