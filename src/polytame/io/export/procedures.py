"""Python and C: one list of statements, in two spellings."""

import builtins
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from polytame.errors import InputError
from polytame.io.export.notation import Notation
from polytame.io.export.recipe import Recipe

_DEFAULT_NAME = "curve"
_PYTHON_TAKEN = {*keyword.kwlist, *dir(builtins), *"math numpy x u t y b c coefficients".split()}  # noqa: SIM905
_C_TAKEN = re.compile(
    "_.*|auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|"
    "inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|"
    "union|unsigned|void|volatile|while|asm|bool|true|false|main|l{0,2}abs|exit|free|index|printf|"
    "NAN|INFINITY|HUGE_VAL[FL]?|(FP|M|MATH)_[A-Z0-9_]+|(float|double)_t|fpclassify|signbit|"
    "is(finite|inf|nan|normal|unordered|(greater|less)(equal)?|lessgreater)|"
    "(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|frexp|ldexp|log(2|10|1p|b)?|ilogb|modf|scalbl?n|cbrt|"
    "fabs|hypot|pow|sqrt|erfc?|[lt]?gamma|ceil|floor|nearbyint|l{0,2}(rint|round)|trunc|fmod|nan|"
    "remainder|remquo|copysign|next(after|toward)|fdim|fmax|fmin|fma|[jy][01n])[fl]?"
)


@dataclass(frozen=True)
class _Syntax:
    """Templates, of one or more lines each."""

    declare: str
    assign: str
    when: str
    otherwise_when: str
    otherwise: str
    end: tuple[str, ...]
    refuse: str
    clenshaw: str


_PYTHON = _Syntax(
    declare="{} = {}",
    assign="{} = {}",
    when="if {}:",
    otherwise_when="elif {}:",
    otherwise="else:",
    end=(),
    refuse='raise ValueError(f"x = {x} is outside the domain of the curve.")',
    clenshaw="""\
coefficients = (  # of the Chebyshev polynomials, for Clenshaw's recurrence
{table}
)
y = b = 0.0
for c in coefficients[:0:-1]:
    y, b = 2.0 * t * y + (c - b), y
y = (t * y - b) + coefficients[0]""",
)
_C = _Syntax(
    declare="const double {} = {};",
    assign="{} = {};",
    when="if ({}) {{",
    otherwise_when="}} else if ({}) {{",
    otherwise="} else {",
    end=("}",),
    refuse="return NAN;",
    clenshaw="""\
static const double c[] = {{  // of the Chebyshev polynomials, for Clenshaw's recurrence
{table}
}};
double b = 0.0;
y = 0.0;
for (int k = {degree}; k > 0; k--) {{
    const double next = 2.0 * t * y + (c[k] - b);
    b = y;
    y = next;
}}
y = (t * y - b) + c[0];""",
)


class _PythonNotation(Notation):
    logarithm = "math.log"


def python(recipe: Recipe, name: str | None) -> str:
    name = _checked_name(name, "Python", taken=name in _PYTHON_TAKEN)
    start = {"dates": 'numpy.datetime64(0, "s")', "durations": 'numpy.timedelta64(0, "s")'}
    times = []
    if zero := start.get(recipe.subject.axis.kind):
        times = ['if x.dtype.kind in "mM":', f'    x = (x - {zero}) / numpy.timedelta64(1, "s")']
    arrays = ["import numpy", "", "x = numpy.asanyarray(x)", *times]
    body = [
        *(f"# {line}" for line in recipe.comments("it raises ValueError")),
        'if hasattr(x, "dtype"):',
        *_indented([*arrays, f"return numpy.vectorize({name}, otypes=[float])(x)[()]"]),
        "x = float(x)",
        "if not math.isfinite(x):",
        "    return math.nan",
        *_statements(_PythonNotation(recipe), _PYTHON),
        "return y",
    ]
    return "\n".join(["import math", "", "", f"def {name}(x):", *_indented(body), ""])


def c(recipe: Recipe, name: str | None) -> str:
    name = _checked_name(name, "C", taken=bool(_C_TAKEN.fullmatch(name or "")))
    body = [
        "double y;",
        *_guarded(_C, "!isfinite(x)", _C.refuse),
        *_statements(Notation(recipe), _C),
        "return y;",
    ]
    comments = [f"// {line}" for line in recipe.comments("the result is NAN")]
    signature = f"double {name}(double x)"
    heading = ["#include <math.h>", "", *comments, f"{signature};", "", signature]
    return "\n".join([*heading, "{", *_indented(body), "}", ""])


def _checked_name(name: str | None, language: str, taken: bool) -> str:
    if name is None:
        return _DEFAULT_NAME
    if taken or not (name.isascii() and name.isidentifier()):
        raise InputError(
            f"{name!r:.60} cannot name a {language} function. Give a word of ASCII letters, digits "
            'and _ that is not in use there, such as name="calibration".'
        )
    return name


def _statements(notation: Notation, syntax: _Syntax) -> Iterator[str]:
    """From a finite x to y."""
    if notation.recipe.subject.axis.log:
        yield from _guarded(syntax, "x <= 0.0", syntax.refuse)
    u, cases = "x", notation.outside
    if notation.argument(u) != u and (notation.recipe.frame.degree or cases(u)):
        yield syntax.declare.format("u", notation.argument(u))
        u = "u"
    for index, (condition, value) in enumerate(cases(u)):
        yield (syntax.otherwise_when if index else syntax.when).format(condition)
        yield "    " + (syntax.refuse if value is None else syntax.assign.format("y", value))
    inside = list(_polynomial(notation, syntax, u))
    yield from [syntax.otherwise, *_indented(inside), *syntax.end] if cases(u) else inside
    for sign, bound in notation.cutoffs():
        yield from _guarded(syntax, f"y {sign} {bound}", syntax.assign.format("y", bound))


def _polynomial(notation: Notation, syntax: _Syntax, variable: str) -> Iterator[str]:
    recipe, degree = notation.recipe, notation.recipe.frame.degree
    if recipe.is_mapped:
        yield syntax.declare.format("t", notation.mapped(variable))
        variable = "t"
    if recipe.form == "chebyshev":
        numbers = [f"{notation.number(value)}," for value in recipe.coefficients]
        rows = _indented([" ".join(numbers[k : k + 3]) for k in range(0, degree + 1, 3)])
        yield from syntax.clenshaw.format(table="\n".join(rows), degree=degree).split("\n")
        return
    yield syntax.assign.format("y", notation.number(recipe.coefficients[-1]))
    for order in reversed(range(degree)):
        product = f"y * {notation.factor(variable, order)}"
        yield syntax.assign.format("y", notation.plus(product, recipe.coefficients[order]))


def _guarded(syntax: _Syntax, condition: str, statement: str) -> list[str]:
    return [syntax.when.format(condition), f"    {statement}", *syntax.end]


def _indented(lines: list[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]
