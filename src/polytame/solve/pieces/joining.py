"""How neighbouring pieces meet, and their posteriors once they do."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import Join, JoinKind, PieceBasis
from polytame.solve.evidence.posterior import Posterior, narrowed
from polytame.solve.pieces.fitted import FittedPiece

_LOG_ODDS: dict[JoinKind, float] = {"smooth": 0.0, "corner": -3.5, "jump": -6.0}
_FREEDOM = 12.0  # of Student's t, since a piece's errors at its very end are only roughly known
# Had two simple pieces met smoothly, they would likely have been one.
_SIMPLE, _IF_SIMPLE = 5.5, 3.5  # effective degrees, and log odds of a corner or jump
_SLIGHT = 0.01
_ROOM = 1e-3  # standard errors by which even a certain level may bend to meet its neighbour


Ends = tuple[Array, Array]  # a piece's `end_rows`, low and high


class Meeting(NamedTuple):
    """The likeliest kind of join, and the log Bayes factor of joining at all, with the kinds' odds.

    `step` is the right piece's value and slope less the left's.
    """

    kind: JoinKind
    log_factor: float
    step: Array
    sizes: Array  # the same, as shares of what they could be


def meeting_of(left: FittedPiece, right: FittedPiece) -> Meeting:
    """By the Savage–Dickey ratio: the density of no step after the rows, over that before."""
    if left.is_bridge or right.is_bridge:
        return Meeting("gap", 0.0, np.zeros(2), np.zeros(2))
    rows = end_rows(left.piece, 1), end_rows(right.piece, -1)
    sides = left.posterior, right.posterior
    ends = [own @ each.mean for own, each in zip(rows, sides, strict=True)]
    root = np.hstack([own @ each.root for own, each in zip(rows, sides, strict=True)])
    # A line across a piece may rise by as much as y varies.
    units = math.sqrt(left.scales.y_variance or 0.0) * np.hypot(rows[0][:, 1], rows[1][:, 1])
    units[1] = math.hypot(units[1], ends[0][1], ends[1][1])
    step, root = ends[1] - ends[0], root / units[:, None]
    (a, b), (_, d) = (root @ root.T).tolist()
    value, slope = (step / units).tolist()
    of_value = _log_ratio(value, a)
    of_slope = _log_ratio(
        slope - b / (a + 1e-300) * value, max(d - b * b / (a + 1e-300), 1e-12 * d)
    )
    logs = dict(_LOG_ODDS)
    logs["corner"] += of_value
    if max(each.effective_degrees for each in sides) < _SIMPLE:
        logs["corner"] += _IF_SIMPLE
        logs["jump"] += _IF_SIMPLE
    logs["smooth"] += of_value + of_slope
    kind = max(logs, key=logs.__getitem__)
    return Meeting(
        kind, float(np.logaddexp.reduce(list(logs.values()))), step, np.abs(step / units)
    )


def allows(meeting: Meeting, planned: Join) -> bool:
    """Whether the planned join would close only steps that are slight, or may be chance."""
    found = Join(meeting.kind)
    return meeting.kind != "gap" and not any(
        planned.keeps(order) and not found.keeps(order) and meeting.sizes[order] > _SLIGHT
        for order in (0, 1)
    )


def _kept(kind: JoinKind) -> int:
    """How many of the value and the slope."""
    return sum(map(Join(kind).keeps, (0, 1)))


def _log_ratio(mean: float, variance: float) -> float:
    """The prior is a standard normal, or as much wider as the posterior shows that it must be."""
    variance += 1e-60
    return (
        math.log1p(1 / variance) - (_FREEDOM + 1) * math.log1p(mean**2 / variance / _FREEDOM)
    ) / 2


def end_rows(piece: PieceBasis, side: int) -> Array:
    """The maps from Chebyshev coefficients to the value, and slope in x, at one end."""
    rows = _end_rows(piece.basis.degree, side).copy()
    rows[1] /= piece.basis.half_width
    if piece.warp is not None:
        rows[1] *= piece.warp.slope(np.array(piece.interval[side > 0]))
    return rows


@functools.cache
def _end_rows(degree: int, side: int) -> Array:
    k = np.arange(degree + 1.0)
    return np.array([side**k, side ** (k + 1) * k * k])


def joined(fitted: Sequence[FittedPiece], kinds: Sequence[JoinKind]) -> list[Posterior]:
    """Each piece's posterior given all the rows."""
    own, kept = [_with_room(each) for each in fitted], [_kept(kind) for kind in kinds]
    ends = [(end_rows(each.piece, -1), end_rows(each.piece, 1)) for each in fitted]
    posteriors = _closed(_smoothed(own, ends, kept), ends, kept)
    if "corner" not in kinds:
        return posteriors
    # A corner was placed where its sides meet, so it makes neither of them any surer.
    looser = _smoothed(own, ends, [0 if kind == "corner" else _kept(kind) for kind in kinds])
    return [replace(each, root=loose.root) for each, loose in zip(posteriors, looser, strict=True)]


def _smoothed(own: list[Posterior], ends: Sequence[Ends], kept: Sequence[int]) -> list[Posterior]:
    """By a two-filter Kalman smoother along the chain, whose joins keep so many derivatives."""

    def beside(posterior: Posterior, index: int, other: Posterior, side: int) -> Posterior:
        """Given the neighbour on one side."""
        if not (count := kept[index - (side < 0)]):
            return posterior
        rows, theirs = ends[index][side > 0][:count], ends[index + side][side < 0][:count]
        return posterior.given(rows, theirs @ other.mean, narrowed(theirs @ other.root))

    from_left, from_right, inner = own.copy(), own.copy(), range(len(own) - 1)
    for index in inner:
        from_left[index + 1] = beside(own[index + 1], index + 1, from_left[index], -1)
    for index in reversed(inner[1:]):
        from_right[index] = beside(own[index], index, from_right[index + 1], 1)
    return [*(beside(from_left[k], k, from_right[k + 1], 1) for k in inner), from_left[-1]]


def _closed(
    posteriors: Sequence[Posterior], ends: Sequence[Ends], kept: Sequence[int]
) -> list[Posterior]:
    """Share out what is left of each step, so that the joins hold to rounding."""
    targets = []
    for index, count in enumerate(kept):
        sides = (ends[index][1], posteriors[index]), (ends[index + 1][0], posteriors[index + 1])
        means = [rows @ each.mean for rows, each in sides]
        sds = [np.hypot.reduce(rows @ each.root, axis=1) + 1e-300 for rows, each in sides]
        share = np.square(sds[0] / np.hypot(*sds))
        targets.append((means[0] + share * (means[1] - means[0]))[:count])
    closed, none = [], np.empty(0)
    for each, (low, high), first, last in zip(
        posteriors, ends, [none, *targets], [*targets, none], strict=True
    ):
        rows, mean = np.vstack([low[: first.size], high[: last.size]]), each.mean.copy()
        if count := len(rows):  # by Hermite's interpolant, of the lowest degree
            units = np.abs(rows[:, 1:2])
            misses = np.append(first, last) - rows @ mean
            mean[:count] += np.linalg.solve(rows[:, :count] / units, misses / units[:, 0])
        closed.append(replace(each, mean=mean))
    return closed


def _with_room(fitted: FittedPiece) -> Posterior:
    posterior = fitted.posterior
    if fitted.is_bridge:
        return posterior
    error = math.sqrt(posterior.noise_variance) / abs(fitted.summary.factor[0, 0])
    room = _ROOM * error * np.eye(len(posterior.mean), 4)
    return replace(posterior, root=np.hstack([posterior.root, room]))
