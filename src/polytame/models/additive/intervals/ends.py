"""The trend of a column's effect at each end of the training range, and the doubt beyond it."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.functions.inputs import NumberInput
from polytame.functions.trend import Ramp
from polytame.inputs.tables import Values
from polytame.models.additive.column import checked_column, rank_scale
from polytame.polynomial.claims import SHAPES

_GRID = np.linspace(0, 1, 65)  # over the training range, the unit of all distances here
_WINDOWS = np.array([1 / 8, 1 / 4, 1 / 2, 1])
_FEWEST_VALUES = 4
_AGREEING, _CLEAR = 2.5, 3.0  # in standard errors
_ALIKE = 0.15  # slopes within this share of each other are one trend, however precise they are
_ERRORS_A_WINDOW = 8.0  # a slope of this many standard errors goes on as far as it has held
_FARTHEST, _FARTHEST_UNDER_A_LINK = 100.0, 1.0
_LONGEST_SURGE = 0.5  # in a log mean, whose errors multiply if the surge turns
_OUTER = 0.25  # the part of the range whose share of the rows says how well an end is filled
_DOUBT_LENGTH = 0.25  # past which a doubt in the slope adds only as the logarithm of the distance
_BEND = 0.55  # the SD of a slope, as a share of it, so that a 95% interval allows for none at all


@dataclass(frozen=True, eq=False)
class End:
    """Beyond `start`, distances count outwards in the signed `width` of the training range.

    Each output has a supported slope, the `steepness` that its effect has shown over long
    stretches, a doubt in its last slope, and the distance for which the slope is `trusted`.
    `surges` are how much steeper it is than the line through the whole range.
    """

    column: int
    start: float
    width: float
    slopes: Array
    steepness: Array
    doubts: Array
    surges: Array
    trusted: Array

    def ramp(self, function: Function, sample: Values, weights: Array) -> Ramp | None:
        """The trend, for as far as its evidence and the rows near this end support it."""
        column = function.space.inputs[self.column]
        assert isinstance(column, NumberInput)
        with np.errstate(over="ignore"):
            slopes = self.slopes / self.width
        for shape in column.shapes:
            sign = SHAPES[shape.kind][1] if slopes.size == 1 else 0
            slopes = sign * np.maximum(sign * slopes, 0.0)
        if not slopes.any():
            return None
        weights = weights * column.codes(sample)
        near = float(weights @ (self._distances(function, sample) > -_OUTER))
        filled = min(near / max(_OUTER * float(weights.sum()), 1e-300), 1.0)
        farthest = _FARTHEST if function.link.name == "identity" else _FARTHEST_UNDER_A_LINK
        reach = filled * min(float(self.trusted[slopes != 0].min()), farthest)
        if function.link.name == "log":
            reach = min(reach, _LONGEST_SURGE / max(float(self.surges[0]), 1e-300))
        stop = self.start + float(reach) * self.width
        is_usable = stop != self.start and np.isfinite([stop, *slopes]).all()
        return Ramp(self.column, self.start, stop, slopes) if is_usable else None

    def variances(self, function: Function, values: Values) -> tuple[np.ndarray, Array]:
        """Which rows lie beyond, and the variance that this adds: those rows by outputs."""
        distances = self._distances(function, values)
        rows = np.flatnonzero(distances > 0)
        distances = np.minimum(distances[rows, None], 1e20)
        own = [r for r in function.ramps if (r.column, r.start) == (self.column, self.start)]
        followed = np.minimum(distances, (own[0].stop - self.start) / self.width if own else 0.0)
        bent = _BEND * self.steepness * distances
        stopped = (1 - _BEND) * np.abs(self.slopes) * (distances - followed)
        doubted = _DOUBT_LENGTH * np.log1p(distances / _DOUBT_LENGTH)
        return rows, (bent + stopped) ** 2 + (self.doubts * doubted) ** 2

    def _distances(self, function: Function, values: Values) -> Array:
        column = function.space.inputs[self.column]
        assert isinstance(column, NumberInput)
        with np.errstate(over="ignore"):
            return (column.numbers(values) - self.start) / self.width


def even_grid(column: NumberInput) -> Values:
    low, high = rank_scale(column).knots[[0, -1]]
    return checked_column(column, column.axis.values(low * (1 - _GRID) + high * _GRID))


def ends_of(index: int, column: NumberInput, effect: Array, draws: Array) -> list[End]:
    """From the effect on the `even_grid` (outputs by points) and a root of its covariance there."""
    knots = rank_scale(column).knots
    low, high = knots[[0, -1]].tolist()
    if not 0 < high - low < np.inf:
        return []
    both = [np.concatenate([each, each[:, ::-1]]) for each in (effect, draws)]
    trends = _trend(*both)
    trends[-1] *= knots.size >= _FEWEST_VALUES
    below, above = np.split(trends, 2, axis=1)
    return [End(index, low, low - high, *below), End(index, high, high - low, *above)]


def _trend(effect: Array, draws: Array) -> Array:
    """The arrays of an `End`, at the start of each effect.

    The slope is that of the clearest window that agrees with all narrower ones (after Lepski).
    """
    slopes, errors = _window_slopes(effect, draws)
    margins = _AGREEING * errors + _ALIKE * np.abs(slopes)
    lows = np.maximum.accumulate(slopes - margins, axis=1)
    highs = np.minimum.accumulate(slopes + margins, axis=1)
    agrees = np.logical_and.accumulate((lows <= slopes) & (slopes <= highs), axis=1)
    ratios = np.abs(slopes) / np.maximum(errors, 1e-300 + 1e-12 * np.abs(slopes) / _WINDOWS)
    best = (ratios * agrees).argmax(axis=1)
    slope, clearness = (each[np.arange(len(effect)), best] for each in (slopes, ratios))
    slope = slope * (1 - (_CLEAR / np.maximum(clearness, _CLEAR)) ** 2)
    # The last wiggle is no trend, and neither is a slope that the effect has already lost.
    for limit in (2 * slopes[:, -2], slopes[:, 0] + np.sign(slope) * margins[:, 0]):
        slope = slope.clip(np.minimum(limit, 0.0), np.maximum(limit, 0.0))
    doubts = np.hypot(slopes[:, 0] - slope, errors[:, 0])
    trusted = _WINDOWS[best] * clearness / _ERRORS_A_WINDOW
    steepness = np.maximum(np.abs(slope), np.abs(slopes[:, -2:]).max(axis=1))
    surges = np.maximum(np.sign(slope) * (slope - slopes[:, -1]), 0.0)
    return np.array([slope, steepness, doubts, surges, trusted])


def _window_slopes(effect: Array, draws: Array) -> tuple[Array, Array]:
    """Outward slopes of least-squares lines, and their standard errors: outputs by windows.

    What the effect does about a line counts as one more error, since it could as well tilt it.
    """
    inside = _WINDOWS[:, None] >= _GRID
    counts = inside.sum(axis=1)
    offsets = inside * (_WINDOWS[:, None] / 2 - _GRID)
    squares = np.square(offsets).sum(axis=1)
    contrasts = offsets / squares[:, None]
    slopes, levels = effect @ contrasts.T, effect @ inside.T / counts
    wiggles = inside * (effect[:, None] - levels[..., None]) - slopes[..., None] * offsets
    variances = np.square(contrasts @ draws).sum(axis=2) + np.square(wiggles).sum(axis=2) / squares
    return slopes, np.sqrt(variances)
