"""The projection of many pieces onto constraints, a few pieces at a time.

One projection costs the cube of its terms. So each half of a long run is projected alone, and the
join between them is mended in a window, whose ends are held to the pieces beyond it. The window
widens while holding its ends costs more than chance would, as where a shape pools many pieces into
one plateau. A wide window keeps only the leading terms of each piece.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import Option, PolytameError
from polytame.functions.pieces.claims import claims_within
from polytame.kernels.solvers.dense import block_diagonal
from polytame.kernels.solvers.exchange import Region
from polytame.solve.constraints import projection
from polytame.solve.constraints.chain import UNHELD, Chain, Held
from polytame.solve.problem import Problem
from polytame.solve.solution import Solution

_TERMS = 260  # of a run that is projected whole: its length times its largest piece
_FIRST_TERMS, _FIRST_IN_LONG_RUN = 17, 9
_VAST = 1e5
_MINOR = 0.1  # of what a shape costs a piece: a smaller gain is not worth more terms
_FEWEST_TERMS = 4  # with which a piece can meet any value and slope at both ends


class _Projected(NamedTuple):
    """A piece's coefficients, the directions left free as columns, and its objective.

    The directions have a row for each term that the piece could use.
    """

    point: Array
    free: Array
    cost: float


def optima(chain: Chain, problems: Sequence[Problem], negligible: float) -> list[Solution]:
    """The pieces that meet the constraints and joins with the least sum of their objectives.

    The problems have no penalty. Each mended join may leave that sum too high by `negligible`.
    """
    found, solutions = _with_enough_terms(chain, problems, negligible), []
    for index, problem in enumerate(problems):
        point, free, _ = found[index]
        free = np.pad(free, [(0, point.size - len(free)), (0, 0)])
        solution = problem.solution(problem.parameters_of(point), free)
        spread = chain.pinned(index, problem.factorised()[1])
        solutions.append(replace(solution, coefficients=point, spread=spread))
    return solutions


def _with_enough_terms(
    chain: Chain, problems: Sequence[Problem], negligible: float
) -> dict[int, _Projected]:
    """A shape that the rows deny binds every term, which is slow. So a large piece under a shape
    starts with few, and they double until that gains little beside what the shape costs."""
    whole = np.array([problem.basis.size for problem in problems])
    is_shaped = [
        any(claim.order for claim in claims_within(piece, chain.claims))
        for piece in chain.basis.pieces
    ]
    first = np.clip(_TERMS // whole.size, _FIRST_IN_LONG_RUN, _FIRST_TERMS)
    sizes = np.where((whole > 2 * _FIRST_TERMS) & is_shaped, first, whole)
    failure: PolytameError | None = None
    found, earlier = None, np.full(whole.size, np.inf)
    windows = _Windows(chain, problems, negligible)
    while True:
        try:
            found = windows.projected(sizes.tolist())
        except PolytameError as error:
            if found is not None:
                return found
            failure = failure or error  # a contradiction is plainest with few terms
            if (sizes == whole).all():
                raise failure from None
            sizes = np.minimum(2 * sizes, whole)
            continue
        costs = np.array([found[index].cost for index in range(whole.size)])
        left_out = (each.summary.projection[k:] for each, k in zip(problems, sizes, strict=True))
        losses = np.array([terms @ terms for terms in left_out])
        prices, unseen = costs - losses, _MINOR**2 * negligible
        # Where the rows agree with the shape, a piece needs all the terms that hold their detail.
        needs_all = (prices <= negligible) & (losses > unseen)
        nearby = np.convolve(prices, np.ones(3))[1:-1]  # neighbours pass costs to and fro
        # So few terms may be too few to show what more would gain, so less of a gain settles them.
        minor = np.where(sizes < 2 * _FIRST_TERMS - 1, _MINOR**2, _MINOR)
        gains_little = np.abs(earlier - costs) < minor * nearby
        # A piece in a wide window had to leave some of its terms unused already.
        gains_little |= [len(found[index].free) < size for index, size in enumerate(sizes)]
        is_settled = (sizes == whole) | (costs < unseen) | (gains_little & ~needs_all)
        if is_settled.all():
            return found
        more = np.where(needs_all, whole, np.minimum(2 * sizes - 1, whole))
        sizes, earlier = np.where(is_settled, sizes, more), costs


class _Windows:
    """Few sizes change from one round to the next, so it keeps the windows of the last."""

    def __init__(self, chain: Chain, problems: Sequence[Problem], negligible: float) -> None:
        self._chain, self._problems, self._negligible = chain, problems, negligible
        self._sizes: list[int] = []
        self._conditions = list(map(chain.required, range(len(problems) - 1)))
        self._distances: dict[tuple[int, int, int], projection.Distance] = {}
        self._found: dict[int, _Projected] = {}
        self._solved: dict[Hashable, dict[int, _Projected] | None] = {}
        self._earlier = self._solved

    def projected(self, sizes: list[int]) -> dict[int, _Projected]:
        """`sizes` are the most terms that each piece may use."""
        self._sizes, self._found, self._earlier, self._solved = sizes, {}, self._solved, {}
        self._project(range(len(sizes)))
        return self._found

    def _project(self, run: range) -> None:
        """With no regard to the pieces beyond the run."""
        if len(run) == 1 or self._terms(run) <= _TERMS:
            best = self._nearest(run, UNHELD)
        else:
            middle = run.start + len(run) // 2
            self._project(range(run.start, middle))
            self._project(range(middle, run.stop))
            best = {} if self._holds(middle) else self._mended(run, middle)
        if best is None:
            raise self._chain.constrainer.unconfirmed(
                "in these pieces", "Use ", Option("pieces", 1), "."
            )
        self._found.update(best)

    def _holds(self, middle: int) -> bool:
        """Whether the two pieces already meet as they must, as they may at a jump."""
        pair = range(middle - 1, middle + 1)
        sizes = [self._found[index].point.size for index in pair]
        steps, _, signs = self._chain.steps(pair, sizes, self._conditions)
        point = np.concatenate([self._found[index].point for index in pair])
        return bool((signs * (steps @ point) > 0).all())

    def _mended(self, run: range, middle: int) -> dict[int, _Projected] | None:
        """The halves were the best of their own, so no mending can lower their objective."""
        best, least = None, np.inf
        for window in self._widening(run, middle):
            before = self._found[window.start - 1].point if window.start > run.start else None
            after = self._found[window.stop].point if window.stop < run.stop else None
            if (found := self._nearest(window, (before, after))) is None:
                continue
            if (rise := self._rise(found)) > least + self._negligible:
                break  # it has lost more terms than its width makes up for
            if rise < least:
                best, least = found, rise
            if rise <= self._negligible or window == run:
                break
            unheld = self._nearest(window, UNHELD)
            if unheld is not None and rise - self._rise(unheld) <= self._negligible:
                break
        return best

    def _widening(self, run: range, middle: int) -> Iterator[range]:
        def reaching(reach: int) -> range:
            return range(max(middle - reach, run.start), min(middle + reach, run.stop))

        reach = next(k for k in itertools.count(1) if self._terms(reaching(k + 1)) > _TERMS)
        while (window := reaching(reach)) != run:
            yield window
            reach *= 2
        yield run

    def _nearest(self, run: range, held: Held) -> dict[int, _Projected] | None:
        sizes = self._sizes_in(run)
        key = run, *sizes, *(None if end is None else end.tobytes() for end in held)
        found = self._earlier[key] if key in self._earlier else self._solve(run, sizes, held)
        self._solved[key] = found
        return found

    def _solve(self, run: range, sizes: list[int], held: Held) -> dict[int, _Projected] | None:
        region = self._chain.region(run, sizes, self._conditions, held)
        # A held window that is hard to meet is better widened than met loosely.
        is_held = any(end is not None for end in held)
        for attempt, slack in enumerate(projection.SLACKS[: 2 if is_held else None]):
            parts = [self._distance(*each, attempt) for each in zip(run, sizes, strict=True)]
            distance = _together(parts)
            found = distance.nearest(region, self._chain.size, slack)
            if found and not _is_vast(found[0], distance.centre, region, self._chain.size):
                point, free = found
                places = zip(run, self._chain.part(run, sizes).places, strict=True)
                return {k: self._projected(k, point[at], free[:, at].T) for k, at in places}
            if not (attempt or is_held):
                self._chain.refuse_contradiction(run, sizes)
        return None

    def _projected(self, index: int, point: Array, free: Array) -> _Projected:
        problem = self._problems[index]
        point = np.append(point, np.zeros(problem.basis.size - point.size))
        return _Projected(point, free, problem.summary.residual_sum(problem.parameters_of(point)))

    def _distance(self, index: int, size: int, attempt: int) -> projection.Distance:
        if (key := (index, size, attempt)) not in self._distances:
            summary = self._problems[index].summary.truncated(size - 1)
            problem = Problem.of(summary, summary.basis, None)
            self._distances[key] = self._chain.constrainer.distance(problem, attempt)
        return self._distances[key]

    def _rise(self, found: dict[int, _Projected]) -> float:
        return sum(new.cost - self._found[index].cost for index, new in found.items())

    def _terms(self, run: range) -> int:
        return len(run) * max(self._sizes[run.start : run.stop])

    def _sizes_in(self, run: range) -> list[int]:
        most = max(2 * _TERMS // len(run), _FEWEST_TERMS)
        return [min(self._sizes[index], most) for index in run]


def _is_vast(point: Array, centre: Array, region: Region, size: float) -> bool:
    """Tolerances grow with the curve, so a vast one can seem to meet what none can."""
    asked = np.r_[np.abs(centre), region.floors, region.levels].max() + size
    return bool(np.abs(point).max() > _VAST * asked)


def _together(parts: Sequence[projection.Distance]) -> projection.Distance:
    return projection.Distance(
        block_diagonal([part.matrix for part in parts]),
        np.concatenate([part.target for part in parts]),
        np.concatenate([part.centre for part in parts]),
        block_diagonal([part.directions for part in parts]),
        sum(part.negligible for part in parts),
    )
