"""Drop the pairs that the evidence does not miss."""

import numpy as np

from polytame.arrays import Array
from polytame.functions.space import Block, size_of, spans
from polytame.models.additive.newton import State


def needed_blocks(state: State, candidates: int) -> list[Block]:
    """Remove pairs one at a time, weakest first, since several may explain the same thing.

    The threshold rises with the number of `candidates`, as the best of them does by chance.
    """
    indices = np.arange(size_of(state.blocks))
    places: dict[tuple[int, ...], list[int]] = {}
    held: list[int] = []
    for block, span in zip(state.blocks, spans(state.blocks), strict=True):
        if len(block.columns) == 2:
            places.setdefault(block.columns, []).extend(range(len(held), len(held) + block.size))
            held.extend(indices[span])
    # In prior_sds of the prior's standard deviations, as the Savage–Dickey ratio needs.
    prior_sds = [p.deviations[held] * np.sqrt(p.noise_variance) for p in state.posteriors]
    pairs = list(zip(state.posteriors, prior_sds, strict=True))
    roots = [posterior.root[1:][held] / sd[:, None] for posterior, sd in pairs]
    covariances = np.array([root @ root.T for root in roots])
    means = np.array([posterior.mean[1:][held] / sd for posterior, sd in pairs])
    threshold = max(1.0 + 0.3 * np.log(candidates), 1.5 * np.log(candidates / 20))
    while places:
        support = {pair: _log_bayes_factor(means, covariances, own) for pair, own in places.items()}
        if support[weakest := min(support, key=support.__getitem__)] > threshold:
            break
        own = places.pop(weakest)
        for mean, covariance in zip(means, covariances, strict=True):  # given that these are zero
            gain = np.linalg.solve(covariance[np.ix_(own, own)], covariance[own]).T
            mean -= gain @ mean[own]
            covariance -= gain @ covariance[own]
    return [block for block in state.blocks if len(block.columns) == 1 or block.columns in places]


def _log_bayes_factor(means: Array, covariances: Array, own: list[int]) -> float:
    """The log Bayes factor against zero, by Savage and Dickey's ratio, averaged over outputs."""
    covariance, mean = covariances[:, np.array(own)[:, None], own], means[:, own]
    distance = (mean * np.linalg.solve(covariance, mean[..., None])[..., 0]).sum(axis=1)
    log_factors = 0.5 * (distance + np.linalg.slogdet(covariance)[1])
    return float(np.logaddexp.reduce(log_factors) - np.log(len(log_factors)))
