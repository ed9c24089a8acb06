"""The penalties that users choose from. Each is alpha·‖P·c‖² for a small matrix P."""

import math
import numbers
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_degree
from polytame.polynomial.convert import derivative_matrix

ORDER_LIMIT = 10


@dataclass(frozen=True)
class Ridge:
    """Penalise the sum of squared coefficients.

    Parameters
    ----------
    alpha : float, optional
        The strength, against the weighted sum of squared residuals. By default it is chosen by
        marginal likelihood.
    shrink_constant : bool
        By default adding a constant to the curve is free. True gives the textbook ridge.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([0, 1, 2], [100, 100, 100], degree=20, penalty=pt.Ridge(0.1))
    >>> round(fit(0.5), 9)
    100.0
    """

    alpha: float | None = None
    shrink_constant: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            alpha=_checked_alpha(self.alpha), shrink_constant=bool(self.shrink_constant)
        )

    def matrix(self, basis: Basis) -> Array:
        if self.shrink_constant:
            return np.eye(basis.degree + 1)
        return np.linalg.qr(basis.constant[:, None], mode="complete")[0][:, 1:].T


@dataclass(frozen=True)
class Difference:
    """Penalise the squared differences, of some order, between neighbouring coefficients.

    In the Bernstein basis, polynomials of a degree below `order` are free.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([0, 1, 2], [1, 3, 5], degree=20, penalty=pt.Difference(2, alpha=10))
    >>> round(fit(0.5), 9)
    2.0
    """

    order: int = 2
    alpha: float | None = None

    def __post_init__(self) -> None:
        vars(self).update(order=_checked_order(self.order), alpha=_checked_alpha(self.alpha))

    def matrix(self, basis: Basis) -> Array:
        return np.diff(np.eye(basis.degree + 1), self.order, axis=0)


@dataclass(frozen=True)
class Roughness:
    """Penalise the integral over the domain of a squared derivative, in the user's own x.

    It is a property of the curve, so the fit is the same in every basis.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([0, 1, 2], [0, 3, 0], degree=20, penalty=pt.Roughness(2, alpha=1e12))
    >>> round(fit(0.5), 9)
    1.0
    """

    order: int = 2
    alpha: float | None = None

    def __post_init__(self) -> None:
        vars(self).update(order=_checked_order(self.order), alpha=_checked_alpha(self.alpha))

    def matrix(self, basis: Basis) -> Array:
        """For x mapped onto [-1, 1], by Gauss–Legendre quadrature, which is exact here."""
        if self.order > basis.degree:
            return np.zeros((0, basis.degree + 1))
        lower, derivative = derivative_matrix(basis, self.order, mapped=True)
        nodes, weights = np.polynomial.legendre.leggauss(lower.degree + 1)
        values = Basis(lower.name, lower.degree, (-1.0, 1.0)).rows(nodes)
        return np.asarray(np.sqrt(weights)[:, None] * values @ derivative)


Penalty = Ridge | Difference | Roughness


def log_unit(penalty: Penalty, basis: Basis) -> float:
    """The logarithm of what turns ‖P·c‖² into the penalty as the user defines it."""
    if isinstance(penalty, Roughness):
        return (1 - 2 * penalty.order) * math.log(basis.half_width)
    return 0.0


def _checked_order(order: int) -> int:
    return checked_degree(order, ORDER_LIMIT, "order")


def _checked_alpha(alpha: float | None) -> float | None:
    if alpha is not None and not (isinstance(alpha, numbers.Real) and 0 <= alpha < math.inf):
        raise InputError(Option("alpha"), f" must be a finite number from 0 up, not {alpha!r}.")
    return None if alpha is None else float(alpha)
