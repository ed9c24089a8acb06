"""What is exported, in no particular language. Arithmetic is float64, in the order given."""

from typing import NamedTuple, TypeGuard


class Number(NamedTuple):
    value: float
    every_digit: bool = True  # or else 15 will do


class Variable(NamedTuple):
    """(x − origin) / unit, where x is a number, or a date or a duration in seconds."""

    symbol: str
    label: str  # the user's own text
    kind: str = "numbers"
    origin: int = 0
    unit: int = 1
    largest: int = 0  # of an integer x, which decides its type

    @property
    def is_integer(self) -> bool:
        """Whether float64 would round x, so that the origin must be subtracted first."""
        return self.kind == "numbers" and self.origin != 0


class Operation(NamedTuple):
    """Arithmetic or a comparison, from left to right; ln, exp, max or min; or "if".

    "if" takes a condition, the value where it holds, and the value elsewhere.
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

    coefficients: tuple[Number, ...]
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


Compound = Named | Horner | Chebyshev
# None refuses the input. A str is an operand that a writer has already put in its own language.
Expression = Number | Variable | Operation | Cases | Compound | str | None


class Formula(NamedTuple):
    """Only the labels hold the user's text. In `description`, {} is what a refusal does."""

    inputs: tuple[Variable, ...]
    value: Expression
    label: str
    description: tuple[str, ...]
    remarks: tuple[str, ...] = ()  # worth their room even in a spreadsheet's cell


def apply(operator: str, *operands: Expression) -> Expression:
    return Operation(operator, operands)


def is_choice(node: Expression) -> TypeGuard[Operation]:
    return isinstance(node, Operation) and node.operator == "if"


def plus(value: Expression, term: Expression) -> Expression:
    """A sum with no zero term, and no two signs side by side."""
    if isinstance(term, Number) and term.value <= 0:
        return apply("-", value, term._replace(value=-term.value)) if term.value else value
    return apply("+", value, term)


def minus(value: Expression, number: float) -> Expression:
    return plus(value, Number(-number))


def over(value: Expression, number: float) -> Expression:
    return value if number == 1 else apply("/", value, Number(number))
