"""A formula as source text.

`function` describes a `Function` as an expression `tree`, with `forms` to choose a safe one for
each polynomial. `writer` holds what all languages share, and a module for each spells the rest.
"""

from collections.abc import Callable

from polytame.errors import InputError, Option
from polytame.io.export import excel, latex, procedures, sql
from polytame.io.export.tree import Formula

_WRITERS = {
    "python": procedures.python,
    "c": procedures.c,
    "excel": excel.cell_formula,
    "sql": sql.expression,
    "latex": latex.equations,
}


def writer_for(language: object, name: object) -> Callable[[Formula], str]:
    """`name` is the function's, or that of the column or cell that holds x."""
    if not isinstance(language, str) or language.lower() not in _WRITERS:
        raise InputError(
            Option("language"), f" must be one of {', '.join(_WRITERS)}, not {language!r:.60}."
        )
    if name is not None and not isinstance(name, str):
        raise InputError(f"name must be text, not {name!r:.60}.")
    return lambda formula: _WRITERS[language.lower()](formula, name)
