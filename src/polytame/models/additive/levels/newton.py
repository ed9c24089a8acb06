"""Newton steps on the functions and the absorbed levels together.

Each round tunes the levels' priors, eliminates the levels, lets the functions take their usual step
on the equations that remain, and substitutes that back.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.models.additive import passes
from polytame.models.additive.levels.columns import LevelColumns
from polytame.models.additive.levels.evidence import LevelPrior, confounded_shares
from polytame.models.additive.levels.state import LevelEquations, LevelState
from polytame.models.additive.levels.sums import level_gradient, level_sums, merge_level_sums
from polytame.models.additive.newton import BlockFit, Fitter, Outputs, State
from polytame.noise.reweighting import Reweighting, Step
from polytame.rows.rows import added
from polytame.solve.evidence.hierarchical import TunedPosterior
from polytame.summary.summary import NormalEquations

_TUNING_ROUNDS = 12  # after these the priors are held, so that one objective falls to its minimum
# For a final fit, and for others:
_SHORT_STEP = {True: 0.01, False: 0.3}  # in squared standard errors for each level
_SLIGHT_TUNING = {True: 0.05, False: 0.3}  # in a log-variance


@dataclass(frozen=True, kw_only=True)
class AbsorbingFitter(Fitter):
    prior: LevelPrior

    def steps(self, state: State, final: bool) -> BlockFit:
        return _AbsorbedFit(self, state, final)


def absorbing(
    fitter: Fitter, state: State, absorbed: Sequence[int], is_lookup: bool
) -> tuple[Fitter, State]:
    """A fitter that gives these columns their own terms, and its start."""
    columns = LevelColumns({k: fitter.columns[k] for k in absorbed}, fitter.table.chunks.count)
    family = fitter.family
    prior = LevelPrior(family, fitter.unit_variances, fitter.unevenness, is_lookup)
    effects = np.zeros((family.outputs, sum(columns.sizes)))
    variances = prior.usual_variances(len(absorbed))
    levels = LevelState(columns, effects, variances, np.zeros_like(variances))
    given = {field.name: getattr(fitter, field.name) for field in fields(fitter)}
    return AbsorbingFitter(**given, prior=prior), replace(state, levels=levels)


class _AbsorbedFit(BlockFit):
    """The functions' steps, as the joint ones direct them."""

    def __init__(self, fitter: AbsorbingFitter, state: State, final: bool) -> None:
        super().__init__(fitter, state, final)
        self.fitter, self.design = fitter, Design(fitter.columns, state.blocks)
        self.is_final = final

    @property
    def levels(self) -> LevelState:
        assert self.state.levels
        return self.state.levels

    @levels.setter
    def levels(self, levels: LevelState) -> None:
        self.state = replace(self.state, levels=levels)

    def run(self, estimate: Array, most_rounds: int) -> tuple[Array, bool]:
        joint, settled = _JointFit(self).run(np.c_[estimate, self.levels.effects], most_rounds)
        coefficients, effects = self.split(joint)
        kept = self.levels.equations if self.is_final else ()
        self.levels = replace(self.levels, effects=effects, equations=kept)
        return coefficients, settled

    def split(self, joint: Array) -> tuple[Array, Array]:
        return joint[:, : self.design.size], joint[:, self.design.size :]

    def effects_at(self, coefficients: Array) -> Array:
        """The present effects, as they follow the functions from where the rows were summed."""
        pairs = zip(self.levels.equations, coefficients, strict=True)
        effects = self.levels.effects - [each.following(c - each.dense.centre) for each, c in pairs]
        if len(effects) > 1:  # what all classes share changes no probability, so the priors set it
            effects -= np.average(effects, axis=0, weights=self.levels.ridge)
        return np.asarray(effects)

    def joint_optimum(self, estimate: Array, sums: Outputs) -> Array:
        """Its line searches need the true gradient at the start, where the levels have moved."""
        deviance, scores = self.gradient_at(estimate)
        pairs = zip(sums, scores, strict=True)
        moved = [replace(each, score=score, deviance=deviance / len(sums)) for each, score in pairs]
        return super().joint_optimum(estimate, moved)

    def gradient_at(self, at: Array) -> passes.Gradient:
        levels, effects = self.levels, self.effects_at(at)
        task = functools.partial(
            level_gradient, levels.columns, self.design, self.fitter.family, at, effects
        )
        dense, scores = self.fitter.table.chunks.reduce(task, added)
        pairs = zip(levels.equations, scores - levels.ridge * effects, strict=True)
        followed = [each.system.solve(downhill) @ each.sums.cross for each, downhill in pairs]
        return passes.Gradient(dense.deviance + levels.penalty(effects), dense.score - followed)

    def _posterior(self, output: int, sums: NormalEquations, steps: int) -> TunedPosterior:
        if self.state.blocks:
            return super()._posterior(output, sums, steps)
        move, none = sums.score / sums.gram[0], np.empty(0)  # the intercept is all there is
        misfit = max(sums.squares - move @ sums.score, 1e-14 * sums.squares)
        noise = self.fitter.prior.noise(misfit, sums.rows)
        mean, root = sums.centre + move, np.sqrt(noise / sums.gram)
        return TunedPosterior(mean, root, noise, 1.0, settings=none, deviations=none, freedom=none)


class _JointSums(NamedTuple):
    dense: Outputs
    levels: list[LevelEquations]


class _JointFit(Reweighting[_JointSums]):
    """An estimate has the functions' coefficients, and then the levels' effects."""

    def __init__(self, dense: _AbsorbedFit) -> None:
        self._dense, self._fitter = dense, dense.fitter
        self._rounds = 0
        # Of the last step:
        self._reduced: Outputs = []
        self._tuning = self._length = np.inf

    def summarise(self, estimate: Array) -> _JointSums:
        dense, (coefficients, effects) = self._dense, self._dense.split(estimate)
        dense.levels = levels = replace(dense.levels, effects=effects)
        task = functools.partial(
            level_sums, levels.columns, dense.design, self._fitter.family, coefficients, effects
        )
        outputs = dense.summarise(coefficients)
        sums = self._fitter.table.chunks.reduce(task, merge_level_sums).at_every_level()
        pairs = enumerate(zip(outputs, sums, strict=True))
        return _JointSums(outputs, [LevelEquations.of(levels, k, *pair) for k, pair in pairs])

    def solve(self, estimate: Array, sums: _JointSums) -> Array:
        dense, (coefficients, effects) = self._dense, self._dense.split(estimate)
        levels, equations = self._tuned(coefficients, sums.levels)
        prior, moves = self._fitter.prior, np.array([each.move for each in equations])
        if self._fitter.family.name != "gaussian":  # a rare level's step can be far too long
            moves = np.where(np.abs(moves) > 1, np.sign(moves) * _compressed(moves), moves)
        dense.levels = replace(levels, effects=effects + moves, equations=equations)
        self._reduced = [each.reduced(prior.misfit(levels.columns, each)) for each in equations]
        best = dense.solve(coefficients, self._reduced)
        if not (posteriors := dense.state.posteriors):  # it has gone back to the null model
            return np.hstack([best, np.zeros_like(effects)])
        if dense.state.gram is not None:
            dense.state = replace(dense.state, gram=sums.dense[0].gram)
        pairs = list(zip(equations, posteriors, strict=True))
        shares = [confounded_shares(levels, *pair) for pair in pairs]
        dense.levels = replace(dense.levels, confounded=np.array(shares))
        self._length = max(
            each.system.diagonal @ each.move**2 / posterior.noise_variance / effects.shape[1]
            for each, posterior in pairs
        )
        return np.hstack([best, dense.effects_at(best)])

    def overlap(self, step: Step[_JointSums], other: Step[_JointSums]) -> float:
        final = self._dense.is_final
        return max(self._length / _SHORT_STEP[final], self._tuning / _SLIGHT_TUNING[final])

    def overshoots(self, step: Step[_JointSums], estimate: Array, sums: _JointSums) -> bool:
        if self._fitter.family.name == "gaussian":
            return False
        coefficients, effects = self._dense.split(estimate)
        return self._dense.overshoots(self._dense_step(step, effects), coefficients, sums.dense)

    def swings(self, step: Step[_JointSums], last: Step[_JointSums]) -> bool:
        return False

    def is_settled(self, step: Step[_JointSums], stride: float) -> bool:
        if not super().is_settled(step, stride):
            return False
        dense, effects = self._dense, self._dense.split(step.end)[1]
        dense.levels, dense_step = (
            replace(dense.levels, effects=effects),
            self._dense_step(step, effects),
        )
        if self._fitter.family.name == "gaussian":
            return dense.overlap(dense_step, dense_step) < 1
        return dense.is_settled(dense_step, stride)

    def _tuned(
        self, coefficients: Array, equations: list[LevelEquations]
    ) -> tuple[LevelState, list[LevelEquations]]:
        before, posteriors = self._dense.levels, self._dense.state.posteriors
        self._rounds, self._tuning = self._rounds + 1, 0.0
        if self._rounds > _TUNING_ROUNDS:
            return before, equations
        penalty = posteriors[0].penalty(coefficients[0]) if posteriors else 0.0
        tuned = [self._fitter.prior.tuned(before, *each, penalty) for each in enumerate(equations)]
        variances = np.array([own for own, _ in tuned])
        self._tuning = np.abs(np.log(variances / before.variances)).max()
        return replace(before, variances=variances), [own for _, own in tuned]

    def _dense_step(self, step: Step[_JointSums], reached: Array) -> Step[Outputs]:
        """The functions' part. Its deviance pays for the change in the levels' penalty."""
        (start, effects), (end, _) = map(self._dense.split, (step.start, step.end))
        change = self._dense.levels.penalty(reached) - self._dense.levels.penalty(effects)
        pairs = zip(self._reduced, step.sums.dense, strict=True)
        sums = [replace(own, deviance=raw.deviance - change / len(end)) for own, raw in pairs]
        return Step(start, sums, end)


def _compressed(moves: Array) -> Array:
    return np.asarray(1 + np.log(np.maximum(np.abs(moves), 1.0)))
