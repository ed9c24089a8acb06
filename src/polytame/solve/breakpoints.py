"""The breakpoints that users give as `pieces`, and their checking."""

import itertools
import numbers
import reprlib
from typing import Any

import numpy as np

from polytame.arrays import Domain
from polytame.errors import InputError, Option
from polytame.functions.axis import Axis
from polytame.functions.pieces.basis import Join, PieceBasis, PiecewiseBasis

BREAKPOINT_LIMIT = 10_000


def checked_pieces(pieces: Any) -> tuple[Any, ...] | None:
    """None for "auto", () for one polynomial, or else the user's breakpoints, still as given."""
    if isinstance(pieces, str) and pieces == "auto":
        return None
    if isinstance(pieces, numbers.Integral) and not isinstance(pieces, bool) and pieces == 1:
        return ()
    is_list = hasattr(pieces, "__len__") and getattr(pieces, "ndim", 1) == 1
    if not is_list or isinstance(pieces, str | bytes | dict):
        raise InputError(
            Option("pieces"),
            f' must be "auto", 1 or a list of breakpoints, not {reprlib.repr(pieces)}.',
            "" if isinstance(pieces, str) else " Put even a single breakpoint in a list.",
        )
    if len(pieces) > BREAKPOINT_LIMIT:
        raise InputError(
            Option("pieces"),
            f" has {len(pieces):,} breakpoints; the limit is {BREAKPOINT_LIMIT:,}.",
        )
    return tuple(pieces)


def basis_between(breakpoints: tuple[float, ...], domain: Domain, degree: int) -> PiecewiseBasis:
    """Chebyshev polynomials in x on each piece."""
    intervals = itertools.pairwise([domain[0], *breakpoints, domain[1]])
    pieces = tuple(PieceBasis.chebyshev(interval, degree, None) for interval in intervals)
    return PiecewiseBasis(pieces, (Join("smooth"),) * len(breakpoints))


def placed_breakpoints(given: tuple[Any, ...], axis: Axis, domain: Domain) -> tuple[float, ...]:
    """In the axis's numbers, and rising. Those at the ends of the domain are dropped."""
    column, hidden = axis.checked(list(given), "pieces")
    if column.ndim != 1:
        raise InputError(
            Option("pieces"), f" must be a flat list of breakpoints, not {reprlib.repr(given)}."
        )
    if np.any(axis.is_off_scale(column)):
        raise InputError(
            Option("pieces"), f" is in x itself, so a log scale cannot have {column.min():g}."
        )
    points = np.sort(axis.numbers(column))
    if not np.isfinite(points).all() or (hidden is not None and hidden.any()):
        raise InputError(Option("pieces"), " holds a missing or infinite value. Leave it out.")
    if (outside := points[(points < domain[0]) | (points > domain[1])]).size:
        raise InputError(
            Option("pieces"),
            f" has a breakpoint at {axis.show(outside[0])}, outside the domain, "
            f"{' to '.join(map(axis.show, domain))}. Leave it out.",
        )
    if (repeated := points[1:][points[1:] == points[:-1]]).size:
        raise InputError(
            Option("pieces"), f" has the breakpoint {axis.show(repeated[0])} twice. Give it once."
        )
    return tuple(points[(domain[0] < points) & (points < domain[1])].tolist())
