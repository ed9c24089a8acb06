"""Python and C: one list of statements, in two spellings."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from polytame.errors import InputError
from polytame.io.export import tree
from polytame.io.export.names import Name, checked_label, function_name
from polytame.io.export.tree import Expression, Number, apply, plus
from polytame.io.export.writer import ATOM, COMPARISON, Spelling, Writer, prose

_ZERO_TIMES = {"dates": 'numpy.datetime64(0, "s")', "durations": 'numpy.timedelta64(0, "s")'}
_IS_MISSING = """\
def is_missing(cell):
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell
"""
_LABEL_OF = """\
def label_of(cell):
    if is_missing(cell):
        return None
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool):
        return str(int(cell) if cell % 1 == 0 else float(cell))
    return str(cell)
"""
_C_INTERPOLATION = """\
int {k} = 0;
for (int step = {step}; step > 0; step /= 2) {{  // bisection
    {k} += {k} + step < {last} && {knots}[{k} + step] <= {u} ? step : 0;
}}"""
_C_LEVEL = """\
int {level} = {x} ? {otherwise} : {missing};
for (int low = 0, high = {count}; {x} && low < high;) {{  // bisection
    int middle = (low + high) / 2, order = strcmp({x}, {labels}[middle]);
    if (order == 0) {{
        {level} = {positions}[middle];
        break;
    }}
    low = order > 0 ? middle + 1 : low;
    high = order < 0 ? middle : high;
}}"""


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
        match node:
            case tree.Operation("filled", (x, filler)):
                return self.spell(apply("if", apply("missing", x), filler, x))
            case tree.Operation("missing", (tree.Variable() as x,)):
                return self.is_missing(x), COMPARISON
            case tree.Named(_, tree.Level() as level):
                if node not in self.variables:
                    self.variables[node] = self.level(level)
                return self.variables[node], ATOM
            case tree.Lookup(position, values):
                last = self.functions["min"].format(self.text(position), len(values) - 1)
                return f"{self.tabulated('effects', values)}[{last}]", ATOM
            case tree.Interpolation():
                return self.spell(self.interpolated(node))
        return super().spell(tree.Named("y", node) if tree.is_choice(node) else node)

    def is_missing(self, x: tree.Variable) -> str:
        raise NotImplementedError

    def level(self, level: tree.Level) -> str:
        """The name of a new variable that holds its position."""
        raise NotImplementedError

    def interval(self, u: str, knots: str, count: int) -> str:
        """The name of a new variable that holds the index of the knot where u's line starts."""
        raise NotImplementedError

    def interpolated(self, lines: tree.Interpolation) -> Expression:
        u = self.text(tree.Named("u", tree.clipped(lines.u, lines.knots[0], lines.knots[-1])))
        x = self.tabulated("knots", tuple(map(Number, lines.knots)))
        y = self.tabulated("ranks", tuple(map(Number, lines.values)))
        k = self.interval(u, x, len(lines.knots))
        part = f"({u} - {x}[{k}]) / ({x}[{k} + 1] - {x}[{k}])"
        return self.declared("rank", f"{y}[{k}] + {part} * ({y}[{k} + 1] - {y}[{k}])")

    def tabulated(self, name: str, values: Sequence[Expression], template: str = "") -> str:
        """The name of a new table of these values."""
        texts, name = [f"{self.text(value)}," for value in values], self.fresh(name)
        rows = _indented(" ".join(texts[k : k + 3]) for k in range(0, len(texts), 3))
        template = template or self.table
        if not all(isinstance(value, Number | str) for value in values):
            template = template.removeprefix("static ")
        self.lines += template.format(name, "\n".join(rows)).split("\n")
        return name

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
                self.lines.append(self.refusal)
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
        t, c = self.text(series.t, ATOM), self.tabulated("chebyshev", series.coefficients)
        b = self.declared("b", "0.0")
        self.assign(y, "0.0")
        with self.block(self.loop.format(len(series.coefficients) - 1)):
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
    functions |= {"max": "max({}, {})", "min": "min({}, {})", "clip": "min(max({}, {}), {})"}
    functions |= {"cos": "math.cos({})", "asinh": "math.asinh({})", "abs": "abs({})"}
    declaration, end = "", ()
    assignment, table = "{} = {}", "{} = (\n{}\n)"
    loop = "for k in range({}, 0, -1):  # Clenshaw's recurrence"
    when, otherwise = "if {}:", "else:"

    def __init__(self, formula: tree.Formula) -> None:
        super().__init__(formula)
        shown = ", ".join(f"{x.symbol} = {{{x.symbol}}}" for x in formula.inputs)
        kind = "model" if formula.inputs[1:] else "curve"
        self.refusal = f'raise ValueError(f"{shown} is outside the domain of the {kind}.")'
        self.modules = {"math"}
        self.constants: list[str] = []  # statements to run once, however many rows there are

    def is_missing(self, x: tree.Variable) -> str:
        return f"math.isnan({x.symbol})"

    def level(self, level: tree.Level) -> str:
        name, missing = self.fresh("level"), dict(level.positions).get(None)
        if level.x.kind != "labels":
            position = f"{missing} if {self.is_missing(level.x)} else {level.otherwise}"
        else:
            labels, entries = self.fresh("labels"), (f"{k!a}: {v}," for k, v in level.positions)
            self.constants += [f"{labels} = {{", *_indented(entries), "}"]
            self.modules.add("numbers")
            position = f"{labels}.get(label_of({level.x.symbol}), {level.otherwise})"
        self.lines.append(f"{name} = {position}")
        return name

    def interval(self, u: str, knots: str, count: int) -> str:
        self.modules.add("bisect")
        return self.declared("knot", f"bisect.bisect({knots}, {u}, 1, {count - 1}) - 1")

    def input(self, x: tree.Variable) -> Expression:
        return f"float({super().input(x)})" if x.is_integer else super().input(x)


class _CWriter(_StatementWriter):
    functions = {"ln": "log({})", "exp": "exp({})"}
    functions |= {"max": "({0} < {1} ? {1} : {0})", "min": "({0} > {1} ? {1} : {0})"}
    functions |= {"clip": "({0} < {1} ? {1} : {0} > {2} ? {2} : {0})"}
    functions |= {"cos": "cos({})", "asinh": "asinh({})", "abs": "fabs({})"}
    declaration, end = "double ", ("}",)
    assignment, table = "{} = {};", "static const double {}[] = {{\n{}\n}};"
    loop = "for (int k = {}; k > 0; k--) {{  // Clenshaw's recurrence"
    when, otherwise = "if ({}) {{", "else {"
    refusal = "return NAN;"

    def __init__(self, formula: tree.Formula) -> None:
        super().__init__(formula)
        self.matched: set[tree.Variable] = set()

    def is_missing(self, x: tree.Variable) -> str:
        if x.is_integer:
            return f"{x.symbol} == {'INT64_MIN' if _c_type(x) == 'int64_t' else 'UINT64_MAX'}"
        return f"isnan({x.symbol})"

    def level(self, level: tree.Level) -> str:
        name, x, positions = self.fresh("level"), level.x, dict(level.positions)
        missing = positions.pop(None, level.otherwise)
        self.matched.add(x)
        if x.kind != "labels" or not positions:
            test = f"!{x.symbol}" if x.kind == "labels" else self.is_missing(x)
            self.lines.append(f"int {name} = {test} ? {missing} : {level.otherwise};")
            return name
        entries = sorted(
            (checked_label(str(k), "C").encode(), str(v)) for k, v in positions.items()
        )
        texts, numbers = [_c_string(label) for label, _ in entries], [k for _, k in entries]
        self.lines += _C_LEVEL.format(
            labels=self.tabulated("labels", texts, self.table.replace("double", "char *const")),
            positions=self.tabulated("positions", numbers, self.table.replace("double", "int")),
            count=len(entries),
            level=name,
            x=x.symbol,
            missing=missing,
            otherwise=level.otherwise,
        ).split("\n")
        return name

    def interval(self, u: str, knots: str, count: int) -> str:
        k, step = self.fresh("knot"), 2 ** (count.bit_length() - 1)
        self.lines += _C_INTERPOLATION.format(
            k=k, step=step, last=count - 1, knots=knots, u=u
        ).split("\n")
        return k

    def input(self, x: tree.Variable) -> Expression:
        if not x.is_integer:
            return super().input(x)
        # The distance is taken unsigned, where it cannot overflow.
        value, origin = f"(uint64_t){x.symbol}", f"{x.origin % 2**64}u"
        above = f"{x.symbol} >= ({_c_type(x)}){origin}"
        return f"({above} ? (double)({value} - {origin}) : -(double)({origin} - {value}))"


def python(formula: tree.Formula, name: Name) -> str:
    name, writer = function_name(name, "Python"), _PythonWriter(formula)
    arguments, arrays = ", ".join(writer.places.values()), ["import numpy", ""]
    for x, symbol in writer.places.items():
        arrays.append(f"{symbol} = numpy.asanyarray({symbol}{', object' * (x.kind == 'labels')})")
        if zero := _ZERO_TIMES.get(x.kind):
            arrays.append(f'if {symbol}.dtype.kind in "mM":')
            arrays.append(f'    {symbol} = ({symbol} - {zero}) / numpy.timedelta64(1, "s")')
        writer.lines += _python_door(x)
    result = writer.text(formula.value)
    helpers = _IS_MISSING.split("\n") * any(x.optional for x in formula.inputs)
    helpers += [*_LABEL_OF.split("\n"), *writer.constants, ""] if writer.constants else []
    is_array = f'hasattr({arguments}, "dtype")'
    if formula.is_eager or formula.inputs[1:]:
        each = 'hasattr(each, "dtype") or isinstance(each, (list, tuple))'
        is_array = f"any({each} for each in [{arguments}])"
    body = [
        *(f"# {line}" for line in prose(formula, "it raises ValueError")),
        *helpers,
        f"def value({arguments}):",
        *_indented([*writer.lines, f"return {result}", ""]),
        f"if {is_array}:",
        *_indented([*arrays, *_over_arrays(formula, arguments)]),
        f"return value({arguments})",
    ]
    imports = [f"import {module}" for module in sorted(writer.modules)]
    return "\n".join([*imports, "", "", f"def {name}({arguments}):", *_indented(body), ""])


def _python_door(x: tree.Variable) -> list[str]:
    """The statements that check an argument."""
    if x.kind == "labels":
        return []
    number = x.symbol if x.is_integer else f"float({x.symbol})"
    if x.optional:
        return [
            f"{x.symbol} = math.nan if is_missing({x.symbol}) else {number}",
            f"if math.isinf({x.symbol}):",
            "    return math.nan",
        ]
    conversion = [] if x.is_integer else [f"{x.symbol} = {number}"]
    return [*conversion, f"if not math.isfinite({x.symbol}):", "    return math.nan"]


def _over_arrays(formula: tree.Formula, arguments: str) -> list[str]:
    if len(formula.inputs) == 1 and not formula.inputs[0].optional:
        return [f"return numpy.vectorize(value, otypes=[float])({arguments})[()]"]
    return [  # numpy.vectorize takes at most 64 arguments
        "columns = numpy.broadcast_arrays(*(",
        "    numpy.where(numpy.ma.getmaskarray(each), math.nan, each.astype(object))",
        f"    for each in [{arguments}]",
        "))",
        "rows = zip(*(column.ravel().tolist() for column in columns))",
        "return numpy.reshape([value(*row) for row in rows], columns[0].shape)[()]",
    ]


def c(formula: tree.Formula, name: Name) -> str:
    name, writer = function_name(name, "C"), _CWriter(formula)
    for x in formula.inputs:
        if x.kind == "labels":
            continue
        test = "isinf" if x.optional else "!isfinite"
        with writer.block(f"if ({test}({'(double)' * x.is_integer}{x.symbol})) {{"):
            writer.assign("", None)
    result = writer.text(formula.value)
    unused = [x for x in formula.inputs if x.kind == "labels" and x not in writer.matched]
    writer.lines += [f"(void){x.symbol};" for x in unused]
    parameters = ", ".join(f"{_c_type(x)} {x.symbol}" for x in formula.inputs).replace("* ", "*")
    signature = f"double {name}({parameters})"
    headers = "#include <math.h>\n" + "#include <stdint.h>\n" * ("64_t " in parameters)
    headers += "#include <string.h>\n" * ("char" in parameters)
    comments = [f"// {line}" for line in prose(formula, "the result is NAN")]
    body = _indented([*writer.lines, f"return {result};"])
    return "\n".join([headers, *comments, f"{signature};", "", signature, "{", *body, "}", ""])


def _c_string(text: bytes) -> str:
    """Octal escapes end after three digits, and leave no trigraph and no doubt of the encoding."""
    plain = (32 <= byte < 127 and byte not in b'"\\?' for byte in text)
    parts = (
        chr(byte) if is_plain else f"\\{byte:03o}"
        for byte, is_plain in zip(text, plain, strict=True)
    )
    return f'"{"".join(parts)}"'


def _c_type(x: tree.Variable) -> str:
    if not x.is_integer:
        return "const char *" if x.kind == "labels" else "double"
    if x.origin < -(2**63) or x.largest >= 2**64:
        raise InputError(
            f"{x.label!r:.60} holds integers near {x.origin}, and C's have only 64 bits. "
            "Subtract that number from it and fit again, or export Python."
        )
    return "int64_t" if x.largest < 2**63 else "uint64_t"


def _indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]
