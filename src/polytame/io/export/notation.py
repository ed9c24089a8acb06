"""The pieces of a recipe as text. A language overrides the few that it spells differently."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction

from polytame.functions.axis import UNIT_SECONDS
from polytame.io.export.recipe import Recipe

_NESTING = 48  # brackets; Excel allows 64 levels, and SQLite's parser not many more


class Notation:
    """Methods take operands that need no brackets, and never put two signs side by side."""

    times = " * "
    logarithm = "log"

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def magnitude(self, value: float, every_digit: bool) -> str:
        return repr(value)

    def quotient(self, above: str, below: str) -> str:
        return f"{above} / {below}"

    def number(self, value: float, every_digit: bool = True) -> str:
        return ("-" if value < 0 else "") + self.magnitude(abs(float(value)), every_digit)

    def plus(self, text: str, value: float, every_digit: bool = True) -> str:
        if not value:
            return text
        return f"{text} {'-' if value < 0 else '+'} {self.number(abs(value), every_digit)}"

    def shifted(self, operand: str, origin: float) -> str:
        return f"({self.plus(operand, -origin)})" if origin else operand

    def coefficient(self, order: int) -> tuple[float, bool]:
        return self.recipe.coefficients[order], self.recipe.needs_every_digit(order)

    def argument(self, x: str) -> str:
        """u from x, as an operand."""
        axis = self.recipe.subject.axis
        if axis.log:
            return f"{self.logarithm}({x})"
        elapsed = self.shifted(x, axis.origin)
        if axis.unit == "days":
            return f"({self.quotient(elapsed, self.number(UNIT_SECONDS['days']))})"
        return elapsed

    def mapped(self, u: str) -> str:
        """t from u."""
        frame = self.recipe.frame
        low, high = frame.domain
        centre, half_width = 0.5 * low + 0.5 * high, self.number(frame.half_width)
        if 2 * Fraction(centre) == Fraction(low) + Fraction(high):
            return self.quotient(self.shifted(u, centre), half_width)
        # A rounded centre would shift a narrow domain far from zero, as with timestamps.
        return self.plus(self.quotient(self.shifted(u, low), half_width), -1.0)

    def outside(self, u: str) -> list[tuple[str, str | None]]:
        """The conditions under which the polynomial does not apply, and the value or a refusal."""
        subject, frame = self.recipe.subject, self.recipe.frame
        if subject.extrapolate == "polynomial":
            return []
        refused = subject.extrapolate == "raise"
        ends = self.recipe.accepted if refused else frame.domain
        cases: list[tuple[str, str | None]] = []
        for sign, end, value, slope in zip(
            "<>", ends, subject.end_values, subject.end_slopes, strict=True
        ):
            line = self.number(value)
            if slope:
                distance = self.quotient(self.shifted(u, end), self.number(frame.half_width))
                line = self.plus(f"{distance}{self.times}{self.number(slope, False)}", value)
            cases.append((f"{u} {sign} {self.number(end)}", None if refused else line))
        return cases

    def cutoffs(self) -> list[tuple[str, str]]:
        """Each finite bound, after the comparison by which a value passes it."""
        sides = zip("<>", self.recipe.subject.bounds, strict=True)
        return [(sign, self.number(bound)) for sign, bound in sides if math.isfinite(bound)]

    def factor(self, variable: str, order: int) -> str:
        """What Horner's rule multiplies by before it adds the coefficient of this order."""
        if self.recipe.form != "newton":
            return variable
        scale, node, _ = self.recipe.frame.steps[order].tolist()
        difference = self.shifted(variable, node)
        return difference if scale == 1 else f"{difference}{self.times}{self.number(scale)}"


class InlineNotation(Notation, ABC):
    """For languages that have neither variables nor loops."""

    logarithm = "LN"

    def polynomial(self, u: str) -> str:
        if self.recipe.form == "chebyshev":
            return self.plus(self.cosines(self.mapped(u)), *self.coefficient(0))
        return self.nested(f"({self.mapped(u)})" if self.recipe.is_mapped else u)

    @abstractmethod
    def cosines(self, t: str) -> str:
        """Σ cₖ·Tₖ(t) from k = 1, with no loop.

        Tₖ(t) = cos(k·acos s)·cosh(k·acosh max(1, |t|)), where s is t cut off at ±1. The second
        factor is 1 inside the domain.
        """

    def nested(self, variable: str) -> str:
        """Horner's rule as one expression, in runs short enough for any parser."""
        text = ""
        for stop in range(len(self.recipe.coefficients), 0, -_NESTING):
            orders = range(stop - 1, max(stop - _NESTING, 0) - 1, -1)
            run = self.number(*self.coefficient(orders[0]))
            for order in orders[1:]:
                inner = run if order == orders[1] else f"({run})"
                product = inner + self.times + self.factor(variable, order)
                run = self.plus(product, *self.coefficient(order))
            if text:
                factors = self.times.join(self.factor(variable, order) for order in orders)
                run = f"({text}){self.times}{factors} + ({run})"
            text = run
        return text
