"""How many standard errors wide a band must be."""

import functools
import math
from statistics import NormalDist

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.polynomial import brackets
from polytame.special import student_quantile, student_tail

# Where smoothness is learnt from the rows, the size of what they leave unresolved is uncertain too,
# however many there are. The posterior is then a scale mixture of normals, with the tails of a t.
# Empirical: these degrees of freedom bring smooth curves from about 93% to 96%.
FREEDOM_OF_SMOOTHNESS = 20.0
FREEDOM_OF_THE_PRIOR = 5.0  # what the automatic fit's prior says of the noise


def freedom_of(curve: Curve, of_readings: bool = False) -> float:
    """The degrees of freedom of the curve's errors, or a reading's: infinite for a known sigma."""
    statistics, learned = curve.statistics, curve.learned
    if curve.counts is not None:
        own = 1 / curve.counts.freedom + _learns_smoothness(curve) / FREEDOM_OF_SMOOTHNESS
        return 1 / own if own else math.inf
    if curve.sigma_stands:
        return math.inf
    spare = curve.rows_counted - statistics.effective_degrees
    if curve.model.method == "automatic":
        spare = max(spare, min(statistics.rows_used - 2, FREEDOM_OF_THE_PRIOR))
    if spare < 0.5:
        raise InputError(
            f"The curve passes through all {statistics.rows_used} rows, which leaves none to "
            "estimate the noise from. Give sigma, more rows or a lower degree."
        )
    if learned is None:  # what is stated of x needs no estimate
        return spare if of_readings else spare / statistics.estimated_share
    if (rho := learned.correlation) > 0:
        # By the delta method for AR(1) noise. The curve's errors rest on the variance of a long
        # mean, which an error in rho moves far more than it does that of one reading.
        inflation = (1 + rho) / (1 - rho)
        loss = (1 + rho**2) / (1 - rho**2) if of_readings else 1 + 2 * inflation
        left = statistics.rows_used - inflation * statistics.effective_degrees
        spare = max(left / loss, min(spare, FREEDOM_OF_THE_PRIOR))
    if shared := learned.shared:
        # Satterthwaite's rule. The curve's errors rest on the levels alone.
        prior = FREEDOM_OF_THE_PRIOR if curve.model.method == "automatic" else 0.0
        share = shared.share if of_readings else 1.0
        spare = 1 / (share**2 / (shared.freedom + prior) + (1 - share) ** 2 / spare)
    # The curve at one x draws on rows to both sides, over which errors in the size partly cancel.
    return min(spare, learned.freedom * (1 if of_readings else 2))


def tail_of(level: float, count: int = 1) -> float:
    """The chance to leave each side, if `count` errors, however correlated, must stay (Šidák)."""
    return -math.expm1(math.log(level) / count) / 2


@functools.lru_cache(maxsize=16)
def quantile(tail: float, freedom: float = math.inf) -> float:
    """What Student's t exceeds with this chance."""
    if math.isinf(freedom):
        return -NormalDist().inv_cdf(tail)
    return -float(student_quantile(tail, freedom))


def over_the_domain(part: Derivative, level: float, freedom: float) -> float:
    """Hotelling's tube formula, which Naiman showed never to give too narrow a band.

    The standardised error leaves ±c with probability at most P(|t| > c) + L/π·(1 + c²/ν)^(−ν/2),
    where L is the length of the path that the errors' direction takes over the unit sphere.
    Each break in that path starts another tube, and so adds the first term again.
    """
    if _learns_smoothness(part.curve) and part.curve.counts is None:  # whose freedom has it already
        freedom = 1 / (1 / freedom + 1 / FREEDOM_OF_SMOOTHNESS)
    paths = (part.piece(index).directions(grid) for index, grid in enumerate(part.grids()))
    length, freedom = sum(map(_path_length, paths)), min(freedom, 1e12)
    tubes = 1 + sum(not join.keeps(part.order) for join in part.frame.joins)

    def excess(c: Array, _: object = None) -> Array:
        """The log of the chance of leaving ±c, over the chance allowed."""
        crossings = length / math.pi * np.exp(-freedom / 2 * np.log1p(c * c / freedom))
        return np.asarray(np.log((2 * tubes * student_tail(c, freedom) + crossings) / (1 - level)))

    low = high = np.array([quantile(tail_of(level), freedom)])
    while excess(high)[0] > 0:
        low, high = high, 2 * high + 1
    return float(brackets.solve(excess, low, high)[0])


def _learns_smoothness(curve: Curve) -> bool:
    penalty = curve.model.penalty
    return curve.model.method == "automatic" or (penalty is not None and penalty.alpha is None)


def _path_length(responses: Array) -> float:
    sizes = np.linalg.norm(responses, axis=1)
    uncertain = sizes > 1e-12 * np.median(sizes)  # a point that the curve is pinned to is not
    directions = responses[uncertain] / sizes[uncertain, None]
    # The band has two sides, so a direction that flips at such a point has not moved.
    before, after = directions[:-1], directions[1:]
    chords = np.minimum(*(np.linalg.norm(after + s * before, axis=1) for s in (-1, 1)))
    return float(2 * np.arcsin(chords / 2).sum())
