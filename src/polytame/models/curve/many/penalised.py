"""Many penalised fits with one x and one set of weights: one factorisation, and products."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import PolytameError
from polytame.kernels.blas import serial_blas
from polytame.kernels.passes.columns import project
from polytame.kernels.threads import equal_slices, map_parts
from polytame.models.curve.fit import Fit
from polytame.models.curve.many.together import Answers, Together, as_floats, is_ordinary
from polytame.models.curve.request import Request
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.rounding import TOLERABLE_LOSS, chebyshev_points
from polytame.rows.checks import checked_rows
from polytame.rows.curve import CurveRows, Sample, mantissa_bits
from polytame.solve.evidence.penalised import PenaltyTerm
from polytame.solve.problem import Problem
from polytame.summary.summary import CurveSummary

_MOST_DESIGN_ENTRIES = 2**24  # past this, a loop saves the memory
_BLOCK_ENTRIES = 2**17  # of a scratch array, which then stays in the cache
_GRID = 128  # about the strengths that are tried for each curve
_LEAST_NOISE_SHARE = 1e-4  # at which a remainder found by subtraction keeps 11 digits
_WORST_CONDITION = 1e6  # past which the SVD would lose digits that a curve's own QR keeps


class _Summaries(NamedTuple):
    """The parts of a `CurveSummary` that depend on y, with the curves along the last axis."""

    projections: Array
    remainders: Array
    offsets: Array
    y_sizes: Array  # within a small factor of the largest, or NaN if the curve has a gap


@dataclass(frozen=True)
class PenalisedCurves(Together):
    """`stored` are the coefficients in the basis of `term`. `tables` has standard weights."""

    shared: CurveRows
    term: PenaltyTerm
    summaries: _Summaries
    log_strengths: Array
    stored: Array

    @property
    def _basis(self) -> Basis:
        return self.term.problem.basis

    def fit(self, index: int, names: tuple[str, str]) -> Fit:
        projection, remainder, offset, y_size = (each[..., index] for each in self.summaries)
        problem = self.term.at(float(self.log_strengths[index]))
        summary = replace(
            problem.summary,
            projection=projection.copy(),
            remainder=float(remainder),
            offset=float(offset),
        )
        solution = replace(problem, summary=summary).solve()
        solution.coefficients = self.stored[:, index].copy()
        sample = self._sample(index, solution, self.shared.count, float(y_size), 1.0)
        if sample is None:
            weights = self.tables[2]
            sample = Sample.of_no_rows(np.unique(weights[weights > 0]), self.bits)
        return self.request.result(solution, self.shared, sample, names)

    def values(self, x: Array) -> Answers | None:
        return self._values_in(self._basis, self.stored, x)

    def coefficients(self, basis: str | None) -> Answers:
        """A curve that might lose digits in that basis is left to convert itself, and to warn."""
        target = self._target(basis)
        if target == self._basis:
            return self.stored.copy(), self.fitted
        x = chebyshev_points(self._basis.domain, 2 * self._basis.size)
        with np.errstate(all="ignore"):
            matrix, sizes = conversion_matrix(self._basis, target), np.abs(self.stored)
            terms = np.abs(target.rows(x)).max(axis=0) @ np.abs(matrix) @ sizes
            largest = np.abs(self._basis.combined(self.stored, x)).max(axis=0)
            return matrix @ self.stored, target.size * EPSILON * terms <= TOLERABLE_LOSS * largest

    def standard_errors(self, basis: str | None) -> Array:
        problem, (root, scales) = self.term.problem, self.term.roots(self.log_strengths)
        projections, remainders, offsets, _ = self.summaries
        with np.errstate(all="ignore"):
            spread = conversion_matrix(self._basis, self._target(basis)) @ root
            units = np.abs(spread).max(axis=1, keepdims=True)  # so that no square leaves float64
            errors = units * np.sqrt(np.square(spread / units) @ np.square(scales))
            if problem.known_variance:
                return np.asarray(errors * np.full(offsets.size, math.sqrt(problem.known_variance)))
            parameters = self.stored - np.outer(self._basis.constant, offsets)
            sums = remainders + np.square(projections - problem.design @ parameters).sum(axis=0)
            degrees = np.square(problem.design @ root).sum(axis=0) @ np.square(scales)
            spare = self.shared.count - degrees
            return np.asarray(errors * np.sqrt(sums / np.where(spare >= 1, spare, np.nan)))

    def _target(self, basis: str | None) -> Basis:
        own = self._basis
        return exact.users_powers(own.degree) if basis is None else replace(own, name=basis)


def fit_penalised(request: Request, tables: dict[str, np.ndarray]) -> PenalisedCurves | None:
    """None unless the penalty is all that is asked for, and the curves share all but y."""
    model, given = request.model, len(tables["y"])
    if model.penalty is None or model.terms or model.constraints or model.loss != "squared":
        return None
    if model.rereads or given * (model.degree + 1) > _MOST_DESIGN_ENTRIES:
        return None
    if (rows := _shared_rows(request, tables)) is None:
        return None
    (x,), _, weights, *_ = rows.source.chunk()
    weights, y = weights * rows.scaling[2], as_floats(tables["y"])
    usable = rows.source.usable(slice(None)) if rows.count < given else slice(None)
    roots = np.sqrt(weights)[:, None] if weights.size else np.ones((x.size, 1))
    chebyshev = Basis("chebyshev", model.degree, rows.domain)
    with serial_blas(), np.errstate(all="ignore"):
        q, factor = _weighted_qr(chebyshev.rows(x), roots)
        # An offset shows whether the penalty lets one stand.
        summary = CurveSummary(factor, np.zeros(len(factor)), 0.0, rows.count, chebyshev, 1.0)
        problem = Problem.of(
            summary, replace(chebyshev, name=model.working_basis), rows.known_variance
        )
        try:
            term = PenaltyTerm.of(problem, model.penalty, model.basis, rows.root_scale)
        except PolytameError:
            return None
        if not term.sizes.size:
            return None
        summaries = _summaries(y[usable], q, roots)
        if not term.problem.summary.offset:
            summaries.projections[0] += summaries.offsets * factor[0, 0]
            summaries.offsets.fill(0.0)
        log_strengths, stored = _solved(term, summaries)
    bits = mantissa_bits(tables["x"]), mantissa_bits(tables["y"])
    fitted = is_ordinary(summaries.y_sizes) & np.isfinite(stored).all(axis=0)
    all_x, all_weights = np.full((given, 1), np.nan), np.zeros((given if weights.size else 0, 1))
    all_x[usable, 0], all_weights[usable if weights.size else slice(None), 0] = x, weights
    facts = request, rows.axis, rows.weighting, given, bits, fitted, (all_x, y, all_weights)
    return PenalisedCurves(*facts, rows, term, summaries, log_strengths, stored)


def _shared_rows(request: Request, tables: dict[str, np.ndarray]) -> CurveRows | None:
    """x and the weights as `pt.fit` checks them, beside a y of zeros, which needs no scaling."""
    others, rule = {name: t for name, t in tables.items() if name != "y"}, request.model.rule
    if any(table.shape[1] > 1 for table in others.values()) or (rule and rule.variable == "y"):
        return None
    x, weights, sigma = (
        others[n][:, 0] if n in others else None for n in ("x", "weights", "sigma")
    )
    options = request.missing, request.domain, request.log_x
    try:
        rows = checked_rows(x, np.zeros(len(tables["y"])), rule or weights, sigma, *options)
    except PolytameError:
        return None  # each curve's own fit reports it
    if rows.axis.least_dose is not None:  # each curve sets its own controls apart
        return None
    return rows if rows.varies and is_ordinary(np.array(rows.root_scale)) else None


def _weighted_qr(design: Array, roots: Array) -> tuple[Array, Array]:
    """With a square factor. Heavy rows go first, so that they do not blur the light ones."""
    order, (rows, size) = np.argsort(-roots[:, 0], kind="stable"), design.shape
    padding = np.zeros((max(size - rows, 0), size))
    q, factor = np.linalg.qr(np.vstack([(design * roots)[order], padding]))
    return np.asarray(q)[order.argsort()], np.asarray(factor)


def _summaries(y: Array, q: Array, roots: Array) -> _Summaries:
    """Q is that of the weighted design, and `roots` are those of the weights, as a column."""
    projector, weights = (q * roots).T, np.square(roots[:, 0])
    projections, squares = project(projector, weights, y)
    remainders = squares - np.einsum("ij,ij->j", projections, projections)
    offsets, y_sizes = np.zeros(squares.size), np.sqrt(squares / weights.sum())
    quiet = np.flatnonzero(remainders <= _LEAST_NOISE_SHARE * squares)

    def take_residuals(part: slice) -> None:
        left, chosen = y[:, quiet[part]], quiet[part]
        low, high = left.min(axis=0), left.max(axis=0)
        offsets[chosen], y_sizes[chosen] = np.clip(0.0, low, high), np.maximum(-low, high)
        left -= offsets[chosen]
        projections[:, chosen] = parts = projector @ left
        left *= roots
        left -= q @ parts
        remainders[chosen] = np.einsum("ij,ij->j", left, left)

    _in_blocks(take_residuals, quiet.size, len(y))
    return _Summaries(projections, remainders, offsets, y_sizes)


def _solved(term: PenaltyTerm, summaries: _Summaries) -> tuple[Array, Array]:
    """The log strengths, and the coefficients, which are NaN if they need more care."""
    projections, remainders, offsets, y_sizes = summaries
    if (given := term.given_log_strength) is not None:
        strengths, stored = np.full(offsets.size, given), term.at(given).gain() @ projections
    else:
        strengths, units = np.empty(offsets.size), np.ldexp(1.0, np.frexp(y_sizes)[1])

        def choose(part: slice) -> None:
            sums = projections[:, part], remainders[part], units[part]
            strengths[part] = term.likeliest_log_strengths(*sums)

        _in_blocks(choose, offsets.size, _GRID)
        stored = term.solutions(projections, strengths)
        stored[:, term.conditions(strengths) > _WORST_CONDITION] = np.nan
    if offsets.any():
        stored += np.outer(term.problem.basis.constant, offsets)
    return strengths, stored


def _in_blocks(task: Callable[[slice], None], count: int, entries_each: int) -> None:
    def quietly(part: slice) -> None:
        with np.errstate(all="ignore"):  # each thread has its own setting
            task(part)

    map_parts(quietly, equal_slices(count, min(count, -(-count * entries_each // _BLOCK_ENTRIES))))
