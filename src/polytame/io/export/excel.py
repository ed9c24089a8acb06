"""One spreadsheet formula, from functions that Excel has had since 2007."""

import math
import re

from polytame.errors import InputError, Option
from polytame.io.export import tree
from polytame.io.export.tree import Expression, Number, apply, minus, over
from polytame.io.export.writer import ATOM, PRODUCT, SUM, Spelling, Writer

_LENGTH_LIMIT = 8192
_SMALLEST = 1e-307  # Excel cannot read a subnormal number
_SERIAL_OF_1970 = 25569
_SERIAL_OF_MARCH_1900 = 61
_DAY = 86400
_REFERENCE = re.compile(r"(\w+!)?(\$?[A-Za-z]{1,3}\$?[1-9][0-9]*|[^\W\d][\w.]*)")


class _ExcelWriter(Writer):
    functions = {name: name.upper() + "({})" for name in ("ln", "exp")}
    functions |= {"max": "MAX({},{})", "min": "MIN({},{})", "if": "IF({},{},{})"}
    refusal = "NA()"

    def magnitude(self, value: float, every_digit: bool) -> Spelling:
        """Excel keeps 15 digits of a typed number, so a longer one is a power of 2 or a sum."""
        head = f"{value:.15G}" if value >= _SMALLEST else "0"
        rest = value - float(head)
        if not every_digit or abs(rest) < _SMALLEST:
            return head, ATOM
        fraction, exponent = math.frexp(value)
        if fraction == 0.5:
            return f"2^{exponent - 1}", PRODUCT  # no atom: Excel reads -2^2 as (-2)^2
        return f"{head}{rest:+.3G}", SUM

    def joint(self, operator: str) -> str:
        return operator

    def input(self, x: tree.Variable) -> Expression:
        """A cell holds a date or a duration as a number of days."""
        if x.is_integer:
            raise InputError(
                f"{x.label!r:.60} holds integers near {x.origin}, and an Excel cell keeps only 15 "
                "digits. Subtract that number from it and fit again, or export another language."
            )
        if x.kind == "numbers":
            return super().input(x)
        days, seconds = divmod(x.origin, _DAY)
        elapsed = minus(self.places[x], days + _SERIAL_OF_1970 if x.kind == "dates" else 0)
        if x.unit == _DAY:
            return apply("-", elapsed, over(Number(seconds), _DAY)) if seconds else elapsed
        return over(minus(apply("*", elapsed, Number(_DAY)), seconds), x.unit)

    def cosines(self, series: tree.Chebyshev) -> str:
        t, orders = self.text(series.t), ",".join(map(str, range(1, len(series.coefficients))))
        table = ",".join(map(self.text, series.coefficients[1:]))
        terms = f"{{{table}}}*COS({{{orders}}}*ACOS(MAX(-1,MIN(1,{t}))))"
        if not series.confined:
            terms += f"*COSH({{{orders}}}*ACOSH(MAX(1,ABS({t}))))"
        return f"SUMPRODUCT({terms})"


def cell_formula(formula: tree.Formula, name: str | None) -> str:
    if name is not None and not _REFERENCE.fullmatch(name):
        raise InputError(
            f"{name!r:.60} is neither a cell nor a defined name. Give one such as ",
            Option("name", "B2"),
            ".",
        )
    cells = {x: name or f"{chr(ord('A') + k)}2" for k, x in enumerate(formula.inputs)}
    text, notes = _ExcelWriter(cells).text(formula.value), list(formula.remarks)
    for x, cell in cells.items():
        if x.kind != "numbers":
            notes.append(f"The cell holds a {x.kind.removesuffix('s')}.")
        if x.kind == "dates":  # Excel counts a 29 February 1900, so earlier dates are a day off
            text = f"IF({cell}<{_SERIAL_OF_MARCH_1900},NA(),{text})"
        text = f"IF(ISNUMBER({cell}),{text},NA())"
    text = f"={text}" + "".join(f'+N("{note}")' for note in notes)  # N of text is 0: a comment
    if len(text) > _LENGTH_LIMIT:
        raise InputError(
            f"This curve needs {len(text):,} characters, and an Excel formula holds "
            f"{_LENGTH_LIMIT:,}. Shorten it with ",
            Option("tolerance", "ERROR", quote=""),
            ", in the units of y, or export it in another language.",
        )
    return text + "\n"
