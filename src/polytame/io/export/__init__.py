"""A formula as source text.

`function` describes a `Function` as an expression `tree`, with `forms` to choose a safe one for
each polynomial, `blocks` for sums of products and `inputs` for their variables. `writer` holds what
all languages share, and a module for each spells the rest.
"""

from collections.abc import Callable, Collection

from polytame.errors import InputError, Option
from polytame.io.export import excel, latex, procedures, sql
from polytame.io.export.dialects import DIALECTS, OTHER_NAMES
from polytame.io.export.names import Name
from polytame.io.export.tree import Formula
from polytame.polynomial.checks import checked_choice

__all__ = ["PROGRAMS", "Name", "writer_for"]

PROGRAMS = ("python", "c", "sql")  # the languages that have tables and labels
_WRITERS: dict[str, Callable[[Formula, Name], str]] = {
    "python": procedures.python,
    "c": procedures.c,
    "excel": excel.cell_formula,
    "sql": sql.expression,
    "latex": latex.equations,
}


def writer_for(
    language: object, name: Name, dialect: object = None, languages: Collection[str] = _WRITERS
) -> Callable[[Formula], str]:
    """`name` is the function's, or those of the columns or cells that hold the inputs."""
    language = checked_choice(_lower(language), "language", languages)
    names = name if isinstance(name, list | tuple) else [] if name is None else [name]
    if not all(isinstance(each, str) for each in names):
        raise InputError(Option("name"), f" must be text, not {name!r:.60}.")
    if dialect is None:
        return lambda formula: _WRITERS[language](formula, name)
    if language != "sql":
        raise InputError(Option("dialect"), f" is for SQL, but the language is {language}.")
    dialect = OTHER_NAMES.get(str(dialect).lower(), _lower(dialect))
    chosen = DIALECTS[checked_choice(dialect, "dialect", DIALECTS)]
    return lambda formula: sql.expression(formula, name, chosen)


def _lower(word: object) -> object:
    return word.lower() if isinstance(word, str) else word
