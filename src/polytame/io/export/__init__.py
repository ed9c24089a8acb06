"""A curve as source text.

`recipe` chooses a numerically safe form, `notation` writes its pieces, and a module for each
language puts them together.
"""

from polytame.errors import InputError
from polytame.io.export import excel, latex, procedures, sql
from polytame.io.export.recipe import Subject, recipe_for

__all__ = ["Subject", "checked_language", "source_text"]

_WRITERS = {
    "python": procedures.python,
    "c": procedures.c,
    "excel": excel.formula,
    "sql": sql.expression,
    "latex": latex.equations,
}


def checked_language(language: object) -> str:
    if not isinstance(language, str) or language.lower() not in _WRITERS:
        raise InputError(f"language must be one of {', '.join(_WRITERS)}, not {language!r:.60}.")
    return language.lower()


def source_text(subject: Subject, language: str, name: str | None) -> str:
    """`name` is the function's, or that of the column or cell that holds x."""
    if name is not None and not isinstance(name, str):
        raise InputError(f"name must be text, not {name!r:.60}.")
    return _WRITERS[language](recipe_for(subject), name)
