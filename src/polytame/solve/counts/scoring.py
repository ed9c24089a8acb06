"""Fisher scoring: any least-squares fit, reweighted until it maximises the counts' likelihood."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import CurveBasis
from polytame.noise.reweighting import Reweighting, Step
from polytame.rows.chunk import Chunk
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows
from polytame.rows.rows import ChangedRows, MemoryRows, Rows
from polytame.solve.counts.dispersion import heterogeneity_of
from polytame.solve.counts.families import CountFamily
from polytame.solve.solution import Solution

Solver = Callable[[CurveRows], Solution]
Table = tuple[Array, Array]  # rising x, and values there

_LONGEST_STEP = 1e3  # of a row's predictor: a count against such odds has slope but no curvature
_STEADY = 0.07  # the share by which the last step may change the dispersion


@dataclass(slots=True)
class CountRows:
    """The rows, and a `probe` of them in memory that steps are judged on: all, if they are few."""

    family: CountFamily
    rows: CurveRows
    chunks: Rows
    probe: Chunk

    @classmethod
    def of(cls, family: CountFamily, rows: CurveRows) -> "CountRows":
        if rows.count > MOST_ROWS_KEPT:
            return cls(family, rows, rows.chunks, rows.chunks.sample(MOST_ROWS_KEPT / rows.count))
        probe = rows.chunks.gathered()
        return cls(family, rows, MemoryRows([probe]), probe)

    def working(self, change: Callable[[Chunk], Chunk], dispersion: float | None) -> CurveRows:
        """Many are worked out anew in each pass, so they take no memory."""
        rows = self.rows
        is_whole = self.probe.y.size == rows.count
        chunks = MemoryRows([change(self.probe)]) if is_whole else ChangedRows(self.chunks, change)
        facts = rows.axis, "working", rows.given, rows.count, 1.0, 1.0
        return CurveRows(
            *facts, rows.source, chunks, rows.domain, rows.varies, 0.0, dispersion, 1.0
        )

    def empirical(self, dispersion: float | None = 1.0) -> CurveRows:
        """The working rows about the counts themselves, from which scoring starts.

        With no `dispersion`, an automatic fit weighs the evidence for one above 1.
        """
        return self.working(functools.partial(_empirical, self.family), dispersion)

    def about(
        self, predictor: "Predictor", means: Array, leverages: Table | None, dispersion: float
    ) -> CurveRows:
        """The working rows at a predictor, which gives the probe these means."""
        change = functools.partial(_working, self.family, predictor, means, leverages)
        return self.working(change, dispersion)

    def predictor(self, solution: Solution) -> "Predictor":
        x, basis, coefficients = self.probe.x, solution.basis, solution.coefficients
        return Predictor(((basis, coefficients),), x, basis.evaluate(coefficients, x))


@dataclass(slots=True)
class Predictor:
    """A sum of curves, whose bases may differ, with its `values` at the probe's `x`."""

    terms: tuple[tuple[CurveBasis, Array], ...]
    x: Array
    values: Array

    def __call__(self, x: Array) -> Array:
        if x is self.x:
            return self.values
        return np.asarray(sum(basis.evaluate(own, x) for basis, own in self.terms))

    def __add__(self, other: "Predictor") -> "Predictor":
        terms = dict(self.terms)
        for basis, own in other.terms:
            terms[basis] = terms.get(basis, 0.0) + own
        return Predictor(tuple(terms.items()), self.x, self.values + other.values)

    def __mul__(self, factor: float) -> "Predictor":
        terms = tuple((basis, own * factor) for basis, own in self.terms)
        return Predictor(terms, self.x, self.values * factor)

    def __sub__(self, other: "Predictor") -> "Predictor":
        return self + other * -1.0


@dataclass(slots=True)
class Linearisation:
    """The probe's means and information at an estimate, and the working rows there."""

    means: Array
    information: Array
    working: CurveRows


class Scoring(Reweighting[Linearisation]):
    """`solution` is the last that was found, and `accepted` the last whose step was taken whole.

    With `reduces_bias`, each row's score gets Firth's (1993) adjustment, which keeps the curve
    finite. A solver that `adapts` chooses its own smoothness, so it is told the dispersion.
    """

    def __init__(
        self,
        solve: Solver,
        counts: CountRows,
        start: Solution,
        tolerance: float,
        reduces_bias: bool = False,
        adapts: bool = False,
    ) -> None:
        self._solve, self._counts, self.solution = solve, counts, start
        self._tolerance, self._reduces_bias, self._adapts = tolerance, reduces_bias, adapts
        self._thinning = counts.rows.count / counts.probe.y.size
        self.move = np.zeros(1)  # of the probe's predictor, in the last step
        self.accepted = start
        self._end: Predictor | None = None
        self._solved_at: Array | None = None  # the probe's means, in the rows behind `solution`

    def summarise(self, estimate: Predictor) -> Linearisation:
        counts, family, dispersion = self._counts, self._counts.family, self._dispersion(estimate)
        means = family.link.mean(estimate.values)
        leverages = self._leverages(means) if self._reduces_bias else None
        information = family.variance(means) * counts.probe.weights
        return Linearisation(
            means, information, counts.about(estimate, means, leverages, dispersion)
        )

    def solve(self, estimate: Predictor, sums: Linearisation) -> Predictor:
        if estimate is self._end:
            self.accepted = self.solution
        self.solution = self._solve(sums.working)
        self._solved_at = sums.means
        self._end = end = self._counts.predictor(self.solution)
        self.move = end.values - estimate.values
        return end

    def overlap(self, step: Step[Linearisation], other: Step[Linearisation]) -> float:
        move = step.end.values - step.start.values
        other_move = move if other is step else other.end.values - other.start.values
        unit = self._tolerance * (step.sums.working.known_variance or 1.0)
        return float((step.sums.information * move).dot(other_move)) * self._thinning / unit

    def overshoots(
        self, step: Step[Linearisation], estimate: Predictor, sums: Linearisation
    ) -> bool:
        """Whether the deviance curved so much more along the step than at its start, that the
        step can have gained nothing. That holds under any prior."""
        move = estimate.values - step.start.values
        actual = (self._counts.probe.weights * (sums.means - step.sums.means)).dot(move)
        return bool(actual > 3 * (step.sums.information * move).dot(move) + self._tolerance)

    def is_settled(self, step: Step[Linearisation], stride: float) -> bool:
        """A solver that adapts is dear, so the next step is foreseen and not taken."""
        if not self._adapts:
            return super().is_settled(step, stride)
        assumed = step.sums.working.known_variance or 1.0
        if stride**2 * self._next_step(step) > self._tolerance * assumed:
            return False
        # A poor estimate inflates the dispersion, beside which any step looks short.
        return abs(math.log(self._dispersion(step.end) / assumed)) < _STEADY

    def _next_step(self, step: Step[Linearisation]) -> float:
        """At most, in squared standard errors: what the scores gained beyond the linear part."""
        family, sizes = self._counts.family, self._counts.probe.weights
        means, move = family.link.mean(step.end.values), step.end.values - step.start.values
        excess = sizes * (means - step.sums.means) - step.sums.information * move
        information = np.maximum(step.sums.information, sizes * family.variance(means))
        return float((excess / information).dot(excess)) * self._thinning

    def _dispersion(self, estimate: Predictor) -> float:
        if not self._adapts:
            return 1.0
        counts, parameters = self._counts, self.solution.effective_degrees
        return heterogeneity_of(counts.family, counts.chunks, estimate, parameters).dispersion

    def swings(self, step: Step[Linearisation], last: Step[Linearisation]) -> bool:
        return self._reduces_bias and super().swings(step, last)  # or else every step gains

    @functools.cached_property
    def _distinct(self) -> tuple[Array, np.ndarray]:
        """The probe's distinct x, and the first row at each."""
        return np.unique(self._counts.probe.x, return_index=True)

    def _leverages(self, means: Array) -> Table:
        """Those of the last solution, for each unit of size. `means` stand in for the start's."""
        variances = self._counts.family.variance(
            means if self._solved_at is None else self._solved_at
        )
        x, first = self._distinct
        spread = self.solution.basis.combined(self.solution.spread, x)
        return x, variances[first] * np.einsum("ij,ij->i", spread, spread)


def _empirical(family: CountFamily, chunk: Chunk) -> Chunk:
    means = family.shrunk(chunk.y, chunk.weights)
    variances = family.variance(means)
    y = family.link.predictor(means) + (chunk.y - means) / variances
    return Chunk(chunk.columns, frozen(y), frozen(variances * chunk.weights))


def _working(
    family: CountFamily,
    predictor: Predictor,
    known_means: Array,
    leverages: Table | None,
    chunk: Chunk,
) -> Chunk:
    values = predictor(chunk.x)
    means = known_means if values is predictor.values else family.link.mean(values)
    scores = chunk.y - means
    if leverages is not None:
        own = np.minimum(np.interp(chunk.x, *leverages), 1 / chunk.weights)
        scores += own * family.variance_slope(means) / 2
    variances = np.maximum(family.variance(means), np.abs(scores) / _LONGEST_STEP)
    return Chunk(
        chunk.columns, frozen(values + scores / variances), frozen(variances * chunk.weights)
    )
