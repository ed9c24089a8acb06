"""A curve's constraints on a run of pieces, as one region for all their coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.functions.pieces.claims import claims_across, claims_within, variable_at
from polytame.functions.shapes import JUNCTION
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.claims import Claim
from polytame.solve.constraints import projection, stated
from polytame.solve.constraints.constrainer import Constrainer, pinned
from polytame.solve.constraints.region import checked_level, region_of
from polytame.solve.constraints.stated import Constraints, Through

# Convexity hands a narrow piece's slope on to a wide one, which magnifies its margins. So they are
# finer there, by up to this factor, which takes them down to the rounding of the coefficients.
_FINER = 1e3


class Condition(NamedTuple):
    """sign·(step in the derivative of this order) ≥ 0 at a join, or no step if the sign is 0."""

    order: int
    sign: int


Held = tuple[Array | None, Array | None]  # the coefficients of the pieces on either side of a run
UNHELD: Held = None, None


@dataclass(frozen=True)
class Chain:
    """A run is a range of the pieces, and `sizes` are the leading terms that each may use.

    `size` is that of the variation in y. A chain `for_proof` is about to have margins added.
    """

    constrainer: Constrainer
    basis: PiecewiseBasis
    size: float
    for_proof: bool = False

    @cached_property
    def claims(self) -> list[Claim]:
        junction = JUNCTION if self.for_proof else 0.0
        return stated.claims_of(self.constrainer.constraints, self.basis.domain, junction)

    def claimed(self, join: int) -> list[Condition]:
        """What the shapes ask of a join."""
        across = claims_across(float(self.basis.breakpoints[join]), self.claims)
        found = {Condition(order, sign) for _, order, sign in across}
        return sorted(each for each in found if not each.sign or (each.order, 0) not in found)

    def added(self, join: int) -> list[Condition]:
        """What they ask beyond the derivatives that the join keeps anyway."""
        return [each for each in self.claimed(join) if not self.basis.joins[join].keeps(each.order)]

    def required(self, join: int) -> list[Condition]:
        kept = [Condition(order, 0) for order in (0, 1) if self.basis.joins[join].keeps(order)]
        return kept + self.added(join)

    def part(self, run: range, sizes: Sequence[int]) -> PiecewiseBasis:
        pieces = (self._piece(index, size) for index, size in zip(run, sizes, strict=True))
        return PiecewiseBasis(tuple(pieces), self.basis.joins[run.start : run.stop - 1])

    def region(
        self,
        run: range,
        sizes: Sequence[int],
        conditions: Sequence[Sequence[Condition]],
        held: Held = UNHELD,
    ) -> Region:
        """`conditions` are those of every join of the chain."""
        part = self.part(run, sizes)
        regions = list(map(self._region_of, part.pieces))
        ends = np.cumsum([0, *(len(region.maps) for region in regions)])
        maps = np.zeros((ends[-1], max(sizes), sum(sizes)))
        for index, place in enumerate(part.places):
            maps[ends[index] : ends[index + 1], : sizes[index], place] = regions[index].maps

        steps, offsets, signs = self.steps(run, sizes, conditions, held)
        points = np.zeros((0, sum(sizes)))
        for index, place in zip(run, part.places, strict=True):
            rows, values = self.points(index, place.stop - place.start)
            if values.size:
                points = np.vstack([points, _widened(rows, place, sum(sizes))])
                offsets, signs = np.r_[offsets, -values], np.r_[signs, np.zeros(values.size)]
        rows, rising, falling = np.vstack([steps, points]), signs >= 0, signs <= 0
        return Region(
            np.vstack([rows[rising], -rows[falling]]),
            np.r_[-offsets[rising], offsets[falling]],
            maps,
            np.concatenate([region.levels for region in regions]),
            np.vstack([region.spans for region in regions]),
        )

    def steps(
        self,
        run: range,
        sizes: Sequence[int],
        conditions: Sequence[Sequence[Condition]],
        held: Held = UNHELD,
    ) -> tuple[Array, Array, Array]:
        """Each condition's step is its row times the run's coefficients, plus its offset.

        A step that no term can change is left out.
        """
        before, after = (np.empty(0) if each is None else each for each in held)
        widths = [before.size, *sizes, after.size]
        starts = np.cumsum([0, *widths])
        rows, signs = [], []
        for k, join in enumerate(range(run.start - 1, run.stop)):
            for order, sign in conditions[join] if widths[k] and widths[k + 1] else ():
                x = float(self.basis.breakpoints[join])
                left, left_unit = derivative_at(self._piece(join, widths[k]), x, order)
                right, right_unit = derivative_at(self._piece(join + 1, widths[k + 1]), x, order)
                unit = min(max(left_unit, right_unit), _FINER * min(left_unit, right_unit))
                row = np.r_[
                    -left * (unit / left_unit) ** order, right * (unit / right_unit) ** order
                ]
                rows.append(_widened(row[None], slice(starts[k], starts[k + 2]), starts[-1])[0])
                signs.append(sign)
        first, own, last = np.split(np.reshape(rows, (-1, starts[-1])), starts[[1, -2]], axis=1)
        is_live = own.any(axis=1)
        return own[is_live], (first @ before + last @ after)[is_live], np.array(signs)[is_live]

    def points(self, index: int, size: int) -> tuple[Array, Array]:
        """Rows of a piece's coefficients, and the values that `Through` gives them."""
        rows, values = [], []
        for point in self._points_by_piece.get(index, ()):
            row, unit = derivative_at(self._piece(index, size), point.x, point.derivative)
            value = point.y * self.constrainer.rows.y_scale * unit**point.derivative
            checked_level(abs(value))
            rows.append(row)
            values.append(value)
        return np.reshape(rows, (-1, size)), np.array(values)

    def pinned(self, index: int, spread: Array) -> Array:
        """A piece's uncertainty once it passes through its points."""
        return pinned(spread, self.points(index, len(spread))[0])

    def refuse_contradiction(
        self, run: range, sizes: Sequence[int], directions: Array | None = None
    ) -> None:
        """`directions`, if given, span curves that keep their joins."""

        def conflict(constraints: Constraints) -> bool:
            chain = replace(self, constrainer=replace(self.constrainer, constraints=constraints))
            rule = chain.required if directions is None else chain.added
            region = chain.region(run, sizes, list(map(rule, range(len(self.basis.joins)))))
            ways = np.eye(sum(sizes)) if directions is None else directions
            return projection.is_empty(region, ways)

        subject = "curve in these pieces" if directions is None else "spline of this degree"
        self.constrainer.refuse_contradiction(conflict, subject)

    @cached_property
    def _points_by_piece(self) -> dict[int, list[Through]]:
        found: dict[int, list[Through]] = {}
        for item in self.constrainer.constraints:
            if isinstance(item, Through):
                found.setdefault(int(self.basis.breakpoints.searchsorted(item.x)), []).append(item)
        return found

    def _region_of(self, piece: PieceBasis) -> Region:
        claims, y_scale = claims_within(piece, self.claims), self.constrainer.rows.y_scale
        region = region_of(piece.basis, claims, (), "exact", y_scale)
        if not (self.for_proof and any(claim.order == 2 for claim in self.claims)):
            return region
        low, high = piece.interval
        finer = min(self.basis.half_width / (0.5 * high - 0.5 * low), _FINER)
        return region._replace(maps=finer * region.maps, levels=finer * region.levels)

    def _piece(self, index: int, size: int) -> PieceBasis:
        piece = self.basis.pieces[index]
        return replace(piece, basis=piece.basis.truncated(size - 1))


def derivative_at(piece: PieceBasis, x: float, order: int) -> tuple[Array, float]:
    """A row and a unit, such that a derivative in x is row·coefficients / unit**order."""
    basis, series = piece.derivative(np.eye(piece.basis.size), order)
    row = basis.combined(series, np.array([variable_at(piece, x)]))[0]
    half_width = piece.basis.half_width
    return row, half_width / float(piece.gain(np.array(x), half_width))


def _widened(rows: Array, place: slice, width: int) -> Array:
    wide = np.zeros((len(rows), width))
    wide[:, place] = rows
    return wide
