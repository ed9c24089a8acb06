"""The automatic fit under constraints: the most probable curve that meets them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.errors import PolytameError
from polytame.solve.automatic import DEGREES, is_resolved, significant_terms, through_the_means
from polytame.solve.constrained import Constrainer
from polytame.solve.constraints import Shape, Through
from polytame.solve.mixture import Posterior, weigh_families
from polytame.solve.priors import priors
from polytame.solve.projection import Projection, loosened, projection_of
from polytame.solve.slopes import with_slope_families
from polytame.solve.solution import Solution
from polytame.summary.summary import Summary

_CREDIBLE = 16.0  # the squared distance, in posterior SDs, that chance can put a true shape away
_UNSEEN = 0.01  # trailing terms may hold this share of the variance, and move this share of an SD
_FLEXIBLE_SHARE = 0.5  # of its terms, in which a curve that gives way to a shape follows the rows
_FLEXIBLE_TO_POINTS = 2.0  # a curve reaches a point by a broad bend, not by a spike
_MINOR = 0.1  # detail below this share of the lack of fit is not worth a higher degree


def solve_shaped(
    summarise: Callable[[int], Summary], constrainer: Constrainer, basis_name: str
) -> Solution:
    """The proved fit, at the first degree that resolves what the constraints leave of the rows."""
    summary, known_variance = summarise(DEGREES[0]), constrainer.rows.known_variance
    if line := through_the_means(summary, known_variance):
        problem, optimum = _projected(summary, line, constrainer, basis_name)
    else:
        shaped = any(isinstance(item, Shape) for item in constrainer.constraints)
        for degree in DEGREES if basis_name == "chebyshev" else DEGREES[:1]:
            summary = summary if degree == DEGREES[0] else summarise(degree)
            mixture = weigh_families(summary, priors(degree), known_variance)
            belief = with_slope_families(mixture, known_variance) if shaped else mixture.posterior()
            problem, optimum = _projected(summary, belief, constrainer, basis_name)
            if is_resolved(mixture, _MINOR * problem.lack_of_fit(optimum)):
                break
    return problem.described(constrainer.proved(optimum, problem))


def _projected(
    summary: Summary, posterior: Posterior, constrainer: Constrainer, basis_name: str
) -> tuple[Projection, Solution]:
    """Project the posterior mean onto the constraints, in the metric of the posterior.

    That metric is no guide where the rows contradict the constraints: sure of a parabola, it would
    offer only other parabolas. So the farther the projection, the more it is one of least squares.
    """

    def project(belief: Posterior, onto: Constrainer) -> tuple[Projection, Solution]:
        problem = projection_of(summary, belief, basis_name, constrainer.rows.known_variance)
        return problem, onto.optimum(problem)

    size = _visible_terms(posterior) if basis_name == "chebyshev" else len(summary.factor)
    try:
        problem, optimum = project(posterior.resized(size), constrainer)
        if (tension := problem.tension(optimum)) <= _CREDIBLE:
            return problem, optimum
        doubt = 1 - _CREDIBLE / tension
    except PolytameError:  # so few terms have no room; a real conflict is raised again below
        doubt = 1.0
    size = max(size, DEGREES[0] + 1)
    posterior = posterior.resized(size)
    flexible = min(_FLEXIBLE_SHARE * size, 2 * summary.rows)
    belief = loosened(summary, posterior, doubt, flexible)
    if points := tuple(item for item in constrainer.constraints if isinstance(item, Through)):
        stiff = loosened(summary, posterior, doubt, _FLEXIBLE_TO_POINTS)
        problem, optimum = project(stiff, replace(constrainer, constraints=points))
        if points == constrainer.constraints:
            return problem, optimum
        belief = replace(belief, mean=problem.series(optimum))
    problem, optimum = project(belief, constrainer)
    return replace(problem, posterior=posterior), optimum


def _visible_terms(posterior: Posterior) -> int:
    """The terms that can be told from zero. The proof's cost grows fast with their number."""
    variances = np.square(posterior.root).sum(axis=1)
    tails = np.cumsum((posterior.mean**2 + _UNSEEN * variances)[::-1])
    visible = np.count_nonzero(tails > _UNSEEN**2 * variances.sum())
    return max(min(int(visible), significant_terms(posterior)), 2)
