"""Random polynomials of a known shape, for tests and studies."""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError
from polytame.polynomial.checks import checked_choice, checked_degree, checked_domain
from polytame.polynomial.polynomial import Polynomial

KINDS = ("sum-of-squares", "non-negative", "increasing")
_TAIL_FREEDOM = 3  # Student's t, whose tails are heavy while its variance is finite


def random_polynomial(
    kind: str, degree: int, domain: Any = (-1.0, 1.0), *, seed: Any = None
) -> Polynomial:
    """Draw a polynomial in Markov–Lukács form, with heavy-tailed coefficients.

    Parameters
    ----------
    kind : {"sum-of-squares", "non-negative", "increasing"}
        A sum of squares is non-negative for every x, and so has an even degree. The other two have
        their shape on the domain.
    seed : int or numpy.random.Generator, optional

    Examples
    --------
    >>> p = random_polynomial("increasing", 7, (0, 10), seed=1)
    >>> bool(p.certify("increasing"))
    True
    """
    checked_choice(kind, "kind", KINDS)
    degree, domain, rng = (
        checked_degree(degree),
        checked_domain(domain),
        np.random.default_rng(seed),
    )
    if kind == "sum-of-squares":
        if degree % 2:
            raise InputError(f"A sum of squares has an even degree, not {degree}.")
        series = _lifted(chebyshev.chebadd(_square(rng, degree), _square(rng, degree)))
    elif kind == "non-negative":
        series = _non_negative(rng, degree)
    else:
        series = np.array(chebyshev.chebint(_non_negative(rng, degree - 1)) if degree else [0.0])
        series[0] = rng.standard_t(_TAIL_FREEDOM)
    return Polynomial(series, "chebyshev", domain)


def _non_negative(rng: np.random.Generator, degree: int) -> Array:
    """a² + (1 − t²)·b² at an even degree, and (1 + t)·a² + (1 − t)·b² at an odd one.

    By the Markov–Lukács theorem, every polynomial that is non-negative on [-1, 1] has this form.
    """
    weights = ([1, 1], [1, -1]) if degree % 2 else ([1], [0.5, 0, -0.5])
    series = np.zeros(degree + 1)
    for weight in weights:
        if len(weight) <= degree + 1:
            series += chebyshev.chebmul(weight, _square(rng, degree + 1 - len(weight)))
    return _lifted(series)


def _square(rng: np.random.Generator, degree: int) -> Array:
    root = rng.standard_t(_TAIL_FREEDOM, degree // 2 + 1)
    return np.asarray(chebyshev.chebmul(root, root))


def _lifted(series: Any) -> Array:
    """Raised by more than rounding can have lowered it, so the stored numbers keep the sign."""
    series[0] += 4 * len(series) * EPSILON * np.abs(series).sum()
    return np.asarray(series)
