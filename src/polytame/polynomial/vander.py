"""The basis matrix."""

from typing import Any

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_basis, checked_degree, checked_domain, finite_array

ENTRY_LIMIT = 2**31  # 17 GB


def vander(x: Any, degree: int, basis: str = "power", domain: Any = None) -> Array:
    """Every function of a basis at every x.

    Parameters
    ----------
    x : array_like
        Finite points, in any shape. They may lie outside the domain.
    degree : int
        At most 5,000.
    basis : {"power", "chebyshev", "legendre", "bernstein"}
    domain : (float, float), optional
        The interval that is mapped onto [-1, 1], or onto [0, 1] for Bernstein. By default it is the
        range of x, so pass ``(-1, 1)`` for plain powers of x.

    Returns
    -------
    ndarray
        Of shape ``x.shape + (degree + 1,)``, with at most 2³¹ entries.

    Examples
    --------
    >>> vander([10, 15, 20], 2, "bernstein")
    array([[1.  , 0.  , 0.  ],
           [0.25, 0.5 , 0.25],
           [0.  , 0.  , 1.  ]])
    """
    degree, basis, points = checked_degree(degree), checked_basis(basis), finite_array(x, "x")
    entries = points.size * (degree + 1)
    if entries > ENTRY_LIMIT:
        raise InputError(
            f"{points.size:,} points at degree {degree} need {8e-9 * entries:,.0f} GB, above the "
            f"limit of {8e-9 * ENTRY_LIMIT:.0f} GB. Pass x in parts, each with the same domain."
        )
    if domain is None:
        domain = (points.min(), points.max()) if points.size else (0.0, 0.0)
        if domain[0] == domain[1]:
            raise InputError(
                "The domain defaults to the range of x, but x does not hold two distinct values. "
                "Pass ",
                Option("domain", ("low", "high")),
                ".",
            )
    rows = Basis(basis, degree, checked_domain(domain)).rows(points.ravel())
    return rows.reshape(*points.shape, degree + 1)
