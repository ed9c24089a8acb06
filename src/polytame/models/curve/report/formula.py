"""The simplest written form that holds a fitted curve."""

import itertools
from collections.abc import Iterable

from polytame.arrays import Array
from polytame.functions.axis import Axis
from polytame.functions.pieces.piecewise import Piecewise
from polytame.functions.warps import Logarithm
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.counts.report import with_link
from polytame.models.curve.pieces import signed, variable_name
from polytame.models.curve.state import Curve
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import TOLERABLE_LOSS

LONGEST_FORMULA = 20
LONGEST_SHORT = 12  # the degree past which a formula is no longer for reading
MOST_TERMS_OF_PIECES = 24


def formula_of(curve: Curve, powers: Array | None, tolerable: float = TOLERABLE_LOSS) -> list[str]:
    """Lines that give y, with every digit. `powers` is None where those cannot hold the curve."""
    if isinstance(curve.polynomial, Piecewise):
        return with_link(curve, _lines_of_pieces(curve.polynomial, curve.polynomial_axis))
    if (definition := variable_of(curve)) is None:
        return with_link(curve, _lines(curve, powers, "x", tolerable))
    return with_link(curve, [*_lines(curve, powers, "u", tolerable), definition])


def variable_of(curve: Curve) -> str | None:
    """What the polynomial's variable u is, where it is not x itself."""
    name = variable_name(curve.polynomial_axis)
    return None if name == "x" else f"u = {name}"


def _lines_of_pieces(curve: Piecewise, axis: Axis) -> list[str]:
    """None, unless they are few and short. Powers of so low a degree hold any curve."""
    if curve.frame.size > MOST_TERMS_OF_PIECES or curve.degree > LONGEST_SHORT:
        return []
    lines = []
    for piece, own in curve.frame.split(curve.coefficients):
        frame, (low, high) = piece.basis, map(axis.show, piece.interval)
        powers = exact.rounded(
            exact.convert(frame, own, Basis("power", frame.degree, frame.domain))
        )
        name = mapped_name(axis, piece.warp)
        mapping = f", where {_mapping(frame, name)}" if frame.degree else ""
        lines.append(f"x from {low} to {high}: y = {_sum_of(powers, 't')}{mapping}")
    return lines


def mapped_name(axis: Axis, warp: Logarithm | None) -> str:
    """A piece's variable, as it can stand in a sum."""
    name = variable_name(axis, warp)
    return f"({name})" if axis.is_time and warp is None else name


def _mapping(frame: Basis, name: str) -> str:
    low, high = frame.domain
    return f"t = ({name} {signed(-(0.5 * low + 0.5 * high))}) / {frame.half_width!r}"


def _lines(curve: Curve, powers: Array | None, name: str, tolerable: float) -> list[str]:
    frame = curve.single_polynomial.frame
    if powers is not None:
        return [f"y = {_sum_of(powers, name)}"]
    variable = _mapping(frame, name)
    if frame.degree <= LONGEST_FORMULA:
        centred, loss = converted(curve, frame_for(curve, "power"))
        if loss <= tolerable:
            return [f"y = {_sum_of(centred, 't')}", variable]
    lines = [f"y = sum of c[k] * P[k], c = {curve.polynomial.coefficients.tolist()}"]
    if frame.name == "newton":
        steps = [(slope, node) for slope, node, _ in frame.steps[:-1].tolist()]
        return [*lines, f"P[0] = 1, P[k+1] = s * ({name} - a) * P[k], for (s, a) in {steps}"]
    definitions = {
        "power": "t^k",
        "bernstein": f"C({frame.degree}, k) * ((1+t)/2)^k * ((1-t)/2)^({frame.degree}-k)",
    }
    named = f"the {frame.name.title()} polynomial of degree k at t"
    return [*lines, f"P[k] = {definitions.get(frame.name, named)}", variable]


def term_name(power: int, variable: str) -> str:
    return ("1", variable)[power] if power < 2 else f"{variable}^{power}"


def _sum_of(coefficients: Array, variable: str) -> str:
    return sum_of(map(repr, coefficients.tolist()), variable)


def sum_of(coefficients: Iterable[str], variable: str) -> str:
    return sum_of_terms(coefficients, (term_name(power, variable) for power in itertools.count()))


def sum_of_terms(coefficients: Iterable[str], names: Iterable[str]) -> str:
    """The first term is the constant."""
    terms = [
        ("- " + text[1:] if text[0] == "-" else "+ " + text) + (f"*{name}" if place else "")
        for place, (text, name) in enumerate(zip(coefficients, names, strict=False))
        if float(text)
    ]
    text = " ".join(terms) or "+ 0"
    return text[2:] if text[0] == "+" else "-" + text[2:]
