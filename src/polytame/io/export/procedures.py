"""Python and C: one list of statements, in two spellings."""

import contextlib
from collections.abc import Iterable, Iterator

from polytame.errors import InputError
from polytame.io.export import tree
from polytame.io.export.names import function_name
from polytame.io.export.tree import Expression, apply, plus
from polytame.io.export.writer import ATOM, Spelling, Writer, prose

_ZERO_TIMES = {"dates": 'numpy.datetime64(0, "s")', "durations": 'numpy.timedelta64(0, "s")'}


class _StatementWriter(Writer):
    """Collects in `lines` the statements that must run before the text that it returns."""

    declaration: str
    assignment: str
    table: str
    loop: str
    when: str
    otherwise: str
    end: tuple[str, ...]

    def __init__(self, formula: tree.Formula) -> None:
        super().__init__({x: x.symbol for x in formula.inputs})
        self.lines: list[str] = []
        self.variables: dict[Expression, str] = {}  # those in scope

    def spell(self, node: Expression) -> Spelling:
        return super().spell(tree.Named("y", node) if tree.is_choice(node) else node)

    def compound(self, node: tree.Compound) -> Expression:
        if node not in self.variables:
            name, value = node if isinstance(node, tree.Named) else ("y", node)
            self.variables[node] = self.declared(name, value)
        return self.variables[node]

    def declared(self, name: str, value: Expression) -> str:
        variable = self.fresh(name)
        if tree.is_choice(value) or isinstance(value, tree.Cases | tree.Horner | tree.Chebyshev):
            self.lines += [f"{self.declaration}{variable};"] if self.declaration else []
            self.assign(variable, value)
        else:
            self.assign(self.declaration + variable, value)
        return variable

    def assign(self, y: str, node: Expression) -> None:
        match node:
            case None:
                self.lines.append(self.refusal.format(", ".join(self.places.values())))
            case tree.Operation("if", (condition, then, otherwise)):
                with self.block(self.when.format(self.text(condition))):
                    self.assign(y, then)
                with contextlib.nullcontext() if then is None else self.block(self.otherwise):
                    self.assign(y, otherwise)
            case tree.Cases():
                self.assign(y, node.bisected())
            case tree.Horner(coefficients, factors):
                self.assign(y, coefficients[-1])
                for coefficient, step in zip(coefficients[-2::-1], factors[::-1], strict=True):
                    self.assign(y, plus(apply("*", y, *step), coefficient))
            case tree.Chebyshev():
                self.clenshaw(y, node)
            case _:
                statement = self.assignment.format(y, self.text(node))
                self.lines.append(statement)

    def clenshaw(self, y: str, series: tree.Chebyshev) -> None:
        t, c = self.text(series.t, ATOM), self.fresh("chebyshev")
        numbers = [f"{self.text(value)}," for value in series.coefficients]
        rows = _indented(" ".join(numbers[k : k + 3]) for k in range(0, len(numbers), 3))
        self.lines += self.table.format(c, "\n".join(rows)).split("\n")
        b = self.declared("b", "0.0")
        self.assign(y, "0.0")
        with self.block(self.loop.format(len(numbers) - 1)):
            following = self.declared("following", f"2.0 * {t} * {y} + ({c}[k] - {b})")
            self.assign(b, y)
            self.assign(y, following)
        self.assign(y, f"({t} * {y} - {b}) + {c}[0]")

    @contextlib.contextmanager
    def block(self, heading: str) -> Iterator[None]:
        start, outer = len(self.lines), dict(self.variables)
        yield
        self.lines[start:] = [heading, *_indented(self.lines[start:]), *self.end]
        self.variables = outer


class _PythonWriter(_StatementWriter):
    functions = {"ln": "math.log({})", "exp": "math.exp({})"}
    functions |= {"max": "max({}, {})", "min": "min({}, {})"}
    declaration, end = "", ()
    assignment, table = "{} = {}", "{} = (\n{}\n)"
    loop = "for k in range({}, 0, -1):  # Clenshaw's recurrence"
    when, otherwise = "if {}:", "else:"
    refusal = 'raise ValueError(f"{0} = {{{0}}} is outside the domain of the curve.")'

    def input(self, x: tree.Variable) -> Expression:
        return f"float({super().input(x)})" if x.is_integer else super().input(x)


class _CWriter(_StatementWriter):
    functions = {"ln": "log({})", "exp": "exp({})"}
    functions |= {"max": "({0} < {1} ? {1} : {0})", "min": "({0} > {1} ? {1} : {0})"}
    declaration, end = "double ", ("}",)
    assignment, table = "{} = {};", "static const double {}[] = {{\n{}\n}};"
    loop = "for (int k = {}; k > 0; k--) {{  // Clenshaw's recurrence"
    when, otherwise = "if ({}) {{", "else {"
    refusal = "return NAN;"

    def input(self, x: tree.Variable) -> Expression:
        if not x.is_integer:
            return super().input(x)
        # The distance is taken unsigned, where it cannot overflow.
        value, origin = f"(uint64_t){x.symbol}", f"{x.origin % 2**64}u"
        above = f"{x.symbol} >= ({_c_type(x)}){origin}"
        return f"({above} ? (double)({value} - {origin}) : -(double)({origin} - {value}))"


def python(formula: tree.Formula, name: str | None) -> str:
    name, writer = function_name(name, "Python"), _PythonWriter(formula)
    arguments, arrays = ", ".join(writer.places.values()), ["import numpy", ""]
    for x, symbol in writer.places.items():
        arrays.append(f"{symbol} = numpy.asanyarray({symbol})")
        if zero := _ZERO_TIMES.get(x.kind):
            arrays.append(f'if {symbol}.dtype.kind in "mM":')
            arrays.append(f'    {symbol} = ({symbol} - {zero}) / numpy.timedelta64(1, "s")')
        writer.lines += [] if x.is_integer else [f"{symbol} = float({symbol})"]
        writer.lines += [f"if not math.isfinite({symbol}):", "    return math.nan"]
    result = writer.text(formula.value)
    body = [
        *(f"# {line}" for line in prose(formula, "it raises ValueError")),
        f"def value({arguments}):",
        *_indented([*writer.lines, f"return {result}", ""]),
        "if " + " or ".join(f'hasattr({x.symbol}, "dtype")' for x in formula.inputs) + ":",
        *_indented([*arrays, f"return numpy.vectorize(value, otypes=[float])({arguments})[()]"]),
        f"return value({arguments})",
    ]
    return "\n".join(["import math", "", "", f"def {name}({arguments}):", *_indented(body), ""])


def c(formula: tree.Formula, name: str | None) -> str:
    name, writer = function_name(name, "C"), _CWriter(formula)
    for x in formula.inputs:
        with writer.block(f"if (!isfinite({'(double)' * x.is_integer}{x.symbol})) {{"):
            writer.assign("", None)
    result = writer.text(formula.value)
    signature = f"double {name}({', '.join(f'{_c_type(x)} {x.symbol}' for x in formula.inputs)})"
    headers = "#include <math.h>\n" + "#include <stdint.h>\n" * ("64_t " in signature)
    comments = [f"// {line}" for line in prose(formula, "the result is NAN")]
    body = _indented([*writer.lines, f"return {result};"])
    return "\n".join([headers, *comments, f"{signature};", "", signature, "{", *body, "}", ""])


def _c_type(x: tree.Variable) -> str:
    if not x.is_integer:
        return "double"
    if x.origin < -(2**63) or x.largest >= 2**64:
        raise InputError(
            f"{x.label!r:.60} holds integers near {x.origin}, and C's have only 64 bits. "
            "Subtract that number from it and fit again, or export Python."
        )
    return "int64_t" if x.largest < 2**63 else "uint64_t"


def _indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]
