"""Equations for a report. They need the amsmath package."""

from collections.abc import Iterator

from polytame.io.export.notation import Notation
from polytame.io.export.recipe import Recipe

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


class _LatexNotation(Notation):
    times = r" \cdot "
    logarithm = r"\ln"

    def magnitude(self, value: float, every_digit: bool) -> str:
        digits, _, exponent = repr(value).removesuffix(".0").partition("e")
        return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits

    def quotient(self, above: str, below: str) -> str:
        return rf"\frac{{{above}}}{{{below}}}"


def equations(recipe: Recipe, name: str | None) -> str:
    notation = _LatexNotation(recipe)
    u = "x" if notation.argument("x") == "x" else "u"
    value, lines = "p", []
    if cases := notation.outside(u):
        undefined = r"\text{undefined}"
        rows = [rf"  {then or undefined} & {when} \\" for when, then in cases]
        value = "\n".join([r"\begin{cases}", *rows, r"  p & \text{otherwise}", r"\end{cases}"])
    if cutoffs := notation.cutoffs():
        lines, value = [f"q &= {value}"], "q"
        for sign, bound in cutoffs:
            value = rf"\{'max' if sign == '<' else 'min'}({bound}, {value})"
    left = "y" if name is None else rf"\text{{{_text(name)}}}(x)"
    lines = [f"{left} &= {value}", *lines] if value != "p" else []
    lines += _polynomial(notation, "p" if lines else left, "t" if recipe.is_mapped else u)
    if recipe.is_mapped:
        lines.append(f"t &= {notation.mapped(u)}")
    if u != "x":
        lines.append(f"u &= {notation.argument('x')}")
    x, y = map(_text, recipe.subject.names)
    prose = [f"This gives ``{y}'' from $x$, which is ``{x}''{recipe.input_unit}."]
    if recipe.form == "chebyshev":
        prose.append("$T_k$ is the Chebyshev polynomial of degree $k$.")
    prose += recipe.description("the curve is undefined")
    body = " \\\\\n".join(lines)
    return "\n".join([r"{\allowdisplaybreaks\begin{align*}", body, r"\end{align*}}%", *prose, ""])


def _polynomial(notation: Notation, left: str, variable: str) -> Iterator[str]:
    recipe, number = notation.recipe, notation.number
    values, total = recipe.coefficients, rf"\sum_{{k=0}}^{{{recipe.frame.degree}}} c_k"
    if recipe.form == "chebyshev":
        yield rf"{left} &= {total} \, T_k(t)"
        for k in range(0, len(values), 2):
            beside = [rf", \quad c_{{{k + 1}}} = {number(c)}" for c in values[k + 1 : k + 2]]
            yield "".join([f"c_{{{k}}} &= {number(values[k])}", *beside])
    elif recipe.form == "newton":
        yield rf"{left} &= {total} \prod_{{j<k}} f_j"
        for k, value in enumerate(values):
            factor = rf", \quad f_{{{k}}} = {notation.factor(variable, k)}"
            yield f"c_{{{k}}} &= {number(value)}{factor if k < len(values) - 1 else ''}"
    else:
        powers = [
            "",
            rf" \, {variable}",
            *(rf" \, {variable}^{{{k}}}" for k in range(2, len(values))),
        ]
        first, *rest = [term for term in zip(values, powers, strict=False) if term[0]] or [
            (0.0, "")
        ]
        terms = [f" {number(first[0])}{first[1]}", *(notation.plus("", c) + p for c, p in rest)]
        for k in range(0, len(terms), 2):
            yield (r"&\quad" if k else f"{left} &=") + "".join(terms[k : k + 2])


def _text(name: str) -> str:
    return "".join(c if c.isprintable() else " " for c in name).translate(_ESCAPES)
