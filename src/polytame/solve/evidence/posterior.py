"""What a prior and a summary give together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeVar

import numpy as np

from polytame.arrays import Array, Indices

Sums = TypeVar("Sums", contravariant=True)


@dataclass(frozen=True)
class Posterior:
    """Coefficients with this mean, and covariance root·rootᵀ.

    `log_evidence` is the log marginal likelihood, comparable between priors on the same rows.
    """

    mean: Array
    root: Array
    noise_variance: float
    effective_degrees: float
    log_evidence: float = 0.0

    def resized(self, size: int) -> "Posterior":
        """The first `size` terms; those that are added are zero for certain."""
        mean, root = np.zeros(size), np.zeros((size, self.root.shape[1]))
        mean[: len(self.mean)], root[: len(self.mean)] = self.mean[:size], self.root[:size]
        return replace(self, mean=mean, root=root)

    def placed(self, places: Indices, size: int) -> "Posterior":
        """At these places among `size` terms, of which the others are zero for certain."""
        mean, root = np.zeros(size), np.zeros((size, self.root.shape[1]))
        mean[places], root[places] = self.mean, self.root
        return replace(self, mean=mean, root=root)

    def given(self, rows: Array, values: Array, noise: Array) -> Self:
        """A Kalman update: rows·c is seen as `values`, with errors of covariance noise·noiseᵀ."""
        responses = np.hstack([rows @ self.root, noise])
        sizes = np.hypot.reduce(responses, axis=1) + 1e-300
        responses /= sizes[:, None]
        gain = self.root @ np.linalg.pinv(responses)[: self.root.shape[1]]
        root = np.hstack([self.root, np.zeros((len(gain), noise.shape[1]))]) - gain @ responses
        return replace(
            self, mean=self.mean + gain @ ((values - rows @ self.mean) / sizes), root=root
        )

    def with_noise(self, variance: float) -> Self:
        """The same mean, with the uncertainty that this noise would give."""
        root = self.root * np.sqrt(variance / self.noise_variance)
        return replace(self, root=root, noise_variance=variance)


def narrowed(root: Array) -> Array:
    """A root of the same covariance, with no more columns than rows."""
    return np.asarray(np.linalg.qr(root.T, mode="r")).T if root.shape[1] > len(root) else root


def sketched(root: Array, kept: int, draws: int) -> Array:
    """The first `kept` columns of a root, and the others mixed by random signs into few `draws`."""
    first, others = root[..., :kept], root[..., kept:]
    if others.shape[-1] > draws:
        others = others @ mixing(others.shape[-1], draws)
    return np.concatenate([first, others], axis=-1)


def mixing(columns: int, draws: int) -> Array:
    """A fixed matrix of at most `draws` columns, whose square is the identity on average."""
    if columns <= draws:
        return np.eye(columns)
    return np.asarray(np.random.default_rng(0).choice([-1, 1], (columns, draws)) / np.sqrt(draws))


def stacked_roots(roots: Sequence[Array]) -> Array:
    """The roots of some pieces in turn, on no more columns than the largest has rows."""
    narrow = list(map(narrowed, roots))
    width = max(root.shape[1] for root in narrow)
    return np.vstack([np.pad(root, [(0, 0), (0, width - root.shape[1])]) for root in narrow])


class Prior(Protocol[Sums]):
    """A prior, with whatever strengths and kinds it leaves for the rows to choose among."""

    def condition(self, summary: Sums, /) -> Posterior: ...


def log_marginal_likelihood(
    misfit: Array | float, log_determinant: Array | float, freedom: float, variance: Array | float
) -> Array:
    """The restricted (REML) likelihood of a Gaussian linear model, up to a constant.

    `misfit` is the least penalised sum of squares, and `log_determinant` that of the posterior's
    precision over the prior's. `freedom` counts the rows, less the coefficients left free.
    """
    return np.asarray(-(freedom * np.log(variance) + misfit / variance + log_determinant) / 2)


def averaged(parts: Sequence[Posterior]) -> Posterior:
    """The mean and covariance of their mixture, each weighted by its evidence."""
    evidence = np.array([part.log_evidence for part in parts])
    odds = np.exp(evidence - evidence.max())
    shares = odds / odds.sum()
    mean = shares @ [part.mean for part in parts]
    roots = [
        np.sqrt(share) * np.column_stack([part.root, part.mean - mean])
        for share, part in zip(shares, parts, strict=True)
    ]
    return Posterior(
        mean,
        np.hstack(roots),
        float(shares @ [part.noise_variance for part in parts]),
        float(shares @ [part.effective_degrees for part in parts]),
        float(evidence.max() + np.log(odds.sum())),
    )
