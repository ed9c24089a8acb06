"""A curve's formula, with only the digits that it needs to reproduce the curve."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.functions.axis import NUMBERS, Axis
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.io.reports.numbers import rounded_text, to_place, with_uncertainty
from polytame.models.curve.counts.report import with_link
from polytame.models.curve.pieces import variable_name
from polytame.models.curve.report.formula import (
    LONGEST_FORMULA,
    MOST_TERMS_OF_PIECES,
    mapped_name,
    sum_of,
)
from polytame.models.curve.simplify.allowance import Allowance
from polytame.models.curve.state import Curve
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import TOLERABLE_LOSS, rounding_loss

_SHARE = 0.05  # of the curve's standard error at any x, by which all the roundings may move it
_POINTS = 33
_PREFERENCE = 1.5  # how many times longer powers of x may be than those of a centred variable
_BREAKPOINT_DIGITS = 7  # of the width of the narrowest piece


class Written(NamedTuple):
    lines: list[str]
    error: float  # the most that rounding has moved the curve, in the units of y
    steps: Array | None = None  # what matters of the coefficient of each power of x, if it has them
    is_precise: bool = True  # its terms do not cancel too far for float64


def rounded_formula(curve: Curve, powers: Array | None) -> Written | None:
    """`powers` are those of x, where they hold a single polynomial. None if it is too long."""
    frame, allowance = PiecewiseBasis.of(curve.polynomial.frame), Allowance(curve)
    if powers is None and frame.size > (MOST_TERMS_OF_PIECES if frame.joins else LONGEST_FORMULA):
        return None
    # Whoever chose the degree expects powers of x, as in the table of coefficients.
    needs_powers = powers is not None and curve.model.method != "automatic"
    needs_powers &= curve.simplification is None
    parts = []
    for piece, own in frame.split(curve.polynomial.coefficients):
        if (part := _best_form(allowance, piece, own, powers, needs_powers)) is None:
            return None
        parts.append(part)
    if not frame.joins:
        return parts[0]._replace(lines=with_link(curve, parts[0].lines))
    lines = [
        f"{interval}: {', where '.join(part.lines)}"
        for interval, part in zip(_intervals(frame, curve.polynomial_axis), parts, strict=True)
    ]
    return Written(with_link(curve, lines), max(part.error for part in parts))


def _best_form(
    allowance: Allowance, piece: PieceBasis, own: Array, powers: Array | None, needs_powers: bool
) -> Written | None:
    """Powers of x, unless they cancel too far or take far more digits than centred ones."""

    def written_in(target: Basis, values: Array | None = None) -> Written | None:
        values = _converted(piece.basis, own, target) if values is None else values
        return None if values is None else _written(allowance, piece, target, values)

    plain = written_in(exact.users_powers(piece.basis.degree), powers)
    if plain and plain.is_precise and needs_powers:
        return plain
    centred = written_in(_centred(piece.basis))
    if not (plain and centred):
        return plain or centred
    is_long = len("".join(plain.lines)) > _PREFERENCE * len("".join(centred.lines))
    if is_long or (centred.is_precise and not plain.is_precise):
        return centred._replace(steps=plain.steps)
    return plain


def rounded_coefficients(
    values: Array | None, errors: Array | None, written: Written | None
) -> list[str] | None:
    """Each with its standard error, unless that is mere rounding, as where a constraint pins it."""
    if values is None or not np.isfinite(values).all():
        return None
    zeros = np.zeros(values.size)
    steps = zeros if written is None or written.steps is None else written.steps
    columns = (each.tolist() for each in (values, zeros if errors is None else errors, steps))
    return [
        with_uncertainty(value, error) if error > step else rounded_text(value, step)
        for value, error, step in zip(*columns, strict=True)
    ]


def _centred(basis: Basis) -> Basis:
    """Powers of (x − centre) / scale, for round numbers near the domain's own."""
    place = math.floor(math.log10(basis.half_width)) - 1
    centre, scale = to_place(sum(end / 2 for end in basis.domain), place), basis.half_width
    low, high = (float(centre + side * to_place(scale, place)) for side in (-1, 1))
    return Basis("power", basis.degree, (low, high))


def _converted(basis: Basis, coefficients: Array, target: Basis) -> Array | None:
    values = exact.rounded(exact.convert(basis, coefficients, target))
    return values if rounding_loss(basis, coefficients, target, values) <= TOLERABLE_LOSS else None


def _written(allowance: Allowance, piece: PieceBasis, target: Basis, values: Array) -> Written:
    """Each term may err by an equal part of what is allowed."""
    curve, centre = allowance.curve, 0.5 * target.domain[0] + 0.5 * target.domain[1]
    x = piece.chebyshev_points(_POINTS)[1:-1]  # an end may be pinned, and allow nothing
    with np.errstate(all="ignore"):
        sizes, allowed = np.abs(target.rows(piece.variable(x))), _SHARE * allowance.at_the_rows(x)
        steps = 2 / values.size * np.fmin.reduce(allowed[:, None] / sizes)
        texts = list(map(rounded_text, values.tolist(), steps.tolist()))
        lost = EPSILON * sizes @ np.abs(values)
        moves = np.nan_to_num(lost + sizes @ np.abs(np.array(texts, float) - values))
    mean, predictor = curve.function.link.mean, curve.polynomial(x)
    error = float(np.abs(mean(predictor + moves) - mean(predictor)).max())
    name = variable_name(curve.polynomial_axis, piece.warp)
    if is_in_x := target == exact.users_powers(target.degree):
        variable, definition = "x" if name == "x" else "u", name
    else:
        place = math.floor(math.log10(target.half_width)) - 2
        shift, scale = (
            rounded_text(abs(each), 10.0**place) for each in (centre, target.half_width)
        )
        name = mapped_name(curve.polynomial_axis, piece.warp)
        variable, definition = "t", f"({name} {'+' if centre < 0 else '-'} {shift}) / {scale}"
    is_defined = variable != "x" and any(map(float, texts[1:]))
    lines = [f"y = {sum_of(texts, variable)}", *[f"{variable} = {definition}"] * is_defined]
    return Written(lines, error, steps if is_in_x else None, bool((lost <= allowed).all()))


def _intervals(frame: PiecewiseBasis, axis: Axis) -> list[str]:
    """Times are counted as the formula counts them, which places a breakpoint more briefly."""
    ends = np.array([frame.domain[0], *frame.breakpoints, frame.domain[1]])
    gaps = np.diff(ends)
    nearest = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    digits = np.log10(np.maximum(np.abs(ends) / nearest, 1.0)).round() + _BREAKPOINT_DIGITS
    show = NUMBERS.show if axis.is_time else axis.show
    shown = map(show, ends.tolist(), digits.astype(int).tolist())
    return [f"{axis.unit or 'x'} from {low} to {high}" for low, high in itertools.pairwise(shown)]
