"""All that solvers need of a stream of batches, gathered in one pass and in fixed memory."""

import operator
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, frozen
from polytame.polynomial.basis import Basis
from polytame.rows.chunk import Chunk, drawn, joined
from polytame.rows.copies import Repeats, merge_repeats, repeats_of_points
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows
from polytame.summary import passes
from polytame.summary.summary import CurveSummary
from polytame.summary.weights import WeightSums, merge_weight_sums

_BEYOND_MOMENTS = 1e5  # amplification


@dataclass
class OnePass:
    """Moments are quick, but only at the end is it known whether they sufficed, and a stream cannot
    be read again. So QR runs beside them until the rows so far are noisy and well conditioned, and
    takes over again if later rows undo that. It takes a doubling of some sum to do so.
    """

    degree: int
    smoothed: bool  # as in `passes.summarise`

    def __post_init__(self) -> None:
        self._sums = np.zeros((self.degree + 1, 3))
        self._triangle: Array | None = np.zeros((self.degree + 2, self.degree + 2))
        self.weight_sums = WeightSums(np.empty(0), 0.0, 0.0, 0.0)
        self._latest: CurveRows | None = None
        self._next_check = np.zeros(3)  # in the count, Σw and Σw·y²
        self._repeats: list[Repeats] = []
        self._kept: list[Chunk] = []
        self._share = 1.0

    def add(self, rows: CurveRows) -> None:
        """`rows` has the units and count of all so far, and the chunks of the new ones.

        Its offset is set to that of the first rows.
        """
        latest, earlier, ratios = self._latest, self._sums, (1.0, 1.0)
        if latest is not None:
            ratios = rows.y_scale / latest.y_scale, rows.root_scale / latest.root_scale
            self._rescale(*ratios)
            rows.offset = latest.offset * ratios[0]
        self._latest, self._sums = rows, self._sums + passes.chebyshev_sums(rows, self.degree)
        if self.smoothed:
            self._repeats = [merge_repeats([*self._repeats, repeats_of_points(rows.chunks)])]
        if self.smoothed and rows.weighting != "equal":
            self.weight_sums = merge_weight_sums([self.weight_sums, passes.weight_sums_of(rows)])
        sizes = rows.count, self._sums[0, 0], self._sums[0, 1]
        if any(map(operator.gt, sizes, self._next_check)):
            self._next_check = 2 * np.array(sizes)
            if passes.trusted_moments(rows, self._sums, self.smoothed) is not None:
                self._triangle = None
            elif latest is not None and self._triangle is None and self._has_decayed(rows):
                self._triangle = _rescaled(self._summary(latest, earlier).triangle, *ratios)
        if self._triangle is not None:
            part = passes.triangle_of(rows, Basis("chebyshev", self.degree, rows.domain))
            self._triangle = passes.merge_triangles([self._triangle, part])
        self._keep_some(rows)

    def summary(self) -> CurveSummary:
        rows = self._latest
        assert rows is not None
        if self._triangle is None:
            return self._summary(rows, self._sums)
        basis = Basis("chebyshev", self.degree, rows.domain)
        return CurveSummary.of_triangle(self._triangle, rows.count, basis, rows.offset)

    def repeats(self) -> Repeats | None:
        return self._repeats[0] if self._repeats else None

    def sample(self, rows: CurveRows) -> Chunk:
        """In the units of these rows' chunks."""
        kept = joined(self._kept)
        return kept._replace(weights=frozen(kept.weights / rows.scaling[2]))

    def _has_decayed(self, rows: CurveRows) -> bool:
        fast = passes.by_moments(rows, self._sums)
        return not (fast.noisy and fast.amplification <= passes.MENDED_BY_REFINING)

    def _summary(self, rows: CurveRows, sums: Array) -> CurveSummary:
        if (fast := passes.by_moments(rows, sums)).amplification > _BEYOND_MOMENTS:
            return passes.by_damped_moments(rows, sums).summary
        return passes.trusted_moments(rows, sums, self.smoothed) or fast.summary

    def _rescale(self, y: float, root: float) -> None:
        if y == root == 1.0:
            return
        self._next_check *= [1.0, root * root, min(root * y, 1.0) ** 2]
        self._sums = self._sums * (root * root)
        self._sums[:, 2] *= y
        self._sums[0, 1] = self._sums[0, 1] * y * y
        if self._triangle is not None:
            self._triangle = _rescaled(self._triangle, y, root)
        heaviest, light, first, second = self.weight_sums
        self.weight_sums = WeightSums(
            heaviest * root * root, light * root * root, first * y, second * y * y
        )
        self._kept = [kept._replace(weights=kept.weights * root * root) for kept in self._kept]

    def _keep_some(self, rows: CurveRows) -> None:
        """Every row while they are few, and then a share that halves whenever they double."""
        while rows.count * self._share > MOST_ROWS_KEPT:
            self._share /= 2
            self._kept = [drawn(0.5, joined(self._kept))] if self._kept else []
        size = rows.chunks.count
        if due := int(rows.count * self._share) - int((rows.count - size) * self._share):
            new = rows.chunks.sample(due / size)
            self._kept.append(new._replace(weights=new.weights * rows.scaling[2]))


def _rescaled(triangle: Array, y: float, root: float) -> Array:
    triangle = triangle * root
    triangle[:, -1] *= y
    return triangle
