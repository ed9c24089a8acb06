"""The simplest written form that holds a fitted curve."""

from polytame.arrays import Array
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.state import Curve
from polytame.polynomial.rounding import TOLERABLE_LOSS

_LONGEST_FORMULA = 20


def formula_of(curve: Curve, powers: Array | None) -> list[str]:
    """Lines that give y, with every digit. `powers` is None where those cannot hold the curve."""
    if (definition := variable_of(curve)) is None:
        return _lines(curve, powers, "x")
    return [*_lines(curve, powers, "u"), definition]


def variable_of(curve: Curve) -> str | None:
    """What the polynomial's variable u is, where it is not x itself."""
    if curve.axis.log:
        return "u = ln(x)"
    if curve.axis.has_integer_origin:
        return f"u = x {_signed(-curve.axis.origin)}"
    return f"u = x in {curve.axis.meaning}" if curve.axis.is_time else None


def _lines(curve: Curve, powers: Array | None, name: str) -> list[str]:
    frame = curve.single_polynomial.frame
    if powers is not None:
        return [f"y = {_sum_of(powers, name)}"]
    low, high = frame.domain
    variable = f"t = ({name} {_signed(-(0.5 * low + 0.5 * high))}) / {frame.half_width!r}"
    if frame.degree <= _LONGEST_FORMULA:
        centred, loss = converted(curve, frame_for(curve, "power"))
        if loss <= TOLERABLE_LOSS:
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


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value)!r}"


def _sum_of(coefficients: Array, variable: str) -> str:
    terms = [
        _signed(value) + (f"*{term_name(power, variable)}" if power else "")
        for power, value in enumerate(coefficients.tolist())
        if value
    ]
    text = " ".join(terms) or "+ 0"
    return text[2:] if text[0] == "+" else "-" + text[2:]
