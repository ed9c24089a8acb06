"""A `Function` as an expression tree."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.factor import Tangents
from polytame.functions.function import Function
from polytame.functions.inputs import NumberInput
from polytame.functions.links import KNEES, LOG, LOGIT, SOFTMAX
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.functions.pieces.piecewise import Piecewise
from polytame.io.export import blocks, inputs, tree
from polytame.io.export.forms import safe_form
from polytame.io.export.tree import Expression, Number, apply, clipped, minus, over, plus
from polytame.polynomial.polynomial import Polynomial

_HUGE = 1e308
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
    if function.space.blocks is not None:
        return sum_formula(function, target, _surface_description(function), remarks=remarks)
    own, factor = function.space.input, function.space.factor
    axis, x = own.axis, inputs.variable_of(own, "x")
    low, high = map(axis.show, function.extent)
    description = (
        f"{_form(factor.basis, axis.log)}{_MEANS[function.link.name]}, fitted by polytame.",
        f"The domain is {low} to {high}. Outside it, {_OUTSIDE[factor.extrapolate]}.",
    )
    return tree.Formula((x,), _value(function, x, powers), target, description, remarks)


def sum_formula(
    function: Function,
    target: str,
    description: tuple[str, ...],
    output: int = 0,
    remarks: tuple[str, ...] = (),
) -> tree.Formula:
    """Of blocks, or of a warped factor. Of several outputs, it is one's share of their total."""
    owns = function.space.inputs
    symbols = [f"x{k + 1}" for k in range(len(owns))] if owns[1:] else ["x"]
    xs = tuple(map(inputs.variable_of, owns, symbols))
    if function.link == SOFTMAX:
        value = _softmax(function, xs, output)
    else:
        means = _means(function, xs)
        value = apply("/", means[output], tree.total(means)) if means[1:] else means[0]
    for own, x in zip(owns, xs, strict=True):
        if isinstance(own, NumberInput):
            if any(factor.extrapolate == "raise" for factor in own.factors.values()):
                u = inputs.number_of(own, x)
                for sign, (end, _) in zip("<>", _refusals(own, x), strict=True):
                    value = apply("if", apply(sign, u, Number(end)), None, value)
            value = inputs.on_scale(own.axis, x, value)
    return tree.Formula(xs, value, target, description, remarks, is_eager=True)


def _means(function: Function, xs: tuple[tree.Variable, ...]) -> list[Expression]:
    means = []
    for value in blocks.predictors(function, xs):
        if any(map(math.isfinite, limits := _limits(function))):
            low, high = (min(max(limit, -_HUGE), _HUGE) for limit in limits)
            value = clipped(tree.Named("q", value), low, high)
        means.append(_mean(function.link.name, value))
    return means


def _softmax(function: Function, xs: tuple[tree.Variable, ...], output: int) -> Expression:
    """1 / (1 + the odds of each other class against this one), which cannot overflow."""
    against = function.with_outputs(lambda own: np.delete(own, output, axis=0) - own[output])
    odds = _means(replace(against, link=LOG), xs)
    total = tree.Named("q", tree.total([Number(1.0), *odds]))
    return apply("/", Number(1.0), clipped(total, 1.0, math.exp(LOGIT.limit)))


def _surface_description(function: Function) -> tuple[str, ...]:
    owns = [own for own in function.space.inputs if isinstance(own, NumberInput)]
    ranges = ", ".join(" to ".join(map(own.axis.show, inputs.range_of(own))) for own in owns)
    rule = next(iter(owns[0].factors.values())).extrapolate
    return (
        f"A polynomial in {len(owns)} inputs{_MEANS[function.link.name]}, fitted by polytame.",
        f"Their domains are {ranges}. Outside them, {_OUTSIDE[rule].replace('curve', 'surface')}.",
    )


def _limits(function: Function) -> tuple[float, float]:
    """Where the predictor is cut off."""
    (low, high), limit = function.bounds, function.link.limit
    return max(low, -limit), min(high, limit)


def _mean(link: str, predictor: Expression) -> Expression:
    one = Number(1.0)
    if link in ("identity", "log"):
        return apply("exp", predictor) if link == "log" else predictor
    if link == "tapered logit":
        q = tree.Named("q", predictor)
        within = clipped(q, *KNEES)
        excess = apply("abs", apply("-", clipped(q, -_HUGE, _HUGE), within))
        creep = apply("ln", apply("+", one, apply("ln", apply("+", one, excess))))
        sign = apply("if", apply("<", q, Number(0.0)), Number(-1.0), one)
        predictor = apply("+", within, apply("*", sign, creep))
    return apply("/", one, apply("+", one, apply("exp", apply("*", Number(-1.0), predictor))))


def _form(basis: CurveBasis, log: bool) -> str:
    pieces = PiecewiseBasis.of(basis).pieces
    if pieces[1:]:
        return f"A curve of {len(pieces):,} polynomial pieces, of degree up to {basis.degree}"
    variable = " in a logarithm of x" if pieces[0].warp else " in ln x" if log else ""
    return f"A polynomial of degree {basis.degree}{variable}"


def _value(function: Function, x: tree.Variable, powers: Array | None) -> Expression:
    own, extrapolate = function.space.input, function.space.factor.extrapolate
    u = inputs.number_of(own, x)
    confined = extrapolate != "polynomial"
    if isinstance(function.polynomial, Polynomial):
        value = safe_form(function.polynomial, u, powers, confined)
    else:
        value = _pieces(function.polynomial, u, inputs.slack_of(own, x), confined)
    if confined:
        outside = _refusals(own, x) if extrapolate == "raise" else _tangents(function, u)
        for sign, (end, beyond) in zip("<>", outside, strict=True):
            value = apply("if", apply(sign, u, Number(end)), beyond, value)
    if bridge := function.bridge:
        value = apply("if", apply("<", u, Number(bridge.domain[0])), _line(bridge, 0, u), value)
    for operator, bound in zip(("max", "min"), _limits(function), strict=True):
        if math.isfinite(bound):
            value = apply(operator, tree.Named("q", value), Number(bound))
    return inputs.on_scale(own.axis, x, _mean(function.link.name, value))


def _pieces(curve: Piecewise, u: Expression, slack: float, confined: bool) -> Expression:
    """Rounding in u must not carry a jump's own x over to its other side, hence the `slack`."""
    frame, values = curve.frame, []
    for index, (piece, own) in enumerate(frame.split(curve.coefficients)):
        is_inner = 0 < index < len(frame.joins)
        variable = u if piece.warp is None else inputs.warped(piece.warp, u)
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


def _refusals(own: NumberInput, x: tree.Variable) -> list[tuple[float, Expression]]:
    (low, high), slack = inputs.range_of(own), inputs.slack_of(own, x)
    return [(low - slack, None), (high + slack, None)]


def _tangents(function: Function, u: Expression) -> Iterator[tuple[float, Expression]]:
    """Each end of the domain, and the lines beyond it."""
    for end, side in enumerate((-1, 1)):
        starts, values, last = [], [], None
        for lines in function.tangents.stages():
            start, slope = lines.domain[end], float(lines.slopes[end, 0])
            if slope != last:
                starts.append(Number(start))
                values.append(_line(lines, end, u))
            last = slope
        bends = tuple(starts[1:][::side])
        yield starts[0].value, tree.Cases(u, bends, tuple(values[::side])) if bends else values[0]


def _line(lines: Tangents, end: int, u: Expression) -> Expression:
    value, slope = Number(float(lines.values[end, 0])), float(lines.slopes[end, 0])
    run = over(minus(u, lines.domain[end]), lines.unit)
    return plus(apply("*", run, Number(slope, every_digit=False)), value) if slope else value
