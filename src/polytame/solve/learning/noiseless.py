"""Tell rows with no noise, such as a table of a function, whose residuals are the curve's own."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.kernels.solvers.segments import divided_differences
from polytame.noise.working import Predictor

_ORDER, _FINER_ORDER = 4, 7
_FADED, _ROUNDING = 0.02, 1e-14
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
        usual, differences = np.median(np.abs(self.y - curve(self.x))), self._differences(_ORDER)
        if ((differences + self.step < _LIMITS * usual).mean(axis=1) > _SHARES).all():
            return True
        # Pieces may follow them more closely than that, but finer differences then show no noise.
        return self.are_smooth

    @property
    def are_smooth(self) -> bool:
        """Whether their differences fade as the order rises, as those of noise do not."""
        floor = _ROUNDING * np.sort(np.abs(self.y))[int(_SHARES[1] * self.y.size)]
        if self.x.size <= 2 * _FINER_ORDER:
            return False
        coarse, fine = (np.median(self._differences(order)) for order in (_ORDER, _FINER_ORDER))
        return bool(fine < max(_FADED * coarse, floor))

    def _differences(self, order: int) -> Array:
        """Divided differences, scaled so that those of independent noise have its SD."""
        found: Array = divided_differences(self.x / 2, self.y.copy(), np.ones(self.x.size), order)
        return np.abs(found)
