"""The fitted curve, at the inputs that a type of number can hold."""

import functools
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.polynomial.polynomial import polyfit

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.functions.axis import NUMBERS, UNIT_SECONDS
from polytame.functions.function import Function
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.functions.space import Space
from polytame.polynomial.rounding import chebyshev_points

# With these samples, a polynomial's peak is within 0.5% of the largest sample (Ehlich and Zeller).
_SAMPLES_PER_DEGREE, _SAMPLES_PER_SEGMENT = 16, 257
BETWEEN_SAMPLES = 1.02
_FRACTIONS = chebyshev_points((0.0, 1.0), _SAMPLES_PER_SEGMENT)
_LEVEL = 1e-12  # of the curve's size: a smaller step back is its own rounding
_MEANS = {"log": (0.0, np.inf), "logit": (0.0, 1.0)}


class Lattice(Protocol):
    """The values of a type of number, held as float64."""

    def nearest(self, x: Array) -> Array: ...

    def next(self, x: Array, side: int) -> Array: ...

    def show(self, x: float) -> str: ...

    def ends(self, domain: Domain) -> Domain:
        """The first and last inputs. A domain with fewer than two is refused."""


class Reference:
    """What the generated code is held to. Times are in seconds, as in every export."""

    def __init__(self, function: Function, lattice: Lattice) -> None:
        own, factor = function.space.input, function.space.factor
        self.function, self.lattice, self.axis = function, lattice, own.axis
        self._unit = UNIT_SECONDS[own.axis.unit or "seconds"]
        # The float nearest to an end of the domain may lie just outside it.
        if factor.extrapolate == "raise":
            factor = replace(factor, extrapolate="polynomial")
        own = replace(own, axis=NUMBERS, factors=dict.fromkeys(own.factors, factor))
        self._along = replace(function, space=Space((own,))).along

        low, high = self._inputs(np.array(function.extent)).tolist()
        self.first, self.last = lattice.ends((low, high))
        frame = PiecewiseBasis.of(factor.basis)
        corners = [factor.domain[0]] if function.bridge else []
        self.breakpoints = self._last_inputs_up_to(np.append(corners, frame.breakpoints))
        self.x = self._samples(frame)
        self.y = self(self.x)
        self.size = float(np.abs(self.y).max())
        self.rounding = 8 * EPSILON * self.size  # of the fit's own values

    def __call__(self, x: Array) -> Array:
        return self._along(self._variable(x))

    @property
    def bounds(self) -> Domain:
        """Of y, whether the fit was given them or its link implies them."""
        link, bounds = self.function.link, np.array(self.function.bounds)
        natural = _MEANS.get(link.name, (-np.inf, np.inf))
        low, high = np.where(np.isfinite(bounds), link.mean(bounds), natural).tolist()
        return low, high

    @functools.cached_property
    def monotone(self) -> list[tuple[Domain, int]]:
        """Intervals of inputs, and whether the curve rises (1) or falls (−1) on each.

        That is all inputs, if it is monotone by a shape or by chance. Otherwise it is where the
        fit's shapes say so.
        """
        for sign in (1, -1):
            rising = sign * self.y
            if (np.maximum.accumulate(rising) - rising).max() <= _LEVEL * self.size:
                return [((self.first, self.last), sign)]
        slopes = [claim for claim in self.function.claims if claim.order == 1]
        ends = [self._inputs(np.array(claim.interval)).tolist() for claim in slopes]
        return [((low, high), claim.sign) for (low, high), claim in zip(ends, slopes, strict=True)]

    def directions(self, first: float, last: float) -> set[int]:
        """Those that some step between these inputs must keep."""
        return {sign for (low, high), sign in self.monotone if max(low, first) < min(high, last)}

    def samples(self, first: float, last: float) -> tuple[Array, Array]:
        """Inputs that resolve both the curve and a short polynomial here, and the curve at them."""
        own = self.lattice.nearest(first + (last - first) * _FRACTIONS).clip(first, last)
        known = slice(self.x.searchsorted(first), self.x.searchsorted(last, "right"))
        return np.append(own, self.x[known]), np.append(self(own), self.y[known])

    def interpolant(self, first: float, last: float, degree: int) -> Array:
        """Coefficients of the powers of (x − first) / (last − first), from the constant up."""
        nodes, inverse = _interpolation(degree)
        y = self((first + (last - first) * nodes).clip(first, last))
        coefficients = inverse @ (y - y[0])
        coefficients[0] = y[0]
        return np.asarray(coefficients)

    def near_minimax(self, origin: float, degree: int) -> Array:
        """Over all inputs, in powers of (x − origin) / (last − first): the Chebyshev series."""
        span = self.last - self.first
        x = (self.first + span * _FRACTIONS).clip(self.first, self.last)
        y = self(x)
        coefficients = polyfit((x - origin) / span, y - y[0], degree)
        coefficients[0] += y[0]
        return np.asarray(coefficients)

    def _variable(self, x: Array) -> Array:
        if self.axis.log:
            return self.axis.numbers(x)
        return frozen((x - float(self.axis.origin)) / self._unit)

    def _inputs(self, u: Array) -> Array:
        return self.axis.values(u) if self.axis.log else u * self._unit + float(self.axis.origin)

    def _last_inputs_up_to(self, u: Array) -> Array:
        x = self.lattice.nearest(self._inputs(u)).clip(self.first, self.last)
        return np.where(self._variable(x) > u, self.lattice.next(x, -1), x)

    def _samples(self, frame: PiecewiseBasis) -> Array:
        """Points in every piece, and the inputs on both sides of every turn and breakpoint."""
        spread = [
            piece.chebyshev_points(_SAMPLES_PER_DEGREE * (piece.basis.degree + 1))
            for piece in frame.pieces
        ]
        turns = self._last_inputs_up_to(self.function.polynomial.extrema().x)
        marks = np.append(turns, self.breakpoints)
        inside = self.lattice.nearest(self._inputs(np.concatenate(spread)))
        if self.axis.least_dose is not None:
            inside = np.append(inside, self.lattice.nearest(self.axis.least_dose * _FRACTIONS))
            marks = np.append(marks, self.lattice.next(inside[-1:], -1))
        x = np.concatenate([inside, marks, self.lattice.next(marks, 1), [self.first, self.last]])
        return np.unique(x.clip(self.first, self.last))


@functools.cache
def _interpolation(degree: int) -> tuple[Array, Array]:
    """Nodes on [0, 1], and the map from values there to coefficients.

    They are Chebyshev's nodes, stretched to reach both ends, so that neighbouring segments meet.
    Minimax segments would be about 8% longer at degree 3, but step by up to twice their error.
    """
    zeros = -np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    nodes = (zeros - zeros[0]) / (np.ptp(zeros) or 1.0)
    return nodes, np.linalg.inv(np.vander(nodes, increasing=True))
