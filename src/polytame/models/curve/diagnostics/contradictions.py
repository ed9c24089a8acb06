"""Whether the rows contradict a requested shape or bound, whatever the form of the curve.

The rows are cut into cells along x, from two to many. Any rising curve gives rising means, and by
Jensen's inequality any convex one gives convex means. So each divided difference of the means has a
known sign, and is tested with Bonferroni's correction. Comparing the fit with a free one would
also blame the shape for a degree that is too low.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from polytame.arrays import Array, Indices
from polytame.models.curve.diagnostics.cells import CellEstimator, CellValues, estimator_for
from polytame.models.curve.diagnostics.findings import ContradictedShape
from polytame.models.curve.state import Curve
from polytame.polynomial.claims import Claim
from polytame.rows.chunk import Chunk
from polytame.special import student_tail

# The tests overlap, so even a flat curve, the worst case, is blamed far more rarely than this.
_LEVEL = 0.05
_CELL_COUNTS = (1, 2, 3, 4, 6, 9, 14, 21, 32, 48)
_PLACES = 200  # along x, that a message tells apart


def contradicted_shapes(curve: Curve) -> list[ContradictedShape] | None:
    """None if there is nothing to test, or no independent rows to test it on."""
    claims, sample = curve.function.claims, curve.sample
    if not claims or sample is None or not sample.x.size or curve.model.correlated:
        return None
    if (chosen := estimator_for(curve, sample)) is None:
        return None
    estimator, outliers = chosen
    rows = Chunk((sample.x,), sample.y, sample.weights)
    rows = rows.taking(np.setdiff1d(np.arange(sample.x.size), outliers))
    rows, found = rows.taking(np.argsort(rows.x, kind="stable")), []
    low, high = curve.polynomial.domain
    for claim in claims:
        p_value, excess, ends = min(_tests(estimator, rows, claim), default=(1.0, 0.0, (low, high)))
        if (p_value := p_value * len(claims)) < _LEVEL:
            start, end = (curve.axis.show_roughly(x, high / _PLACES - low / _PLACES) for x in ends)
            found.append(ContradictedShape(_name(curve, claim), start, end, excess, p_value))
    return found


def _tests(
    estimator: CellEstimator, rows: Chunk, claim: Claim
) -> Iterator[tuple[float, float, tuple[float, float]]]:
    """For each number of cells, the p value, excess and ends of those most against the claim."""
    rows = rows.taking((claim.interval[0] <= rows.x) & (rows.x <= claim.interval[1]))
    levels = np.flatnonzero(np.diff(rows.x, prepend=-np.inf))
    counts = sorted({min(count, levels.size) for count in _CELL_COUNTS} - {*range(claim.order + 1)})
    if claim.order > 1 and not estimator.is_linear:
        counts = counts[-1:]
    for count in counts:
        starts, cells = (
            levels[np.arange(count) * levels.size // count],
            _choices(count, claim.order + 1),
        )
        values = estimator(rows, starts)
        excesses, errors = _departures(values, cells, claim)
        worst = int(np.argmax(scores := excesses / errors))
        if scores[worst] > 0:
            chance = float(student_tail(np.minimum(scores[worst], 1e100), values.freedom))
            stops = np.append(starts[1:], rows.x.size)
            ends = rows.x[starts[cells[worst, 0]]], rows.x[stops[cells[worst, -1]] - 1]
            yield chance * len(cells) * len(counts), float(excesses[worst]), ends


def _departures(values: CellValues, cells: Indices, claim: Claim) -> tuple[Array, Array]:
    """For each choice of cells, how far in y they break the claim, with its standard error."""
    if claim.order < 2:
        contrasts = np.broadcast_to([-1.0, 1.0][1 - claim.order :], cells.shape)
    else:  # the chord of the outer cells, less the inner one
        left, middle, right = values.x[cells].T
        share = (middle - left) / (right - left)
        contrasts = np.column_stack([1 - share, -np.ones(share.size), share])
    excesses = -claim.sign * ((contrasts * values.y[cells]).sum(axis=1) - claim.level)
    return excesses, np.hypot.reduce(np.abs(contrasts) * values.errors[cells], axis=1)


def _name(curve: Curve, claim: Claim) -> str:
    """A bound is named as the user gave it, and not on a link's scale."""
    if claim.order:
        return claim.name
    level = float(curve.function.link.mean(np.array(claim.level)))
    return f"at {'least' if claim.sign > 0 else 'most'} {level:.12g}"


@functools.cache
def _choices(count: int, size: int) -> Indices:
    return np.array(list(itertools.combinations(range(count), size)))
