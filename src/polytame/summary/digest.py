"""All that solvers need of a stream of batches, gathered in one pass and in fixed memory."""

import operator
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.polynomial.basis import Basis
from polytame.summary import passes
from polytame.summary.rows import Digest, Rows, Tally
from polytame.summary.source import MOST_ROWS_KEPT
from polytame.summary.summary import CurveSummary
from polytame.summary.tally import merge_tallies, tally_of

_BEYOND_MOMENTS = 1e5  # amplification


@dataclass
class Digester:
    """Moments are quick, but only at the end is it known whether they sufficed, and a stream cannot
    be read again. So QR runs beside them until the rows so far are noisy and well conditioned, and
    takes over again if later rows undo that. It takes a doubling of some sum to do so.
    """

    degree: int
    smoothed: bool  # as in `passes.summarise`

    def __post_init__(self) -> None:
        self._sums = np.zeros((self.degree + 1, 3))
        self._triangle: Array | None = np.zeros((self.degree + 2, self.degree + 2))
        self._tally = Tally(np.empty(0), 0.0, 0.0, 0.0)
        self._latest: Rows | None = None
        self._next_check = np.zeros(3)  # in the count, Σw and Σw·y²
        self._kept, self._share = [np.empty((3, 0))], 1.0
        self._random = np.random.default_rng(0)

    def add(self, rows: Rows) -> None:
        """`rows` has the units and count of all so far, and a source of the new ones.

        Its offset is set to that of the first rows.
        """
        latest, earlier, ratios = self._latest, self._sums, (1.0, 1.0)
        if latest is not None:
            ratios = rows.y_scale / latest.y_scale, rows.root_scale / latest.root_scale
            self._rescale(*ratios)
            rows.offset = latest.offset * ratios[0]
        self._latest, self._sums = rows, self._sums + passes.chebyshev_sums(rows, self.degree)
        if self.smoothed and rows.weighting != "equal":
            self._tally = merge_tallies([self._tally, tally_of(rows)])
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

    def finish(self) -> tuple[Digest, Array]:
        """The digest, and rows of x, y and standard weight for a sample."""
        rows = self._latest
        assert rows is not None
        if self._triangle is not None:
            basis = Basis("chebyshev", self.degree, rows.domain)
            summary = passes.from_triangle(rows, basis, self._triangle)
        else:
            summary = self._summary(rows, self._sums)
        return Digest(summary, self._tally), np.hstack(self._kept)

    def _has_decayed(self, rows: Rows) -> bool:
        fast = passes.by_moments(rows, self._sums)
        return not (fast.noisy and fast.amplification <= passes.MENDED_BY_REFINING)

    def _summary(self, rows: Rows, sums: Array) -> CurveSummary:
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
        heaviest, light, first, second = self._tally
        self._tally = Tally(heaviest * root * root, light * root * root, first * y, second * y * y)
        self._kept = [np.hstack(self._kept) * [[1.0], [1.0], [root * root]]]

    def _keep_some(self, rows: Rows) -> None:
        """Every row while they are few, and then each with the same chance."""
        while rows.count * self._share > MOST_ROWS_KEPT:
            self._share /= 2
            kept = np.hstack(self._kept)
            self._kept = [kept[:, self._random.random(kept.shape[1]) < 0.5]]
        size = rows.source.x.size
        if count := self._random.binomial(size, self._share):
            chosen = self._random.choice(size, count, replace=False, shuffle=False)
            x, y, weights = rows.source.chunk(np.sort(chosen))
            weights = weights * rows.scaling[2] if weights.size else np.ones(x.size)
            self._kept.append(np.array([x, y, weights]))


def _rescaled(triangle: Array, y: float, root: float) -> Array:
    triangle = triangle * root
    triangle[:, -1] *= y
    return triangle
