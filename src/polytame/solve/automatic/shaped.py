"""The automatic fit under constraints: the most probable curve that meets them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from polytame.arrays import Array
from polytame.errors import PolytameError
from polytame.functions.shapes import Shape
from polytame.polynomial.convert import conversion_matrix
from polytame.priors.slopes import echo_bank, slope_bank
from polytame.solve.automatic.free import (
    DEGREES,
    Degrees,
    general_posterior,
    is_resolved,
    significant_terms,
    through_the_means,
)
from polytame.solve.automatic.prior import CurvePrior
from polytame.solve.automatic.problem import PosteriorProblem, loosened, problem_of
from polytame.solve.automatic.scales import Scales
from polytame.solve.constraints.constrainer import Constrainer
from polytame.solve.constraints.stated import Bounds, Through, bounds_of
from polytame.solve.evidence.posterior import Posterior, averaged
from polytame.solve.solution import Solution
from polytame.summary.summary import CurveSummary

CREDIBLE = 16.0  # the squared distance, in posterior SDs, that chance can put a true shape away
_UNSEEN = 0.01  # trailing terms may hold this share of the variance, and move this share of an SD
_FLEXIBLE_SHARE = 0.5  # of its terms, in which a curve that gives way to a shape follows the rows
_MINOR = 0.1  # detail below this share of the lack of fit is not worth a higher degree


def solve_shaped(
    summarise: Callable[[int], CurveSummary],
    scales: Scales,
    constrainer: Constrainer,
    basis_name: str,
    degrees: Degrees,
) -> Solution:
    """The proved fit, at the first degree that resolves what the constraints leave of the rows."""
    summary = summarise(degrees[0])
    if line := through_the_means(summary, scales):
        belief = line
        problem, optimum = _projected(summary, belief, constrainer, basis_name)
    else:
        shaped = any(isinstance(item, Shape) for item in constrainer.constraints)
        earlier_lack = np.inf
        for degree in degrees if basis_name == "chebyshev" else degrees[:1]:
            summary = summary if degree == degrees[0] else summarise(degree)
            general = general_posterior(summary, scales)
            belief = with_slope_families(summary, general, scales) if shaped else general
            problem, optimum = _projected(summary, belief, constrainer, basis_name)
            # A jump or corner rings at any degree; taming that takes seconds at the highest.
            lack = problem.lack_of_fit(optimum)
            rings = lack > max(_MINOR * earlier_lack, CREDIBLE * belief.noise_variance)
            if is_resolved(summary, general, np.inf if rings else _MINOR * lack):
                break
            earlier_lack = lack
    variation = float(np.sqrt(scales.squares(summary) / scales.weight(summary)))
    solution = problem.described(constrainer.proved(optimum, variation))
    others = tuple(item for item in constrainer.constraints if not isinstance(item, Bounds))
    if len(others) == len(constrainer.constraints):
        return solution
    without_bounds = replace(constrainer, constraints=others)
    problem, optimum = _projected(summary, belief, without_bounds, basis_name)
    bounds = np.multiply(bounds_of(constrainer.constraints), constrainer.rows.y_scale)
    return with_errors_of(problem.described(optimum), solution, bounds)


def with_errors_of(unbounded: Solution, bounded: Solution, bounds: Array) -> Solution:
    """Rows that pass a bound say nothing of the noise, or of the curve elsewhere.

    So the errors are those of the fit without bounds, and one more: the gap between the two fits,
    once that one is clipped. It lies where the polynomial rounds off the corners.
    """
    basis = bounded.single_basis
    chebyshev, (low, high) = replace(basis, name="chebyshev"), basis.domain
    x = low + (high - low) * (chebpts1(basis.degree + 1) + 1) / 2
    clipped = unbounded.basis.evaluate(unbounded.coefficients, x).clip(*bounds)
    gap = np.linalg.solve(chebyshev.rows(x), basis.evaluate(bounded.coefficients, x) - clipped)
    spread = np.zeros((basis.degree + 1, unbounded.spread.shape[1] + 1))
    spread[: len(unbounded.spread), :-1] = unbounded.spread[: len(spread)]
    spread[:, -1] = conversion_matrix(chebyshev, basis) @ gap / np.sqrt(unbounded.noise_variance)
    return replace(
        bounded,
        spread=spread,
        noise_variance=unbounded.noise_variance,
        effective_degrees=min(bounded.effective_degrees, unbounded.effective_degrees),
    )


def with_slope_families(summary: CurveSummary, general: Posterior, scales: Scales) -> Posterior:
    parts = [general, CurvePrior(slope_bank(summary.basis.degree), scales).condition(summary)]
    echoes = CurvePrior(echo_bank(averaged(parts).mean), scales)
    return averaged([*parts, echoes.condition(summary)])


def _projected(
    summary: CurveSummary, posterior: Posterior, constrainer: Constrainer, basis_name: str
) -> tuple[PosteriorProblem, Solution]:
    def alone(problems: Sequence[PosteriorProblem], onto: Constrainer) -> list[Solution]:
        return [onto.optimum(problems[0])]

    (problem,), (optimum,) = projected([summary], [posterior], constrainer, basis_name, alone)
    return problem, optimum


def projected(
    summaries: Sequence[CurveSummary],
    posteriors: Sequence[Posterior],
    constrainer: Constrainer,
    basis_name: str,
    optima_of: Callable[[Sequence[PosteriorProblem], Constrainer], list[Solution]],
) -> tuple[list[PosteriorProblem], list[Solution]]:
    """Project the pieces' posterior means onto the constraints, in the metric of the posteriors.

    That metric is no guide where the rows contradict the constraints: sure of a parabola, it would
    offer only other parabolas. So the farther a piece moves, the more it is that of least squares.
    """
    known, may_trim = constrainer.rows.known_variance, basis_name == "chebyshev"
    beliefs = [
        posterior.resized(_visible_terms(summary, posterior) if may_trim else len(summary.factor))
        for summary, posterior in zip(summaries, posteriors, strict=True)
    ]

    def problem_for(index: int) -> PosteriorProblem:
        return problem_of(summaries[index], beliefs[index], basis_name, known)

    stages = [(constrainer, False)]
    if points := tuple(item for item in constrainer.constraints if isinstance(item, Through)):
        stages.insert(0, (replace(constrainer, constraints=points), True))
    for onto, is_broad in stages:
        problems = list(map(problem_for, range(len(beliefs))))
        try:
            optima = optima_of(problems, onto)
            tensions = list(map(PosteriorProblem.tension, problems, optima))
        except PolytameError:  # so few terms have no room; a real conflict is raised again below
            tensions = [np.inf] * len(problems)
        for index in np.flatnonzero(np.greater(tensions, CREDIBLE)).tolist():
            beliefs[index] = _given_way(summaries[index], beliefs[index], tensions[index], is_broad)
            problems[index] = problem_for(index)
        if max(tensions) > CREDIBLE:
            optima = optima_of(problems, onto)
        means = map(PosteriorProblem.series, problems, optima)
        beliefs = [replace(belief, mean=mean) for belief, mean in zip(beliefs, means, strict=True)]
    pairs = zip(problems, posteriors, strict=True)
    return [replace(problem, posterior=posterior) for problem, posterior in pairs], optima


def _given_way(
    summary: CurveSummary, belief: Posterior, tension: float, is_broad: bool
) -> Posterior:
    """A point is reached by a broad bend, not a spike; only a few rows can be followed as well."""
    size = max(belief.mean.size, min(DEGREES[0] + 1, len(summary.factor)))
    flexible = (
        max(2, 16 / summary.rows) if is_broad else min(_FLEXIBLE_SHARE * size, 2 * summary.rows)
    )
    return loosened(summary, belief.resized(size), 1 - CREDIBLE / tension, flexible)


def _visible_terms(summary: CurveSummary, posterior: Posterior) -> int:
    """The terms that can be told from zero. The proof's cost grows fast with their number."""
    variances = np.square(posterior.root).sum(axis=1)
    squares = posterior.mean**2 + _UNSEEN * variances
    # A heavy row feels a term that is lost in the uncertainty elsewhere.
    felt = squares * np.square(summary.factor[:, : len(squares)]).sum(axis=0)
    visible = np.count_nonzero(
        (np.cumsum(squares[::-1]) > _UNSEEN**2 * variances.sum())
        | (np.cumsum(felt[::-1]) > _UNSEEN * posterior.noise_variance)
    )
    return max(min(int(visible), significant_terms(posterior)), 2)
