"""The values of a column as text, for tables and plots."""

import math

import numpy as np

from polytame.functions.inputs import Input, NumberInput
from polytame.inputs.tables import Labels, Values

MISSING = "(missing)"


def level_label(level: str | None) -> str:
    return MISSING if level is None else level


def value_labels(column: Input, values: Values) -> np.ndarray:
    """The text of each checked value."""
    if isinstance(values, Labels):
        return np.array(list(map(level_label, values.levels)), object).take(values.codes)
    assert isinstance(column, NumberInput)
    distinct, codes = np.unique(values, return_inverse=True)
    if distinct.dtype.kind == "M":  # days since 1970 would round the time of day
        text = np.where(np.isnat(distinct), MISSING, np.datetime_as_string(distinct, unit="auto"))
        return text.astype(object).take(codes)
    numbers = column.axis.numbers(distinct).tolist()
    labels = [MISSING if math.isnan(number) else column.axis.show(number) for number in numbers]
    return np.array(labels, object).take(codes)
