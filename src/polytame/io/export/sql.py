"""One SQL expression, in a `Dialect`."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from polytame.errors import InputError, Option
from polytame.io.export import tree
from polytame.io.export.dialects import PORTABLE, Dialect
from polytame.io.export.names import Name, checked_label, holders
from polytame.io.export.tree import Expression, Named, Number, apply, clipped
from polytame.io.export.writer import ATOM, COMPARISON, Spelling, Writer, prose

# SQLite has no GREATEST, and a subquery spares writing a long value twice. An alias that stands
# beside the user's column must differ from it, hence the prefix.
_CUT_OFF = """\
(SELECT CASE WHEN polytame_y ? {1} THEN {1} ELSE polytame_y END FROM (SELECT
  {0} AS polytame_y) _uncut)"""
_GROWTH = "CASE WHEN ABS({0}) > 1 THEN ABS({0}) + SQRT(({0} - 1) * ({0} + 1)) ELSE 1 END"
_MOST_LEVELS = 10_000
_FEW_CASES = 4
_TRUTHS = {"True": ("true", "1"), "False": ("false", "0")}  # as Boolean columns are cast to text


class _SqlWriter(Writer):
    """Writes a named value wherever it is used, so that it runs only for rows that need it."""

    refusal = "NULL"

    def __init__(self, columns: dict[tree.Variable, str], dialect: Dialect) -> None:
        super().__init__(columns)
        self.dialect, self.to_float, ln = dialect, dialect.to_float, dialect.logarithm
        self.functions = {name: name.upper() + "({})" for name in ("exp", "cos", "acos", "abs")}
        self.functions |= {
            "ln": ln + "(CASE WHEN {0} > 0 THEN {0} END)",  # it may run for rows passed over
            "asinh": "(SIGN({0}) * " + ln + "(ABS({0}) + SQRT({0} * {0} + 1)))",
            "growth": _GROWTH,
            "max": _CUT_OFF.replace("?", "<"),
            "min": _CUT_OFF.replace("?", ">"),
            "clip": "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END",
            "if": "CASE WHEN {} THEN {}\n  ELSE {} END",
        }

    def spell(self, node: Expression) -> Spelling:
        match node:
            case tree.Operation("missing", (tree.Variable() as x,)):
                return self.dialect.is_missing.format(self.places[x]), COMPARISON
            case tree.Cases():
                return self._cases(node), ATOM
        return super().spell(node)

    def magnitude(self, value: float, every_digit: bool) -> Spelling:
        """Without an exponent, a literal is a DECIMAL.

        SQLite rounds twice as it reads one, so it can misread digits that lie almost halfway
        between two floats. Seventeen digits never lie that close.
        """
        text = repr(value)
        if abs(Fraction(text) - Fraction(value)) > 0.49 * math.ulp(value):
            text = f"{value:.17g}"
        return text if "e" in text else f"{text}e0", ATOM

    def _cases(self, cases: tree.Cases) -> str:
        """Two levels of about √n cases, since SQL Server and SQLite limit their nesting."""
        count = len(cases.values)
        size = 1 if count <= _FEW_CASES else math.isqrt(count - 1) + 1
        groups = [
            tree.Cases(cases.u, cases.breakpoints[k : k + size - 1], cases.values[k : k + size])
            for k in range(0, count, size)
        ]
        texts = [self._searched(*group) for group in groups]
        return self._searched(cases.u, cases.breakpoints[size - 1 :: size], texts)

    def _searched(self, u: Expression, ends: Sequence[Number], values: Sequence[Expression]) -> str:
        tests = [self.text(apply("<=", u, end)) for end in ends]
        return _case("", tests, list(map(self.text, values)))

    def cosines(self, series: tree.Chebyshev) -> Expression:
        t = "polytame_t"
        columns = f"{self.text(_angle(t))} AS _angle"
        if not series.confined:
            columns += f",\n      {_GROWTH.format(t)} AS _growth"
        total = self.text(self._waves(series, "_angle", "_growth"))
        source = f"SELECT {columns}\n      FROM (SELECT {self.text(series.t)} AS {t}) _mapped"
        return f"(SELECT\n      {total}\n    FROM ({source}) _polar)"

    def _waves(self, series: tree.Chebyshev, angle: str, growth: str) -> Expression:
        """MySQL has no hyperbolic functions, so cosh(k·acosh |t|) is (growthᵏ + growth⁻ᵏ)/2."""
        wave = f"COS({{0}} * {angle})"
        if not series.confined:
            wave += f" * (POWER({growth}, {{0}}) + POWER({growth}, -{{0}})) / 2"
        terms = [
            apply("*", coefficient, wave.format(k) + "\n     ")
            for k, coefficient in enumerate(series.coefficients)
            if k and not (isinstance(coefficient, Number) and coefficient.value == 0)
        ]
        return tree.total(terms[::-1])


class _LayeredWriter(_SqlWriter):
    """Works out each named value once, as a column of a derived table.

    The innermost table alone reads the user's columns. Each of the others reads the one inside it.
    """

    def __init__(self, columns: dict[tree.Variable, str], dialect: Dialect, prefix: str) -> None:
        super().__init__(columns, dialect)
        self._prefix = prefix  # of each alias
        self._aliases: dict[Expression, str] = {}
        self._definitions: dict[str, str] = {}
        self._reads: dict[str, set[str]] = {}
        self._depths: dict[str, int] = {}
        self._read: set[str] = set()  # by the text that is being written

    def spell(self, node: Expression) -> Spelling:
        match node:
            case tree.Variable():
                return self._alias(Named("x", self.text(self.input(node)))), ATOM
            case tree.Operation("filled", (tree.Variable() as x, filler)):
                return self.spell(
                    apply("if", apply("missing", x), filler, self.text(self.input(x)))
                )
            case tree.Level():
                return self._level(node), ATOM
            case tree.Lookup(index, values):
                positions = list(map(str, range(len(values) - 1)))
                return _case(f" {self.text(index)}", positions, list(map(self.text, values))), ATOM
            case tree.Interpolation():
                return self.spell(node.cases())
        return super().spell(node)

    def compound(self, node: tree.Compound) -> Expression:
        return self._alias(node) if isinstance(node, Named) else super().compound(node)

    def cosines(self, series: tree.Chebyshev) -> Expression:
        angle, growth = self._alias(Named("a", _angle(series.t))), ""
        if not series.confined:
            growth = self._alias(Named("g", apply("growth", series.t)))
        return self._waves(series, angle, growth)

    def _level(self, level: tree.Level) -> str:
        if len(level.x.levels) > _MOST_LEVELS:
            raise InputError(
                f"Column {level.x.label!r} has {len(level.x.levels):,} categories, and SQL takes "
                f"{_MOST_LEVELS:,}, since a database tries them in turn. Export Python or C."
            )
        dialect, column, positions = self.dialect, self.places[level.x], dict(level.positions)
        missing = str(positions.pop(None, level.otherwise))
        labels = {checked_label(str(label), "SQL"): str(k) for label, k in positions.items()}
        key, is_missing = dialect.to_text.format(column), f"{column} IS NULL"
        if labels.keys() <= _TRUTHS.keys():
            labels |= {word: k for label, k in labels.items() for word in _TRUTHS[label]}
        tests = list(map(dialect.literal, labels))
        if level.x.kind != "labels":
            is_missing = self.text(apply("missing", level.x))
        elif labels and None not in map(tree.numeral, labels):  # 1 may be held as 1.0 or 1.00
            is_missing += f" OR {key} IN ({dialect.literal('nan')}, {dialect.literal('NaN')})"
            key = dialect.to_code.format(column)
            tests = [self.text(Number(float(label))) for label in labels]
        known = _case(f" {key}", tests, [*labels.values(), str(level.otherwise)])
        return _case("", [is_missing], [missing, known])

    def _alias(self, node: Named) -> str:
        if node not in self._aliases:
            outer, self._read = self._read, set()
            text = self.text(node.value)
            alias = self._aliases[node] = self._prefix + self.fresh(node.name[0])
            self._definitions[alias], self._reads[alias] = text, self._read
            self._depths[alias] = 1 + max((self._depths[each] for each in self._read), default=0)
            self._read = outer
        self._read.add(self._aliases[node])
        return self._aliases[node]

    def scalar_subquery(self, value: Expression) -> str:
        result, needed, layers = self.text(value), self._read, []
        for depth in range(max(self._depths.values(), default=0), 0, -1):
            aliases = [alias for alias in self._definitions if alias in needed]
            own = {alias for alias in aliases if self._depths[alias] == depth}
            columns = (f"{self._definitions[a]} AS {a}" if a in own else a for a in aliases)
            layers.append(",\n  ".join(columns))
            needed = needed.difference(own).union(*(self._reads[alias] for alias in own))
        source = ""
        for depth, layer in enumerate(layers[::-1], 1):
            source = f"\nFROM ({self.dialect.fenced.format(layer + source)}) _layer{depth}"
        return f"(SELECT {result}{source})"


def _angle(t: Expression) -> Expression:
    return apply("acos", clipped(t, -1.0, 1.0))


def _case(subject: str, tests: Sequence[str], values: Sequence[str]) -> str:
    """There is one more value than there are tests."""
    if not tests:
        return values[0]
    rows = "".join(
        f"\n  WHEN {test} THEN {value}" for test, value in zip(tests, values, strict=False)
    )
    return f"CASE{subject}{rows}\n  ELSE {values[-1]} END"


def expression(formula: tree.Formula, name: Name, dialect: Dialect = PORTABLE) -> str:
    names = holders(name, [x.label for x in formula.inputs], "column")
    if not dialect.tells_case:
        _refuse_twins(names)
    columns, tests = {}, []
    for x, own in zip(formula.inputs, names, strict=True):
        quoted = _quoted(own, dialect)
        columns[x] = dialect.flag.format(quoted) if x.is_flag else quoted
        if x.kind != "labels":
            tests.append(_is_usable(x, columns[x], dialect))
        elif dialect is PORTABLE and own not in x.levels:
            tests.append(_is_column(own))
    if formula.is_eager:
        prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
        value = _LayeredWriter(columns, dialect, prefix).scalar_subquery(formula.value)
    else:
        value = _SqlWriter(columns, dialect).text(formula.value)
    if tests:
        value = f"CASE WHEN {_all_of(tests)} THEN\n{value}\nEND"
    text = "".join(f"-- {line}\n" for line in prose(formula, "the result is NULL")) + value + "\n"
    if dialect.longest and len(text) > dialect.longest:
        raise InputError(
            f"This model needs {len(text):,} characters, and a query in this database holds "
            f"{dialect.longest:,}. Fit it with fewer columns, or with a lower degree."
        )
    return text


def _refuse_twins(names: list[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        if (twin := spellings.setdefault(name.lower(), name)) != name:
            raise InputError(
                f"Most databases take {twin!r:.60} and {name!r:.60} for one column. Give ",
                Option("name"),
                " the table's own names, one for each input.",
            )


def _is_column(name: str) -> str:
    """SQLite takes a name that no column has for text, which would pass for an unseen level."""
    text = PORTABLE.to_text.format(PORTABLE.identifier(name))
    return f"COALESCE({text}, '') <> {PORTABLE.literal(name)}"


def _is_usable(x: tree.Variable, column: str, dialect: Dialect) -> str:
    is_number = dialect.is_number.format(column)
    return f"({dialect.is_missing.format(column)} OR {is_number})" if x.optional else is_number


def _all_of(tests: list[str]) -> str:
    """In brackets of a few each, since databases limit the depth of an expression."""
    size, joint = tree.TERMS_PER_BRACKET, "\n  AND "
    if len(tests) <= size:
        return joint.join(tests)
    return _all_of([f"({joint.join(tests[k : k + size])})" for k in range(0, len(tests), size)])


def _quoted(column: str, dialect: Dialect) -> str:
    if not column or re.search("[\0\ud800-\udfff]", column):
        raise InputError(
            f"{column!r:.60} cannot name an SQL column. Give one such as ", Option("name", "x"), "."
        )
    return dialect.identifier(column)
