"""The fitted effects of the absorbed columns, and the equations that they solve."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.arrays import Array
from polytame.models.additive.levels.columns import LevelColumns
from polytame.models.additive.levels.sums import LevelSums
from polytame.models.additive.levels.system import LevelGram, LevelSystem
from polytame.rows.rows import ChangedRows, Rows
from polytame.summary.summary import NormalEquations


@dataclass(frozen=True)
class LevelEquations:
    """One output's sums at the effects `start`, and under one prior."""

    dense: NormalEquations
    sums: LevelSums
    start: Array
    system: LevelSystem

    @classmethod
    def of(
        cls, levels: "LevelState", output: int, dense: NormalEquations, sums: LevelSums
    ) -> "LevelEquations":
        gram = LevelGram(sums.gram, levels.columns.sizes[0], sums.roots)
        return cls(dense, sums, levels.effects[output], LevelSystem(gram, levels.ridge[output]))

    def under(self, ridge: Array) -> "LevelEquations":
        system = LevelSystem(self.system.gram, ridge)
        return LevelEquations(self.dense, self.sums, self.start, system)

    @cached_property
    def move(self) -> Array:
        """To the best effects, while the functions' coefficients stay."""
        return self.system.solve(self._downhill)

    @property
    def misfit(self) -> float:
        """The sum of squares after that move, with the levels' penalty."""
        before = self.dense.squares + float(self.system.ridge @ self.start**2)
        return max(before - float(self._downhill @ self.move), 1e-14 * before, 1e-300)

    def following(self, moves: Array) -> Array:
        """How far the best effects fall if the functions' coefficients make these moves."""
        return self.system.solve(self.sums.cross @ moves)

    def reduced(self, misfit: float) -> NormalEquations:
        """The functions' equations, with the levels always at their best."""
        dense, cross = self.dense, self.sums.cross
        gram, score = self.system.eliminated(dense.gram, cross), dense.score - self.move @ cross
        return NormalEquations(dense.centre, gram, score, misfit, dense.deviance, dense.rows)

    @property
    def _downhill(self) -> Array:
        return np.asarray(self.sums.score - self.system.ridge * self.start)


@dataclass(frozen=True)
class LevelState:
    """`effects` are outputs by levels. The other arrays are outputs by columns.

    `variances` are the priors', in units of the noise's. `confounded` is the share of a column's
    degrees of freedom that the functions take from it. A final fit keeps its `equations`.
    """

    columns: LevelColumns
    effects: Array
    variances: Array
    confounded: Array
    equations: Sequence[LevelEquations] = ()

    @cached_property
    def ridge(self) -> Array:
        return self.columns.spread(1 / self.variances)

    def penalty(self, effects: Array) -> float:
        return float((effects**2 * self.ridge).sum())

    def held_in(self, rows: Rows) -> Rows:
        return ChangedRows(rows, functools.partial(self.columns.holding, self.effects))
