"""Equations for a report. They need the amsmath package."""

import re

from polytame.errors import InputError, Option
from polytame.io.export import tree
from polytame.io.export.names import Name
from polytame.io.export.tree import Expression, Number, apply, plus
from polytame.io.export.writer import ATOM, PRODUCT, Spelling, Writer, prose

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
)


class _LatexWriter(Writer):
    functions = {name: rf"\{name}({{}})" for name in ("ln", "exp")}
    functions |= {"max": r"\max({}, {})", "min": r"\min({}, {})"}
    functions |= {"clip": r"\min(\max({}, {}), {})"}
    refusal = r"\text{undefined}"
    numbered = "{{{}^{{({})}}}}"

    def __init__(self, formula: tree.Formula) -> None:
        super().__init__({x: re.sub(r"\d+", r"_{\g<0>}", x.symbol) for x in formula.inputs})
        self.symbols: dict[Expression, str] = {}
        self.undefined: list[tuple[str, Expression]] = []

    def magnitude(self, value: float, every_digit: bool) -> Spelling:
        digits, _, exponent = repr(value).removesuffix(".0").partition("e")
        return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits, ATOM

    def joint(self, operator: str) -> str:
        return {"*": r" \cdot ", "<=": r" \le "}.get(operator, f" {operator} ")

    def spell(self, node: Expression) -> Spelling:
        if isinstance(node, tree.Operation) and node.operator == "/":
            return r"\frac{{{}}}{{{}}}".format(*map(self.text, node.operands)), PRODUCT
        rows = ""
        while tree.is_choice(node):
            condition, then, node = node.operands
            rows += f"  {self.text(then)} & {self.text(condition)} \\\\\n"
        if isinstance(node, tree.Cases):
            u, breakpoints, (*values, node) = node
            for value, end in zip(values, breakpoints, strict=True):
                rows += f"  {self.text(value)} & {self.text(apply('<=', u, end))} \\\\\n"
        if not rows:
            return super().spell(node)
        last = rf"  {self.text(node)} & \text{{otherwise}}"
        return f"\\begin{{cases}}\n{rows}{last}\n\\end{{cases}}", ATOM

    def compound(self, node: tree.Compound) -> Expression:
        """A symbol, to be defined on a later line."""
        if node not in self.symbols:
            name, value = node if isinstance(node, tree.Named) else ("p", node)
            self.symbols[node] = self.fresh(name)
            self.undefined.append((self.symbols[node], value))
        return self.symbols[node]

    def definition(self, left: str, node: Expression) -> list[str]:
        match node:
            case tree.Chebyshev(coefficients, t):
                return self._series(left, coefficients, rf"\, T_k({self.text(t)})")
            case tree.Horner(coefficients, factors) if len(set(factors)) > 1:
                f = self.fresh("f")
                steps = [self.text(apply("*", *step)) for step in factors]
                lines = self._series(left, coefficients, rf"\prod_{{j<k}} {f}_j")
                return lines + [f"{f}_{{{k}}} &= {step}" for k, step in enumerate(steps)]
            case tree.Horner(coefficients, factors) if factors:
                return self._powers(left, coefficients, self.text(apply("*", *factors[0]), PRODUCT))
            case tree.Horner((constant,)):
                node = constant
        return [f"{left} &= {self.text(node)}"]

    def _series(self, left: str, coefficients: tuple[Expression, ...], function: str) -> list[str]:
        c = self.fresh("c")
        values = [f"{c}_{{{k}}} = {self.text(value)}" for k, value in enumerate(coefficients)]
        pairs = (r", \quad ".join(values[k : k + 2]) for k in range(0, len(values), 2))
        total = rf"{left} &= \sum_{{k=0}}^{{{len(values) - 1}}} {c}_k {function}"
        return [total, *(pair.replace("=", "&=", 1) for pair in pairs)]

    def _powers(self, left: str, coefficients: tuple[Expression, ...], u: str) -> list[str]:
        powers = ["", rf" \, {u}", *(rf" \, {u}^{{{k}}}" for k in range(2, len(coefficients)))]
        terms: list[str] = []
        for value, power in zip(coefficients, powers, strict=True):
            if not isinstance(value, Number) or value.value:
                signed = self.text(plus("", value)) if terms else f" {self.text(value, PRODUCT)}"
                terms.append(signed + power)
        lines = ["".join(terms[k : k + 2]) for k in range(0, len(terms), 2)] or [" 0"]
        return [f"{left} &={lines[0]}", *(rf"&\quad{line}" for line in lines[1:])]


def equations(formula: tree.Formula, name: Name) -> str:
    if not isinstance(name, str | None):
        raise InputError(Option("name"), " must be one text, for the left-hand side.")
    writer = _LatexWriter(formula)
    arguments = ", ".join(writer.places.values())
    left = "y" if name is None else rf"\text{{{_text(name)}}}({arguments})"
    lines = writer.definition(left, formula.value)
    waiting: list[tuple[str, Expression]] = []
    while waiting := waiting + writer.undefined[::-1]:  # each symbol follows its first use
        writer.undefined.clear()
        lines += writer.definition(*waiting.pop())
    body = " \\\\\n".join(lines)
    notes = prose(formula, "the curve is undefined", lambda label: f"``{_text(label)}''")
    if r"\, T_k(" in body:
        notes.append("$T_k$ is the Chebyshev polynomial of degree $k$.")
    return "\n".join([r"{\allowdisplaybreaks\begin{align*}", body, r"\end{align*}}%", *notes, ""])


def _text(name: str) -> str:
    return "".join(c if c.isprintable() else " " for c in name).translate(_ESCAPES)
