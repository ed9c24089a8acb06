"""How fast a curve may leave the straight line that bridges a gap.

A bridge's covariance is a polynomial's, which opens over a share of the gap. The rows beside it
may change over a far shorter distance, and the band must open as fast as they do.
"""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.state import Curve

_CHORDS = np.geomspace(1 / 256, 1, 33)  # shares of the piece beside the gap


@dataclass(frozen=True, eq=False)
class Gap:
    """The curve strays by `swing` noise SDs, and gets so far over `reaches` from the two ends."""

    ends: Domain
    swing: float
    reaches: Array

    @classmethod
    def of(cls, curve: Curve, index: int) -> "Gap | None":
        """For the bridge with this index. None if the curve has no pace beside it."""
        frame = PiecewiseBasis.of(curve.polynomial.frame)
        low, high = frame.pieces[index].interval
        middle = np.array([0.5 * low + 0.5 * high])
        # The bridge starts from one value of the curve, and two such values differ by √2 SDs.
        swing = float(np.sqrt(2) * np.hypot.reduce(frame.combined(curve.spread, middle)[0]))
        paces = np.array([_pace(curve, frame, index, side) for side in (-1, 1)])
        if not (swing and paces.any() and noise_sd(curve)):
            return None
        paces[paces == 0] = paces.max()  # a lone row shows none of its own
        return cls((low, high), swing, swing * noise_sd(curve) / paces)

    def opened(self, variances: Array, x: Array, order: int, unit: float) -> Array:
        """The bridge's own variances, raised. A derivative's is what would bring that about."""
        distances, reaches = np.abs(x - np.array(self.ends)[:, None]), self.reaches[:, None]
        with np.errstate(divide="ignore", over="ignore"):
            if not order:
                share = 1 / (1 + np.square(reaches / distances).sum(axis=0))
                return np.asarray(variances + share * np.maximum(self.swing**2 - variances, 0.0))
            rates = self.swing * (unit / np.hypot(distances, reaches).min(axis=0)) ** order
            return np.asarray(variances + np.where(distances.all(axis=0), np.square(rates), 0.0))


def _pace(curve: Curve, frame: PiecewiseBasis, index: int, side: int) -> float:
    """The most that a chord from that end, into the piece beyond it, differs from the bridge."""
    if not 0 <= index + side < len(frame.pieces):
        return 0.0
    ends = np.array(frame.pieces[index].interval)
    values, end = curve.polynomial(ends), int(side > 0)
    far = frame.pieces[index + side].interval[end]
    x = np.clip(ends[end] + (far - ends[end]) * _CHORDS, *frame.domain)
    x = x[x != ends[end]]
    chords = (curve.polynomial(x) - values[end]) / (x - ends[end])
    return float(np.abs(chords - np.diff(values) / np.diff(ends)).max())
