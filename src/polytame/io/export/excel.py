"""One spreadsheet formula, from functions that Excel has had since 2007."""

import math
import re

from polytame.errors import InputError, Option
from polytame.io.export import tree
from polytame.io.export.names import Name, holders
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
    functions |= {"clip": "MIN(MAX({},{}),{})"}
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

    def cosines(self, series: tree.Chebyshev) -> Expression:
        t, coefficients = self.text(series.t), series.coefficients[1:]

        def wave(orders: object) -> str:
            outside = "" if series.confined else f"*COSH({orders}*ACOSH(MAX(1,ABS({t}))))"
            return f"COS({orders}*ACOS(MAX(-1,MIN(1,{t})))){outside}"

        numbers = [c._replace(every_digit=False) for c in coefficients if isinstance(c, Number)]
        if len(numbers) < len(coefficients):  # an array holds only constants
            return tree.total([apply("*", c, wave(k)) for k, c in enumerate(coefficients, 1)])
        table = ",".join(map(self.text, numbers))
        orders = ",".join(map(str, range(1, len(numbers) + 1)))
        return f"SUMPRODUCT({{{table}}}*{wave('{' + orders + '}')})"


def cell_formula(formula: tree.Formula, name: Name) -> str:
    names = holders(name, [f"{chr(ord('A') + k)}2" for k in range(len(formula.inputs))], "cell")
    if wrong := [each for each in names if not _REFERENCE.fullmatch(each)]:
        raise InputError(
            f"{wrong[0]!r:.60} is neither a cell nor a defined name. Give one such as ",
            Option("name", "B2"),
            ".",
        )
    cells = dict(zip(formula.inputs, names, strict=True))
    text, notes = _ExcelWriter(cells).text(formula.value), list(formula.remarks)
    for x, cell in cells.items():
        if x.kind != "numbers":
            notes.append(f"The cell holds a {x.kind.removesuffix('s')}.")
        if x.kind == "dates":  # Excel counts a 29 February 1900, so earlier dates are a day off
            text = f"IF({cell}<{_SERIAL_OF_MARCH_1900},NA(),{text})"
        text = f"IF(ISNUMBER({cell}),{text},NA())"
    text = f"={text}" + "".join(f'+N("{note}")' for note in notes)  # N of text is 0: a comment
    if len(text) > _LENGTH_LIMIT:
        remedy: tuple[str | Option, ...] = ("Fit a lower degree",)
        if len(cells) == 1:
            remedy = (
                "Shorten it with ",
                Option("tolerance", "ERROR", quote=""),
                ", in the units of y",
            )
        raise InputError(
            f"This model needs {len(text):,} characters, and an Excel formula holds "
            f"{_LENGTH_LIMIT:,}. ",
            *remedy,
            ", or export it in another language.",
        )
    return text + "\n"
