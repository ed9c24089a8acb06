"""Fit the coefficients and the prior's settings for a given set of blocks."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polytame.additive import passes
from polytame.additive.column import Column
from polytame.additive.design import Block, Design, Factor
from polytame.additive.evidence import Posterior, Quadratic, tuned
from polytame.additive.families import Family
from polytame.additive.priors import beliefs, prior_of
from polytame.additive.shapes import constrained
from polytame.additive.table import Table
from polytame.arrays import Array
from polytame.errors import warn

_MOST_PASSES = 60
_TUNING_PASSES = 8  # after these the prior is held, so that one objective falls to its minimum
_REFINEMENTS = 4  # passes of a plain Gaussian fit
_FLAT = 1e12  # the prior variance of an unpenalised fit, times the total information

Visit = tuple[Array, Array]  # coefficients, and the deviance there


@dataclass(frozen=True)
class State:
    """Coefficients, with the intercept first, and settings have a row for each output.

    A Gaussian fit keeps its `gram` matrix, which no coefficient changes. `places` tells where each
    function is in it, with −1 for a new one.
    """

    blocks: Sequence[Block]
    coefficients: Array
    settings: dict[tuple[Factor, ...], Array] = field(default_factory=dict)
    posteriors: Sequence[Posterior] = ()
    gram: Array | None = None
    places: np.ndarray = field(default_factory=lambda: np.array([-1]))

    def moved_to(self, blocks: Sequence[Block]) -> "State":
        """The same fit in other blocks, as far as they can hold it."""

        def keys(held: Sequence[Block]) -> list[object]:
            return [None, *((b.factors, *orders) for b in held for orders in b.orders.tolist())]

        old = {key: index for index, key in enumerate(keys(self.blocks))}
        padded = np.c_[self.coefficients, np.zeros(len(self.coefficients))]
        settings = {b.factors: np.tile(beliefs(b)[0], (len(padded), 1)) for b in blocks}
        places = [old.get(key, -1) for key in keys(blocks)]
        in_gram = np.append(self.places, -1)[places]
        return State(blocks, padded[:, places], settings | self.settings, (), self.gram, in_gram)


@dataclass(frozen=True)
class Fitter:
    """`rows` is the table's weight, and `units` the variance of a row's estimate of each output.

    `levels` holds the intercepts of the model with no terms.
    """

    table: Table
    columns: Sequence[Column]
    family: Family
    rows: float
    units: Array
    levels: Array
    least_noise: float
    penalised: bool
    advance: Callable[[float], None]

    @functools.cached_property
    def baseline(self) -> passes.Expansion:
        """The sums of the model with no terms."""
        task = functools.partial(passes.expansion, Design([], []), self.family, self.levels)
        return self.table.reduce(task, passes.added)

    def fit(self, state: State, final: bool) -> State:
        """A `final` fit converges and has the shapes. Others only guide the choice of blocks."""
        shaped = final and any(getattr(column, "shapes", ()) for column in self.columns)
        if self.family.name != "gaussian":
            return self._reweighted(state, final, shaped)
        if state.posteriors and not shaped:
            return state  # already at its optimum
        for _ in range(1 if self.penalised else _REFINEMENTS):
            at = state.coefficients
            state = self._step(state, self._expanded(state, at), at, 30, shaped)
        return state

    def _reweighted(self, state: State, final: bool, shaped: bool) -> State:
        """Newton steps, each shortened until it lowers the penalised deviance."""
        at, before = state.coefficients, None
        lawful = not shaped  # whether `at` has the shapes, so that a step can be held to it
        for count in range(_MOST_PASSES):
            sums = self._expanded(state, at)
            if before is not None:
                if (overshot := self._overshot(state, before, at, sums.deviance)).any():
                    at = np.where(overshot[:, None], before[0] + 0.4 * (at - before[0]), at)
                    continue
            elif at[:, 1:].any() and not (sums.deviance <= self.baseline.deviance).all():
                # Dropped functions or new shapes can leave a start far worse than none.
                at, lawful = np.c_[self.levels, np.zeros_like(at[:, 1:])], True
                continue
            state = self._step(state, sums, at, 3 if count < _TUNING_PASSES else 0, shaped)
            before, at, lawful = (at, sums.deviance) if lawful else None, state.coefficients, True
            if before is not None and self._has_settled(state, before, sums.gram, final):
                return state
            if before is not None and self.family.power > 1.5:
                # Near the Gamma, a mean far too high costs little deviance and is slow to fall.
                move = (at - before[0])[0]
                typical = np.sqrt(move @ sums.gram[0] @ move / sums.gram[0, 0, 0])
                at = before[0] + move / max(typical, 1.0)
        if final:
            remedy = "Check y for extreme values" if self.penalised else "Keep the penalty"
            cause = ", as happens if the classes are separated" * bool(self.family.classes)
            warn(f"The fit did not converge in {_MOST_PASSES} passes{cause}. {remedy}.")
        return state if before is None else replace(state, coefficients=before[0])

    def _overshot(
        self, state: State, before: Visit, at: Array, deviance: Array, slack: Array | float = 0.0
    ) -> np.ndarray:
        height = before[1] + self._penalty(state, before[0])
        rise = deviance + self._penalty(state, at) - height
        return np.asarray(~(rise <= slack + 1e-9 * np.abs(height)))

    def _has_settled(self, state: State, before: Visit, gram: Array, final: bool) -> bool:
        at = state.coefficients
        move = at - before[0]
        if np.abs(move).max() < 1e-12:  # without noise, standard errors are mere rounding
            return True
        noise = np.array([posterior.noise for posterior in state.posteriors])
        # The step's squared length in standard errors; the next would be far shorter.
        length = (np.einsum("ki,kij,kj->k", move, gram, move) / noise).max()
        if length >= ((0.03 if final else 1.0) * at.shape[1] if self.penalised else 1e-10):
            return False
        # That length is blind to rows of tiny mean, where a step can still go far astray.
        design = Design(self.columns, state.blocks)
        task = functools.partial(passes.deviance, design, self.family, at)
        return not self._overshot(state, before, at, self.table.reduce(task, np.add), noise).any()

    def _expanded(self, state: State, at: Array) -> passes.Expansion:
        """One pass over the rows, which leaves out the products that the state already holds."""
        order = np.argsort(state.places < 0, kind="stable")
        old = state.places[state.places >= 0]
        design = Design(self.columns, state.blocks, order)
        task = functools.partial(
            passes.expansion, design, self.family, at[:, order], known=old.size
        )
        sums = self.table.reduce(task, passes.added)
        self.advance(1)
        if state.gram is None:
            return sums
        sums.gram[0, : old.size, : old.size] = state.gram.take(old, 0).take(old, 1)
        back = np.argsort(order)
        return sums._replace(score=sums.score[:, back], gram=sums.gram.take(back, 1).take(back, 2))

    def _penalty(self, state: State, coefficients: Array) -> Array:
        deviations = np.array([posterior.deviations for posterior in state.posteriors])
        return np.asarray(((coefficients[:, 1:] / deviations) ** 2).sum(axis=1) * self.penalised)

    def _step(
        self, state: State, sums: passes.Expansion, at: Array, steps: int, shaped: bool
    ) -> State:
        prior, known = prior_of(state.blocks), 1.0 if self.family.classes else None
        settings = np.hstack([state.settings[block.factors] for block in state.blocks])
        coefficients, posteriors = np.empty_like(at), []
        for output, unit in enumerate(self.units):
            problem = Quadratic.of(sums, output, at[output], self.rows, unit, known)
            if self.penalised:
                problem = replace(problem, least_noise=self.least_noise)
                settings[output], posterior = tuned(problem, prior, settings[output], steps)
                best = posterior.deviations * posterior.whitened
            else:
                # A faint ridge on the step settles duplicate columns, and repeated steps undo it.
                deviation = np.sqrt(_FLAT / problem.information)
                posterior = Posterior(problem, np.full(at.shape[1] - 1, deviation))
                slope = sums.score[output, 1:] - problem.means * sums.score[output, 0]
                best = at[output, 1:] + deviation**2 * posterior.solve(slope)
                if not known:
                    spare = self.rows - 1 - posterior.freedom.sum()
                    posterior.noise = max(sums.pearson[output] / max(spare, 1e-3), 1e-300)
            if shaped:
                free, best = best, constrained(self.columns, state.blocks, posterior, best)
                if not known:  # what a shape cannot follow counts as noise
                    gap = best - free
                    posterior.noise += float(gap @ problem.gram @ gap) / self.rows
            coefficients[output] = np.r_[problem.level - problem.means @ best, best]
            posteriors.append(posterior)
        chosen = {
            b.factors: settings[:, p] for b, p in zip(state.blocks, prior.places, strict=True)
        }
        gram, places = state.gram, state.places
        if self.family.name == "gaussian":
            gram, places = sums.gram[0], np.arange(at.shape[1])
        return State(state.blocks, coefficients, chosen, posteriors, gram, places)
