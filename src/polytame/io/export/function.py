"""A `Function` of one factor as an expression tree."""

import math
from collections.abc import Iterator

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError
from polytame.functions.axis import UNIT_SECONDS, Axis
from polytame.functions.function import Function
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.functions.pieces.piecewise import Piecewise
from polytame.functions.warps import Logarithm
from polytame.io.export import tree
from polytame.io.export.forms import safe_form
from polytame.io.export.tree import Expression, Number, apply, minus, over, plus
from polytame.polynomial.polynomial import Polynomial

_CLOCK_ROUNDING = 2e-6  # seconds; a float64 date is good to about a microsecond
_MEANS = {"identity": "", "log": " for the log of a rate", "logit": " for the log-odds"}
_OUTSIDE = {
    "polynomial": "the polynomial goes on",
    "linear": "the curve follows its tangents",
    "trend": "the curve follows the trend of the rows",
    "constant": "the curve stays level",
    "raise": "{}",
}


def formula_of(
    function: Function, target: str, powers: Array | None = None, remarks: tuple[str, ...] = ()
) -> tree.Formula:
    """`target` names the result. `powers` are the coefficients of the unmapped variable."""
    axis, factor = function.space.input.axis, function.space.factor
    assert function.link.name in _MEANS and not (factor.warps or factor.stretch), (
        "no tree for these"
    )
    x, (low, high) = _variable(function), map(axis.show, factor.domain)
    description = (
        f"{_form(factor.basis, axis.log)}{_MEANS[function.link.name]}, fitted by polytame.",
        f"The domain is {low} to {high}. Outside it, {_OUTSIDE[factor.extrapolate]}.",
    )
    return tree.Formula((x,), _value(function, x, powers), target, description, remarks)


def _form(basis: CurveBasis, log: bool) -> str:
    pieces = PiecewiseBasis.of(basis).pieces
    if pieces[1:]:
        return f"A curve of {len(pieces):,} polynomial pieces, of degree up to {basis.degree}"
    variable = " in a logarithm of x" if pieces[0].warp else " in ln x" if log else ""
    return f"A polynomial of degree {basis.degree}{variable}"


def _variable(function: Function) -> tree.Variable:
    name, axis = function.space.input.name, function.space.input.axis
    if axis.origin % 1:
        raise InputError(
            "These dates lie nanoseconds apart, which exported code cannot tell. "
            "Subtract the first date, and fit the durations."
        )
    unit, largest = UNIT_SECONDS[axis.unit or "seconds"], int(function.polynomial.domain[1])
    return tree.Variable("x", name, axis.kind, axis.origin, unit, axis.origin + largest)


def _value(function: Function, x: tree.Variable, powers: Array | None) -> Expression:
    axis, extrapolate = function.space.input.axis, function.space.factor.extrapolate
    u: Expression = x
    if axis.log or x.origin or x.unit != 1:
        u = tree.Named("u", _log_scale(x, axis) if axis.log else x)
    confined = extrapolate != "polynomial"
    if isinstance(function.polynomial, Polynomial):
        value = safe_form(function.polynomial, u, powers, confined)
    else:
        value = _pieces(function.polynomial, u, _slack(function, x), confined)
    if confined:
        outside = _refusals(function, x) if extrapolate == "raise" else _tangents(function, u)
        for sign, (end, beyond) in zip("<>", outside, strict=True):
            value = apply("if", apply(sign, u, Number(end)), beyond, value)
    (low, high), limit = function.bounds, function.link.limit
    for operator, bound in (("max", max(low, -limit)), ("min", min(high, limit))):
        if math.isfinite(bound):
            value = apply(operator, tree.Named("q", value), Number(bound))
    if function.link.name == "log":
        value = apply("exp", value)
    elif function.link.name == "logit":
        odds_against = apply("exp", apply("*", Number(-1.0), value))
        value = apply("/", Number(1.0), apply("+", Number(1.0), odds_against))
    is_off_scale = apply("<=" if axis.least_dose is None else "<", x, Number(0.0))
    return apply("if", is_off_scale, None, value) if axis.log else value


def _log_scale(x: tree.Variable, axis: Axis) -> Expression:
    if axis.least_dose is None:
        return apply("ln", x)
    start, rate = axis.squeeze
    squeezed = apply("ln", plus(apply("*", Number(rate), x), Number(start)))
    return apply("if", apply("<", x, Number(axis.least_dose)), squeezed, apply("ln", x))


def _pieces(curve: Piecewise, u: Expression, slack: float, confined: bool) -> Expression:
    """Rounding in u must not carry a jump's own x over to its other side, hence the `slack`."""
    frame, values = curve.frame, []
    for index, (piece, own) in enumerate(frame.split(curve.coefficients)):
        is_inner = 0 < index < len(frame.joins)
        variable = u if piece.warp is None else _logarithm(u, piece.warp)
        values.append(
            safe_form(Polynomial.over(piece.basis, own), variable, None, confined or is_inner)
        )
    breakpoints = tuple(
        Number(at + slack * (join.kind == "jump"))
        for at, join in zip(frame.breakpoints.tolist(), frame.joins, strict=True)
    )
    value = tree.Cases(u, breakpoints, tuple(values)) if breakpoints else values[0]
    for side, piece in () if confined else ((1, frame.pieces[0]), (-1, frame.pieces[-1])):
        if piece.warp is not None and piece.warp.side == side:
            ends = (u, Number(piece.warp.origin))[::side]
            value = apply("if", apply("<=", *ends), None, value)
    return value


def _logarithm(u: Expression, warp: Logarithm) -> Expression:
    if warp.side > 0:
        return tree.Named("v", apply("ln", minus(u, warp.origin)))
    return tree.Named(
        "v", apply("*", Number(-1.0), apply("ln", apply("-", Number(warp.origin), u)))
    )


def _slack(function: Function, x: tree.Variable) -> float:
    """Room for rounding in a logarithm or a time."""
    (low, high), axis = function.polynomial.domain, function.space.input.axis
    slack = 4 * EPSILON * max(abs(low), abs(high)) if axis.log or axis.is_time else 0.0
    return slack + _CLOCK_ROUNDING / x.unit if axis.kind == "dates" else slack


def _refusals(function: Function, x: tree.Variable) -> list[tuple[float, Expression]]:
    (low, high), slack = function.polynomial.domain, _slack(function, x)
    return [(low - slack, None), (high + slack, None)]


def _tangents(function: Function, u: Expression) -> Iterator[tuple[float, Expression]]:
    """Each end of the domain, and the lines beyond it."""
    for end, side in enumerate((-1, 1)):
        starts, values, last = [], [], None
        for lines in function.tangents.stages():
            start, slope = lines.domain[end], float(lines.slopes[end, 0])
            value = Number(float(lines.values[end, 0]))
            rise = apply("*", over(minus(u, start), lines.unit), Number(slope, every_digit=False))
            if slope != last:
                starts.append(Number(start))
                values.append(plus(rise, value) if slope else value)
            last = slope
        bends = tuple(starts[1:][::side])
        yield starts[0].value, tree.Cases(u, bends, tuple(values[::side])) if bends else values[0]
