"""Which functions a model holds: a modest start, then more where the priors call for them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.inputs import CategoryInput, Input, NumberInput, OrderedInput
from polytame.functions.space import Block, FactorKey, size_of
from polytame.models.additive.column import POLYNOMIAL_SCALES, extends, own_scale, rank_scale
from polytame.models.additive.options import Pair
from polytame.models.additive.priors import features

_OWN_DEGREE, _FIRST_DEGREE, _HIGHEST_DEGREE = 4, 12, 400
_FIRST_IN_PAIR, _HIGHEST_IN_PAIR = 4, 48
_GROWTH = 12  # how many times its degree a single column may grow in a round
_SHAPED_DEGREE, _SHAPED_IN_PAIR = 24, 6
_MOST_FUNCTIONS, _MOST_CELLS = 6000, 10**8  # the second counts the Gram matrices of all classes
_LARGEST = 1400  # functions that the polynomials may grow to
_WORK = {False: 6e8, True: 3e10}  # multiplications in a pass, without pairs and with them
_LEAST_RATIO = 0.15  # of prior variance to sampling variance, for a function to be included


@dataclass(frozen=True)
class Planner:
    """`distinct` counts a column's values, `rows` is their weight, `ceiling` caps the budget.

    The rank scales of the `stepped` columns have room for a step that the rows show. The
    `absorbed` ones are fitted with no block for their levels.
    """

    columns: Sequence[Input]
    distinct: Sequence[int]
    rows: float
    degree: int | None
    event_shares: Array
    ceiling: float
    absorbed: tuple[int, ...] = ()
    stepped: frozenset[int] = frozenset()

    @property
    def outputs(self) -> int:
        return self.event_shares.size

    def budget(self, pairs: bool) -> int:
        """How many functions the polynomials may grow to. Time goes as rows times its square."""
        affordable = math.sqrt(_WORK[pairs] / (self.rows * self.outputs))
        size = min(30 * math.sqrt(self.rows), max(affordable, 500 if pairs else 160), self.ceiling)
        return int(min(max(size, min(20 * len(self.columns), 4 * self.rows)), _LARGEST))

    def single_blocks(self) -> list[Block]:
        room = max(min(4 * self.rows, 1200) // len(self.columns), 2)
        blocks = []
        for index, column in enumerate(self.columns):
            if isinstance(column, CategoryInput):
                if index not in self.absorbed:
                    blocks.append(self._levels_block(index, column))
                if not (column.shapes or self._borrows(index)):
                    continue
            if self.degree or column.shapes:
                sizes = {self.factor(index)[1]: self.degree or self._shaped(_SHAPED_DEGREE)}
            else:
                own = min(_OWN_DEGREE, room // 2) if self.distinct[index] > 8 else 1
                rank = min(_FIRST_DEGREE, room - own) if self.distinct[index] > 2 else 0
                sizes = {"own": int(own), "rank": int(rank)}
            if isinstance(column, NumberInput) and 0 < column.missing_share < 1:
                sizes["missing"] = 1
            blocks += [self.block(((index, scale),), size) for scale, size in sizes.items()]
        return [block for block in blocks if block.size]

    def pair_blocks(self, pair: Pair) -> list[Block]:
        if not self.may_pair(pair):
            first, second = (self.columns[index].name for index in pair)
            raise InputError(
                f"The pair of {first!r} and {second!r} would break a shape outside the training "
                "range, where one of them goes on without limit. Drop the pair or the shape."
            )
        factors = tuple(self.factor(index) for index in pair)
        blocks = [self.block(factors, self.degree or _FIRST_IN_PAIR)]
        if all(scale == "rank" for _, scale in factors) and not self._is_shaped(pair):
            # T₂ of a peaked column is nearly constant, so its products would mimic single effects.
            blocks.append(self.block(tuple((index, "own") for index in pair), 1))
        elif any(map(self._borrows, pair)) and not self._is_shaped(pair):
            along = tuple((k, "rank") if self._borrows(k) else self.factor(k) for k in pair)
            blocks.append(self.block(along, 2))
        return [block for block in blocks if block.size]

    def may_pair(self, pair: Pair) -> bool:
        a, b = (self.columns[index] for index in pair)
        return not ((a.shapes and extends(b)) or (b.shapes and extends(a)))

    def factor(self, index: int) -> FactorKey:
        """The scale on which a column enters pairs, and the only one if it has a shape."""
        column = self.columns[index]
        if isinstance(column, CategoryInput) and not column.shapes:
            return index, "levels"
        own, rank = own_scale(column), rank_scale(column)
        even = np.abs(own(rank.knots) - (2 * rank.ranks - 1)).max() < 0.4
        even &= index not in self.stepped and isinstance(column, NumberInput)
        return index, "own" if extends(column) or (column.shapes and even) else "rank"

    def highest(self, factor: FactorKey) -> int:
        """The last order that the column's values can tell from the others."""
        index, scale = factor
        column, count = self.columns[index], self.distinct[index]
        if scale == "levels":
            return int(np.count_nonzero(column.shares)) if count > 1 else 0
        if scale == "missing":
            return 1
        # A shape must hold between the values too, which takes spare orders.
        spare = column.shapes and count > 2 and not self.degree
        return 3 * count if spare else count - 1

    def block(self, factors: tuple[FactorKey, ...], degree: int) -> Block:
        """All orders up to `degree`. Categories in a pair bring their commonest levels."""
        if len(factors) == 2 and self._is_shaped([index for index, _ in factors]):
            degree = min(self.degree or self._shaped(_SHAPED_IN_PAIR), _SHAPED_IN_PAIR)
        tops = [
            min(self.highest(f), degree if f[1] in POLYNOMIAL_SCALES else max(degree, 12))
            for f in factors
        ]
        return Block(factors, 1 + np.indices(tops, np.intp).reshape(len(tops), math.prod(tops)).T)

    def regrown(
        self, blocks: Sequence[Block], settings: Mapping[tuple[FactorKey, ...], Array], budget: int
    ) -> tuple[list[Block], float]:
        """Each block with the orders of greatest prior variance, as far as the budget goes, and
        the gain in log-evidence that the new ones promise."""
        candidates = {}
        for block in blocks:
            if not self._is_shaped(block.columns) and (wide := self._widened(block)):
                by_output = features(wide) @ settings[block.factors].T + np.log(self.event_shares)
                log_variances = by_output.max(axis=1)
                candidates[block] = (
                    wide,
                    log_variances + np.log(self.rows * self._mean_squares(wide)),
                )
        ranked = np.sort(np.concatenate([[-np.inf], *(each for _, each in candidates.values())]))
        affordable = ranked[max(ranked.size - 1 - max(budget, 0), 0)]
        grown, gain = [], 0.0
        for block in blocks:
            if block in candidates:
                wide, log_ratios = candidates[block]
                is_wanted = log_ratios > math.log(_LEAST_RATIO)
                if len(block.factors) == 1:  # faint orders add up, so only the budget takes them
                    is_wanted[: block.size] = True
                kept = (is_wanted & (log_ratios > affordable)) | (wide.orders.max(axis=1) == 1)
                fresh = np.exp(np.sort(log_ratios[kept])[: max(kept.sum() - block.size, 0)])
                gain += 0.5 * float((fresh - np.log1p(fresh)).sum())
                block = Block(block.factors, wide.orders[kept])
            grown.append(block)
        return grown, gain

    def _widened(self, block: Block) -> Block | None:
        """The functions that a block may choose from next, if it has a choice."""
        scales, last = {scale for _, scale in block.factors}, int(block.orders.max())
        if len(block.factors) == 2:
            top = min(3 * last + 3, _HIGHEST_IN_PAIR // (6 if "own" in scales else 1))
        elif "rank" in scales:
            top = min(_GROWTH * last + 8, _HIGHEST_DEGREE)
        elif "own" in scales and last > 1:
            top = min(3 * last, _SHAPED_DEGREE)
        else:
            return None
        return self.block(block.factors, top)

    def _mean_squares(self, block: Block) -> Array:
        """Roughly, the mean square of each function."""
        squares = np.ones(block.size)
        for (index, scale), orders in zip(block.factors, block.orders.T, strict=True):
            squares *= self.columns[index].shares[orders - 1] if scale == "levels" else 0.5
        return squares

    def _levels_block(self, index: int, column: CategoryInput) -> Block:
        """Under a shape, only the missing level may depart from the smooth effect."""
        levels = enumerate(column.levels if self.distinct[index] > 1 else (), 1)
        orders = [order for order, level in levels if level is None or not column.shapes]
        return Block(((index, "levels"),), np.array(orders, np.intp)[:, None])

    def _borrows(self, index: int) -> bool:
        """Whether a category's levels borrow strength from their neighbours."""
        column = self.columns[index]
        if self.degree or not isinstance(column, OrderedInput) or self.distinct[index] < 3:
            return False
        return rank_scale(column).knots.size > 1

    def _shaped(self, degree: int) -> int:
        """Many classes get less: they are projected together, at the cube of their total size."""
        return math.ceil(degree * min(2 / math.sqrt(self.outputs), 1.0))

    def _is_shaped(self, indices: Sequence[int]) -> bool:
        return any(self.columns[index].shapes for index in indices)


def refuse_too_many(blocks: Sequence[Block], outputs: int) -> None:
    limit = min(_MOST_FUNCTIONS, math.isqrt(_MOST_CELLS // outputs))
    if (size := size_of(blocks)) > limit:
        raise InputError(
            f"The model needs {size} coefficients, but the limit is {limit}. "
            "Use fewer columns, categories, classes or pairs, or a lower degree."
        )
