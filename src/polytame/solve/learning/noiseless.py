"""Tell rows with no noise, such as a table of a function, whose residuals are the curve's own."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.noise.working import Predictor

_ORDER = 4
# Most differences must be far below the usual residual, and nearly all below it, as no slip is.
_SHARES, _LIMITS = (0.7, 0.88), np.array([[0.1], [1.0]])


@dataclass(frozen=True, eq=False)
class OrderedRows:
    """Rows in order of x, with y read to the nearest `step`."""

    x: Array
    y: Array
    step: float

    def are_noiseless_beside(self, curve: Predictor) -> bool:
        """Whether the rows stray far less from their neighbours than from this curve."""
        if self.x.size <= 2 * _ORDER or not (self.x[1:] > self.x[:-1]).all():
            return False
        usual = np.median(np.abs(self.y - curve(self.x)))
        are_small = self._differences() + self.step < _LIMITS * usual
        return bool((are_small.mean(axis=1) > _SHARES).all())

    def _differences(self) -> Array:
        """Divided differences, scaled so that those of independent noise have its SD."""
        places = np.arange(_ORDER + 1)[:, None] + np.arange(self.x.size - _ORDER)
        x = self.x[places] / 2
        gaps = (x[:, None] - x) / (x[-1] - x[0]) + np.eye(_ORDER + 1)[:, :, None]
        factors = 1 / np.copysign(np.maximum(np.abs(gaps), 1e-30), gaps).prod(axis=1)
        differences = (factors * self.y[places]).sum(axis=0)
        return np.asarray(np.abs(differences) / np.sqrt(np.square(factors).sum(axis=0)))
