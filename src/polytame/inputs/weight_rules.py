"""Weights that follow from x or y, as analytical laboratories state them."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option, RowIndex

WEIGHT_RULES = ("1/x", "1/x^2", "1/y", "1/y^2")


class WeightRule(NamedTuple):
    """A weight of 1 / variable^power, where the variable is the user's own x or y.

    Examples
    --------
    >>> WeightRule.named("1/x^2").weights([1, 2])
    array([1.  , 0.25])
    """

    name: str
    variable: str
    power: int

    @classmethod
    def named(cls, name: str) -> "WeightRule":
        return cls(name, name[2], 2 if name.endswith("^2") else 1)

    def column(self, x: Any, y: Any) -> Any:
        """The one of the two whose values the other methods take."""
        return x if self.variable == "x" else y

    def weights(self, values: Any) -> Array:
        """Those that `refuse_unsuited` would refuse are not positive, or not finite."""
        with np.errstate(all="ignore"):
            return np.asarray(1 / np.asarray(values, float) ** self.power)

    def relative_sd(self, values: Any) -> Array:
        """1/√weight for new readings. These may fall at or below zero, so their size counts."""
        return np.asarray(np.abs(np.asarray(values, float)) ** (self.power / 2))

    def refuse_times(self, x: np.ndarray) -> None:
        if self.variable == "x" and x.dtype.kind in "Mm":
            raise InputError(
                Option("weights", self.name),
                " needs x as numbers, not dates or durations. Give a weight for each row.",
            )

    def refuse_unsuited(self, values: np.ndarray, counted: Any, start: int) -> None:
        """Name the first of the `counted` rows that the rule gives no weight."""
        weights = self.weights(values)
        if not (wrong := counted & ~((weights > 0) & (weights < np.inf))).any():
            return
        value, variable = float(values[wrong.argmax()]), self.variable
        if value == 0 or (value < 0 and self.power == 1):
            need = f"positive {variable}" if self.power == 1 else f"{variable} other than 0"
            remedy = "Leave that out, as is usual for a blank, or give a weight for each row."
        else:
            need, remedy = "weights that float64 can hold", f"Give {variable} in other units."
        raise InputError(
            Option("weights", self.name),
            f" needs {need}, but {variable} is {value:g} in ",
            RowIndex(start + wrong.argmax()),
            f". {remedy}",
        )


def rule_in(weights: Any) -> WeightRule | None:
    """The rule that the user's `weights` name; None if they are numbers, even as text."""
    if not isinstance(weights, str) or _is_number(weights):
        return None
    name = "".join(weights.lower().split()).replace("**", "^").replace("²", "^2")
    if name not in WEIGHT_RULES:
        raise InputError(
            Option("weights", weights[:60]),
            f" is not one of the rules {', '.join(WEIGHT_RULES)}. "
            "Use one of them, or a column of weights.",
        )
    return WeightRule.named(name)


def _is_number(text: str) -> bool:
    try:
        Fraction(text.lower().partition("e")[0])
    except (ValueError, ZeroDivisionError):
        return False
    return True
