"""The automatic curve for counts is one polynomial, unless that shows a need for pieces."""

import functools
import math
from collections.abc import Callable

import numpy as np

from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.noise.learned import EVEN
from polytame.rows.curve import CurveRows
from polytame.solve.automatic.free import DEGREES
from polytame.solve.counts.fitting import solve_counts
from polytame.solve.counts.scoring import CountRows
from polytame.solve.pieces.search.layout import chosen_layout
from polytame.solve.pieces.search.spacing import logarithms_for
from polytame.solve.pieces.solving import Layout
from polytame.solve.solution import Solution

_ROUGH = 1.0  # effective degrees in the top half of the terms
_PILOT_DEGREES = (24,)  # enough for a start


def with_any_pieces(
    solve: Callable[[Layout, CurveRows], Solution], counts: CountRows
) -> tuple[Layout, Solution]:
    """The search sees working rows, whose skew can pass for detail. So the counts' own deviance
    has the last word, by Akaike's criterion with a price on the place of each breakpoint."""
    pilot = solve(_PILOT_DEGREES, counts.empirical(None))
    whole = solve_counts(functools.partial(solve, DEGREES), counts, True, pilot)
    x = np.unique(counts.probe.x)
    if not (_is_rough(whole, counts) or logarithms_for(x, counts.rows.domain)):
        return DEGREES, whole
    predictor = counts.predictor(whole)
    means = counts.family.link.mean(predictor.values)
    layout = chosen_layout(
        counts.about(predictor, means, None, whole.noise_variance), EVEN, False, False
    )
    if not isinstance(layout, PiecewiseBasis):
        return DEGREES, whole
    pieced = solve_counts(functools.partial(solve, layout), counts, True, whole)
    gain = (whole.residual_sum - pieced.residual_sum) / pieced.noise_variance
    price = 2 * (pieced.effective_degrees - whole.effective_degrees)
    price += len(layout.joins) * 2 * math.log(x.size)
    return (layout, pieced) if gain > price else (DEGREES, whole)


def _is_rough(solution: Solution, counts: CountRows) -> bool:
    """Whether the evidence has gone to families with corners, jumps or roughness."""
    family, probe = counts.family, counts.probe
    means = family.link.mean(counts.predictor(solution).values)
    information = probe.weights @ family.variance(means) * counts.rows.count / means.size
    return bool(np.square(solution.spread[DEGREES[0] // 2 :]).sum() / 2 * information > _ROUGH)
