"""`cross_validation`: compare bases and strengths on data, which have no true curve."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.io.atomic import PathLike
from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.checks import checked_choice, checked_count, checked_degree, checked_seed
from polytame.polynomial.convert import conversion_matrix
from polytame.priors.penalties import Penalty, Ridge
from polytame.progress import progress
from polytame.studies.candidates import RidgePath, checked_candidates, least_rows, tabulated
from polytame.studies.checks import DEGREE_LIMIT
from polytame.studies.data import checked_points, least_squares_summary, unit_of
from polytame.studies.running import study_conditions
from polytame.studies.table import StudyTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FOLDS = 100
FREE_CONSTANT_RIDGE = Ridge()


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation:
    """The result of `cross_validation`.

    `table` has a row for each basis and alpha, with `error`, the mean squared error on held-out
    rows, and `error_se`, its standard error from the scatter among folds.
    """

    table: StudyTable

    @property
    def summary(self) -> StudyTable:
        """Each basis's row of least error."""
        return self.table.where(least_rows(self.table, self.table["error"]))

    def plot(self, kind: str = "errors", *, path: PathLike | None = None) -> "Figure":
        """Draw each basis's error against alpha."""
        from polytame.plots.studies.bases import draw_validation

        checked_choice(kind, "kind", ["errors"])
        return draw_validation(self.table, path)

    def __repr__(self) -> str:
        return f"Least cross-validated squared error in each basis\n{self.summary.as_text()}"


@study_conditions()
def cross_validation(
    x: Any,
    y: Any,
    degree: int = 20,
    bases: Any = (*BASES, "automatic"),
    alphas: Any = None,
    folds: int = 10,
    penalty: Penalty = FREE_CONSTANT_RIDGE,
    seed: int = 0,
    domain: Any = None,
) -> CrossValidation:
    """Compare bases and strengths by their error on rows that a fit has not seen.

    Parameters
    ----------
    x, y, domain
        As for `fit`.
    degree, bases, alphas
        As for `bias_variance`.
    folds, seed
        Row i is held out in fold ``default_rng(seed).permutation(rows)[i] % folds``.
    penalty
        By default a ridge that leaves the constant free, so the origin of y does not matter.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> cross_validation(x, np.exp(x), 5, "legendre", [0, 1, 10]).summary["alpha"]
    array([0.])
    """
    degree, seed = checked_degree(degree, DEGREE_LIMIT), checked_seed(seed)
    x, y, domain = checked_points(x, y, domain)
    folds = min(checked_count(folds, "folds", 2, MOST_FOLDS), x.size)
    candidates = checked_candidates(bases, alphas, penalty, degree, domain)
    fold_of = np.random.default_rng(seed).permutation(x.size) % folds
    distinct = _fewest_distinct(x, fold_of)
    if distinct < 2:
        raise InputError("With a fold held out, x does not vary. Use more distinct x values.")
    for candidate in candidates:
        if isinstance(candidate, RidgePath):
            candidate.require_distinct(distinct)

    unit, working = unit_of(y), Basis("chebyshev", degree, domain)
    y = y / unit
    parts = [least_squares_summary(x[fold_of == k], y[fold_of == k], working) for k in range(folds)]
    factors, projections, remainders = map(np.array, zip(*parts, strict=True))
    sums = [np.empty((len(candidate.alphas), folds)) for candidate in candidates]
    with progress("Holding out folds", folds) as advance:
        for k in range(folds):
            others, held_out = np.arange(folds) != k, fold_of == k
            design, target = np.vstack(factors[others]), projections[others].reshape(1, -1)
            for candidate, squares in zip(candidates, sums, strict=True):
                if isinstance(candidate, RidgePath):
                    change = conversion_matrix(candidate.basis, working)
                    fitted = candidate.solve((design @ change)[None], target, factors[k] @ change)
                    residuals = fitted[:, 0] - projections[k]
                    squares[:, k] = np.square(residuals).sum(axis=1) + remainders[k]
                else:
                    fit = candidate.fit(x[~held_out], y[~held_out])
                    squares[:, k] = np.square(fit(x[held_out]) - y[held_out]).sum()
            advance(1)
    measures = [_mean_and_error(squares, np.bincount(fold_of)) * unit**2 for squares in sums]
    return CrossValidation(tabulated(candidates, "error error_se", measures))


def _fewest_distinct(x: Array, fold_of: np.ndarray) -> int:
    """The distinct x that are left when the fold with the most of its own is held out."""
    order = np.argsort(x)
    starts = np.flatnonzero(np.diff(x[order], prepend=-np.inf))
    low, high = (end.reduceat(fold_of[order], starts) for end in (np.minimum, np.maximum))
    return int(starts.size - np.bincount(low[low == high], minlength=1).max())


def _mean_and_error(squares: Array, counts: np.ndarray) -> Array:
    error = (squares / counts).std(axis=1, ddof=1) / np.sqrt(counts.size)
    return np.column_stack([squares.sum(axis=1) / counts.sum(), error])
