"""Pieces that meet their constraints to rounding, moved until their stored numbers pass the proof.

Each piece in turn is nudged inside its inequalities, with the piece before it held. If that leaves
it no room, ever more of its neighbours are nudged with it. Convexity allows no step at all, so
there the pieces are welded: rounded so that their ends are the very same number.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import Option
from polytame.functions.pieces.claims import certify_pieces, variable_at
from polytame.kernels.solvers.dense import null_space
from polytame.polynomial.certificate import Certificate
from polytame.solve.constraints import projection
from polytame.solve.constraints.chain import Chain, Condition
from polytame.solve.constraints.constrainer import Contradiction

_NO_STEP = Condition(0, 0)
_DUST, _FARTHEST = 1e-10, 1e-4  # of the variation in y
_LEAST_VARIATION = 1e-3  # of y itself, whose rounding the pieces hand on
_MOST_TERMS = 2_500  # to nudge at once


def proved(chain: Chain, optimum: Array) -> Array:
    """Points are left out: one that lies on a bound must give way by a rounding error."""
    constrainer = chain.constrainer
    if (flat := constrainer.flattened(chain.basis, optimum, chain.size)) is not None:
        return flat
    welder = _Welder(replace(chain, constrainer=constrainer.but_points, for_proof=True), optimum)
    count, start = len(chain.basis.pieces), 0
    while start < count:
        run = range(start, start + 1)
        while not welder.nudge(run):
            wider = range(max(run.start - len(run), 0), min(run.stop + len(run), count))
            if wider == run:
                raise Contradiction(
                    f"In these pieces, {constrainer.names()} leave the curve no room. "
                    "Drop one of them, or use ",
                    Option("pieces", 1),
                    ".",
                )
            run = wider
        start = run.stop
    return np.concatenate(welder.parts)


class _Welder:
    """`parts` are each piece's coefficients."""

    def __init__(self, chain: Chain, optimum: Array) -> None:
        self._chain, self.parts = chain, [optimum[place] for place in chain.basis.places]
        self._optimum = self.parts.copy()
        self._size = max(chain.size, _LEAST_VARIATION * np.abs(optimum).max())
        claimed = list(map(chain.claimed, range(len(chain.basis.joins))))
        self._inequalities = [[each for each in own if each.sign] for own in claimed]
        self._welds = [[_NO_STEP] if _NO_STEP in own else [] for own in claimed]
        # Sums and halves of the multiples of this are exact, up to the size of the curve.
        self._grid = 2 * math.ulp(2 * max(np.abs(part).sum() for part in self.parts) + 1e-200)

    def nudge(self, run: range) -> bool:
        """A level or straight piece is made exactly so if it can be, since dust has every shape."""
        whole = [_without_last_zeros(part) for part in self.parts[run.start : run.stop]]
        bare = list(map(self._bare, run, whole))
        is_dusty = any(a.size < b.size for a, b in zip(bare, whole, strict=True))
        for parts in (bare, whole) if is_dusty else (whole,):
            if sum(map(len, parts)) <= _MOST_TERMS and (moved := self._nudged(run, parts)):
                for index, part in zip(run, moved, strict=True):
                    self.parts[index] = np.pad(part, (0, self.parts[index].size - part.size))
                return True
        return False

    def _bare(self, index: int, part: Array) -> Array:
        is_warped = self._chain.basis.pieces[index].warp is not None
        for size in (1,) if is_warped else (1, 2):
            if np.abs(part[size:]).sum() <= _DUST * self._size:
                return part[:size]
        return part

    def _nudged(self, run: range, parts: Sequence[Array]) -> list[Array] | None:
        chain, sizes = self._chain, list(map(len, parts))
        held = self.parts[run.start - 1] if run.start else None, None
        directions = np.diag(np.concatenate([(1.0 + np.arange(size)) ** -2 for size in sizes]))
        if len(steps := chain.steps(run, sizes, self._welds, held)[0]):
            directions = null_space(steps @ directions) @ directions

        def welded(point: Array) -> list[Array]:
            return self._welded(run, np.split(point, np.cumsum(sizes)[:-1]))

        point = projection.proved(
            np.concatenate(self._welded(run, parts)),
            chain.region(run, sizes, self._inequalities, held),
            chain.size,
            directions,
            lambda point: self._proof(run, welded(point)),
        )
        if point is None:
            return None
        # Welds hand each move on, so small nudges may add up to a large one.
        moves = (
            new - self._optimum[k][: new.size] for k, new in zip(run, welded(point), strict=True)
        )
        is_near = (
            max(np.abs(move).max() for move in moves) <= _FARTHEST * chain.size + _DUST * self._size
        )
        return welded(point) if is_near else None

    def _proof(self, run: range, parts: Sequence[Array]) -> Certificate:
        """Any point of failure is given in [-1, 1], on its own piece."""
        first = min(run.start, 1)
        parts = [*self.parts[run.start - first : run.start], *parts]
        basis = self._chain.part(range(run.start - first, run.stop), list(map(len, parts)))
        unscaled = np.concatenate(parts) / self._chain.constrainer.rows.y_scale
        proof = certify_pieces(basis, unscaled, self._chain.claims, first)
        if proof.point is None:
            return proof
        piece = basis.pieces[int(basis.breakpoints.searchsorted(proof.point))]
        t = np.interp(variable_at(piece, proof.point), piece.basis.domain, [-1.0, 1.0])
        return replace(proof, point=float(t))

    def _welded(self, run: range, parts: Sequence[Array]) -> list[Array]:
        welded = [self.parts[run.start - 1]]
        for index, part in zip(run, parts, strict=True):
            start = math.fsum(welded[-1]) if index and self._welds[index - 1] else None
            has_weld = any(self._welds[max(index - 1, 0) : index + 1])
            welded.append(_with_exact_ends(part, start, self._grid) if has_weld else part)
        return welded[1:]


def _without_last_zeros(series: Array) -> Array:
    return series[: np.flatnonzero(series).max(initial=1) + 1]


def _with_exact_ends(series: Array, start: float | None, grid: float) -> Array:
    """The Chebyshev series, rounded so that its ends are multiples of `grid`, and moved to `start`.

    The ends are the sum of the even terms, less and plus that of the odd ones.
    """
    half_rise = _rounded(math.fsum(series[1::2]), grid / 2)
    if start is None:
        start = _rounded(math.fsum(series[::2]) - half_rise, grid)
    # Higher terms are rounded only as far as their own sums need, since curvature magnifies them.
    fine = min(math.ulp(2 * (np.abs(series[1:]).sum() + grid)), grid / 2)
    series = np.round(series / fine) * fine
    if series.size > 2:
        bulge = math.fsum(series[2::2])
        series[2] += _rounded(bulge, grid / 2) - bulge
    if series.size > 1:
        series[1] = half_rise - math.fsum(series[3::2])
    series[0] = start + half_rise - math.fsum(series[2::2])
    return series


def _rounded(value: float, grid: float) -> float:
    return round(value / grid) * grid
