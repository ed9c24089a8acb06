"""What is exported, in no particular language. Arithmetic is float64, in the order given."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

TERMS_PER_BRACKET = 32  # a long flat sum is a deep tree, and parsers limit the depth
_NUMERAL = re.compile(r"0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]{0,14})\.[0-9]*[1-9]")


class Number(NamedTuple):
    value: float
    every_digit: bool = True  # or else 15 will do


class Variable(NamedTuple):
    """(x − origin) / unit, where x is a number, or a date or a duration in seconds; or a label."""

    symbol: str
    label: str  # the user's own text
    kind: str = "numbers"
    origin: int = 0
    unit: int = 1
    largest: int = 0  # of an integer x, which decides its type
    optional: bool = False  # whether there is a result where x is missing
    is_flag: bool = False  # whether x may come as true or false
    levels: tuple[str | None, ...] = ()

    @property
    def is_integer(self) -> bool:
        """Whether float64 would round x, so that the origin must be subtracted first."""
        return self.kind == "numbers" and self.origin != 0


class Operation(NamedTuple):
    """Arithmetic or a comparison, from left to right; or a function, such as ln or max.

    "if" takes a condition, the value where it holds, and the value elsewhere. "clip" takes a value
    and its two limits. "missing" tests a variable, and "filled" takes one and its stand-in.
    """

    operator: str
    operands: tuple["Expression", ...]


class Named(NamedTuple):
    """A value to work out once, in languages that have variables."""

    name: str
    value: "Expression"


class Horner(NamedTuple):
    """c₀ + f₀·(c₁ + f₁·(c₂ + …)), where each f is the product of a tuple of factors."""

    coefficients: tuple["Expression", ...]
    factors: tuple[tuple["Expression", ...], ...]


class Chebyshev(NamedTuple):
    """Σ cₖ·Tₖ(t). It is `confined` if it is needed only for t in [-1, 1]."""

    coefficients: tuple["Expression", ...]
    t: "Expression"
    confined: bool


class Cases(NamedTuple):
    """values[k] for the first k with u ≤ breakpoints[k], or else the last value."""

    u: "Expression"
    breakpoints: tuple[Number, ...]
    values: tuple["Expression", ...]

    def bisected(self) -> "Expression":
        """As choices, of which only a few are made for any u."""
        u, breakpoints, values = self
        if not breakpoints:
            return values[0]
        half = len(breakpoints) // 2
        lower = Cases(u, breakpoints[:half], values[: half + 1])
        upper = Cases(u, breakpoints[half + 1 :], values[half + 1 :])
        return apply("if", apply("<=", u, breakpoints[half]), lower.bisected(), upper.bisected())


class Interpolation(NamedTuple):
    """Straight lines through two or more points, and level beyond them."""

    u: "Expression"
    knots: tuple[float, ...]
    values: tuple[float, ...]

    def cases(self) -> Cases:
        u, knots, values = self
        lines: list[Expression] = [Number(values[0])]
        for k in range(len(knots) - 1):
            slope = (values[k + 1] - values[k]) / (knots[k + 1] - knots[k])
            lines.append(plus(apply("*", minus(u, knots[k]), Number(slope)), Number(values[k])))
        return Cases(u, tuple(map(Number, knots)), (*lines, Number(values[-1])))


class Level(NamedTuple):
    """The whole number that goes with the label that x holds. None is the missing label."""

    x: Variable
    positions: tuple[tuple[str | None, int], ...]
    otherwise: int = 0


class Lookup(NamedTuple):
    """values[position], or the last value if there are too few."""

    position: "Expression"
    values: tuple["Expression", ...]


Compound = Named | Horner | Chebyshev
Tabular = Interpolation | Level | Lookup  # only Python, C and SQL have these
# None refuses the input. A str is an operand that a writer has already put in its own language.
Expression = Number | Variable | Operation | Cases | Compound | Tabular | str | None


class Formula(NamedTuple):
    """Only the labels hold the user's text. In `description`, {} is what a refusal does."""

    inputs: tuple[Variable, ...]
    value: Expression
    label: str
    description: tuple[str, ...]
    remarks: tuple[str, ...] = ()  # worth their room even in a spreadsheet's cell
    is_eager: bool = False  # whether every named value may be worked out, whatever the inputs are


def apply(operator: str, *operands: Expression) -> Expression:
    return Operation(operator, operands)


def is_choice(node: Expression) -> TypeGuard[Operation]:
    return isinstance(node, Operation) and node.operator == "if"


def plus(value: Expression, term: Expression) -> Expression:
    """A sum with no zero term, and no two signs side by side."""
    if isinstance(term, Number) and term.value <= 0:
        return apply("-", value, term._replace(value=-term.value)) if term.value else value
    return apply("+", value, term)


def total(terms: Sequence[Expression]) -> Expression:
    if len(terms) > TERMS_PER_BRACKET:
        starts = range(0, len(terms), TERMS_PER_BRACKET)
        return total([total(terms[k : k + TERMS_PER_BRACKET]) for k in starts])
    return apply("+", *terms) if terms[1:] else terms[0] if terms else Number(0.0)


def clipped(value: Expression, low: float, high: float) -> Expression:
    return apply("clip", value, Number(low), Number(high))


def numeral(label: str | None) -> float | None:
    """The number that gets this very label, if float64 holds it."""
    return float(label) if label and _NUMERAL.fullmatch(label) else None


def minus(value: Expression, number: float) -> Expression:
    return plus(value, Number(-number))


def over(value: Expression, number: float) -> Expression:
    return value if number == 1 else apply("/", value, Number(number))
