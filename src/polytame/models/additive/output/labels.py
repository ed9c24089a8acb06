"""The values of a column as text, for tables and plots."""

import math

import numpy as np

from polytame.functions.axis import NUMBERS
from polytame.functions.inputs import Input, NumberInput
from polytame.inputs.tables import Labels, Values

MISSING = "(missing)"


def level_label(level: str | None) -> str:
    return MISSING if level is None else level


def number_label(column: NumberInput, number: float) -> str:
    if math.isnan(number):
        return MISSING
    if column.axis == NUMBERS and number % 1 and float(single := np.float32(number)) == number:
        number = float(str(single))  # 0.1, if that is what float32 made of it
    return column.axis.show(number, 15)


def value_labels(column: Input, values: Values) -> np.ndarray:
    """The text of each checked value."""
    if isinstance(values, Labels):
        return np.array(list(map(level_label, values.levels)), object).take(values.codes)
    assert isinstance(column, NumberInput)
    distinct, codes = np.unique(values, return_inverse=True)
    if distinct.dtype.kind == "M":  # days since 1970 would round the time of day
        text = np.where(np.isnat(distinct), MISSING, np.datetime_as_string(distinct, unit="auto"))
        return text.astype(object).take(codes)
    labels = [number_label(column, number) for number in column.axis.numbers(distinct).tolist()]
    return np.array(labels, object).take(codes)
