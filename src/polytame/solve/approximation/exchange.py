"""The minimax polynomial of a function, by exchanging points for the peaks of its error.

Each round solves the minimax problem on some points, whose worst error is a lower bound on that
of any polynomial. The peaks over the interval give an upper bound, and rounds end when the two
meet. On points where the error alternates, the problem is one linear system (Remez). Where it
need not alternate, as with chosen powers or at a jump, it is the programme that fits to rows solve.
"""

import math
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array, Domain
from polytame.errors import PolytameError
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import chebyshev_points, term_sizes
from polytame.solve.approximation.peaks import Errors, highest_of_runs, peaks_of
from polytame.solve.approximation.target import Target
from polytame.solve.losses.minimax import least_worst
from polytame.solve.terms import floats, span_of

_POINTS_PER_TERM = 16
_SETTLED = 1e-7  # the gap between the bounds, as a share of the error
_DUST = 1e-4  # of the error
_ROUNDINGS = 8.0
_REMEZ_ROUNDS, _PROGRAMME_ROUNDS = 30, 8


class BestPolynomial(NamedTuple):
    """`error` is its worst, at `worst_x`. None of its kind is below `bound`, but for `rounding`."""

    basis: Basis
    coefficients: Array
    error: float
    worst_x: float
    bound: float
    rounding: float

    @property
    def is_rounding(self) -> bool:
        """Whether the error is so small that a function's own rounding would explain it."""
        return self.error <= _ROUNDINGS * self.rounding


def best_polynomial(
    target: Target,
    degree: int,
    interval: Domain | None = None,
    terms: tuple[int, ...] | None = None,
    deciding: float | None = None,
) -> BestPolynomial:
    """The polynomial of least worst error on an interval, by default the target's whole domain.

    An interval that starts inside the domain leaves its first point to the piece on its left.
    With a tolerance to be `deciding`, rounds end once it is known whether that can be met.

    Examples
    --------
    >>> round(best_polynomial(Target.of(abs, (-1.0, 1.0)), degree=2).error, 6)
    0.125
    """
    exchange = _Exchange(target, _basis_for(degree, interval or target.domain, terms), terms)

    def is_done(slack: float) -> bool:
        _, _, error, _, bound, rounding = exchange.best
        is_decided = deciding is not None and not bound <= deciding < error
        return is_decided or error <= rounding or error - bound <= _SETTLED * error + slack

    for _ in range(0 if terms else _REMEZ_ROUNDS):
        if is_done(0.25 * exchange.best.rounding) or not exchange.level():
            break
    for _ in range(_PROGRAMME_ROUNDS):
        if is_done(exchange.best.rounding) or not exchange.programme():
            break
    if interval is None and deciding is None and terms is None:
        exchange.drop_dust()
    return exchange.best


def _basis_for(degree: int, interval: Domain, terms: tuple[int, ...] | None) -> Basis:
    """A Newton basis holds a zero at 0 exactly, and so keeps relative accuracy beside it."""
    low, high = interval
    is_near_zero = max(low, -high) < high - low
    if not (terms and terms[0] and is_near_zero):
        return Basis("chebyshev", degree, interval)
    nodes, candidates = [0.0] * terms[0], chebyshev_points(interval, 4 * degree + 4)
    while len(nodes) <= degree:
        with np.errstate(divide="ignore"):  # Leja's rule: far from the nodes so far
            distances = np.log(np.abs(candidates[:, None] - nodes)).sum(axis=1)
        nodes.append(float(candidates[distances.argmax()]))
    return Basis("newton", degree, interval, tuple(nodes))


class _Exchange:
    """Starts from least squares at Chebyshev points, and keeps the best polynomial so far."""

    def __init__(self, target: Target, basis: Basis, terms: tuple[int, ...] | None) -> None:
        self.target, self.basis = target, basis
        low, high = basis.domain
        self.span = low if low == target.domain[0] else math.nextafter(low, high), high
        x, y = target.sampled(chebyshev_points(self.span, _POINTS_PER_TERM * (basis.size + 1) + 1))
        self.step = min(target.spacing, float(np.diff(x).max()))
        inside = slice(target.x.searchsorted(self.span[0]), target.x.searchsorted(high, "right"))
        self.x, self.y = target.x[inside], target.y[inside]
        self._include(x, y)

        weights = target.weights(y)
        span = floats(span_of(terms, basis)) if terms else np.eye(basis.size)
        design = basis.combined(span, x) * weights[:, None]
        left, sizes, right = np.linalg.svd(design, full_matrices=False)
        kept = sizes > EPSILON * sizes[0]
        # Changes of the coefficients whose weighted effects are orthonormal over the points.
        self.directions = span @ right[kept].T / sizes[kept]
        coefficients = np.zeros(basis.size)
        for _ in range(2):  # the second mends the rounding of the first
            errors = Errors.of(target, basis, coefficients, x, y).errors
            coefficients = coefficients + self.directions @ (errors @ left[:, kept])
        self.directions *= math.sqrt(x.size)
        self.best = self._measured(coefficients, 0.0)

    def level(self) -> bool:
        """Make the error equal and alternating at the latest peaks. Say if the bound rose."""
        count = self.directions.shape[1] + 1
        reference = _alternating(self.peaks, count)
        if reference.x.size < count:
            return False
        weights = self.target.weights(reference.y)[:, None]
        design = self.basis.combined(self.directions, reference.x) * weights
        system = np.column_stack([design, (-1.0) ** np.arange(count)])
        try:
            change = np.linalg.solve(system, reference.errors)[:-1]
        except np.linalg.LinAlgError:
            return False
        # De la Vallée Poussin's bound, on measured errors: the system may be near singular.
        coefficients = self.latest + self.directions @ change
        x, y, _ = reference
        levels = Errors.of(self.target, self.basis, coefficients, x, y).errors * system[:, -1]
        bound, before = float(max(levels.min(), -levels.max())), self.best.bound
        self._try(coefficients, bound)
        return bound > before

    def programme(self) -> bool:
        """Solve on the grid and every peak so far. Say if either bound moved."""
        before = self.best
        self._include(self.peaks.x, self.peaks.y)
        start = Errors.of(self.target, self.basis, before.coefficients, self.x, self.y)
        weights, size = self.target.weights(self.y), self.basis.size + 2
        free = Region(
            np.empty((0, size)), np.empty(0), np.empty((0, 1, size)), np.empty(0), np.empty((0, 2))
        )
        scale = float(np.abs(self.directions).max())
        try:
            change = least_worst(
                self.basis, self.directions / scale, self.x, start.errors / before.error,
                weights * scale, free,
            )  # fmt: skip
        except PolytameError:
            return False
        coefficients = before.coefficients + change * (before.error * scale)
        reached = Errors.of(self.target, self.basis, coefficients, self.x, self.y)
        self._try(coefficients, float(np.abs(reached.errors).max()))
        return self.best.error < before.error or self.best.bound > before.bound

    def drop_dust(self) -> None:
        """Zero the terms that only rounding put there, as an even function's odd ones."""
        best, heaviest = self.best, float(self.target.weights(self.y).max())
        is_dust = np.abs(best.coefficients) * heaviest <= _DUST * best.error + 0.25 * best.rounding
        if is_dust.any():
            trial = self._measured(np.where(is_dust, 0.0, best.coefficients), best.bound)
            if trial.error <= (1 + _SETTLED) * best.error + 0.1 * best.rounding:
                self.best = trial

    def _include(self, x: Array, y: Array) -> None:
        merged = np.concatenate([self.x, x])
        order = merged.argsort(kind="stable")
        self.x, self.y = merged[order], np.concatenate([self.y, y])[order]

    def _try(self, coefficients: Array, bound: float) -> None:
        bound = max(bound, self.best.bound)
        trial = self._measured(coefficients, bound)
        self.best = trial if trial.error < self.best.error else self.best._replace(bound=bound)

    def _measured(self, coefficients: Array, bound: float) -> BestPolynomial:
        target, basis = self.target, self.basis
        grid = Errors.of(target, basis, coefficients, self.x, self.y)
        self.latest = coefficients
        self.peaks = x, y, errors = peaks_of(
            target, basis, coefficients, grid, self.span, self.step
        )
        terms = term_sizes(basis, np.abs(coefficients), x)
        units = EPSILON * target.weights(y)
        # A float that was not tried may round a little worse than those that were.
        sizes = np.abs(errors) + units * np.maximum(np.abs(y), 0.25 * terms) * errors.any()
        rounding = 4 * float((units * terms).max())
        worst = sizes.argmax()
        return BestPolynomial(
            basis, coefficients, float(sizes[worst]), float(x[worst]), float(bound), rounding
        )


def _alternating(peaks: Errors, count: int) -> Errors:
    """At most `count` peaks of alternate signs, the largest among them."""
    peaks = peaks.at(highest_of_runs(peaks.errors))
    kept = np.arange(peaks.x.size)
    while (excess := kept.size - count) > 0:
        sizes = np.abs(peaks.errors[kept])
        least = int(sizes.argmin())
        if excess == 1 or least in (0, kept.size - 1):
            kept = kept[1:] if sizes[0] < sizes[-1] else kept[:-1]
        else:
            neighbour = least - 1 if sizes[least - 1] < sizes[least + 1] else least + 1
            kept = np.delete(kept, [least, neighbour])
    return peaks.at(kept)
