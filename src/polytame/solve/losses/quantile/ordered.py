"""A quantile curve's rows in order of x, and the working rows that are made of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.axis import NUMBERS
from polytame.rows.chunk import spread
from polytame.rows.curve import CurveRows, in_standard_units
from polytame.rows.points import Points
from polytame.solve.solution import Solution

_NEIGHBOURHOOD, _FEWEST_NEIGHBOURS = 0.03, 5  # to each side: a share of the rows, and a count


@dataclass(frozen=True)
class QuantileRows:
    """In standard units. A sigma or a rule gives each row's `units`, in which its error is like
    any other's. Weights are `counts`: a row of weight 2 pulls as two rows do."""

    whole: CurveRows
    q: float
    x: Array
    y: Array
    units: Array
    counts: Array

    @classmethod
    def of(cls, rows: CurveRows, q: float) -> "QuantileRows":
        x, y, weights = in_standard_units(rows.source.chunk(), rows.scaling)
        order, ones = np.argsort(x, kind="stable"), np.ones(x.size)
        weights = np.broadcast_to(weights, x.shape)[order]
        are_counts = rows.weighting == "weights" and rows.source.rule is None
        units, counts = (ones, weights) if are_counts else (weights**-0.5, ones)
        return cls(rows, q, frozen(x[order]), frozen(y[order]), units, counts)

    @property
    def loss_weights(self) -> Array:
        return self.counts / self.units

    @cached_property
    def local_counts(self) -> Array:
        """Over the mean of their neighbours', which is all that bears on the quantile at one x."""
        if not np.ptp(self.counts):
            return np.ones(self.x.size)
        reach = max(round(_NEIGHBOURHOOD * self.x.size), _FEWEST_NEIGHBOURS)
        step = max(reach // _FEWEST_NEIGHBOURS, 1)
        starts = np.arange(0, self.x.size, step)
        sizes = np.diff(starts, append=self.x.size)
        window = np.ones(2 * _FEWEST_NEIGHBOURS + 1)
        totals, rows = (
            np.convolve(each, window)[_FEWEST_NEIGHBOURS:-_FEWEST_NEIGHBOURS]
            for each in (np.add.reduceat(self.counts, starts), sizes)
        )
        return np.asarray(self.counts / np.repeat(totals / rows, sizes))

    def thinned(self, count: int) -> "QuantileRows":
        some = spread(count, self.x.size)
        columns = (self.x, self.y, self.units, self.counts)
        return QuantileRows(self.whole, self.q, *(frozen(column[some]) for column in columns))

    def values_of(self, solution: Solution) -> Array:
        return solution.basis.evaluate(solution.coefficients, self.x)

    def working(self, y: Array, weights: Array, copies: float = 1.0) -> CurveRows:
        """Rows at the same x for a least-squares solver, with this standard y and these weights."""
        x = self.x
        if not (kept := weights > 0).all():
            x, y, weights = x[kept], y[kept], weights[kept]
        whole, given = self.whole, None if (weights == 1).all() else weights
        points = Points(x, y / whole.y_scale, given, NUMBERS, count=y.size)
        return replace(
            whole,
            source=points,
            chunks=points,
            count=y.size,
            weighting="equal" if given is None else "weights",
            root_scale=1.0,
            known_variance=None,
            copies=(whole.copies or 1.0) * copies,
        )
