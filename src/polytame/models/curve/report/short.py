"""The formula that a report prints and a plot carries: the curve's own, or a short one near it."""

import decimal
import functools
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve import coefficients
from polytame.models.curve.report.formula import (
    LONGEST_SHORT,
    MOST_TERMS_OF_PIECES,
    formula_of,
    variable_of,
)
from polytame.models.curve.report.rounded import Written, rounded_coefficients, rounded_formula
from polytame.models.curve.state import Curve
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import TOLERABLE_LOSS

_ROUNDED_UP = decimal.Context(prec=2, rounding=decimal.ROUND_CEILING)


@dataclass(frozen=True)
class ShortFormula:
    """`fit.simplified()`. Its fields are those of a `Report`, but for `error`: a bound on how far
    either formula lies from the fit, over the domain and in the units of y."""

    formula: list[str]
    rounded_formula: list[str]
    error: float
    degree: int
    variable: str | None
    coefficients: list[float] | None
    standard_errors: list[float] | None
    rounded_coefficients: list[str] | None


def needs_short_formula(curve: Curve) -> bool:
    """Whether its degree is only the room that it was given, and says little of the curve."""
    is_long = curve.model.method == "penalised" and curve.polynomial.degree > LONGEST_SHORT
    return is_long or curve.model.method == "automatic"


@functools.lru_cache(maxsize=1)  # a plot often follows a report
def short_formula_of(curve: Curve) -> ShortFormula | None:
    """None where no short curve lies within the fit's uncertainty, or none is called for."""
    statistics, frame = curve.statistics, PiecewiseBasis.of(curve.polynomial.frame)
    fewest_terms = max(len(frame.pieces), statistics.effective_degrees / 2)
    if not needs_short_formula(curve) or fewest_terms > MOST_TERMS_OF_PIECES:
        return None
    short = short_curve(curve)
    if short.polynomial.degree > LONGEST_SHORT:
        return None
    powers = _powers_of(short)
    if (written := rounded_formula(short, powers)) is None:
        return None
    errors = None
    if powers is not None and statistics.noise_sd is not None:
        errors = coefficients.standard_errors(short, coefficients.frame_for(short, None))
    return ShortFormula(
        formula_of(short, powers),
        written.lines,
        stated_error(short, written),
        short.polynomial.degree,
        variable_of(short),
        None if powers is None else powers.tolist(),
        errors.tolist() if errors is not None and np.isfinite(errors).all() else None,
        rounded_coefficients(powers, errors, written),
    )


def short_curve(curve: Curve) -> Curve:
    from polytame.models.curve.simplify.simplified import simplified  # which loads the solvers

    return curve if curve.statistics.noise_sd is None else simplified(curve, None, LONGEST_SHORT)


def stated_error(short: Curve, written: Written | None) -> float:
    """Of leaving out terms and of rounding the rest, rounded up."""
    error = sum(each.error for each in (short.simplification, written) if each)
    return float(_ROUNDED_UP.create_decimal(repr(float(error))))


def caption_of(curve: Curve) -> list[str]:
    """Lines for a plot, which has no room for a long formula."""
    if short := short_formula_of(curve):
        remark = [f"within {short.error:g} of the fit"] if short.error else []
        return [*short.rounded_formula, *remark]
    if needs_short_formula(curve) or curve.polynomial.degree > LONGEST_SHORT:
        return []
    written = rounded_formula(curve, _powers_of(curve))
    return written.lines if written else []


def _powers_of(curve: Curve) -> Array | None:
    """Of x, if they hold the curve."""
    if not isinstance(curve.polynomial, Polynomial):
        return None
    powers, loss = coefficients.converted(curve, coefficients.frame_for(curve, None))
    return powers if loss <= TOLERABLE_LOSS else None
