"""Fit a conditional quantile by least squares on working rows.

A model of the mean gives a start and the noise's size at each row. The terms are then chosen afresh
for the quantile, and Fisher scoring settles them. The working rows' own scatter is the variance of
the score over the squared information, so the evidence weighs the loss as its sandwich would.
"""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.functions.space import Space
from polytame.models.additive.assembly import assembled
from polytame.models.additive.intervals.sample import sample_of
from polytame.models.additive.levels.columns import LevelColumns
from polytame.models.additive.levels.evidence import freedom_of
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.quantile.censoring import Bounds, strewn
from polytame.models.additive.quantile.working import (
    Kernel,
    QuantileNoise,
    RowValues,
    distribution_of,
    quantile_of,
)
from polytame.noise.families import Pinball
from polytame.noise.reweighting import Reweighting, Step
from polytame.polynomial.claims import UNBOUNDED
from polytame.rows.chunk import Chunk
from polytame.rows.rows import ChangedRows, Rows

Search = Callable[[Fitter], tuple[Fitter, State]]

_MOST_ROUNDS, _MOST_REVISIONS = 30, 2
_SETTLED = 0.03  # squared standard errors that a last step may span, for each effective degree
_OPTIMISM = 1.25  # on the leverage, since the rows also chose the terms and their priors
_SHARPER = 1 / 3  # of a kernel's width
_CLEAR_BIAS = (2.0, 5.0)  # in squared standard errors: for each effective degree, and besides
_BULK, _FENCE = 0.1, 3.0  # the share outside y's bulk on each side, and the widths of it allowed


def of_quantile(fitter: Fitter, q: float) -> Fitter:
    """The fitter by which a model of this quantile is assembled and judged."""
    y = distribution_of(_target, fitter.table.chunks)
    null = np.array([[quantile_of(y.values, y.masses, q)]])
    return replace(fitter, family=Pinball(quantile=q), null_intercepts=null)


def fitted_quantile(
    fitter: Fitter, search: Search, q: float, bounds: Bounds
) -> tuple[Fitter, State]:
    """`search` chooses the functions for the rows of a Gaussian fitter."""
    rows = fitter.table.chunks
    pilot, state = search(_on(fitter, _fenced(rows, q)))
    state = pilot.fit(state, final=True)
    if bounds != UNBOUNDED:
        rows = strewn(rows, bounds, state.posteriors[0].noise_variance)
        pilot = _on(pilot, _fenced(rows, q))
        state = pilot.fit(replace(state.for_other_weights(), posteriors=()), final=True)
    sample = sample_of(rows)
    noise = QuantileNoise.on(rows, q, assembled(pilot, state))

    reweighted = state.for_other_weights()
    first = _QuantileFit(_on(pilot, rows), reweighted, noise, sample, final=False)
    first.settle()
    for _ in range(_MOST_REVISIONS):
        if not first.is_biased():
            break
        first.noise = replace(first.noise, narrowed=_SHARPER * first.noise.narrowed)
        first.settle()

    chosen, state = search(_on(fitter, first.summarise(_estimate(first.state))))
    last = _QuantileFit(_on(chosen, rows), chosen.fit(state, True), first.noise, sample, final=True)
    last.settle()
    return of_quantile(_on(chosen, fitter.table.chunks), q), replace(last.state, gram=None)


class _QuantileFit(Reweighting[Rows]):
    """Goes on from a final fit. An estimate has the coefficients, then any absorbed effects.

    The weights stay the same, so one Gram matrix serves every round. `sample` measures the steps.
    """

    def __init__(
        self, fitter: Fitter, state: State, noise: QuantileNoise, sample: Chunk, final: bool
    ) -> None:
        self._fitter, self._rows, self._final = fitter, fitter.table.chunks, final
        self.state, self.noise, self._sample = state, noise, sample
        self._weights = noise.weights(sample) * (fitter.rows / sample.weights.sum())
        self._space = Space(tuple(fitter.columns), tuple(state.blocks))
        levels = state.levels
        self._absorbed = levels.columns if levels else None
        self._absorbed_freedom = (
            freedom_of(levels, levels.equations[0].system).sum() if levels else 0
        )

    def settle(self) -> None:
        self.run(_estimate(self.state), _MOST_ROUNDS)

    def is_biased(self) -> bool:
        """Whether a sharper kernel would pull the fit elsewhere, by more than chance.

        Smoothing is unbiased only if the errors near the quantile have one shape in all rows.
        """
        predictor = self._predictor(_estimate(self.state))
        sharper = replace(self.noise, narrowed=_SHARPER * self.noise.narrowed)
        kernels = [self._kernel(each, predictor) for each in (self.noise, sharper)]
        differences = self.noise.differences(self._rows, predictor, *kernels)
        start = replace(self.state, coefficients=0 * self.state.coefficients, settings={})
        state = _on(self._fitter, differences).fit(start.moved_to(start.blocks), final=False)
        pulls = Function(self._space, state.coefficients).predictor(*self._sample.columns)
        pulls -= np.average(pulls, weights=self._weights)
        (posterior,), (each, besides) = state.posteriors, _CLEAR_BIAS
        chance = each * posterior.freedom.sum() + besides
        return bool(self._weights @ pulls**2 > chance * posterior.noise_variance)

    def summarise(self, estimate: Array) -> Rows:
        predictor = self._predictor(estimate)
        return self.noise.working_rows(self._rows, predictor, self._kernel(self.noise, predictor))

    def solve(self, estimate: Array, sums: Rows) -> Array:
        self.state = _on(self._fitter, sums).fit(replace(self.state, posteriors=()), self._final)
        return _estimate(self.state)

    def overlap(self, step: Step[Rows], other: Step[Rows]) -> float:
        moves = [self._predictor(each.end - each.start)(self._sample) for each in (step, other)]
        short = _SETTLED * self._freedom * self.state.posteriors[0].noise_variance
        return float(self._weights * moves[0] @ moves[1] / short)

    @property
    def _freedom(self) -> float:
        return float(1 + self.state.posteriors[0].freedom.sum() + self._absorbed_freedom)

    def _kernel(self, noise: QuantileNoise, predictor: RowValues) -> Kernel:
        leverage = _OPTIMISM * self._freedom / self._fitter.rows
        return noise.kernel(self._rows, predictor, min(leverage, 0.5))

    def _predictor(self, estimate: Array) -> RowValues:
        coefficients, effects = np.hsplit(estimate, [self._space.size])
        function = Function(self._space, coefficients)
        return functools.partial(_predicted, function, self._absorbed, effects)


def _predicted(
    function: Function, absorbed: LevelColumns | None, effects: Array, chunk: Chunk
) -> Array:
    predictor = function.predictor(*chunk.columns, cache=chunk.cache)
    return predictor + effects[0, absorbed.codes(chunk)].sum(axis=0) if absorbed else predictor


def _estimate(state: State) -> Array:
    return np.c_[state.coefficients, state.levels.effects] if state.levels else state.coefficients


def _on(fitter: Fitter, rows: Rows) -> Fitter:
    return replace(fitter, table=fitter.table._replace(chunks=rows))


def _fenced(rows: Rows, q: float) -> Rows:
    """With y kept near its bulk, so that outliers cannot wreck the model of the mean."""
    y, tail = distribution_of(_target, rows), min(_BULK, q / 2, (1 - q) / 2)
    low, high = (quantile_of(y.values, y.masses, share) for share in (tail, 1 - tail))
    margin = _FENCE * (high - low) or np.inf
    return ChangedRows(rows, functools.partial(_clipped, low - margin, high + margin))


def _clipped(low: float, high: float, chunk: Chunk) -> Chunk:
    return chunk._replace(y=chunk.y.clip(low, high))


def _target(chunk: Chunk) -> Array:
    return chunk.y
