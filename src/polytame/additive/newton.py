"""Fit the coefficients and the prior's settings for a given set of blocks."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from polytame.additive import passes
from polytame.additive.column import Column
from polytame.additive.design import Block, Design, Factor, spans
from polytame.additive.evidence import Posterior, Quadratic, tuned
from polytame.additive.families import Family
from polytame.additive.priors import beliefs, prior_of
from polytame.additive.shapes import constrained
from polytame.additive.table import Table
from polytame.arrays import Array
from polytame.errors import warn

_MOST_PASSES = 60
_TUNING_PASSES = 8  # after these the prior is held, so that one objective falls to its minimum
_FLAT = 1e12  # the prior variance of an unpenalised fit, times the total information


@dataclass(frozen=True)
class State:
    """Coefficients, with the intercept first, and settings have a row for each output."""

    blocks: Sequence[Block]
    coefficients: Array
    settings: dict[tuple[Factor, ...], Array] = field(default_factory=dict)
    posteriors: Sequence[Posterior] = ()

    def moved_to(self, blocks: Sequence[Block]) -> "State":
        """The same fit in other blocks, as far as they can hold it."""

        def keys(held: Sequence[Block]) -> list[object]:
            return [None, *((b.factors, *orders) for b in held for orders in b.orders.tolist())]

        old = {key: index for index, key in enumerate(keys(self.blocks))}
        padded = np.c_[self.coefficients, np.zeros(len(self.coefficients))]
        settings = {b.factors: np.tile(beliefs(b)[0], (len(padded), 1)) for b in blocks}
        places = [old.get(key, -1) for key in keys(blocks)]
        return State(blocks, padded[:, places], settings | self.settings)

    def freedom(self) -> list[float]:
        """The degrees of freedom of each block, over all outputs."""
        shares = np.sum([posterior.freedom for posterior in self.posteriors], axis=0)
        return [float(shares[span].sum()) for span in spans(self.blocks)]


@dataclass(frozen=True)
class Fitter:
    """`rows` is the total weight, and `units` the variance of one row's estimate of each output."""

    table: Table
    columns: Sequence[Column]
    family: Family
    rows: float
    units: Array
    penalised: bool
    advance: Callable[[float], None]

    def fit(self, state: State, final: bool) -> State:
        """A `final` fit converges and has the shapes. Others only guide the choice of blocks."""
        design, linear = Design(self.columns, state.blocks), self.family.name == "gaussian"
        shaped = final and any(getattr(column, "shapes", ()) for column in self.columns)
        if linear and state.posteriors and not shaped:
            return state  # already at its optimum
        at, before = state.coefficients, None
        for count in range(_MOST_PASSES):
            task = functools.partial(passes.expansion, design, self.family, at)
            sums = self.table.reduce(task, passes.added)
            self.advance(1)
            if before is not None:
                last, deviance = before
                height = deviance + self._penalty(state, last)
                rise = sums.deviance + self._penalty(state, at) - height
                if (overshot := ~(rise <= 1e-9 * np.abs(height))).any():
                    at = np.where(overshot[:, None], last + 0.4 * (at - last), at)
                    continue
            steps = 30 if linear else 3 if count < _TUNING_PASSES else 0
            state = self._step(state, sums, at, steps, shaped)
            move = state.coefficients - at
            noise = np.array([posterior.noise for posterior in state.posteriors])
            # The step's squared length in standard errors; the next would be far shorter.
            length = (np.einsum("ki,kij,kj->k", move, sums.gram, move) / noise).max()
            tolerance = (0.03 if final else 1.0) * design.size if self.penalised else 1e-10
            if (linear and (self.penalised or count == 3)) or (not linear and length < tolerance):
                return state
            before = None if linear or (shaped and not count) else (at, sums.deviance)
            at = state.coefficients
        if final:
            remedy = "Check y for extreme values" if self.penalised else "Keep the penalty"
            cause = ", as happens if the classes are separated" * bool(self.family.classes)
            warn(f"The fit did not converge in {_MOST_PASSES} passes{cause}. {remedy}.")
        return state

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
        return State(state.blocks, coefficients, chosen, posteriors)
