"""From a model and its rows to the solver that they call for."""

import functools
import math
from dataclasses import replace

from polytame.errors import InputError, Option, warn
from polytame.kernels.blas import serial_blas
from polytame.polynomial.basis import Basis
from polytame.rows.copies import repeats_of_points
from polytame.rows.curve import CurveRows
from polytame.solve.automatic.crowding import checked_for_crowding
from polytame.solve.automatic.free import DEGREES, solve_automatic
from polytame.solve.automatic.scales import Scales
from polytame.solve.automatic.shaped import solve_shaped
from polytame.solve.constraints.constrainer import Constrainer, Contradiction
from polytame.solve.constraints.stated import Through
from polytame.solve.evidence.penalised import penalised
from polytame.solve.huber import solve_huber
from polytame.solve.minimax import solve_minimax
from polytame.solve.model import Model
from polytame.solve.plain import solve_plain
from polytame.solve.problem import Problem
from polytame.solve.selection import SEARCHES, select_degree
from polytame.solve.solution import Solution
from polytame.solve.terms import check_determined, floats, solve_terms, span_of
from polytame.summary.passes import distinct_points, summarise
from polytame.summary.summary import CurveSummary


def solve(model: Model, rows: CurveRows) -> Solution:
    def plain() -> Solution:
        return _solve(replace(model, method="plain", degree=select_degree(rows)[0]), rows)

    solution = solve_unchecked(model, rows)
    if model.method != "automatic":
        return solution
    return checked_for_crowding(solution, rows, None if model.constraints else plain)


def highest_degree(model: Model) -> int:
    """The degree of the one summary that serves every request which solving this model makes."""
    return {"automatic": DEGREES[-1], "selected": SEARCHES[-1]}.get(model.method, model.degree)


def solve_unchecked(model: Model, rows: CurveRows) -> Solution:
    """With no check for crowded rows, whose warning is about the fit that the user asked for."""
    if rows.copies is None and (model.method == "automatic" or model.noise == "learned"):
        rows.note_repeats(repeats_of_points(rows.chunks))
    if model.noise != "learned":
        return _solve(model, rows)
    from polytame.solve.learning.codes import solve_without_codes

    with serial_blas():
        return solve_without_codes(rows, functools.partial(_learned, model))


def _learned(model: Model, rows: CurveRows) -> Solution:
    from polytame.solve.learning.fitting import solve_with_noise  # it loads SciPy's functions

    solver = functools.partial(_solve, model)
    if model.method == "automatic" and model.constraints:
        # A free curve is quicker, and a shape that the rows deny is not taken for noise.
        free = functools.partial(_solve, replace(model, constraints=()))
        return solve_with_noise(rows, free, solver)
    return solve_with_noise(rows, solver, None)


def _solve(model: Model, rows: CurveRows) -> Solution:
    constant = model.degree == 0 and model.method in ("plain", "penalised")
    if not (rows.varies or constant or (model.terms and model.method == "plain")):
        raise InputError(
            "x does not vary, and a curve needs at least 2 distinct x values. Use ",
            Option("degree", 0),
            " for the mean of y.",
        )
    if model.loss != "squared":
        return _with_another_loss(model, rows)
    if model.method == "automatic":
        return _automatic(model, rows)
    if model.method == "selected":
        return _selected(model, rows)
    if model.penalty is None and not model.constraints:
        if model.terms:
            return solve_terms(rows, model.degree, model.terms)
        return solve_plain(rows, model.degree)
    problem = _problem(model, rows, summarise(rows, model.degree))
    if not model.constraints:
        return problem.solve()
    if model.penalty is None:
        _check_unique(model, rows, problem)
    return _constrainer(model, rows).solve(problem)


def _with_another_loss(model: Model, rows: CurveRows) -> Solution:
    squared = replace(model, loss="squared")
    if model.loss == "minimax":
        return solve_minimax(solve(squared, rows), rows, _constrainer(model, rows))
    adapts = model.method != "plain" and (model.penalty is None or model.penalty.alpha is None)
    return solve_huber(lambda changed: _solve(squared, changed), rows, adapts)


def _automatic(model: Model, rows: CurveRows) -> Solution:
    """It is fitted to the independent rows, since copies say nothing new about the noise."""
    copies = rows.copies or 1.0

    def read(degree: int) -> CurveSummary:
        return summarise(rows, degree, smoothed=True).discounted(copies)

    scales = Scales.of(rows, copies)
    # Waking BLAS's threads costs many times what products of this size do.
    with serial_blas():
        if model.constraints:
            fit = solve_shaped(read, scales, _constrainer(model, rows), model.working_basis)
        else:
            fit = solve_automatic(read, scales).shifted(rows.offset)
    fit.residual_sum *= copies
    fit.total_sum *= copies
    fit.mean_sum *= copies
    if rows.count == 2 and rows.known_variance is None:
        fit.noise_variance = math.nan  # the line through two rows says nothing of the noise
    return fit


def _selected(model: Model, rows: CurveRows) -> Solution:
    def constrained_sum(summary: CurveSummary) -> float:
        try:
            return _constrainer(model, rows).optimum(_problem(model, rows, summary)).residual_sum
        except Contradiction:
            return math.inf

    degree, candidates = select_degree(rows, constrained_sum if model.constraints else None)
    return replace(
        _solve(replace(model, method="plain", degree=degree), rows), candidates=candidates
    )


def _problem(model: Model, rows: CurveRows, summary: CurveSummary) -> Problem:
    basis = Basis(model.working_basis, summary.basis.degree, rows.domain)
    subspace = floats(span_of(model.terms, basis)) if model.terms else None
    problem = Problem.of(summary, basis, rows.known_variance, subspace, model.terms)
    if model.penalty is None:
        return problem
    return penalised(problem, model.penalty, model.basis, rows.root_scale)


def _constrainer(model: Model, rows: CurveRows) -> Constrainer:
    return Constrainer(model.constraints, model.shape_method, rows)


def _check_unique(model: Model, rows: CurveRows, problem: Problem) -> None:
    pivots = abs(problem.summary.factor.diagonal())
    if model.terms:
        check_determined(problem, model.terms)
    elif pivots.min() < 1e-6 * pivots[0]:
        distinct = len(distinct_points(rows, model.degree + 1))
        if distinct + sum(isinstance(c, Through) for c in model.constraints) <= model.degree:
            warn(
                f"{distinct} distinct x values do not determine a curve of degree {model.degree}. "
                "Of those that fit best, this is the smoothest. A lower degree is safer."
            )
