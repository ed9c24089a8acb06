"""How the classes' coefficients covary.

Each class's own posterior takes the others as known, which understates its doubt. The full Hessian
is too large in general, so it is summed for the functions that the rows inform most. For the rest
the priors matter more, and those are independent.
"""

import functools
from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.design import Design
from polytame.kernels.solvers.dense import lower_factor, lower_inverse
from polytame.models.additive.newton import Fitter, State
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added
from polytame.solve.evidence.hierarchical import TunedPosterior
from polytame.solve.evidence.posterior import mixing

_MOST_JOINT = 240  # coefficients of all classes
_FAINT = 1e-12  # of the information, which keeps it definite


def joint_root(fitter: Fitter, state: State, most_draws: int) -> Array:
    """Classes by functions by draws, of coefficients that sum to zero over the classes."""
    posteriors, classes = state.posteriors, len(state.posteriors)
    freedom = np.r_[np.inf, np.sum([each.freedom for each in posteriors], axis=0)]
    order = np.argsort(-freedom, kind="stable")
    joint, others = np.split(order, [max(_MOST_JOINT // classes, 1)])
    design = Design(fitter.columns, state.blocks)
    task = functools.partial(_couplings, design, fitter.family, state.coefficients, joint)
    couplings = fitter.table.chunks.reduce(task, added)
    given_others = _root_of(couplings + _prior_couplings(posteriors, joint, fitter.rows))

    sizes = [given_others.shape[2], *[others.size] * classes]
    shared, *own = np.split(mixing(sum(sizes), most_draws), np.cumsum(sizes)[:-1])
    root = np.array([_moved_by(others, *each) for each in zip(posteriors, own, strict=True)])
    root[:, joint] += given_others @ shared
    return np.asarray(root - root.mean(axis=0))


def _couplings(
    design: Design, family: Family, coefficients: Array, joint: Indices, chunk: Chunk
) -> Array:
    """Σ w·pⱼ·pₖ·x·xᵀ for every two classes, on the axes j, x, k, x."""
    size = len(coefficients) * joint.size
    total = np.zeros((size, size))
    for part, batch in design.batches(chunk.columns, chunk.y.size, chunk.cache):
        matrix = batch.matrix()
        chances = family.link.mean(matrix.T @ coefficients.T).T * np.sqrt(chunk.weights[part])
        products = (chances[:, None] * matrix[joint]).reshape(size, -1)
        total += products @ products.T
    return total.reshape(2 * (len(coefficients), joint.size))


def _prior_couplings(posteriors: Sequence[TunedPosterior], joint: Indices, rows: float) -> Array:
    """Independent priors tie the classes in the same way, once what they share is left free."""
    precisions = np.array([np.r_[_FAINT * rows, each.deviations**-2][joint] for each in posteriors])
    shares = precisions / precisions.sum(axis=0)
    return np.asarray(np.einsum("ja,ka,ab->jakb", precisions, shares, np.eye(joint.size)))


def _root_of(couplings: Array) -> Array:
    """The Hessian is the couplings' graph Laplacian. The last class is the reference."""
    classes, size = couplings.shape[:2]
    hessian, each = -couplings, np.arange(classes)
    hessian[each, :, each] = 0.0
    hessian[each, :, each] = -hessian.sum(axis=2)
    free = hessian.reshape(classes * size, -1)[:-size, :-size]
    root = lower_inverse(lower_factor(free + _FAINT * np.diag(free.diagonal()))).T
    return np.pad(root, [(0, size), (0, 0)]).reshape(classes, size, -1)


def _moved_by(others: Indices, posterior: TunedPosterior, signs: Array) -> Array:
    """Draws of the `others` in one class, and of its joint functions as they follow those."""
    root = posterior.root / np.sqrt(posterior.noise_variance)
    return np.asarray(root @ (np.linalg.qr(root[others].T)[0] @ signs))
