"""Simple ways to forecast a curve, and the trials of them within it (a rolling-origin backtest).

Lengths are shares of the domain. Distances run inwards from one end, and slopes and horizons
outwards. Nothing here depends on the curve, so it is worked out once.
"""

import functools
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Indices

# The constants are empirical: see docs/forecasts.md.
_HORIZONS = (1 / 4096, 1 / 1024, 1 / 256, 1 / 64, 1 / 16, 1 / 8, 1 / 4)
_MEMORIES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, np.inf)  # over which a line's weights fall to 1/e
_DAMPED_MEMORY, _DAMPING = 1 / 8, 0.5  # a line that goes on at this share of its slope
ODDS = np.array([4.0, 3.0, 3.0, 1.0, 1.0, 1.0, 1.0, 1.0, 3.0])  # tangent, level, damped, each line
_RECENCY = 0.5  # a trial this far from the end counts 1/e as much
_BANDWIDTH = 0.35  # in the log of the horizon, over which trials are pooled
_LEAST_HISTORY, _LONGEST_LEAD = 0.15, 0.5
_GROWTH, _WIDEST_CELL = 1.2, 1 / 40
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Backtest:
    """The methods are the tangent, a level line, a damped line and discounted least-squares lines.

    Attributes
    ----------
    points
        The edges of cells that widen away from the end.
    line_values, line_slopes
        Lines by origins by cells: they take the cells' means to each line at each origin. The
        origins are the first of `points`.
    origins, targets, leads
        Each trial forecasts from one point to another, which lies so much nearer the end.
    pooling
        Horizons by trials: the weights of a mean over the trials of about that horizon.
    """

    horizons: Array
    points: Array
    line_values: Array
    line_slopes: Array
    origins: Indices
    targets: Indices
    leads: Array
    pooling: Array

    def samples(self, count: int) -> Array:
        """A row of so many points across each cell."""
        shares = (np.arange(count) + 0.5) / count
        return np.asarray(self.points[:-1, None] + np.diff(self.points)[:, None] * shares)

    def errors(self, values: Array, slopes: Array, means: Array) -> Array:
        """Methods by trials, for a curve with these values and slopes at `points`."""
        count = self.line_values.shape[1]
        starts = np.vstack([values[:count], values[:count], self.line_values @ means])
        rises = np.vstack([slopes[:count], np.zeros(count), self.line_slopes @ means])
        forecasts = starts[:, self.origins] + rises[:, self.origins] * self.leads
        return np.asarray(forecasts - values[self.targets])

    def operators(self, horizons: Array) -> Array:
        """Horizons by methods by inputs: the forecasts from the end itself.

        The inputs are the value and the slope there, and then the cells' means.
        """
        starts, rises = np.zeros((2, ODDS.size, self.points.size + 1))
        starts[:2, 0] = rises[0, 1] = 1
        starts[2:, 2:], rises[2:, 2:] = self.line_values[:, 0], self.line_slopes[:, 0]
        return np.asarray(starts + horizons[:, None, None] * rises)

    def with_chords(self, operators: Array, spans: Array) -> Array:
        """The same, with a chord over each horizon's span in place of the tangent.

        A posterior allows for wiggles between the rows, which leave the slope at one point in far
        more doubt than the slope of its smooth mean is.
        """
        middles, inputs = self.samples(1)[:, 0], np.eye(operators.shape[-1])
        cells = middles.searchsorted(spans)
        chords = (inputs[0] - inputs[cells + 2]) / middles[cells, None]
        return np.asarray(operators + operators[:, :, 1:2] * (chords - inputs[1])[:, None])


@functools.lru_cache(maxsize=8)
def backtest(depth: int) -> Backtest:
    """Each step of `depth` reaches four times nearer the end."""
    horizons = np.append(_HORIZONS[0] * 4.0 ** np.arange(-depth, 0), _HORIZONS)
    points = _points(horizons[0] / 4)
    widths, count = np.diff(points), int(points.searchsorted(1 - _LEAST_HISTORY))

    leads = points[:count, None] - points
    origins, targets = np.nonzero((leads > 0) & (leads < _LONGEST_LEAD))
    leads = leads[origins, targets]
    nearness = np.square(np.log(leads / horizons[:, None]) / _BANDWIDTH) / 2
    pooling = np.exp(-nearness - points[targets] / _RECENCY)
    pooling *= widths[origins] * widths[targets] / leads
    pooling /= pooling.sum(axis=1, keepdims=True)
    lines = _discounted_lines(points, count)
    return Backtest(horizons, points, *lines, origins, targets, leads, pooling)


def _points(nearest: float) -> Array:
    turn = _WIDEST_CELL / (_GROWTH - 1)
    steps = round(np.log(turn / nearest) / np.log(_GROWTH))
    even = np.linspace(turn, 1, round((1 - turn) / _WIDEST_CELL) + 1)
    # Evenly spaced, they could all meet a season at one phase.
    even[1:-1] += 0.8 * _WIDEST_CELL * (np.arange(1, even.size - 1) * _GOLDEN % 1 - 0.5)
    return np.concatenate([[0.0], np.geomspace(nearest, turn, steps, endpoint=False), even])


def _discounted_lines(points: Array, origins: int) -> tuple[Array, Array]:
    """Each line sees only the cells behind its origin. The first is the damped one."""
    widths = np.diff(points)
    ages = points[:-1] + widths / 2 - points[:origins, None]
    memories = np.array([_DAMPED_MEMORY, *_MEMORIES])[:, None, None]
    weights = (ages > 0) * widths * np.exp(-np.abs(ages) / memories)
    weights /= weights.sum(axis=2, keepdims=True)
    mean_ages = (weights * ages).sum(axis=2, keepdims=True)
    slopes = weights * (mean_ages - ages)
    slopes /= (slopes * (mean_ages - ages)).sum(axis=2, keepdims=True)
    values = weights + mean_ages * slopes
    slopes[0] *= _DAMPING
    return values, slopes
