"""Many small ridge problems, min ‖z − A u‖² + λ‖u‖², each for many λ, by singular values."""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.deferred import deferred


class Spectra:
    """The problems with A = design·featuresᵀ, for each run `starts[p]:starts[p + 1]` of rows.

    The design is upper triangular.
    """

    def __init__(self, design: Array, target: Array, features: Array, starts: Indices) -> None:
        self._features, self._starts = features, starts
        # Singular values and parts of z. A problem's last place is for the part that no u reaches.
        self._places = starts + np.arange(len(starts))
        self._values, self._parts = np.zeros((2, self._places[-1]))
        self._rotations: dict[int, Array] = {}
        columns, sizes = features @ design.T, np.diff(starts)
        for size in set(sizes.tolist()):  # problems of one size are factorised in one call
            problems, own = np.flatnonzero(sizes == size), np.arange(size + 1)
            tables = np.zeros((problems.size, size + 1, max(target.size, size + 1)))
            tables[:, :-1, : target.size] = columns[starts[problems, None] + own[:-1]]
            tables[:, -1, : target.size] = target
            triangles = np.asarray(np.linalg.qr(tables.mT, mode="r"))
            left, values, right = np.linalg.svd(triangles[:, :-1, :-1])
            parts, places = triangles[:, :, -1], self._places[problems, None] + own
            parts[:, :-1] = (parts[:, None, :-1] @ left)[:, 0]
            self._values[places[:, :-1]], self._parts[places] = values, parts
            self._rotations.update(zip(problems.tolist(), right, strict=True))

    def sweep(self, ridges: Array) -> tuple[Array, Array]:
        """The least value and log det(I + AᵀA/λ), with a row per problem and a column per λ."""
        pivots, firsts = 1 + self._values**2 / ridges[:, None], self._places[:-1]
        least = np.add.reduceat(self._parts**2 / pivots, firsts, axis=1)
        return least.T.copy(), np.add.reduceat(np.log(pivots), firsts, axis=1).T.copy()

    def average(
        self, ridges: Array, weights: Array, variances: Array
    ) -> tuple[Array, Array, Array]:
        """Average each problem's posteriors of featuresᵀu over `ridges`, with `weights[problem]`.

        Returns the means; the sum of the covariances, each times its problem's whole weight; and
        the effective numbers of unknowns. A covariance is that at the typical λ, plus the scatter
        of the means. Problems with no weight are skipped.
        """
        means, effective = np.zeros((len(weights), self._features.shape[1])), np.zeros(len(weights))
        roots = [means[:0]]
        for problem in np.flatnonzero(weights.any(axis=1)).tolist():
            used = np.flatnonzero(weights[problem])
            weight = weights[problem, used]
            shares = weight / weight.sum()
            start, stop = self._starts[problem : problem + 2]
            rows = self._rotations[problem] @ self._features[start:stop]
            own = slice(self._places[problem], self._places[problem + 1] - 1)
            values, parts = self._values[own], self._parts[own]
            each = (values * parts / (values**2 + ridges[used, None])) @ rows
            means[problem] = shares @ each
            precisions = values**2 + np.exp(shares @ np.log(ridges[used]))
            effective[problem] = np.sum(values**2 / precisions)
            roots.append(np.sqrt(weight)[:, None] * (each - means[problem]))
            roots.append(np.sqrt(weight @ variances[problem, used] / precisions)[:, None] * rows)
        root = np.concatenate(roots)
        return means, root.T @ root, effective


def _seconds(design: Array, target: Array, features: Array, starts: Indices) -> float:
    return 2e-4 + 1.5e-5 * len(starts) + 3e-8 * features.size


ridge_problems = deferred(
    _seconds, "polytame.kernels.solvers.bidiagonal:Chains", compile_seconds=10.0
)(Spectra)


@deferred(
    lambda designs, *_: 5e-5 + 2e-5 * len(designs) + 1e-7 * designs.size,
    "polytame.kernels.solvers.paths:ridge_paths",
    compile_seconds=5.0,
)
def ridge_paths(designs: Array, targets: Array, ridges: Array) -> Array:
    """u for stacks of A and z, indexed by λ, problem and unknown. Every λ is positive."""
    left, values, right = np.linalg.svd(designs, full_matrices=False)
    gains = values[:, None] / (values[:, None] ** 2 + ridges[:, None])
    return np.asarray((targets[:, None] @ left * gains) @ right).swapaxes(0, 1)
