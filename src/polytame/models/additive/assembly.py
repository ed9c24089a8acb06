"""From a finished fit to the model that users hold."""

import functools
import itertools

import numpy as np

from polytame.arrays import Array
from polytame.models.additive import passes
from polytame.models.additive.design import Design
from polytame.models.additive.model import AdditiveModel, Term, term_spans
from polytame.models.additive.newton import Fitter, State
from polytame.rows.rows import added
from polytame.solve.evidence.posterior import Posterior

_MOST_DRAWS = 400


def assembled(fitter: Fitter, state: State) -> AdditiveModel:
    groups = [list(group) for _, group in itertools.groupby(state.blocks, lambda b: b.columns)]
    places = term_spans(groups)
    means, variances = _moments(fitter, state, places)
    freedom = np.r_[1.0, np.sum([posterior.freedom for posterior in state.posteriors], axis=0)]
    widening = 1.0
    if fitter.penalised and not fitter.family.classes:
        # Tuning the smoothness of an active term takes one more degree of freedom from the noise.
        tuned = sum(min(freedom[span].sum(), 1.0) for span in places)
        widening += tuned / max(fitter.rows - freedom.sum(), tuned, 1.0)
    root = np.array([_root(posterior) for posterior in state.posteriors]) * np.sqrt(widening)
    terms = []
    for blocks, span, variance in zip(groups, places, variances, strict=True):
        coefficients = state.coefficients[:, span]
        name = " × ".join(fitter.columns[index].name for index in blocks[0].columns)
        sizes = float(np.sqrt(max(variance, 0.0))), float(freedom[span].sum())
        terms.append(Term(name, tuple(blocks), coefficients, means[span], root[:, span], *sizes))
    return AdditiveModel(
        tuple(fitter.columns),
        fitter.table.named,
        fitter.family,
        tuple(terms),
        intercept=state.coefficients @ means,
        intercept_root=means @ root,
        dispersion=float(state.posteriors[0].noise_variance * widening),
        rows=fitter.rows,
        rows_used=fitter.table.chunks.count,
    )


def _moments(fitter: Fitter, state: State, places: list[slice]) -> tuple[Array, list[float]]:
    """The mean of each function over the rows, and the variance of each term."""
    if state.gram is not None:  # a Gaussian fit's has the rows' own weights
        means, coefficients = state.gram[0] / fitter.rows, state.coefficients[0]
        parts = [(coefficients[span], state.gram[span, span], means[span]) for span in places]
        return means, [
            float(c @ gram @ c / fitter.rows - (c @ mean) ** 2) for c, gram, mean in parts
        ]
    design = Design(fitter.columns, state.blocks)
    task = functools.partial(passes.spread, design, state.coefficients, places)
    sums = fitter.table.chunks.reduce(task, added)
    means = sums.functions / fitter.rows
    centres = np.array([state.coefficients[:, span] @ means[span] for span in places])
    return means, (sums.squares / fitter.rows - centres**2).mean(axis=1).tolist()


def _root(posterior: Posterior) -> Array:
    """A root of the covariance, intercept first. A large one is sketched by random signs."""
    first, others = posterior.root[:, :1], posterior.root[:, 1:]
    if others.shape[1] > _MOST_DRAWS:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (others.shape[1], _MOST_DRAWS))
        others = others @ signs / np.sqrt(_MOST_DRAWS)
    return np.hstack([first, others])
