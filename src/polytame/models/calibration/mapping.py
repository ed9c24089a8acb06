"""A fitted map from scores to probabilities, and its record in a model file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.io.model_file import Fields
from polytame.kernels.ordered import ordered_values
from polytame.kernels.threads import map_chunks
from polytame.models.calibration.axis import Logit, ScoreAxis
from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import Certificate, certify
from polytame.polynomial.claims import UNBOUNDED, shape_claim

# Past these log-odds the probability creeps, so that floats remain for ever larger scores.
_KNEES = (-69.0, 20.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Log-odds that are a rising Chebyshev series along the axis, and its tangents beyond."""

    axis: ScoreAxis
    series: Array

    def __call__(self, scores: Array) -> Array:
        """The probabilities of a flat array of scores."""
        return np.concatenate(map_chunks(lambda part: self._of(scores[part]), scores.size))

    def _of(self, scores: Array) -> Array:
        standard, odds = self.axis.standard(scores), np.empty(scores.size)
        ordered_values(frozen(self.axis.position(standard)), frozen(self.series), odds)
        k = np.arange(len(self.series))
        slopes = np.array([-((-1.0) ** k) * k**2, k**2]) @ self.series * self.axis.end_rates()
        beyond = standard - np.clip(standard, *self.axis.reach)
        with np.errstate(over="ignore"):
            odds = np.clip(odds + np.where(beyond < 0, *slopes) * beyond, -1e308, 1e308)
        within = np.clip(odds, *_KNEES)
        odds = within + np.copysign(np.log1p(np.log1p(np.abs(odds - within))), odds)
        rarer = 1 / (1 + np.exp(np.abs(odds)))
        return np.asarray(np.where(odds < 0, rarer, 1 - rarer))

    def certify(self) -> Certificate:
        """The warp, the tangents and the link all rise, so only the series needs a proof."""
        basis = Basis("chebyshev", self.series.size - 1, (-1.0, 1.0))
        proof = certify(basis, self.series, [shape_claim("increasing", basis.domain)])
        return Certificate((shape_claim("increasing", UNBOUNDED),), proof.failure)

    def record(self) -> dict[str, Any]:
        axis = self.axis
        return {
            "logit_range": list(axis.logit.inner) if axis.logit else None,
            "centre": axis.centre,
            "width": axis.width,
            "reach": list(axis.reach),
            "series": self.series.tolist(),
        }

    @classmethod
    def from_record(cls, fields: Fields) -> "Calibration":
        logit = Logit(_pair(fields, "logit_range")) if fields.has("logit_range") else None
        width, reach = fields.number("width"), _pair(fields, "reach")
        fields.require(width > 0, "width")
        fields.require(reach[0] < reach[1], "reach")
        axis = ScoreAxis(logit, fields.number("centre"), width, reach)
        return cls(axis, fields.array("series", None))


def _pair(fields: Fields, name: str) -> Domain:
    low, high = fields.array(name, 2).tolist()
    fields.require(low <= high, name)
    return low, high
