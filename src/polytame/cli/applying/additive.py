"""`polytame predict` with an additive model."""

import argparse
import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from polytame.cli import console, messages, reading
from polytame.cli.parser import UsageError, refuse_options
from polytame.errors import InputError

if TYPE_CHECKING:
    from polytame.io.tables import Column, Table
    from polytame.models.additive.model import AdditiveModel


def run(arguments: argparse.Namespace, model: "AdditiveModel") -> None:
    import numpy as np

    from polytame.cli.columns import as_json, show_csv

    table, exposure = _read(arguments, model)
    columns = [
        _as_flags(column, table) if _is_flag(own) else column
        for own, column in zip(model.columns, table.columns.values(), strict=False)
    ]
    data = {
        own.name: reading.as_input(_in_known_words(column, own))
        for own, column in zip(model.columns, columns, strict=True)
    }
    lines, lacking = table.lines, np.zeros(len(table.lines), bool)
    if (exposures := table.columns.get("exposure")) is not None:
        lacking = exposures.gaps()
        exposure, table = (
            np.where(lacking, 1.0, exposures.values),
            table.complete_rows(["exposure"]),
        )
    with messages.naming_lines(table.unit, lines):
        mean, limits, odds = model.predict(data, exposure), {}, {}
    if model.family.classes:
        labels = model.class_labels
        odds = {f"P({label})": column for label, column in zip(labels, mean.T, strict=True)}
        kept = labels if arguments.json else list(map(str, labels))
        predictions = np.array(kept, object)[mean.argmax(axis=1)]
    else:
        predictions = np.where(lacking, np.nan, mean)
    if arguments.band:
        level = 0.95 if arguments.level is None else arguments.level
        ends = zip(
            ("lower", "upper"), model.prediction_interval(data, level, exposure), strict=True
        )
        limits = {end: own if odds else np.where(lacking, np.nan, own) for end, own in ends}
    reasons = {} if arguments.reasons is None else _reasons(model, data, arguments.reasons)
    names = [column.name for column in columns]
    if arguments.json:
        result: dict[str, Any] = {"x_names": names, "y_name": model.target}
        result |= as_json({"predictions": predictions} | ({} if odds else limits) | reasons)
        if odds:
            result |= {"classes": model.class_labels, "probabilities": mean.tolist()}
            result |= {end: own.tolist() for end, own in limits.items()}
        console.show_json(result | reading.facts_on(table))
        return
    if odds:
        places = list(enumerate(odds))
        limits = {f"{end} {name}": own[:, k] for k, name in places for end, own in limits.items()}
    found = [predictions, *odds.values(), *limits.values(), *reasons.values()]
    titles = [*names, model.target, *odds, *limits, *reasons]
    show_csv(titles, [*(c.cells() for c in columns), *found])
    reading.tell_of_rows(table)


def _reasons(model: "AdditiveModel", data: dict[str, Any], top: int) -> dict[str, Any]:
    """Three columns for each rank, so that there is still a line for each row."""
    import numpy as np

    table, count = model.reasons(data, top), min(top, len(model.terms))
    return {
        f"{name}_{rank + 1}": np.array(table[name][rank::count], kind)
        for rank in range(count)
        for name, kind in (("term", object), ("value", object), ("contribution", float))
    }


def _read(arguments: argparse.Namespace, model: "AdditiveModel") -> tuple["Table", Any]:
    """The model's columns, with any of exposures; and the exposure, if it is one number."""
    from polytame.functions.inputs import CategoryInput
    from polytame.io.tables import Wanted, is_value, read_table

    refuse_options(arguments, "by simultaneous weight sigma", "with an additive model")
    if arguments.band == "confidence" and not model.family.classes:
        raise UsageError("An additive regression gives only --band prediction.")
    if not model.family.has_log_link:
        refuse_options(arguments, "exposure", "without the Poisson, Gamma or Tweedie family")
    names = [column.name for column in model.columns]
    file, *more = arguments.inputs or ["-"]
    typed = file == "-" and sys.stdin and sys.stdin.isatty()
    if more or typed or (is_value(file) and not os.path.exists(file)):
        raise UsageError(f"An additive model needs one file, with {console.listed(names, 30)}.")
    if len(arguments.x) not in (0, len(names)):
        raise UsageError(f"Give --x once for each of {console.listed(names, 30)}, in that order.")
    wanted = {
        f"x {k}": Wanted(name, text=True)
        if isinstance(own, CategoryInput) or _is_flag(own)
        else Wanted(name, dates=own.axis.is_time)
        for k, (name, own) in enumerate(zip(arguments.x or names, model.columns, strict=True))
    }
    numbers, columns = reading.numbers_and_columns(arguments, "exposure")
    table = read_table(file, wanted | columns, reading.options_from(arguments))
    return table, numbers.get("exposure")


def _is_flag(own: Any) -> bool:
    """Whether the model's column held just 0 and 1, as a data frame's booleans become."""
    from polytame.functions.inputs import NumberInput
    from polytame.models.additive.column import rank_scale

    is_number = isinstance(own, NumberInput)
    return is_number and rank_scale(own).knots.tolist() == [0, 1] and not own.axis.is_time


def _as_flags(column: "Column", table: "Table") -> "Column":
    import numpy as np

    from polytame.io.tables import read_values

    values, truths = np.full(column.values.size, np.nan), {"true": "1", "false": "0"}
    for label, rows in column.rows_by_label().items():
        try:
            values[rows] = read_values([truths.get(label.lower(), label)])[0]
        except InputError:
            complaint = f"{label[:60]!r} is not a number, true or false"
            raise reading.cell_error(table, column, rows[0], complaint) from None
    return replace(column, values=values, labels=None)


def _in_known_words(column: "Column", trained: Any) -> "Column":
    """Match NA to a gap, 1.0 to 1 and TRUE to true, and say which categories are still new."""
    from polytame.inputs.tables import label_of
    from polytame.io.tables.cells.kinds import is_missing
    from polytame.io.tables.cells.numbers import read_number

    def plain(label: str | None) -> str | None:
        if label is None or is_missing(label):
            return None
        if number := read_number(label, "."):
            is_integer = number.value.lstrip("+-").isdecimal() and len(number.value) < 40
            return label_of(int(number.value) if is_integer else float(number.value))
        return label.lower() if label.lower() in ("true", "false") else label

    if column.labels is None:
        return column
    known, alike = set(trained.levels), {plain(level): level for level in trained.levels}
    alike |= {None: None} if None in known else {}

    def matched(label: str) -> str | None:
        if label in known:
            return label
        if (word := plain(label)) in alike:
            return cast(str | None, alike[word])
        return label if (code := trained.code_of(word)) < 0 else trained.levels[code]

    labels = list(map(matched, column.labels))
    if new := [label for label in labels if label is not None and label not in known]:
        console.tell(
            f"warning: The model has not seen {console.listed(new)} in {column.name!r}, "
            "and gives such rows a typical effect."
        )
    return replace(column, labels=labels)  # type: ignore[arg-type]
