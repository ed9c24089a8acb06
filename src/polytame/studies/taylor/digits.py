"""`precision`: how many digits of each Taylor coefficient a regression recovers."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.errors import InputError, Option
from polytame.io.atomic import PathLike
from polytame.polynomial.checks import checked_choice, checked_count, checked_number
from polytame.progress import progress
from polytame.series.stepwise.system import FLOAT_DIGITS
from polytame.studies.checks import checked_choices, checked_counts, checked_list
from polytame.studies.conditions import Conditioning, conditioning
from polytame.studies.functions import Function
from polytame.studies.table import StudyTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("one-pass", "orthogonal", "joint", "nested")
WIDTHS = (2.0, 1.0, *(float(f"{lead}e-{k}") for k in range(1, 7) for lead in (3, 1)))
MOST_ORDER, MOST_DIGITS = 30, 300


@dataclass(frozen=True, repr=False, eq=False)
class Precision:
    """The result of `precision`.

    `table` has a row for each `method`, working `digits`, `width` and `power`, with that
    coefficient's `correct_digits` and the fit's `prediction_error`. `conditioning` compares the
    bases' condition numbers.
    """

    table: StudyTable
    conditioning: Conditioning

    @property
    def summary(self) -> StudyTable:
        """For each method and precision, the worst coefficient at the width that serves it best."""
        size = self.table["power"].max() + 1
        digits = self.table["correct_digits"].reshape(-1, size)
        worst = self.table.where(size * np.arange(len(digits)) + digits.argmin(axis=1))
        best: dict[tuple[str, int], int] = {}
        for row, key in enumerate(zip(worst["method"], worst["digits"], strict=True)):
            if key not in best or digits[row].min() > digits[best[key]].min():
                best[key] = row
        return worst.where(list(best.values()))

    def plot(self, kind: str = "digits", *, path: PathLike | None = None) -> "Figure":
        """Draw the correct "digits" above the prediction error, or the bases' "conditioning"."""
        from polytame.plots.studies.precision import draw_digits

        if checked_choice(kind, "kind", ["digits", "conditioning"]) == "conditioning":
            return self.conditioning.plot(path=path)
        return draw_digits(self.table, path)

    def __repr__(self) -> str:
        return f"The worst coefficient, at the best width\n{self.summary.as_text()}"


def precision(
    f: Function | None = None,
    at: Any = 0,
    order: int = 8,
    widths: Any = WIDTHS,
    methods: Any = METHODS,
    digits: Any = None,
) -> Precision:
    """Count the correct digits of Taylor coefficients that are found by regression.

    Parameters
    ----------
    f, at, order
        As for `taylor`. f is exp by default.
    widths
        Of the intervals centred on `at`. Those on which f has no real value are left out.
    methods
        "one-pass" and "orthogonal" are `stepwise` on 101 even points. "joint" and "nested" are
        `taylor`, which chooses its own intervals, so their rows have no width.
    digits
        Working precisions, where 16 is float64. By default 16, 30 and 60, or 16 alone if f does
        not compute with mpmath.

    Examples
    --------
    >>> study = precision(order=2, widths=1e-3, methods=["one-pass", "orthogonal"], digits=30)
    >>> study.table.where(study.table["power"] == 2)["correct_digits"].round()
    array([0., 8.])
    """
    from polytame.studies.taylor.trials import Trials

    order = checked_count(order, "order", 0, MOST_ORDER)
    methods = checked_choices(methods, "methods", METHODS)
    widths = [*dict.fromkeys(checked_number(w, "widths") for w in checked_list(widths, "widths"))]
    if outside := [width for width in widths if not 1e-100 <= width <= 1e100]:
        raise InputError(
            Option("widths"), f" must lie between 1e-100 and 1e100, but one is {outside[0]:g}."
        )
    if digits is not None:
        digits = [FLOAT_DIGITS if d is None else d for d in checked_list(digits, "digits")]
        digits = checked_counts(digits, "digits", 2, MOST_DIGITS)
    trials = Trials(f, at, order, digits)
    rows = []
    with progress("Fitting series", len(methods) * len(trials.digits)) as advance:
        for method in methods:
            for working in trials.digits:
                if method in ("joint", "nested"):
                    found = [(math.nan, trials.by_taylor(method, working), math.nan)]
                else:
                    found = list(trials.by_steps(method, working, widths))
                for width, counts, error in found:
                    rows += [(method, working, width, *pair, error) for pair in enumerate(counts)]
                advance(1)
    table = StudyTable.of_rows("method digits width power correct_digits prediction_error", rows)
    return Precision(table, conditioning())
