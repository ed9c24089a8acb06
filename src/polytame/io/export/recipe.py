"""The simplest form in which float64 arithmetic reproduces a curve."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from polytame.arrays import EPSILON, Array, Domain
from polytame.functions.axis import UNIT_SECONDS, Axis
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import chebyshev_points, require_finite

HORNER_DEGREE_LIMIT = 20
# Terms may add up to this many times the curve's range. Cut to a spreadsheet's 15 digits, they
# then move it by at most 2e-13 of that range.
_CANCELLATION = 40.0
_CLOCK_ROUNDING = 2e-6  # seconds; a float64 date is good to about a microsecond
# Where a backslash goes, to split a trigraph or the mark of a block comment.
_COMMENT_SYNTAX = re.compile(r"(?<=\?)(?=\?)|(?<=\*)(?=/)|(?<=/)(?=\*)")

Form = Literal["powers", "centred", "chebyshev", "newton"]


@dataclass(frozen=True)
class Subject:
    """What is exported. `end_slopes` are per half-width of the domain."""

    polynomial: Polynomial
    powers: Array | None  # of the unmapped variable, up to HORNER_DEGREE_LIMIT
    axis: Axis
    names: tuple[str, str]
    extrapolate: str
    end_values: Domain
    end_slopes: Domain
    bounds: Domain
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """The coefficients multiply powers of u or t, Chebyshev polynomials of t, or a Newton basis.

    u is x, its logarithm or the time elapsed, and t is u with the domain mapped onto [-1, 1].
    """

    subject: Subject
    form: Form
    coefficients: list[float]
    extent: float  # the curve's range

    @property
    def frame(self) -> Basis:
        return self.subject.polynomial.frame

    @property
    def is_mapped(self) -> bool:
        return self.form in ("centred", "chebyshev")

    @property
    def accepted(self) -> Domain:
        """The domain, with room for rounding in a logarithm or a time at its very ends."""
        (low, high), axis = self.frame.domain, self.subject.axis
        slack = 4 * EPSILON * max(abs(low), abs(high)) if axis.log or axis.is_time else 0.0
        if axis.kind == "dates":
            slack += _CLOCK_ROUNDING / UNIT_SECONDS[str(axis.unit)]
        return float(low - slack), float(high + slack)

    def needs_every_digit(self, order: int) -> bool:
        """Whether a coefficient dwarfs the curve's range, as the constant of 10⁶ + sin x does."""
        unchecked = order == 0 or self.form == "newton"
        return unchecked and abs(self.coefficients[order]) > _CANCELLATION * self.extent

    def description(self, refusal: str) -> list[str]:
        """Sentences that hold none of the user's text. `refusal` says what "raise" does."""
        subject, axis = self.subject, self.subject.axis
        outside = {
            "polynomial": "the polynomial goes on",
            "linear": "the curve follows its tangents",
            "constant": "the curve stays level",
            "raise": refusal,
        }[subject.extrapolate]
        low, high = map(axis.show, self.frame.domain)
        return [
            f"A polynomial of degree {self.frame.degree}{' in ln x' if axis.log else ''}, "
            "fitted by polytame.",
            f"The domain is {low} to {high}. Outside it, {outside}.",
            *subject.remarks,
        ]

    def comments(self, refusal: str) -> list[str]:
        """The description and the columns' names, each on one line that is safe in any comment."""
        x, y = (_COMMENT_SYNTAX.sub(r"\\", repr(name)) for name in self.subject.names)
        return [*self.description(refusal), f"It gives {y} from x = {x}{self.input_unit}."]

    @property
    def input_unit(self) -> str:
        units = {"dates": ", in seconds since 1970-01-01 UTC", "durations": ", in seconds"}
        return units.get(self.subject.axis.kind, "")


def recipe_for(subject: Subject) -> Recipe:
    frame, stored = subject.polynomial.frame, subject.polynomial.coefficients
    # Between its nodes, a curve in Newton form may be vastly larger than where it matters.
    points = np.array(frame.nodes or chebyshev_points(frame.domain, 2 * frame.degree + 2))
    extent = float(np.ptp(frame.evaluate(stored, points)))

    def in_basis(name: str) -> Array:
        target = Basis(name, frame.degree, frame.domain)
        return stored if target == frame else exact.rounded(exact.convert(frame, stored, target))

    def is_safe(powers: Array, reach: float) -> bool:
        with np.errstate(all="ignore"):
            terms = np.polyval(np.abs(powers[:0:-1]), reach) * reach
        return bool(np.isfinite(powers).all() and terms <= _CANCELLATION * extent)

    if subject.powers is not None:
        if is_safe(subject.powers, max(map(abs, frame.domain))):
            return Recipe(subject, "powers", subject.powers.tolist(), extent)
        if is_safe(centred := in_basis("power"), 1.0):
            return Recipe(subject, "centred", centred.tolist(), extent)
    if frame.nodes:
        return Recipe(subject, "newton", stored.tolist(), extent)
    return Recipe(subject, "chebyshev", require_finite(in_basis("chebyshev")).tolist(), extent)
