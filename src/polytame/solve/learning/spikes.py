"""Tell lone spikes, which may be slips, from runs of rows, which are the curve's own detail."""

import numpy as np

from polytame.arrays import Array, running_median

ROUNDING = 1e-13  # of the curve's size: smaller residuals are no noise
_WINDOW, _STEP_WINDOW, _WIDE_WINDOW = 7, 11, 25
_SPIKE = 4.0  # in usual steps from row to row, each about one standard deviation
_PASSES, _COMMON = 3, 0.03
_ALIKE = 0.2  # of their height, within which two rows are level with each other
_SHORT_TABLE = (6, 24)  # rows
_RAISED = 2.5  # in standard deviations: rows this far to one side make a run
_SHOULDER = 0.1  # of a run's peak, for a row to count in its length
_CHANCE = 0.002  # that slips fall side by side in a run of some length
_PLATEAU, _JUMP = 3, 1.5  # in rows, and in residuals: a curve misses by about half a jump
_FAR, _FAR_IN_STEPS = 0.1, 5.0  # a share of the range, and mean steps from row to row


def spikes(y: Array, root_weights: Array, step: float) -> np.ndarray:
    """The rows far from a running median, which follows any curve but no lone slip.

    The rows are in order of x, and y is read to the nearest `step`.
    """
    found = np.zeros(y.size, bool)
    for _ in range(_PASSES):  # where they are common, some hide others
        rest = np.flatnonzero(~found)
        found[rest] = more = _far_from_the_median(y[rest], root_weights[rest], step)
        if more.sum() <= max(_COMMON * y.size, 2):
            break
    return found


def _far_from_the_median(y: Array, root_weights: Array, step: float) -> np.ndarray:
    if y.size < _WINDOW:
        return np.zeros(y.size, bool)
    medians = running_median(y, _WINDOW)
    for ends, values in ((medians, y), (medians[::-1], y[::-1])):
        # Tukey's rule: windows shrink towards an end, and the last row may continue their line.
        first = values[:5].tolist()
        second, third = sorted(first[:3])[1], sorted(first)[2]
        ends[:3] = sorted([first[0], second, 3 * second - 2 * third])[1], second, third
        if abs(first[0] - first[1]) < _ALIKE * abs(second - third):  # a last step of two rows
            ends[:2] = first[:2]
    return np.asarray(np.abs(_in_steps(y, medians, root_weights, step, _STEP_WINDOW)) > _SPIKE)


def out_of_order(x: Array, y: Array) -> np.ndarray:
    """The one inner row, if any, that is far out of order in a short table that rises or falls.

    Its steps may be so uneven, as in a 1-2-5 series, that no median shows a slip.
    """
    found = np.zeros(y.size, bool)
    if not _SHORT_TABLE[0] <= y.size <= _SHORT_TABLE[1] or not np.diff(x).all():
        return found
    y = y * np.sign(y[-1] - y[0])
    if np.count_nonzero(np.diff(y) <= 0) == 1:
        spans = y[2:] - y[:-2]
        overshoots = np.maximum(y[1:-1] - y[2:], y[:-2] - y[1:-1])
        row = int(np.where(spans > 0, overshoots, -np.inf).argmax())
        found[row + 1] = 0 < spans[row] < 2 * overshoots[row]
    return found


def peaks(y: Array, root_weights: Array, step: float) -> np.ndarray:
    """The rows in runs that stand out from a wide running median, as no smooth crest does."""
    z = _from_a_wide_median(y, root_weights, step)
    # A peak falls away from its tip. A row with a dip beside it is a slip on the peak.
    rises = np.diff(np.abs(z), prepend=0.0)
    is_tip = np.minimum(rises, -np.roll(rises, -1)) > _ALIKE * np.abs(z)
    has_dip = (np.roll(rises, 1) < -0.5) | (np.roll(rises, -2) > 0.5)
    return np.asarray(in_runs(z, _SPIKE) & ~(is_tip & has_dip))


def strays(y: Array, root_weights: Array, step: float) -> np.ndarray:
    """Spikes, peaks and slips side by side: all that a rough curve should leave out."""
    is_far = np.abs(_from_a_wide_median(y, root_weights, step)) > _SPIKE
    return np.asarray(is_far | spikes(y, root_weights, step))


def in_runs(z: Array, high: float) -> np.ndarray:
    """The rows in runs to one side that pass `high`, and are too long to be slips side by side."""
    sizes = np.abs(z)
    if not sizes.max() > high:
        return np.zeros(z.size, bool)
    starts = np.flatnonzero(np.diff(np.sign(z) * (sizes > _RAISED), prepend=2))
    lengths, heights = np.diff(starts, append=z.size), np.maximum.reduceat(sizes, starts)
    widths = np.add.reduceat(sizes > np.repeat(_SHOULDER * heights, lengths), starts, dtype=np.intp)
    share = np.count_nonzero((heights > high) & (widths == 1)) / z.size
    longest = np.full(starts.size, 2 + sum(z.size * share**run > _CHANCE for run in (3, 4, 5)))
    longest[[0, -1]] = 1 + sum(share**run > _CHANCE for run in (2, 3))  # there is one place for it
    return np.repeat((heights > high) & (widths > longest), lengths)


def beside_a_jump(y: Array, sds: Array, z: Array, high: float) -> np.ndarray:
    """The rows whose residuals `z` pass `high` because the curve rounds off a jump beside them.

    They are level with the rows to one side, of which the curve comes near at least one, and
    farther from those across the jump than from the curve.
    """
    is_beside, rows = np.zeros(y.size, bool), np.flatnonzero(np.abs(z) > high)
    rows = rows[(rows >= _PLATEAU) & (rows < y.size - _PLATEAU)]
    for side in (-1, 1):
        plateau = rows[:, None] + side * np.arange(1, _PLATEAU + 1)
        is_level = np.abs(y[plateau] - y[rows, None]).max(axis=1) < high * sds[rows]
        is_followed = np.abs(z[plateau]).min(axis=1) < high
        jumps = (y[rows] - y[rows - 2 * side]) / (z[rows] * sds[rows])
        is_beside[rows[is_level & is_followed & (jumps > _JUMP)]] = True
    return is_beside


def isolated(x: Array, count: int) -> np.ndarray:
    """Which of these sorted x, of `count` rows, have no two others near enough to check them."""
    padded = np.concatenate([[-np.inf] * 2, x / 2, [np.inf] * 2])
    second_left, left, middle, right, second_right = (padded[k : k + x.size] for k in range(5))
    to_two = np.minimum(middle - second_left, second_right - middle)
    to_two = np.minimum(to_two, np.maximum(middle - left, right - middle))
    return np.asarray(to_two > max(_FAR, _FAR_IN_STEPS / count) * (middle[-1] - middle[0]))


def in_short_pieces(breakpoints: Array, x: Array, rows: Array | None = None) -> np.ndarray:
    """Which of these x, with so many rows each, are in a piece too short to outvote any of them."""
    pieces = breakpoints.searchsorted(x)
    return np.asarray(np.bincount(pieces, rows)[pieces] < _WINDOW) & bool(breakpoints.size)


def _from_a_wide_median(y: Array, root_weights: Array, step: float) -> Array:
    z = _in_steps(y, running_median(y, _WIDE_WINDOW), root_weights, step, _WIDE_WINDOW)
    z[: _WIDE_WINDOW // 2] = z[-(_WIDE_WINDOW // 2) :] = 0.0  # on a slope, the end windows lag
    return z


def _in_steps(y: Array, medians: Array, root_weights: Array, step: float, window: int) -> Array:
    """Deviations from the medians, over the usual step from row to row."""
    steps = np.abs(np.diff(y, append=y[-2])) * root_weights
    rounding = ROUNDING * float(np.abs(medians * root_weights).max())
    least = max(float(np.median(steps)), rounding, 1e-200)
    usual = np.maximum(running_median(steps, window), np.maximum(step * root_weights, least))
    return np.asarray((y - medians) * root_weights / usual)
