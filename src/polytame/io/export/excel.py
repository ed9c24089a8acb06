"""One spreadsheet formula, from functions that Excel has had since 2007."""

import math
import re

from polytame.errors import InputError
from polytame.functions.axis import UNIT_SECONDS
from polytame.io.export.notation import InlineNotation
from polytame.io.export.recipe import Recipe

_LENGTH_LIMIT = 8192
_SMALLEST = 1e-307  # Excel cannot read a subnormal number
_SERIAL_OF_1970 = 25569
_SERIAL_OF_MARCH_1900 = 61
_DAY = UNIT_SECONDS["days"]
_REFERENCE = re.compile(r"(\w+!)?(\$?[A-Za-z]{1,3}\$?[1-9][0-9]*|[^\W\d][\w.]*)")


class _ExcelNotation(InlineNotation):
    times = "*"

    def magnitude(self, value: float, every_digit: bool) -> str:
        """Excel keeps 15 digits of a typed number, so a longer one is written as a sum."""
        head = f"{value:.15G}" if value >= _SMALLEST else "0"
        rest = value - float(head)
        if not every_digit or abs(rest) < _SMALLEST:
            return head
        fraction, exponent = math.frexp(value)
        return f"2^{exponent - 1}" if fraction == 0.5 else f"({head}{rest:+.3G})"

    def argument(self, x: str) -> str:
        """A cell holds a date or a duration as a number of days."""
        axis = self.recipe.subject.axis
        if not axis.is_time:
            return super().argument(x)
        days, seconds = divmod(axis.origin, _DAY)
        elapsed = self.shifted(x, days + _SERIAL_OF_1970 if axis.kind == "dates" else 0)
        if axis.unit == "days":
            return f"({elapsed}-{seconds}/{_DAY})" if seconds else elapsed
        return f"({self.plus(f'{elapsed}*{_DAY}', -seconds)})"

    def cosines(self, t: str) -> str:
        values = self.recipe.coefficients[1:]
        table = ",".join(self.number(value, False) for value in values)
        orders = "{" + ",".join(str(k + 1) for k in range(len(values))) + "}"
        terms = f"{{{table}}}*COS({orders}*ACOS(MAX(-1,MIN(1,{t}))))"
        if self.recipe.subject.extrapolate == "polynomial":
            terms += f"*COSH({orders}*ACOSH(MAX(1,ABS({t}))))"
        return f"SUMPRODUCT({terms})"


def formula(recipe: Recipe, cell: str | None) -> str:
    cell = "A2" if cell is None else cell
    if not _REFERENCE.fullmatch(cell):
        raise InputError(
            f'{cell!r:.60} is neither a cell nor a defined name. Give one such as name="B2".'
        )
    notation, axis = _ExcelNotation(recipe), recipe.subject.axis
    u = notation.argument(cell)
    text = notation.polynomial(u)
    for condition, value in reversed(notation.outside(u)):
        text = f"IF({condition},{value or 'NA()'},{text})"
    for sign, bound in notation.cutoffs():
        text = f"{'MAX' if sign == '<' else 'MIN'}({bound},{text})"
    if axis.log:
        text = f"IF({cell}>0,{text},NA())"
    notes = list(recipe.subject.remarks)
    if axis.is_time:
        notes.append(f"The cell holds a {axis.kind.removesuffix('s')}.")
    if axis.kind == "dates":  # Excel counts a 29 February 1900, so earlier dates are a day off
        text = f"IF({cell}<{_SERIAL_OF_MARCH_1900},NA(),{text})"
    text = f"=IF(ISNUMBER({cell}),{text},NA())".replace(" ", "")
    text += "".join(f'+N("{note}")' for note in notes)  # N of text is 0: a formula's only comment
    if len(text) > _LENGTH_LIMIT:
        raise InputError(
            f"This degree-{recipe.frame.degree} curve needs {len(text):,} characters, and an Excel "
            f"formula holds {_LENGTH_LIMIT:,}. Shorten it with tolerance=ERROR, in the units of y, "
            "or export it in another language."
        )
    return text + "\n"
