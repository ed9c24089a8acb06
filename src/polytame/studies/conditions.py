"""`conditioning`: how nearly dependent each basis's functions are on some points."""

import math
from collections.abc import Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.io.atomic import PathLike
from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.checks import checked_choice, checked_count
from polytame.polynomial.convert import conversion_matrix
from polytame.studies.checks import DEGREE_LIMIT
from polytame.studies.data import checked_points, least_squares_summary
from polytame.studies.running import study_conditions
from polytame.studies.table import StudyTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_MEASURABLE = 1e15


@dataclass(frozen=True, repr=False, eq=False)
class Conditioning:
    """The result of `conditioning`.

    `table` has a row for each `basis` and `degree`. `condition` is infinite above 1e15, where
    float64 cannot tell the matrix from a singular one.
    """

    table: StudyTable

    @property
    def summary(self) -> StudyTable:
        """A column for each basis."""
        columns = {name: self.table["condition"][self.table["basis"] == name] for name in BASES}
        return StudyTable(degree=np.unique(self.table["degree"]), **columns)

    def plot(self, kind: str = "conditioning", *, path: PathLike | None = None) -> "Figure":
        """Draw each basis's condition number against the degree."""
        from polytame.plots.studies.precision import draw_conditioning

        checked_choice(kind, "kind", ["conditioning"])
        return draw_conditioning(self.table, path)

    def __repr__(self) -> str:
        return f"Condition number of each basis\n{self.summary.as_text()}"


@study_conditions()
def conditioning(x: Any = None, degree: int = 30, domain: Any = None) -> Conditioning:
    """The condition number of each basis's matrix on x, at the degrees from 1 to `degree`.

    x is by default 1,000 even points, and `domain` its range.

    Examples
    --------
    >>> conditioning(degree=10).summary["power"][-1].round(-2)
    np.float64(3100.0)
    """
    degree = checked_count(degree, "degree", 1, DEGREE_LIMIT)
    x = np.linspace(-1, 1, 1_000) if x is None else x
    x, y, domain = checked_points(x, np.zeros(len(x) if isinstance(x, Sized) else 0), domain)
    working = Basis("chebyshev", degree, domain)
    factor, rows = least_squares_summary(x, y, working)[0], []
    for name in BASES:
        for lower in range(1, degree + 1):
            change = conversion_matrix(Basis(name, lower, domain), working.truncated(lower))
            condition = np.linalg.cond(factor[:, : lower + 1] @ change)
            rows.append((name, lower, condition if condition < _MOST_MEASURABLE else math.inf))
    return Conditioning(StudyTable.of_rows("basis degree condition", rows))
