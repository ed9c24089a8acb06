"""What a least-squares solver needs to know of the rows."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.polynomial.basis import Basis


@dataclass(frozen=True)
class Summary:
    """Rows reduced so that their weighted sum of squares is ‖projection − factor·c‖² + remainder.

    Here c holds coefficients in `basis`, for y in standard units less `offset`.
    `factor` is upper triangular, and singular where the rows cannot determine every coefficient.
    """

    basis: Basis
    factor: Array
    projection: Array
    remainder: float
    rows: int
    offset: float = 0.0

    @property
    def total_sum(self) -> float:
        """The sum of squares about the mean."""
        varying = self.projection[1:]
        return self.remainder + float(varying.dot(varying))

    @property
    def mean_sum(self) -> float:
        """What the mean adds to that, to make the sum of squares about zero."""
        return float(self.projection[0] + self.offset * self.factor[0, 0]) ** 2

    def truncated(self, degree: int) -> "Summary":
        """The summary of the same rows at a lower degree."""
        size = degree + 1
        dropped = self.projection[size:]
        return replace(
            self,
            basis=self.basis.truncated(degree),
            factor=np.ascontiguousarray(self.factor[:size, :size]),
            projection=self.projection[:size],
            remainder=self.remainder + float(dropped @ dropped),
        )

    def unshifted(self) -> "Summary":
        """The same with no offset, for models that do not leave the constant free."""
        return replace(
            self, projection=self.projection + self.offset * self.factor[:, 0], offset=0.0
        )
