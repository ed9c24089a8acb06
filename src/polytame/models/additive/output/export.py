"""What an additive model hands to the writers of source text."""

import numpy as np

from polytame.errors import InputError, Option
from polytame.inputs.tables import label_of
from polytame.io.export import PROGRAMS, Name, writer_for
from polytame.io.export.function import sum_formula
from polytame.io.export.tree import Formula, Number, apply
from polytame.models.additive.effects import Effects


def export(model: Effects, language: str, name: Name, dialect: str | None, label: object) -> str:
    write = writer_for(language, name, dialect, PROGRAMS)
    q = model.family.quantile
    kind = f"{q:g} quantile" if q else f"{model.family.name} family"
    description: tuple[str, ...] = (
        f"An additive model of the {kind}, fitted by polytame.",
        "It takes missing values and unseen levels as its predictions do.",
    )
    function, target, output = model.function, model.target, 0
    if model.family.classes:
        position = _position(model, label)
        target = f"P({target} = {model.class_labels[position]})"
        if model.family.outputs > 1:
            output = position
        elif position == 0:
            function = function.with_outputs(np.negative)
    elif label is not None:
        raise InputError(Option("label"), " chooses a class, and this model is no classifier.")
    elif model.exposure is not None and model.exposure.column is not None:
        return write(
            _times_input(sum_formula(function, target, description), model.exposure.column)
        )
    elif model.family.has_log_link:
        description += ("The result is the mean for an exposure of 1.",)
    return write(sum_formula(function, target, description, output))


def _times_input(rate: Formula, index: int) -> Formula:
    """The exposure, which must be positive."""
    exposure = rate.inputs[index]
    total = apply("*", rate.value, exposure)
    return rate._replace(value=apply("if", apply(">", exposure, Number(0.0)), total, None))


def _position(model: Effects, label: object) -> int:
    """Of the class whose probability is wanted."""
    labels = list(map(label_of, model.class_labels))
    if label is None and len(labels) == 2:
        return 1
    if label is None or label_of(label) not in labels:
        raise InputError(
            f"The classes are {', '.join(map(repr, model.class_labels)):.300}. "
            "Choose the one whose probability you want, as with ",
            Option("label", model.class_labels[-1]),
            ".",
        )
    return labels.index(label_of(label))
