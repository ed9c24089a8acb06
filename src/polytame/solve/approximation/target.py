"""The function to approximate: its checked values, and the points at which to watch it."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import EPSILON, Array, Domain
from polytame.errors import InputError, Message, Option
from polytame.polynomial import brackets
from polytame.solve.approximation.survey import CELLS, find_pole, survey

_HOLE = 2.0**-26  # of the domain: how near to a removable zero relative error is measured
_ABSOLUTE_INSTEAD = Message("Leave out ", Option("relative", True), ", or narrow the domain.")


class RealFunction:
    """A user's function as one from flat arrays to finite floats."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._takes_arrays = function, True

    def __call__(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self._all_at_once(x) if self._takes_arrays and x.size > 1 else None
            if values is None:
                values = np.array([self._at(point) for point in x.tolist()])
        if not (is_finite := np.isfinite(values)).all():
            first = is_finite.argmin()
            fault = "NaN" if np.isnan(values[first]) else "infinite"
            others = x[~is_finite]
            extent = f", and not finite as far as {others.max():.6g}" * (np.ptp(others) > 0).item()
            raise _refusal(f"is {fault} at x = {x[first]:.15g}{extent}")
        return values

    def _all_at_once(self, x: Array) -> Array | None:
        try:
            values = np.ma.filled(self._function(x.copy()), np.nan)
        except Exception:  # a call for each point raises it again, if it is a real fault
            values = np.empty(0)
        self._takes_arrays = values.shape == x.shape and values.dtype.kind in "biuf"
        return values.astype(float) if self._takes_arrays else None

    def _at(self, x: float) -> float:
        try:
            value = self._function(x)
        except (ArithmeticError, ValueError) as error:
            reason = str(error).rstrip(".") or "division by zero"
            raise _refusal(f"has no value at x = {x:.15g} ({reason})") from error
        try:
            number = complex(np.asarray(value).item())
        except OverflowError:
            return math.inf
        except (TypeError, ValueError):
            raise InputError(
                f"The function must return one number, but gave {reprlib.repr(value)} "
                f"at x = {x:.15g}."
            ) from None
        if number.imag:
            raise _refusal(f"is not real at x = {x:.15g}")
        return number.real


def _refusal(fault: str) -> InputError:
    return InputError(
        f"The function {fault}. It must be real and finite over the whole domain, ends included."
    )


@dataclass(frozen=True, eq=False)
class Target:
    """A function that is finite on its domain, and nowhere zero if its error is `relative`.

    `x` is a dense grid with every kink, jump and spike that was found, and `y` the values there.
    Points within `hole` of a removable zero at 0 are moved to the hole's edge.
    """

    function: RealFunction
    domain: Domain
    relative: bool
    hole: float
    x: Array
    y: Array

    @classmethod
    def of(
        cls,
        function: Callable[[Any], Any],
        domain: Domain,
        relative: bool = False,
        lowest_power: int = 0,
    ) -> "Target":
        checked, (low, high) = RealFunction(function), domain
        x, suspects = survey(checked, domain)
        if (pole := find_pole(checked, domain, suspects)) is not None:
            raise _refusal(f"has a pole at x = {pole:.15g}")
        hole = 0.0
        if relative:
            power = lowest_power if low <= 0 <= high else 0
            hole = _HOLE * max(-low, high) if power else 0.0
            x = np.union1d(x, _survey_of_zeros(checked, domain, power, hole))
            x = np.unique(_outside(x, hole, domain))
        return cls(checked, domain, relative, hole, x, checked(x))

    @property
    def spacing(self) -> float:
        """The widest step of the grid."""
        return self.domain[1] / CELLS - self.domain[0] / CELLS

    @property
    def rounding(self) -> float:
        """The error of merely rounding the function's values to float64."""
        return 0.5 * EPSILON * (1.0 if self.relative else float(np.abs(self.y).max()))

    def sampled(self, x: Array) -> tuple[Array, Array]:
        """The points, moved out of any hole, and the values there."""
        x = _outside(x, self.hole, self.domain)
        return x, self.function(x)

    def weights(self, y: Array) -> Array:
        return np.asarray(1 / np.abs(y)) if self.relative else np.ones(y.size)


def _outside(x: Array, hole: float, domain: Domain) -> Array:
    if not hole:
        return x
    return np.where(np.abs(x) < hole, hole if domain[1] >= hole else -hole, x)


def _survey_of_zeros(function: RealFunction, domain: Domain, power: int, hole: float) -> Array:
    """Refuse any zero but one of order `power` at 0. The others are the poles of xᵖ/f."""
    reach = max(map(abs, domain))

    def reciprocal(x: Array) -> Array:
        x = _outside(x, hole, domain)
        with np.errstate(all="ignore"):
            values = (x / reach) ** power / function(x)
        if not (is_finite := np.isfinite(values)).all():
            raise _zero_at(float(x[is_finite.argmin()]))
        return np.asarray(values)

    if power:
        _check_order(function, math.copysign(hole, sum(domain)), power)
    x, suspects = survey(reciprocal, domain)
    if (crossings := np.flatnonzero(np.diff(np.signbit(reciprocal(x))))).size:
        first = crossings[:1]
        raise _zero_at(brackets.solve(lambda at, _: function(at), x[first], x[first + 1])[0])
    if (zero := find_pole(reciprocal, domain, suspects)) is not None:
        raise _zero_at(zero)
    return x


def _check_order(function: RealFunction, edge: float, power: int) -> None:
    near, far = function(np.array([edge, 2 * edge])).tolist()
    if not (near and math.isclose(far / near, 2.0**power, rel_tol=0.01)):
        raise InputError(
            "With these ",
            Option("terms"),
            f" the polynomial vanishes like x^{power} at x = 0, and the function, as it is "
            "computed, does not. For relative error, start the terms at the first power of its "
            "series, and write it without cancellation there.",
        )


def _zero_at(x: float) -> InputError:
    removal = Message(
        " If it vanishes like a power of x, give ",
        Option("terms"),
        " that start at that power, such as 1, 3, 5 for sin.",
    )
    return InputError(
        f"The function is zero at x = {x + 0.0:.15g}, where relative error has no meaning. ",
        _ABSOLUTE_INSTEAD,
        "" if x else removal,
    )
