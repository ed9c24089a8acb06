"""The constraints that users state, and their checking."""

import math
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError
from polytame.functions.axis import NUMBERS, Axis
from polytame.functions.factor import Factor
from polytame.functions.function import Function
from polytame.functions.inputs import Missing, NumberInput
from polytame.functions.links import IDENTITY
from polytame.functions.shapes import JUNCTION, Shape, are_opposed, claims_on
from polytame.functions.space import Space
from polytame.polynomial import claims
from polytame.polynomial.checks import checked_degree, checked_number
from polytame.polynomial.claims import SHAPES, UNBOUNDED, Claim

SHAPE_METHODS = ("exact", "coefficients")
CONSTRAINT_LIMIT = 200


@dataclass(frozen=True)
class Through:
    """The curve, or its derivative of some order, takes the value y at x.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([1, 2, 3], [3, 5, 7], degree=1, constraints=[pt.Through(0, 0)])
    >>> round(fit(14), 9)
    34.0
    """

    x: Any
    y: float
    derivative: int = 0

    def __post_init__(self) -> None:
        order = checked_degree(self.derivative, 10, "derivative")
        vars(self).update(y=checked_number(self.y, "The y of Through"), derivative=order)


@dataclass(frozen=True)
class CoefficientBounds:
    """Every coefficient in the fit's `basis` lies between low and high. None leaves a side open.

    Examples
    --------
    >>> import polytame as pt
    >>> bounded = [pt.CoefficientBounds(-1, 1)]
    >>> fit = pt.fit([0, 1], [0, 5], degree=1, basis="bernstein", constraints=bounded)
    >>> fit.coefficients("bernstein").round(9) + 0
    array([0., 1.])
    """

    low: Any = None
    high: Any = None

    def __post_init__(self) -> None:
        low, high = claims.checked_range((self.low, self.high), "CoefficientBounds")
        vars(self).update(low=low, high=high)


@dataclass(frozen=True)
class Bounds:
    """What `bounds=` asks for."""

    low: float
    high: float


Constraint = Through | Shape | CoefficientBounds | Bounds
Constraints = tuple[Constraint, ...]


def checked_constraints(shape: Any, bounds: Any, constraints: Any) -> Constraints:
    if shape is None and bounds is None and constraints is None:
        return ()
    given: list[Any] = [Shape(kind) for kind in claims.checked_shapes(shape)]
    if (limits := claims.checked_range(bounds, "bounds")) != UNBOUNDED:
        given.append(Bounds(*limits))
    if constraints is not None:
        given += constraints if isinstance(constraints, list | tuple) else [constraints]
    if len(given) > CONSTRAINT_LIMIT:
        raise InputError(f"There are {len(given)} constraints; the limit is {CONSTRAINT_LIMIT}.")
    for item in given:
        if not isinstance(item, Constraint):
            raise InputError(
                f"constraints must be pt.Through, pt.Shape or pt.CoefficientBounds, not {item!r}."
            )
    return tuple(given)


def placed(
    constraints: Constraints, axis: Axis, domain: Domain, may_widen: bool, extrapolate: str
) -> tuple[Constraints, Domain]:
    """Constraints with their x as numbers inside the domain, widened to hold each point."""
    numbered = [_numbered(item, axis) for item in constraints]
    points = [item.x for item in numbered if isinstance(item, Through)]
    if may_widen:
        domain = min([domain[0], *points]), max([domain[1], *points])
    for index, item in enumerate(numbered):
        if isinstance(item, Shape):
            low, high = max(item.on[0], domain[0]), min(item.on[1], domain[1])
            numbered[index], inside = Shape(item.kind, (low, high)), low < high
            if extrapolate == "polynomial":  # only a tangent carries the shape past the domain
                inside &= all(math.isinf(end) or low <= end <= high for end in item.on)
        else:
            inside = not isinstance(item, Through) or domain[0] <= item.x <= domain[1]
        if not inside:
            raise InputError(
                f"{describe(item, axis, domain)} lies outside the domain, "
                f"{' to '.join(map(axis.show, domain))}. Give a wider domain."
            )
    shapes = [item for item in numbered if isinstance(item, Shape)]
    for first, second in permutations(shapes, 2):
        if are_opposed(first, second) and first.on[0] <= second.on[0] < first.on[1]:
            only = ("a constant", "a line")[SHAPES[first.kind][0] - 1]
            raise InputError(
                f"{describe(first, axis, domain)} and {describe(second, axis, domain)} contradict "
                f"each other: only {only} is both. Drop one, or give them separate intervals."
            )
    return tuple(numbered), domain


def _numbered(item: Constraint, axis: Axis) -> Constraint:
    def number(x: Any) -> float:
        values = axis.numbers(axis.checked(x, "a constraint's x")[0].reshape(-1))
        if values.size != 1 or np.isnan(values[0]):
            raise InputError(f"A constraint's x must be one value, not {x!r}.")
        return float(values[0])

    if isinstance(item, Through):
        return replace(item, x=checked_number(number(item.x), "The x of Through"))
    if isinstance(item, Shape):
        ends = [None if end is None else number(end) for end in item.on]
        return Shape(item.kind, claims.checked_range(ends, "on"))
    return item


def claims_of(constraints: Constraints, domain: Domain, junction: float = JUNCTION) -> list[Claim]:
    """The statements over intervals that placed constraints make."""
    shapes = [item for item in constraints if isinstance(item, Shape)]
    return claims_on(domain, shapes, bounds_of(constraints), junction)


def function_of(
    factor: Factor,
    coefficients: Array,
    constraints: Constraints,
    name: str = "x",
    axis: Axis = NUMBERS,
    missing: Missing = "raise",
) -> Function:
    """The function of one input that claims the shapes and bounds of placed constraints."""
    shapes = tuple([item for item in constraints if isinstance(item, Shape)])
    space = Space((NumberInput(name, {"own": factor}, axis, shapes, missing),))
    bounds = bounds_of(constraints), bounds_of(constraints, CoefficientBounds)
    return Function(space, coefficients[None], IDENTITY, *bounds)


def bounds_of(constraints: Constraints, kind: type[Bounds | CoefficientBounds] = Bounds) -> Domain:
    low, high = UNBOUNDED
    for item in constraints:
        if isinstance(item, kind):
            low, high = max(low, item.low), min(high, item.high)
    return low, high


def describe(item: Constraint, axis: Axis, domain: Domain) -> str:
    if isinstance(item, Through):
        order = f", derivative={item.derivative}" if item.derivative else ""
        return f"Through({axis.show(item.x)}, {item.y:.12g}{order})"
    if isinstance(item, Shape):
        low, high = map(axis.show, item.on)
        return item.kind if item.on == domain else f"{item.kind} from {low} to {high}"
    name = "bounds" if isinstance(item, Bounds) else "CoefficientBounds"
    return f"{name}({item.low:.12g}, {item.high:.12g})"
