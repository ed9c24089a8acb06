"""From scores to the interval [-1, 1] on which the log-odds are a polynomial.

score ──► level (a logit, or the margin itself) ──► standard units ──► asinh ──► t

Each step is a chain of monotone float operations, so rounding may tie scores but not swap them.
"""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain

KINDS = ("probability", "margin")
_FARTHEST = 1e4  # standard units that the polynomial covers; outliers lie on its tangents
_SURE = 750.0  # beyond the logit of any float between 0 and 1
_HUGE = 1e300
_WIDEST = 4e307  # so that the distance between two margins is finite
_LEAST_SHARE = 1e-4  # of a class's frequency, which its highest probability must reach
_QUANTILE_ROWS = 2**15


@dataclass(frozen=True)
class Logit:
    """The logit, with 0 and 1 brought to within one unit of the levels in `inner`.

    Forests and neighbours give 0 and 1 to rows that are hardly surer than those next to them.
    """

    inner: Domain = (-_SURE, _SURE)

    @classmethod
    def suiting(cls, scores: Array) -> "Logit":
        between = (scores > 0) & (scores < 1)
        if between.all():
            return cls()
        ends = scores[between] if between.any() else np.array([0.5])
        low, high = cls()(np.array([ends.min(), ends.max()])).tolist()
        return cls((low if scores.min() == 0 else -_SURE, high if scores.max() == 1 else _SURE))

    def __call__(self, scores: Array) -> Array:
        inside = np.clip(scores, 0.0, 1.0)
        with np.errstate(divide="ignore"):
            logits = np.log(inside / (1 - inside))
        levels = np.clip(logits, *self.inner)
        at = np.flatnonzero(levels != logits)
        excess = np.clip(logits[at], -_SURE, _SURE) - levels[at]
        # Margins may have fallen within [0, 1] by chance, so scores past it keep their order.
        levels[at] += np.sign(excess) * (1 - 1 / (1 + np.abs(excess))) + (scores[at] - inside[at])
        return levels


@dataclass(frozen=True)
class ScoreAxis:
    """Standard units are (level − centre) / width, and `reach` is the range fitted in them."""

    logit: Logit | None  # None for margins
    centre: float
    width: float
    reach: Domain

    @classmethod
    def suiting(cls, scores: Array, weights: Array, kind: str) -> tuple["ScoreAxis", Array]:
        """The axis for these scores, and the scores in its standard units."""
        logit = Logit.suiting(scores) if kind == "probability" else None
        levels = logit(scores) if logit else np.clip(scores, -_WIDEST, _WIDEST)
        some = slice(None, None, 1 + scores.size // _QUANTILE_ROWS)
        # Irrational shares never fall on a boundary between rows, where rounding would decide.
        low, centre, high = np.quantile(
            levels[some],
            [0.1 / np.sqrt(2), 0.5 + 1e-9, 1 - 0.1 / np.sqrt(2)],
            weights=weights[some],
            method="inverted_cdf",
        ).tolist()
        least, most = float(levels.min()), float(levels.max())
        width = (high - low) / 2 or (most - least) / 2 or abs(centre) or 1.0
        if logit:  # however far logits spread, the classes part within a few units of zero
            centre, width = min(max(0.0, low), high), min(max(width, 1e-6), 4.0)
        ends = np.array([least, most])
        first, last = np.clip(_standard(ends, centre, width), -_FARTHEST, _FARTHEST).tolist()
        reach = (first, last) if last - first > 1e-3 else (-1.0, 1.0)
        return cls(logit, centre, width, reach), _standard(levels, centre, width)

    def standard(self, scores: Array) -> Array:
        return _standard(self.logit(scores) if self.logit else scores, self.centre, self.width)

    def position(self, standard: Array) -> Array:
        """t, which stops at −1 and 1."""
        low, high = np.arcsinh(self.reach)
        return np.asarray(np.clip((np.arcsinh(standard) - low) * (2 / (high - low)) - 1, -1, 1))

    def standard_at(self, t: Array) -> Array:
        low, high = np.arcsinh(self.reach)
        return np.asarray(np.sinh(low + (t + 1) * ((high - low) / 2)))

    def end_rates(self) -> Array:
        """The change in t per standard unit, at each end of the reach."""
        return np.asarray(2 / np.ptp(np.arcsinh(self.reach)) / np.hypot(1, self.reach))


def kind_of(scores: Array, share: float) -> str:
    """Scores are probabilities if they lie in [0, 1] and could explain this share of positives."""
    low, high = scores.min(), scores.max()
    plausible = high >= _LEAST_SHARE * share and 1 - low >= _LEAST_SHARE * (1 - share)
    return "probability" if low >= 0 and high <= 1 and plausible else "margin"


def _standard(levels: Array, centre: float, width: float) -> Array:
    with np.errstate(over="ignore"):
        return np.clip((levels - centre) / width, -_HUGE, _HUGE)
