"""A formula as source text.

`function` describes a `Function` as an expression `tree`, with `forms` to choose a safe one for
each polynomial. `writer` holds what all languages share, and a module for each spells the rest.
"""

from collections.abc import Callable

from polytame.errors import InputError, Option
from polytame.io.export import excel, latex, procedures, sql
from polytame.io.export.tree import Formula
from polytame.polynomial.checks import checked_choice

_WRITERS = {
    "python": procedures.python,
    "c": procedures.c,
    "excel": excel.cell_formula,
    "sql": sql.expression,
    "latex": latex.equations,
}


def writer_for(language: object, name: object) -> Callable[[Formula], str]:
    """`name` is the function's, or that of the column or cell that holds x."""
    language = language.lower() if isinstance(language, str) else language
    write = _WRITERS[checked_choice(language, "language", _WRITERS)]
    if name is not None and not isinstance(name, str):
        raise InputError(Option("name"), f" must be text, not {name!r:.60}.")
    return lambda formula: write(formula, name)
