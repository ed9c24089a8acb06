"""Tell lone spikes, which may be slips, from runs of rows, which are the curve's own detail."""

import math

import numpy as np

from polytame.arrays import Array, running_median
from polytame.noise.huber import NORMAL_MAD
from polytame.solve.slips.leaps import leaps
from polytame.solve.slips.misprints import ROUNDING, misprints

_WINDOW, _STEP_WINDOW, _WIDE_WINDOW, _WIDEST_WINDOW = 7, 11, 25, 151
_OUTVOTED = 0.1  # the chance that spikes outvote a median somewhere
_SPIKE = 4.0  # in usual steps from row to row, each about one standard deviation
# Where spikes are common, some hide others, and a crowd of them sets the usual step nearby.
_COMMON, _STEP_WINDOWS = 0.03, (_STEP_WINDOW, 51, 51)
_ALIKE = 0.2  # of their height, within which two rows are level with each other
_SHORT_TABLE = (6, 24)  # rows
_RAISED = 2.5  # in standard deviations: rows this far to one side make a run
_SHOULDER = 0.1  # of a run's peak, for a row to count in its length
_CHANCE = 0.002  # that slips fall side by side in a run of some length
_FAR, _FAR_IN_STEPS = 0.1, 5.0  # a share of the range, and mean steps from row to row
_MOST_LEAPS = 64


def lone_spikes(x: Array, y: Array, root_weights: Array, step: float) -> np.ndarray:
    """The spikes that may be slips: they are no peak or leap, and other rows can check them."""
    found, is_slight = spikes(y, root_weights, step), np.zeros(y.size, bool)
    is_slight[~found] = misprints(x[~found], y[~found], root_weights[~found], step)
    found |= is_slight
    if not found.any():
        return found
    found &= ~peaks(y, root_weights, step) & ~isolated(x, x.size)
    found &= ~led_up_to(x, y, root_weights, step, found)
    ends = np.array([0, y.size - 1])
    ends = ends[(found & is_slight)[ends]]
    return np.asarray(found & ~leaps(x[:, None], y, root_weights, found, ends))


def led_up_to(
    x: Array, y: Array, root_weights: Array, step: float, is_far: np.ndarray
) -> np.ndarray:
    """Those of the far rows that truly leap: at an end, beside a jump or on a peak.

    Evidence is weighed only beside an abrupt step, and where a row has company on its side.
    """
    usual = _usual_steps(y, root_weights, step, _STEP_WINDOW) / root_weights + 1e-200
    rows = np.flatnonzero(is_far)
    around = np.clip(rows + np.arange(-2, 3)[:, None], 0, y.size - 1)
    rises = (y[rows] - y[around]) / usual[rows]
    rises *= np.sign(rises[1] + rises[3])
    is_abrupt = np.abs(rises).max(axis=0) > _SPIKE
    is_level = rises[[1, 3]].min(axis=0) < _RAISED
    has_flanks = (rises[[0, 4]] - rises[[1, 3]]).min(axis=0) > _RAISED
    rows = rows[is_abrupt & (is_level | has_flanks)]
    heights = np.abs(y[rows] - running_median(y, _WIDE_WINDOW)[rows])
    return leaps(x[:, None], y, root_weights, is_far, rows[heights.argsort()][:_MOST_LEAPS])


def spikes(y: Array, root_weights: Array, step: float) -> np.ndarray:
    """The rows far from a running median, which follows any curve but no lone slip.

    The rows are in order of x, and y is read to the nearest `step`.
    """
    found = np.zeros(y.size, bool)
    for window in _STEP_WINDOWS:
        rest = np.flatnonzero(~found)
        found[rest] = more = _far_from_the_median(y[rest], root_weights[rest], step, window)
        if more.sum() <= max(_COMMON * y.size, 2):
            break
    # Where they are common, as zeros among amounts are, some fall side by side by chance.
    window = _WINDOW
    while (needed := window_to_outvote(found)) > window:
        window = needed
        sizes = np.abs(y - running_median(y, window)) * root_weights
        usual = np.maximum(running_median(sizes, window), np.median(sizes)) / NORMAL_MAD
        usual = np.maximum(usual, step * root_weights)
        # A wide median lags at a crest or an end, so only rows about as far out as spikes count.
        found |= sizes > np.maximum(_SPIKE * usual, np.median(sizes[found]) / 2)
    return found


def window_to_outvote(is_spike: np.ndarray) -> int:
    """That of a running median in which these are unlikely to be a majority, after Chernoff."""
    share = np.clip(is_spike.mean(), 1e-9, 0.49)
    needed = -2 * math.log(is_spike.size / _OUTVOTED) / math.log(4 * share * (1 - share))
    return max(int(min(needed, is_spike.size / 2, _WIDEST_WINDOW)) | 1, _WINDOW)


def _far_from_the_median(y: Array, root_weights: Array, step: float, window: int) -> np.ndarray:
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
    return np.asarray(np.abs(_in_steps(y, medians, root_weights, step, window)) > _SPIKE)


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
    medians = running_median(y, _WIDE_WINDOW)
    for ends, values in ((medians, y), (medians[::-1], y[::-1])):
        # Windows shrink towards an end, where they would lag on a slope.
        first = values[:_WIDE_WINDOW].tolist()
        for row in range((len(first) + 1) // 2):
            ends[row] = sorted(first[: 2 * row + 1])[row]
    return _in_steps(y, medians, root_weights, step, _WIDE_WINDOW)


def _in_steps(y: Array, medians: Array, root_weights: Array, step: float, window: int) -> Array:
    """Deviations from the medians, over the usual step from row to row."""
    rounding = ROUNDING * float(np.abs(medians * root_weights).max())
    usual = np.maximum(_usual_steps(y, root_weights, step, window), rounding)
    return np.asarray((y - medians) * root_weights / usual)


def _usual_steps(y: Array, root_weights: Array, step: float, window: int) -> Array:
    steps = np.abs(np.diff(y, append=y[-2])) * root_weights
    least = max(float(np.median(steps)), 1e-200)
    return np.maximum(running_median(steps, window), np.maximum(step * root_weights, least))
