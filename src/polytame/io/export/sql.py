"""One SQL expression, which SQLite and DuckDB read alike."""

import re

from polytame.errors import InputError
from polytame.io.export.notation import InlineNotation
from polytame.io.export.recipe import Recipe

_TERMS_PER_BRACKET = 32  # a long flat sum is a deep tree, and databases limit the depth


class _SqlNotation(InlineNotation):
    def __init__(self, recipe: Recipe, column: str) -> None:
        super().__init__(recipe)
        self.column = column

    def magnitude(self, value: float, every_digit: bool) -> str:
        """Without an exponent, a literal is a DECIMAL."""
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def alias(self, word: str) -> str:
        """A name that does not hide the user's column."""
        return f"{word}_" if word == self.column.lower() else word

    def cosines(self, t: str) -> str:
        angle, growth, mapped = map(self.alias, ("angle", "growth", "t"))
        clipped = f"CASE WHEN {mapped} < -1 THEN -1 WHEN {mapped} > 1 THEN 1 ELSE {mapped} END"
        columns, term = f"ACOS({clipped}) AS {angle}", f"COS({{0}} * {angle})"
        if self.recipe.subject.extrapolate == "polynomial":
            size = f"CASE WHEN ABS({mapped}) > 1 THEN ABS({mapped}) ELSE 1 END"
            columns += f",\n      ACOSH({size}) AS {growth}"
            term += f" * COSH({{0}} * {growth})"
        terms = [
            f"{term.format(order)} * {self.number(value)}"
            for order, value in enumerate(self.recipe.coefficients)
        ][:0:-1]
        plus, starts = "\n      + ", range(0, len(terms), _TERMS_PER_BRACKET)
        total = plus.join(f"({plus.join(terms[k : k + _TERMS_PER_BRACKET])})" for k in starts)
        source = f"(SELECT {columns}\n      FROM (SELECT {t} AS {mapped}) AS mapped) AS angles"
        return f"(SELECT\n      {total}\n    FROM {source})"


def expression(recipe: Recipe, column: str | None) -> str:
    column = recipe.subject.names[0] if column is None else column
    if not column or re.search("[\0\ud800-\udfff]", column):
        raise InputError(f'{column!r:.60} cannot name an SQL column. Give one such as name="x".')
    notation, quoted = _SqlNotation(recipe, column), '"' + column.replace('"', '""') + '"'
    x = f"CAST({quoted} AS DOUBLE PRECISION)"
    # SQLite casts text to 0, and reads the name of a column that is not there as text.
    known = f"{quoted} = {x} AND ABS({x}) < 1e308"
    if recipe.subject.axis.log:
        known += f" AND {x} > 0"
        x = f"CASE WHEN {x} > 0 THEN {x} END"  # a subquery may run for rows that CASE passes over
    u = notation.argument(x)
    value = notation.polynomial(u)
    if cases := notation.outside(u):
        lines = "".join(f"  WHEN {when} THEN {then or 'NULL'}\n" for when, then in cases)
        value = f"CASE\n{lines}  ELSE {value}\nEND"
    if cutoffs := notation.cutoffs():
        y = notation.alias("y")
        lines = "".join(f"WHEN {y} {sign} {bound} THEN {bound} " for sign, bound in cutoffs)
        value = f"(SELECT CASE {lines}ELSE {y} END FROM (SELECT {value} AS {y}) AS uncut)"
    comments = "".join(f"-- {line}\n" for line in recipe.comments("the result is NULL"))
    return f"{comments}CASE WHEN {known} THEN\n{value}\nEND\n"
