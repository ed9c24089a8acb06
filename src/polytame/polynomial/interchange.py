"""Polynomials of NumPy and SciPy, read and written."""

from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError
from polytame.polynomial.checks import checked_domain, finite_array

NUMPY_CLASSES = {"power": "Polynomial", "chebyshev": "Chebyshev", "legendre": "Legendre"}


def numpy_class(basis: str) -> Any:
    return getattr(np.polynomial, NUMPY_CLASSES[basis])


def read_numpy(series: Any) -> tuple[Array, str, Domain]:
    """The coefficients, basis and domain of any series from `numpy.polynomial`."""
    if not all(hasattr(series, name) for name in ("coef", "domain", "window")):
        raise InputError(
            f"from_numpy needs a series from numpy.polynomial, not {type(series).__name__}. "
            "For coefficients in rising powers, use Polynomial(coefficients)."
        )
    basis = next((b for b in NUMPY_CLASSES if isinstance(series, numpy_class(b))), "chebyshev")
    coefficients = finite_array(series.coef, "coefficients")
    domain, window = finite_array(series.domain, "domain"), finite_array(series.window, "window")
    if domain[0] > domain[1]:
        domain, window = domain[::-1], window[::-1]
    if window.tolist() != [-1.0, 1.0] or not isinstance(series, numpy_class(basis)):
        # Staying in the window's variable avoids cancellation on a domain far from zero.
        unmapped = type(series)(coefficients, domain=[-1, 1], window=window)
        coefficients = unmapped.convert(kind=numpy_class(basis)).coef
    return coefficients, basis, checked_domain(domain)


def read_bpoly(bpoly: Any) -> tuple[Array, str, Domain]:
    """The coefficients, basis and domain of a `scipy.interpolate.BPoly` of one piece."""
    from scipy.interpolate import BPoly

    if not isinstance(bpoly, BPoly):
        raise InputError(f"from_bpoly needs a scipy.interpolate.BPoly, not {type(bpoly).__name__}.")
    if bpoly.c.shape[1:] != (1,):
        raise InputError(
            f"A Polynomial is one piece with one value at each x, but this BPoly's coefficients "
            f"have shape {bpoly.c.shape}. For piece i, use Polynomial(b.c[:, i], 'bernstein', "
            "b.x[i : i + 2])."
        )
    direction = 1 if bpoly.x[0] < bpoly.x[1] else -1
    return bpoly.c[::direction, 0], "bernstein", checked_domain(bpoly.x[::direction])
