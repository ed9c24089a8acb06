"""A surface in single precision: a sum of products of Chebyshev polynomials.

Over the domain each product is at most 1 in size, so a term's coefficient bounds both what is lost
by leaving it out and, with the count of its roundings, what is lost by keeping it.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.errors import InputError, Option
from polytame.functions.axis import NUMBERS
from polytame.functions.function import Function
from polytame.functions.inputs import Input, NumberInput
from polytame.functions.surface import SCALE, orders_in
from polytame.functions.warps import Affine
from polytame.io.export import tree
from polytame.io.export.device.single import ROUNDOFF, SINGLES, SMALLEST, require_held
from polytame.io.export.device.source import function_text
from polytame.io.export.writer import prose
from polytame.polynomial.rounding import rounded_up

_SECOND_ORDER = 1.02  # for the products of roundings


class _Mapping(NamedTuple):
    """t = (x − centre)·gain + offset, which takes the floats in `ends` into [-1, 1]."""

    domain: Domain
    ends: Domain
    centre: float
    gain: float
    offset: float  # makes up for the rounding of the centre, if that matters
    refuses_outside: bool


def surface_source(function: Function, target: str, name: str, tolerance: float | None) -> str:
    mappings = [_mapping(own) for own in function.space.inputs]
    coefficients, orders = function.coefficients[0], orders_in(function.space)
    require_held(float(np.abs(coefficients).sum()))
    rising = np.argsort(np.abs(coefficients), kind="stable")
    coefficients, orders = coefficients[rising], orders[rising]
    errors = _errors(np.abs(coefficients), orders, np.array([own.offset for own in mappings]))
    tolerance = tolerance or rounded_up(2 * errors[0])
    if errors.min() > tolerance:
        raise InputError(
            Option("tolerance", tolerance),
            " cannot be met in float, whose rounding of this surface may reach "
            f"{rounded_up(errors.min())}. Raise it, or leave it out.",
        )
    first = np.flatnonzero(errors <= tolerance)[-1]
    coefficients, orders = coefficients[first:], orders[first:]

    refuses = any(mapping.refuses_outside for mapping in mappings)
    inputs = tuple(
        tree.Variable(f"x{k}", own.name) for k, own in enumerate(function.space.inputs, 1)
    )
    ranges = (" to ".join(map(SINGLES.show, mapping.ends)) for mapping in mappings)
    description: tuple[str, ...] = (
        f"A surface fitted by polytame, as a Chebyshev series of {len(orders):,} terms.",
        f"The domain is {' by '.join(ranges)}. Outside it, "
        + ("the result is NAN." if refuses else "each x counts as its nearer end."),
        f"Inside it, the result is within {min(rounded_up(errors[first]), tolerance)!r} of the "
        "fit at the floats given, rounding included.",
    )
    if (move := _rounding_move(np.abs(coefficients), orders, mappings)) > errors[first]:
        description += (f"Rounding each x to a float moves y by up to {rounded_up(move)!r}.",)
    body = []
    for x, mapping, degree in zip(inputs, mappings, orders.max(axis=0), strict=True):
        body += _members(x.symbol, mapping, degree)
    terms = [_term(*pair, inputs) for pair in zip(coefficients, orders, strict=True)]
    body += [f"float y = {terms[0]};", *(f"y += {term};" for term in terms[1:])]
    return function_text(
        f"float {name}({', '.join(f'float {x.symbol}' for x in inputs)})",
        ("math.h",) * refuses,
        prose(tree.Formula(inputs, None, target, description), ""),
        body,
    )


def _mapping(own: Input) -> _Mapping:
    assert isinstance(own, NumberInput)
    if own.axis != NUMBERS:
        raise InputError(
            f"{own.name!r:.60} holds times or long integers, which a float would round. "
            "Fit on their distance from the first, or leave ",
            Option("number"),
            " out.",
        )
    factor = own.factors[SCALE]
    (warp,) = factor.warps
    assert isinstance(warp, Affine)
    domain = warp.centre - warp.width, warp.centre + warp.width
    centre, gain = SINGLES.nearest(np.array([warp.centre, 1 / warp.width])).tolist()
    offset = (centre - warp.centre) / warp.width
    offset = offset if abs(offset) > ROUNDOFF else 0.0
    ends = SINGLES.ends(SINGLES.inward(domain))
    return _Mapping(SINGLES.ends(domain), ends, centre, gain, offset, factor.extrapolate == "raise")


def _errors(sizes: Array, orders: Indices, offsets: Array) -> Array:
    """Bounds on the error if the terms before each are left out. They are summed smallest first.

    t is off by about 5 roundings, which Tₖ magnifies by k² (Markov). Each step of the recurrence
    adds 3, which n later steps magnify by n + 1. The coefficient and each product add one.
    """
    members = (5 + 4 * np.abs(offsets)) * orders**2 + 1.5 * orders * (orders - 1)
    roundings = 1 + (members + (orders > 0)).sum(axis=1)
    sums = np.cumsum(sizes)
    rounding = ROUNDOFF * (sizes * roundings + sums) + SMALLEST * roundings
    return np.asarray(sums - sizes + _SECOND_ORDER * np.cumsum(rounding[::-1])[::-1])


def _rounding_move(sizes: Array, orders: Indices, mappings: list[_Mapping]) -> float:
    """The slope of Tₖ is at most k² (Markov)."""
    steps = [ROUNDOFF * max(map(abs, mapping.domain)) * mapping.gain for mapping in mappings]
    return float(sizes @ orders**2 @ steps)


def _members(x: str, mapping: _Mapping, degree: int) -> list[str]:
    """Statements that set x_k to Tₖ(t)."""
    literal, lines = SINGLES.literal, []
    if mapping.refuses_outside:
        low, high = map(literal, mapping.domain)
        lines.append(f"if ({x} < {low} || {x} > {high}) return NAN;")
    if not degree:
        return [*lines, f"if ({x} != {x}) return {x};"]
    low, high = map(literal, mapping.ends)
    t = f"({x} - {literal(mapping.centre)}) * {literal(mapping.gain)}"
    lines += [f"if ({x} < {low}) {x} = {low};", f"if ({x} > {high}) {x} = {high};"]
    lines.append(
        f"const float {x}_1 = {t}{f' + {literal(mapping.offset)}' * bool(mapping.offset)};"
    )
    for k in range(2, degree + 1):
        before = f"{x}_{k - 2}" if k > 2 else "1.0f"
        lines.append(f"const float {x}_{k} = 2.0f * {x}_1 * {x}_{k - 1} - {before};")
    return lines


def _term(coefficient: float, orders: Indices, inputs: tuple[tree.Variable, ...]) -> str:
    members = (f"{x.symbol}_{k}" for x, k in zip(inputs, orders, strict=True) if k)
    return " * ".join([SINGLES.literal(coefficient), *members])
