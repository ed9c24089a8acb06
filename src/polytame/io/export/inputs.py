"""From the user's columns to the variables that polynomials take."""

import math

import numpy as np

from polytame.arrays import EPSILON, Domain
from polytame.errors import InputError
from polytame.functions import warps
from polytame.functions.axis import UNIT_SECONDS, Axis
from polytame.functions.inputs import CategoryInput, Input, NumberInput, OrderedInput
from polytame.inputs.tables import label_of
from polytame.io.export import tree
from polytame.io.export.tree import Expression, Named, Number, apply, clipped, minus, over, plus

_CLOCK_ROUNDING = 2e-6  # seconds; a float64 date is good to about a microsecond


def variable_of(own: Input, symbol: str) -> tree.Variable:
    if isinstance(own, CategoryInput):
        return tree.Variable(symbol, own.name, "labels", optional=True, levels=own.levels)
    axis = own.axis
    if axis.origin % 1:
        raise InputError(
            "These dates lie nanoseconds apart, which exported code cannot tell. "
            "Subtract the first date, and fit the durations."
        )
    unit, largest = UNIT_SECONDS[axis.unit or "seconds"], axis.origin + int(range_of(own)[1])
    scales = [warp for factor in own.factors.values() for warp in factor.warps]
    knots = [warp.knots.tolist() for warp in scales if isinstance(warp, warps.Ranks)]
    optional, is_flag = own.filler is not None, knots == [[0, 1]] and not axis.is_time
    return tree.Variable(symbol, own.name, axis.kind, axis.origin, unit, largest, optional, is_flag)


def range_of(own: NumberInput) -> Domain:
    """The domain of the input's first factor, before any change of its units."""
    factor = next(iter(own.factors.values()))
    ends = np.array(factor.domain)
    for warp in factor.warps[::-1]:
        ends = warp.inverse(ends) if isinstance(warp, warps.Affine) else ends
    return float(ends[0]), float(ends[1])


def number_of(own: NumberInput, x: tree.Variable) -> Expression:
    """The input on its axis, with any missing value filled."""
    if own.filler is not None:
        return Named("u", apply("filled", x, Number(own.filler)))
    u = _log_scale(x, own.axis) if own.axis.log else x
    return x if u is x and not x.origin and x.unit == 1 else Named("u", u)


def _log_scale(x: tree.Variable, axis: Axis) -> Expression:
    if axis.least_dose is None:
        return apply("ln", x)
    start, rate = axis.squeeze
    squeezed = apply("ln", plus(apply("*", Number(rate), x), Number(start)))
    return apply("if", apply("<", x, Number(axis.least_dose)), squeezed, apply("ln", x))


def on_scale(axis: Axis, x: tree.Variable, value: Expression) -> Expression:
    """The value, unless a log scale has no place for x."""
    is_off_scale = apply("<=" if axis.least_dose is None else "<", x, Number(0.0))
    return apply("if", is_off_scale, None, value) if axis.log else value


def slack_of(own: NumberInput, x: tree.Variable) -> float:
    """Room for rounding in a logarithm or a time."""
    (low, high), axis = range_of(own), own.axis
    slack = 4 * EPSILON * max(abs(low), abs(high)) if axis.log or axis.is_time else 0.0
    return slack + _CLOCK_ROUNDING / x.unit if axis.kind == "dates" else slack


def level_of(own: CategoryInput, x: tree.Variable) -> Expression:
    """The level's position from 1, or 0 for one that the model lacks."""
    labels = [*own.levels, *(twin for level in own.levels for twin in _in_float32(level))]
    positions = {label: own.code_of(label) + 1 for label in labels}
    return Named("level", tree.Level(x, tuple(item for item in positions.items() if item[1])))


def position_of(own: OrderedInput, x: tree.Variable) -> Expression:
    """Where the level stands along the order."""
    places = np.roll(own.places, 1).tolist()
    return Named("u", tree.Lookup(level_of(own, x), tuple(map(Number, places))))


def _in_float32(level: str | None) -> list[str | None]:
    """A number as it is stored in float32, and as that is printed."""
    if (number := tree.numeral(level)) is None:
        return []
    return [label_of(np.float32(number)), label_of(float(str(np.float32(number))))]


def warped(warp: warps.Warp, u: Expression) -> Expression:
    match warp:
        case warps.Affine(centre, width):
            return Named("u", over(minus(u, centre), width))
        case warps.Ranks(knots, ranks):
            rank = tree.Interpolation(u, tuple(knots.tolist()), tuple(ranks.tolist()))
            angle = apply("*", Number(math.pi), rank if knots.size > 1 else Number(ranks[0]))
            return Named("u", apply("*", Number(-1.0), apply("cos", angle)))
        case warps.Logarithm(origin, side):
            if side > 0:
                return Named("v", apply("ln", minus(u, origin)))
            return Named("v", apply("*", Number(-1.0), apply("ln", apply("-", Number(origin), u))))
        case warps.Asinh(centre, width):
            low, high = np.arcsinh((np.array(warp.domain) - centre) / width).tolist()
            inside = Named("u", over(minus(clipped(u, *warp.domain), centre), width))
            return minus(over(minus(apply("asinh", inside), low), (high - low) / 2), 1.0)
    assert isinstance(warp, warps.Logit)
    return _logit(warp, u)


def _logit(warp: warps.Logit, x: Expression) -> Expression:
    one, (low, high) = Number(1.0), warps.Logit().inner
    exact = apply("ln", apply("/", x, apply("-", one, x)))
    below_one = apply("if", apply("<", x, one), exact, Number(high))
    logit = Named("logit", apply("if", apply(">", x, Number(0.0)), below_one, Number(low)))
    level = clipped(logit, *warp.inner)
    excess = apply("-", logit, level)
    squeezed = apply("/", excess, apply("+", one, apply("abs", excess)))
    return apply("+", level, squeezed, apply("-", x, clipped(x, 0.0, 1.0)))
