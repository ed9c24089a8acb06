"""The joint optimum of all classes, by L-BFGS on passes that need no Gram matrix.

The full Hessian has (classes × functions)² entries. Each class's own posterior is one block of its
inverse, and so whitens the problem. The steps then only have to learn how the classes interact.
Under shapes, each step is projected in the metric learned so far (proximal quasi-Newton).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from polytame.arrays import Array
from polytame.kernels.solvers.dense import block_diagonal
from polytame.models.additive.passes import Gradient
from polytame.models.additive.shapes import ShapeRegion
from polytame.solve.evidence.hierarchical import TunedPosterior

_MOST_STEPS = 40
_STRIDES = 0.3 ** np.arange(30)
_ROUNDING = 1e-13  # of the objective


@dataclass(frozen=True)
class JointProblem:
    """The deviance, which `gradient_at` reads from the rows, plus each class's penalty.

    Coefficients are classes by functions. Whitened ones are flat.
    """

    gradient_at: Callable[[Array], Gradient]
    posteriors: Sequence[TunedPosterior]
    penalised: bool
    shapes: ShapeRegion | None

    def optimum(
        self, start: Array, gradient: Gradient, tolerance: float, is_allowed: bool
    ) -> Array:
        """From a start with this gradient, until a step promises to gain under `tolerance`.

        From one that the shapes do not allow, the first step is taken whatever it costs.
        """
        at, inverse = start, _InverseHessian()
        height, downhill = self._objective(at, gradient)
        if not is_allowed:
            height = np.inf
        for _ in range(_MOST_STEPS):
            step, move = self._step(at, downhill, inverse)
            if (promise := float(step @ downhill)) < tolerance and height < np.inf:
                return self._least_penalised(at + move)
            for stride in _STRIDES:
                trial = at + stride * move
                reached, onward = self._objective(trial, self.gradient_at(trial))
                if reached <= height * (1 + _ROUNDING) - 0.1 * stride * promise:
                    break
            else:
                break
            inverse.learn(stride * step, downhill - onward)
            at, height, downhill = trial, reached, onward
        return self._least_penalised(at)

    def _step(self, at: Array, downhill: Array, inverse: "_InverseHessian") -> tuple[Array, Array]:
        """The quasi-Newton step, whitened and not."""
        step = inverse.root_times(inverse.times_root(downhill))
        move = self._unwhitened(step)
        if self.shapes is None:
            return step, move
        shaped = self.shapes.functions
        root = block_diagonal([posterior.root[shaped] for posterior in self.posteriors])
        values, back = self.shapes.nearest(at + move, inverse.times_root(root / self._unit))
        step += inverse.root_times(back)
        move = self._unwhitened(step)
        move[:, shaped] = values - at[:, shaped]
        return step, move

    def _objective(self, at: Array, gradient: Gradient) -> tuple[float, Array]:
        """The penalised deviance, and minus half its slope in the whitened coefficients."""
        at = self._least_penalised(at)
        pull = self._precisions * at * self.penalised
        pull[:, 0] = 0.0
        rows = zip(gradient.score - pull, self.posteriors, strict=True)
        downhill = np.concatenate([row @ posterior.root for row, posterior in rows]) / self._unit
        return gradient.deviance + float((pull * at).sum()), downhill

    def _unwhitened(self, step: Array) -> Array:
        rows = zip(step.reshape(len(self.posteriors), -1), self.posteriors, strict=True)
        return np.array([posterior.root @ row for row, posterior in rows]) / self._unit

    def _least_penalised(self, at: Array) -> Array:
        """A function added to every class changes no probability, so the priors alone choose it."""
        return np.asarray(at - np.average(at, axis=0, weights=self._precisions))

    @cached_property
    def _precisions(self) -> Array:
        """The priors', and equal ones for the intercepts, which thus sum to zero."""
        return np.array([np.r_[1.0, posterior.deviations**-2] for posterior in self.posteriors])

    @property
    def _unit(self) -> float:
        return float(np.sqrt(self.posteriors[0].noise_variance))


@dataclass
class _InverseHessian:
    """The BFGS estimate from each step and its change of gradient, as root·rootᵀ.

    The root has an extra column for each step. Its two products are the two-loop recursion.
    """

    pairs: list[tuple[Array, Array, float]] = field(default_factory=list)
    scale: float = 1.0

    def learn(self, step: Array, change: Array) -> None:
        if (curvature := float(step @ change)) > 0:  # as it is, but for rounding
            self.pairs.append((step, change, curvature))
            self.scale = curvature / float(change @ change)

    def times_root(self, rows: Array) -> Array:
        extra = np.empty((*rows.shape[:-1], len(self.pairs)))
        for index, (step, change, curvature) in reversed(list(enumerate(self.pairs))):
            shares = rows @ step / curvature
            rows = rows - np.multiply.outer(shares, change)
            extra[..., index] = shares * np.sqrt(curvature)
        return np.concatenate([extra, np.sqrt(self.scale) * rows], axis=-1)

    def root_times(self, column: Array) -> Array:
        result = np.sqrt(self.scale) * column[len(self.pairs) :]
        for extra, (step, change, curvature) in zip(column, self.pairs, strict=False):
            result += (extra / np.sqrt(curvature) - result @ change / curvature) * step
        return np.asarray(result)
