"""From scores to the interval [-1, 1] on which the log-odds are a polynomial.

score ──► level (a logit, or the margin itself) ──► standard units ──► asinh ──► t
"""

import numpy as np

from polytame.arrays import Array
from polytame.functions.factor import Factor
from polytame.functions.warps import Affine, Asinh, Logit
from polytame.polynomial.basis import Basis

BASIS = Basis("chebyshev", 64, (-1.0, 1.0))
KINDS = ("probability", "margin")
_FARTHEST = 1e4  # standard units that the polynomial covers; outliers lie on its tangents
_WIDEST = 4e307  # so that the distance between two margins is finite
_LEAST_SHARE = 1e-4  # of a class's frequency, which its highest probability must reach
_QUANTILE_ROWS = 2**15


def factor_suiting(scores: Array, weights: Array, kind: str) -> tuple[Factor, Array]:
    """The polynomials for these scores, and the t of each score."""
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
    standard = Affine(centre, width)
    first, last = np.clip(standard(np.array([least, most])), -_FARTHEST, _FARTHEST).tolist()
    stretch = Asinh(domain=(first, last) if last - first > 1e-3 else (-1.0, 1.0))
    warps = (logit, standard) if logit else (standard,)
    return Factor(BASIS, "linear", warps, stretch, ordered=True), stretch(standard(levels))


def kind_of(scores: Array, share: float) -> str:
    """Scores are probabilities if they lie in [0, 1] and could explain this share of positives."""
    low, high = scores.min(), scores.max()
    plausible = high >= _LEAST_SHARE * share and 1 - low >= _LEAST_SHARE * (1 - share)
    return "probability" if low >= 0 and high <= 1 and plausible else "margin"
