"""Shapes and bounds, as statements about the sign of a derivative."""

import math
import reprlib
from typing import Any, NamedTuple

from polytame.arrays import Domain
from polytame.errors import InputError, Option
from polytame.polynomial.checks import checked_number

SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
UNBOUNDED = (-math.inf, math.inf)


class Claim(NamedTuple):
    """sign·(p⁽ᵒʳᵈᵉʳ⁾(x) − level) ≥ 0 for every x in the interval.

    With a `side`, x is the logarithm of an input, and p″ − side·p′ stands for p″, since it has the
    sign of the second derivative in that input.
    """

    name: str
    order: int
    sign: int
    level: float
    interval: Domain
    side: int = 0


def shape_claim(kind: str, interval: Domain) -> Claim:
    return Claim(kind, *SHAPES[kind], 0.0, interval)


def bound_claims(bounds: Domain, interval: Domain) -> list[Claim]:
    sides = (("at least", 1, bounds[0]), ("at most", -1, bounds[1]))
    return [
        Claim(f"{words} {level:.12g}", 0, sign, level, interval)
        for words, sign, level in sides
        if math.isfinite(level)
    ]


def asked_claims(shape: Any, bounds: Any, interval: Domain) -> list[Claim]:
    """Those that a user asks to have proved."""
    asked = bound_claims(checked_range(bounds, "bounds"), interval)
    asked += [shape_claim(kind, interval) for kind in checked_shapes(shape)]
    if not asked:
        raise InputError("certify needs a shape or bounds to prove.")
    return asked


def checked_shapes(shape: Any) -> tuple[str, ...]:
    """None, one name or several."""
    kinds = () if shape is None else shape if isinstance(shape, tuple | list | set) else (shape,)
    for kind in kinds:
        if not isinstance(kind, str) or kind not in SHAPES:
            raise InputError(
                Option("shape"), f" must be among {', '.join(SHAPES)}, not {reprlib.repr(kind)}."
            )
    return tuple(kind for kind in SHAPES if kind in kinds)


def checked_pair(pair: Any, name: str) -> tuple[Any, Any]:
    if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError(f"{name} must be a pair (low, high), not {reprlib.repr(pair)}.")
    low, high = pair
    return low, high


def checked_range(pair: Any, name: str) -> Domain:
    """A rising pair, in which None or an infinity leaves that side open."""
    if pair is None:
        return UNBOUNDED
    low, high = (
        limit if end is None or _equals(end, limit) else checked_number(end, name)
        for end, limit in zip(checked_pair(pair, name), UNBOUNDED, strict=True)
    )
    if not low < high:
        given = Option(name, (f"{low:g}", f"{high:g}"))
        raise InputError(given, " contradicts itself: low must be below high.")
    return low, high


def _equals(value: Any, limit: float) -> bool:
    return isinstance(value, float) and value == limit
