"""All that solvers need of a stream of batches, gathered in one pass and in fixed memory."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.polynomial.basis import Basis
from polytame.summary import passes
from polytame.summary.rows import Digest, Rows, Tally
from polytame.summary.source import MOST_ROWS_KEPT
from polytame.summary.tally import merge_tallies, tally_of

_BEYOND_MOMENTS = 1e5  # amplification


@dataclass
class Digester:
    """Moments are quick, but only at the end is it known whether they sufficed, and a stream cannot
    be read again. So QR runs beside them until the rows so far are noisy and well conditioned. More
    rows can only add to the smallest singular value.
    """

    degree: int
    smoothed: bool  # as in `passes.summarise`

    def __post_init__(self) -> None:
        self._sums = np.zeros((self.degree + 1, 3))
        self._triangle: Array | None = np.zeros((self.degree + 2, self.degree + 2))
        self._tally = Tally(np.empty(0), 0.0, 0.0, 0.0)
        self._latest: Rows | None = None
        self._next_check = 0
        self._kept, self._share = np.empty((3, 0)), 1.0
        self._random = np.random.default_rng(0)

    def add(self, rows: Rows) -> None:
        """`rows` has the units and count of all so far, and a source of the new ones."""
        if (latest := self._latest) is not None:
            y_ratio = rows.y_scale / latest.y_scale
            self._rescale(y_ratio, rows.root_scale / latest.root_scale)
            rows = replace(rows, offset=latest.offset * y_ratio)
        self._latest = rows
        self._sums += passes.chebyshev_sums(rows, self.degree)
        if self.smoothed and rows.weighting != "equal":
            self._tally = merge_tallies([self._tally, tally_of(rows)])
        if self._triangle is not None and rows.count >= self._next_check:
            self._next_check = 2 * rows.count
            if passes.trusted_moments(rows, self._sums, self.smoothed) is not None:
                self._triangle = None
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
        elif (fast := passes.by_moments(rows, self._sums)).amplification <= _BEYOND_MOMENTS:
            summary = passes.trusted_moments(rows, self._sums, self.smoothed) or fast.summary
        elif self.smoothed:
            summary = passes.by_damped_moments(rows, self._sums).summary
        else:
            raise InputError(
                "Later batches outweigh the early ones so far that one pass cannot fit both. "
                "Put the heaviest rows first."
            )
        return Digest(summary, self._tally), self._kept

    def _rescale(self, y: float, root: float) -> None:
        if y == root == 1.0:
            return
        self._sums *= root * root
        self._sums[:, 2] *= y
        self._sums[0, 1] = self._sums[0, 1] * y * y
        if self._triangle is not None:
            self._triangle *= root
            self._triangle[:, -1] *= y
        heaviest, light, first, second = self._tally
        self._tally = Tally(heaviest * root * root, light * root * root, first * y, second * y * y)
        self._kept[2] *= root * root

    def _keep_some(self, rows: Rows) -> None:
        """Every row while they are few, and then each with the same chance."""
        while rows.count * self._share > MOST_ROWS_KEPT:
            self._share /= 2
            self._kept = self._kept[:, self._random.random(self._kept.shape[1]) < 0.5]
        size = rows.source.x.size
        chosen = self._random.choice(size, self._random.binomial(size, self._share), replace=False)
        x, y, weights = rows.source.chunk(np.sort(chosen))
        weights = weights * rows.scaling[2] if weights.size else np.ones(x.size)
        self._kept = np.hstack([self._kept, [x, y, weights]])
