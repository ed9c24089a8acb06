"""What a calibrator hands to the writers of source text."""

from polytame.functions.function import Function
from polytame.io.export import PROGRAMS, writer_for
from polytame.io.export.function import sum_formula
from polytame.io.export.tree import Number, apply


def export(
    function: Function, bounded: bool, language: str, name: str | None, dialect: str | None
) -> str:
    """A `bounded` calibrator refuses scores outside [0, 1]."""
    write = writer_for(language, name, dialect, PROGRAMS)
    description = ["A rising map from scores to probabilities, fitted by polytame."]
    description += ["For a score outside [0, 1], {}."] * bounded
    formula = sum_formula(function, "probability", tuple(description))
    (score,), value = formula.inputs, formula.value
    for sign, end in (("<", 0.0), (">", 1.0)) * bounded:
        value = apply("if", apply(sign, score, Number(end)), None, value)
    return write(formula._replace(value=value))
