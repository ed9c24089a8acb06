"""From a model and its rows to the solver that they call for."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from polytame.errors import InputError, Option, PolytameError, warn
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.kernels.blas import serial_blas
from polytame.polynomial.basis import Basis
from polytame.rows.copies import repeats_of_points
from polytame.rows.curve import CurveRows, Sample
from polytame.solve.automatic.free import DEGREES, solve_automatic
from polytame.solve.automatic.scales import Scales
from polytame.solve.automatic.shaped import solve_shaped
from polytame.solve.breakpoints import basis_between
from polytame.solve.constraints.constrainer import Constrainer, Contradiction
from polytame.solve.constraints.stated import Through
from polytame.solve.distance.stated import StatedErrors
from polytame.solve.evidence.penalised import penalised
from polytame.solve.losses.huber import solve_huber
from polytame.solve.losses.minimax import solve_minimax
from polytame.solve.model import Model
from polytame.solve.pieces.shaped import shaped_pieces
from polytame.solve.pieces.solving import Layout, fitted_pieces, free_pieces
from polytame.solve.plain import solve_plain
from polytame.solve.problem import Problem
from polytame.solve.selection import SEARCHES, select_degree
from polytame.solve.solution import Solution
from polytame.solve.splines import solve_spline
from polytame.solve.terms import check_determined, floats, solve_terms, span_of
from polytame.summary.passes import distinct_points, summarise
from polytame.summary.pieces import summarise_pieces
from polytame.summary.summary import CurveSummary

if TYPE_CHECKING:
    from polytame.solve.learning.fitting import Learner


def highest_degree(model: Model) -> int:
    """The degree of the one summary that serves every request which solving this model makes."""
    return {"automatic": DEGREES[-1], "selected": SEARCHES[-1]}.get(model.method, model.degree)


def solve(model: Model, rows: CurveRows) -> Solution:
    if model.family is not None:
        return _for_counts(model, rows)
    if rows.copies is None and (model.method == "automatic" or model.noise == "learned"):
        rows.note_repeats(repeats_of_points(rows.chunks))
    if model.quantile is not None:
        return _for_a_quantile(model, rows)
    if model.noise != "learned" and model.breakpoints is not None:
        return _solve(model, _given_layout(model, rows), rows)
    # Loading a model or a plain fit has no use for these.
    from polytame.solve.learning.weights import solve_with_weights
    from polytame.solve.slips.codes import solve_without_codes
    from polytame.solve.slips.screening import solve_screened

    learn = functools.partial(_learned, model)
    with serial_blas():
        if model.noise != "learned":
            return learn(rows)[0]
        is_automatic = model.method == "automatic"

        def solve_uncoded(uncoded: CurveRows) -> Solution:
            given = model.breakpoints or ()
            return solve_screened(
                uncoded, given, lambda kept: solve_with_weights(kept, learn, is_automatic)
            )

        return solve_without_codes(rows, solve_uncoded)


def solve_with_errors(
    model: Model, rows: CurveRows, errors: StatedErrors
) -> tuple[Solution, Sample]:
    from polytame.solve.distance.solving import solve_distance

    if model.method == "automatic" and not model.correlated:
        rows.note_repeats(repeats_of_points(rows.chunks))
    solution, weights = solve_distance(_solve, model, _given_layout(model, rows), rows, errors)
    return solution, errors.sample_of(rows, weights)


def _learned(model: Model, rows: CurveRows) -> tuple[Solution, Callable[[CurveRows], Solution]]:
    """The pieces, the noise or both come from the rows. With the solver for those pieces."""
    from polytame.solve.pieces.choosing import missed_detail

    # A free curve is quicker, and a shape that the rows deny is not taken for noise or pieces.
    is_automatic = model.method == "automatic"
    free = replace(model, constraints=(), loss="squared") if is_automatic else model
    layout, learner = _learn(free, rows, model.noise == "learned" or model.loss != "squared")
    solver = functools.partial(_solve, model, layout)
    if model.loss != "squared":
        return solver(rows), solver
    solution = learner.result(None if free == model else solver)
    missed = missed_detail(learner, model.breakpoints is None) if is_automatic else 0.0
    return replace(solution, unresolved=missed), solver


def _learn(model: Model, rows: CurveRows, learns_noise: bool) -> tuple[Layout, "Learner"]:
    from polytame.solve.learning.fitting import Learner
    from polytame.solve.learning.trials import TrialFitter
    from polytame.solve.pieces.choosing import with_chosen_pieces

    if model.breakpoints is None:
        return with_chosen_pieces(rows, functools.partial(_solve, model), learns_noise)
    layout = _given_layout(model, rows)
    learner = Learner(TrialFitter(rows, functools.partial(_solve, model, layout)), learns_noise)
    learner.learn()
    return layout, learner


def _for_a_quantile(model: Model, rows: CurveRows) -> Solution:
    from polytame.solve.losses.quantile import solve_quantile

    def solver(own: Model, layout: Layout | None) -> Callable[[CurveRows], Solution]:
        return functools.partial(_solve, own, layout or _given_layout(own, rows))

    learn = functools.partial(_learn, learns_noise=model.noise == "learned")
    with serial_blas():
        return solve_quantile(model, rows, solver, learn)


def _for_counts(model: Model, rows: CurveRows) -> Solution:
    from polytame.solve.counts.fitting import solve_counts
    from polytame.solve.counts.scoring import CountRows

    def solver_at(degree: int) -> Callable[[CurveRows], Solution]:
        return functools.partial(_solve, replace(model, method="plain", degree=degree), ())

    assert model.count_family is not None
    counts = CountRows.of(model.count_family, rows)
    solver = functools.partial(_solve, model, _given_layout(model, rows))
    if model.method == "selected":
        from polytame.solve.counts.selection import select_for_counts

        return select_for_counts(solver_at, counts)
    if model.breakpoints is not None:
        return solve_counts(solver, counts, model.chooses_smoothness)
    from polytame.solve.counts.pieces import with_any_pieces

    with serial_blas():
        free = functools.partial(_solve, replace(model, constraints=()))
        layout, solution = with_any_pieces(free, counts)
        if not model.constraints:
            return solution
        return solve_counts(functools.partial(_solve, model, layout), counts, True, solution)


def _given_layout(model: Model, rows: CurveRows) -> Layout:
    if model.method == "automatic" and model.breakpoints:
        return basis_between(model.breakpoints, rows.domain, DEGREES[0])
    return DEGREES


def _solve(model: Model, layout: Layout, rows: CurveRows) -> Solution:
    constant = model.degree == 0 and model.method in ("plain", "penalised")
    if not (rows.varies or constant or (model.terms and model.method == "plain")):
        raise InputError(
            "x does not vary, and a curve needs at least 2 distinct x values. Use ",
            Option("degree", 0),
            " for the mean of y.",
        )
    if model.loss != "squared":
        return _with_another_loss(model, layout, rows)
    if model.method == "automatic":
        try:
            return _automatic(model, layout, rows)
        except PolytameError:
            is_chosen = isinstance(layout, PiecewiseBasis) and model.breakpoints is None
            if not (is_chosen and model.constraints):
                raise
        # Pieces that suit the free curve may leave the constraints no room.
        return _automatic(model, DEGREES, rows)
    if model.method == "selected":
        return _selected(model, rows)
    if model.breakpoints:
        return solve_spline(rows, model.breakpoints, model.degree, _constrainer(model, rows))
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


def _with_another_loss(model: Model, layout: Layout, rows: CurveRows) -> Solution:
    squared = replace(model, loss="squared")
    if model.loss == "minimax":
        return solve_minimax(solve(squared, rows), rows, _constrainer(model, rows))
    adapts = model.method != "plain" and (model.penalty is None or model.penalty.alpha is None)
    return solve_huber(functools.partial(_solve, squared, layout), rows, adapts)


def _automatic(model: Model, layout: Layout, rows: CurveRows) -> Solution:
    """It is fitted to the independent rows, since copies say nothing new about the noise."""
    copies = rows.copies or 1.0

    def read(degree: int) -> CurveSummary:
        return summarise(rows, degree, smoothed=True).discounted(copies)

    def read_pieces(basis: PiecewiseBasis) -> list[CurveSummary]:
        return [each.discounted(copies) for each in summarise_pieces(rows, basis, smoothed=True)]

    scales = Scales.of(rows, copies)
    # Waking BLAS's threads costs many times what products of this size do.
    with serial_blas():
        if isinstance(layout, PiecewiseBasis):
            fitted, joins, evidence = fitted_pieces(
                layout, read_pieces, scales, bool(model.breakpoints)
            )
            if model.constraints:
                fit = shaped_pieces(fitted, joins, _constrainer(model, rows))
            else:
                fit = free_pieces(fitted, joins, scales.known_variance)
            fit.log_evidence = evidence
        elif model.constraints:
            fit = solve_shaped(read, scales, _constrainer(model, rows), model.working_basis, layout)
        else:
            fit = solve_automatic(read, scales, layout).shifted(rows.offset)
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
        _solve(replace(model, method="plain", degree=degree), (), rows), candidates=candidates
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
