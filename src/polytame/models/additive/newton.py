"""Fit the coefficients and the prior's settings for a given set of blocks."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import warn
from polytame.functions.design import Design
from polytame.functions.function import Function
from polytame.functions.inputs import Input
from polytame.functions.shapes import Contrast
from polytame.functions.space import Block, FactorKey, Space
from polytame.models.additive import passes
from polytame.models.additive.dispersion import with_dispersion
from polytame.models.additive.levels.state import LevelState
from polytame.models.additive.priors import hyperprior_moments, hyperprior_of, pooled_centre
from polytame.models.additive.shapes import ShapeRegion, shape_region
from polytame.models.additive.softmax.descent import JointProblem
from polytame.noise.families import Family
from polytame.noise.reweighting import Reweighting, Step
from polytame.rows.rows import Rows, added
from polytame.rows.table import TableRows
from polytame.solve.evidence.hierarchical import FlatPrior, HierarchicalPrior, TunedPosterior
from polytame.summary.summary import NormalEquations

_MOST_PASSES = 60
_TUNING_PASSES = 8  # after these the prior is held, so that one objective falls to its minimum
_UNLIKELY = 0.1
_REFINEMENTS = 4  # passes of a plain Gaussian fit
# Of the squared length of a step that is too short to matter, with a penalty and without:
_JOINT_TOLERANCE = {True: 0.01, False: 1e-5}

Outputs = list[NormalEquations]


@dataclass(frozen=True)
class State:
    """Coefficients, with the intercept first, and settings have a row for each output.

    A Gaussian fit keeps its `gram` matrix, which no coefficient changes. `places` tells where each
    function is in it, with −1 for a new one. The `levels` of absorbed columns are in no block.
    """

    blocks: Sequence[Block]
    coefficients: Array
    settings: dict[tuple[FactorKey, ...], Array] = field(default_factory=dict)
    posteriors: Sequence[TunedPosterior] = ()
    gram: Array | None = None
    places: np.ndarray = field(default_factory=lambda: np.array([-1]))
    levels: LevelState | None = None

    def moved_to(self, blocks: Sequence[Block]) -> "State":
        """The same fit in other blocks, as far as they can hold it."""

        def keys(held: Sequence[Block]) -> list[object]:
            return [None, *((b.factors, *orders) for b in held for orders in b.orders.tolist())]

        old = {key: index for index, key in enumerate(keys(self.blocks))}
        padded = np.c_[self.coefficients, np.zeros(len(self.coefficients))]
        settings = {b.factors: np.tile(hyperprior_moments(b)[0], (len(padded), 1)) for b in blocks}
        places = [old.get(key, -1) for key in keys(blocks)]
        in_gram = np.append(self.places, -1)[places]
        settings |= self.settings
        return State(blocks, padded[:, places], settings, (), self.gram, in_gram, self.levels)

    def for_other_weights(self) -> "State":
        """With no product of functions known."""
        return replace(self, gram=None, places=np.full_like(self.places, -1))


@dataclass(frozen=True)
class Fitter:
    """Fits any blocks to a table, whose total weight is `rows`.

    `unit_variances` are those of one row's estimate of each output or, where events are rare, of
    one event's: a row tells the `event_shares` of that. `null_intercepts` are those of the null
    model, which has no terms. `unevenness` is that of `Repeats`. `listed_rows` counts the rows with
    their copies. If it `has_trust`, its chunks have a `trust` for each row.
    """

    table: TableRows
    columns: Sequence[Input]
    family: Family
    rows: float
    unit_variances: Array
    null_intercepts: Array
    event_shares: Array
    penalised: bool
    advance: Callable[[float], None]
    unevenness: float
    listed_rows: float
    mean_target: float
    contrasts: tuple[Contrast, ...] = ()
    has_trust: bool = False

    @functools.cached_property
    def null_sums(self) -> Outputs:
        """The sums of the null model."""
        task = functools.partial(
            passes.normal_equations, Design([], []), self.family, self.null_intercepts
        )
        outputs: Outputs = self.table.chunks.reduce(task, added).outputs
        return outputs

    @property
    def copies(self) -> float:
        """How many listed rows count as one."""
        return self.listed_rows / self.rows

    @property
    def unlikely(self) -> float:
        """Of two classes under a prior: a probability far below the rarer one's share."""
        is_damped = self.penalised and self.family.classes == 2
        return _UNLIKELY * min(self.mean_target, 1 - self.mean_target) * is_damped

    @property
    def event_information(self) -> float:
        """Of a row that expects one event, if y has zeros under a log link."""
        zeros = 1 - self.event_shares[0] if self.family.has_log_link else 0.0
        return float(zeros / self.unit_variances[0])

    def rows_at(self, state: State) -> Rows:
        """The rows, whose predictors hold what the state's blocks leave out."""
        return state.levels.held_in(self.table.chunks) if state.levels else self.table.chunks

    def steps(self, state: State, final: bool) -> "BlockFit":
        return BlockFit(self, state, final)

    def fit(self, state: State, final: bool) -> State:
        """A `final` fit converges and has the shapes. Others only guide the choice of blocks."""
        fit, at = self.steps(state, final), state.coefficients
        if self.family.name != "gaussian" or state.levels:
            at, settled = fit.run(at, _MOST_PASSES)
            if final and not settled:
                remedy = "Check y for extreme values" if self.penalised else "Keep the penalty"
                cause = ", as happens if the classes are separated" * bool(self.family.classes)
                warn(f"The fit did not converge in {_MOST_PASSES} passes{cause}. {remedy}.")
        elif fit.shaped or not state.posteriors:  # if not, it is at its optimum already
            for _ in range(1 if self.penalised else _REFINEMENTS):
                at = fit.solve(at, fit.summarise(at))
        if final and len(at) > 1:
            at = at - at.mean(axis=0)
        return replace(fit.state, coefficients=fit.proved(at) if fit.shaped else at)


class BlockFit(Reweighting[Outputs]):
    """Newton steps on one set of blocks. `state` follows the latest posteriors."""

    def __init__(self, fitter: Fitter, state: State, final: bool) -> None:
        self._fitter, self.state, self._final = fitter, state, final
        self.shaped = final and any(column.shapes for column in fitter.columns)
        self._space = Space(tuple(fitter.columns), tuple(state.blocks))
        self._hyperprior = hyperprior_of(state.blocks)
        self._rounds = 0
        self._is_comparable = False  # whether the last step's start bounds what a step may cost

    def summarise(self, estimate: Array) -> Outputs:
        """One pass over the rows, which leaves out the products that the state already holds."""
        fitter, state = self._fitter, self.state
        order = np.argsort(state.places < 0, kind="stable")
        old = state.places[state.places >= 0]
        design = Design(fitter.columns, state.blocks, order)
        task = functools.partial(
            passes.normal_equations,
            design,
            fitter.family,
            estimate[:, order],
            known=old.size,
            unlikely=fitter.unlikely,
            event_information=fitter.event_information,
        )
        summed: passes.Sums = fitter.rows_at(state).reduce(task, added)
        outputs = summed.outputs
        fitter.advance(1)
        if fitter.event_information:
            outputs = [with_dispersion(outputs[0], summed.noise, fitter.event_information)]
        if state.gram is None:
            return outputs
        sums, back = outputs[0], np.argsort(order)
        sums.gram[: old.size, : old.size] = state.gram.take(old, 0).take(old, 1)
        gram = sums.gram.take(back, 0).take(back, 1)
        return [replace(sums, centre=estimate[0], gram=gram, score=sums.score[back])]

    def solve(self, estimate: Array, sums: Outputs) -> Array:
        fitter, state, is_first = self._fitter, self.state, not self._rounds
        is_gaussian = fitter.family.name == "gaussian"
        self._rounds += 1
        self._is_comparable = not (is_first and self.shaped)  # the start may lack the shapes
        # Dropped functions or new shapes can leave a start far worse than none.
        is_warm = is_first and not is_gaussian and estimate[:, 1:].any()
        if is_warm and not _deviance(sums) <= _deviance(fitter.null_sums):
            self._is_comparable = False
            return np.hstack([fitter.null_intercepts, np.zeros_like(estimate[:, 1:])])

        steps = 30 if is_gaussian else 3 if self._rounds <= _TUNING_PASSES else 0
        if len(sums) > 1:  # a class's sums are evidence on its distance from the mean of all
            common = np.mean([each.centre for each in sums], axis=0)
            sums = [replace(each, centre=each.centre - common) for each in sums]
        posteriors = [self._posterior(*numbered, steps) for numbered in enumerate(sums)]
        self.state = state = replace(state, posteriors=posteriors)
        if fitter.penalised:
            tuned = np.array([posterior.settings for posterior in posteriors])
            places = zip(state.blocks, self._hyperprior.places, strict=True)
            self.state = replace(state, settings={b.factors: tuned[:, p] for b, p in places})
        if is_gaussian:
            self.state = replace(self.state, gram=sums[0].gram, places=np.arange(estimate.shape[1]))
        if len(sums) > 1:
            return self.joint_optimum(estimate, sums)
        best = posteriors[0].mean[None]
        if fitter.family.power > 1.5 and self._is_comparable:
            # Near the Gamma, a mean far too high costs little deviance and is slow to fall.
            move, gram = (best - estimate)[0], sums[0].gram
            return np.asarray(estimate + move / np.sqrt(max(move @ gram @ move / gram[0, 0], 1.0)))
        return best

    def overlap(self, step: Step[Outputs], other: Step[Outputs]) -> float:
        if not self._is_comparable:
            return np.inf
        moves = [each.end - each.start for each in (step, other)]
        if len(step.sums) > 1:  # what all classes share changes no probability
            moves = [move - move.mean(axis=0) for move in moves]
        products = [
            first @ sums.gram @ second / posterior.noise_variance
            for first, second, sums, posterior in zip(
                *moves, step.sums, self.state.posteriors, strict=True
            )
        ]
        return float(max(products) / self._short)

    def overshoots(self, step: Step[Outputs], estimate: Array, sums: Outputs) -> bool:
        return self._is_comparable and self._rises(step, estimate, _deviance(sums))

    def swings(self, step: Step[Outputs], last: Step[Outputs]) -> bool:
        return False  # backtracking keeps the objective falling, at Newton's full stride

    def is_settled(self, step: Step[Outputs], stride: float) -> bool:
        if self._is_comparable and np.abs(step.end - step.start).max() < 1e-12:
            return True  # without noise, standard errors are mere rounding
        if not super().is_settled(step, stride):
            return False
        # A step's length is blind to rows of tiny mean, where it can still go far astray.
        fitter, noise = self._fitter, self.state.posteriors[0].noise_variance
        design, end = Design(fitter.columns, self.state.blocks), step.at(stride)
        task = functools.partial(passes.deviance, design, fitter.family, end)
        return not self._rises(step, end, fitter.rows_at(self.state).reduce(task, added), noise)

    def proved(self, estimate: Array) -> Array:
        shapes = self._shapes(self.state.posteriors[0], estimate)
        return shapes.proved(self._function(estimate)) if shapes else estimate

    @property
    def _short(self) -> float:
        """In squared standard errors, a step after which the next would be far shorter."""
        if not self._fitter.penalised:
            return 1e-10
        return (0.03 if self._final else 1.0) * self._space.size

    def gradient_at(self, at: Array) -> passes.Gradient:
        design = Design(self._fitter.columns, self.state.blocks)
        task = functools.partial(passes.gradient, design, self._fitter.family, at)
        gradient: passes.Gradient = self._fitter.table.chunks.reduce(task, added)
        return gradient

    def joint_optimum(self, estimate: Array, sums: Outputs) -> Array:
        """Of all classes under their present priors."""
        fitter, posteriors = self._fitter, self.state.posteriors
        gradient = passes.Gradient(_deviance(sums), np.array([each.score for each in sums]))
        shapes = self._shapes(posteriors[0], np.array([each.mean for each in posteriors]))
        problem = JointProblem(self.gradient_at, posteriors, fitter.penalised, shapes)
        tolerance = _JOINT_TOLERANCE[fitter.penalised] * self._short
        return problem.optimum(estimate, gradient, tolerance, is_allowed=self._is_comparable)

    def _posterior(self, output: int, sums: NormalEquations, steps: int) -> TunedPosterior:
        fitter, known = self._fitter, self._fitter.family.known_dispersion
        prior: FlatPrior | HierarchicalPrior = FlatPrior(known)
        if fitter.penalised:
            starts = np.hstack([self.state.settings[b.factors] for b in self.state.blocks])
            features, centre, precision, _ = self._hyperprior
            centre = pooled_centre(centre, np.delete(starts, output, axis=0))
            noise = fitter.unit_variances[output], known, 0.0
            prior = HierarchicalPrior(features, centre, precision, starts[output], steps, *noise)
        free = prior.condition(sums)
        if fitter.contrasts or not (shapes := self._shapes(free, free.mean[None])):
            return free
        shaped = replace(free, mean=shapes.projected(free))
        gap = shaped.mean - free.mean  # what a shape cannot follow counts as noise
        lack_of_fit = float(gap @ sums.gram @ gap) / sums.rows
        return shaped.with_noise(known or free.noise_variance + lack_of_fit)

    def _shapes(self, posterior: TunedPosterior, near: Array) -> ShapeRegion | None:
        least = 1e-3 * np.sqrt(posterior.noise_variance * self._fitter.unit_variances.min())
        return shape_region(self._function(near), float(least)) if self.shaped else None

    def _function(self, coefficients: Array) -> Function:
        return Function(self._space, coefficients, contrasts=self._fitter.contrasts)

    def _rises(self, step: Step[Outputs], end: Array, deviance: float, slack: float = 0.0) -> bool:
        """Whether the penalised deviance is higher at `end` than at the step's start."""
        before = _deviance(step.sums) + self._penalty(step.start)
        return not deviance + self._penalty(end) - before <= slack + 1e-9 * abs(before)

    def _penalty(self, estimate: Array) -> float:
        pairs = zip(self.state.posteriors, estimate, strict=True)
        return sum(posterior.penalty(c) for posterior, c in pairs) * self._fitter.penalised


def _deviance(outputs: Outputs) -> float:
    return sum(sums.deviance for sums in outputs)
