"""`bias_variance`: refit a known curve on many random samples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.io.atomic import PathLike
from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.checks import (
    checked_choice,
    checked_count,
    checked_degree,
    checked_number,
    checked_seed,
)
from polytame.polynomial.convert import conversion_matrix
from polytame.priors.penalties import Penalty, Ridge
from polytame.progress import progress
from polytame.studies.candidates import RidgePath, checked_candidates, least_rows, tabulated
from polytame.studies.checks import DEGREE_LIMIT, checked_span
from polytame.studies.curve_moments import CurveMoments
from polytame.studies.data import unit_of
from polytame.studies.functions import Function, kinked, values_of
from polytame.studies.running import study_conditions
from polytame.studies.table import StudyTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID_POINTS = 1_000
MOST_POINTS, MOST_REPEATS = 100_000, 10_000_000
TEXTBOOK_RIDGE = Ridge(shrink_constant=True)
PICTURES = ("trade-off", "fits", "along-x")
_BATCH_ENTRIES = 2**17  # so that a batch's arrays stay in the processor's cache


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance:
    """The result of `bias_variance`.

    `table` has a row for each basis and alpha, with `bias2`, `variance`, their sum `error`, and
    the Monte Carlo standard errors `bias2_se`, `variance_se` and `error_se`.
    """

    table: StudyTable
    _grid: Array
    _truth: Array
    _unit: float
    _settings: list[tuple[CurveMoments, int]]

    @property
    def summary(self) -> StudyTable:
        """Each basis's row of least error."""
        return self.table.where(least_rows(self.table, self.table["error"]))

    def plot(
        self, kind: str = "trade-off", *, alpha: float | None = None, path: PathLike | None = None
    ) -> "Figure":
        """Draw the "trade-off", 100 of the "fits", or bias and variance "along-x".

        The last two show each basis at its best strength, or at the one nearest to `alpha`.
        """
        from polytame.plots.studies import bases as plots

        if checked_choice(kind, "kind", PICTURES) == "trade-off":
            return plots.draw_trade_off(self.table, path)
        score = self.table["error"]
        if alpha is not None:
            logs = np.log(
                np.maximum([checked_number(alpha, "alpha"), *self.table["alpha"]], 1e-300)
            )
            score = np.nan_to_num(np.abs(logs[1:] - logs[0]), nan=np.inf)
        panels, unit = [], self._unit
        for row in least_rows(self.table, score):
            moments, setting = self._settings[row]
            curves, mean, variance = moments.along_x(setting)
            names = self.table["basis"][row], self.table["alpha"][row]
            panels.append(plots.Panel(*names, curves * unit, mean * unit, variance * unit**2))
        draw = plots.draw_fits if kind == "fits" else plots.draw_along_x
        return draw(self._grid, self._truth, panels, path)

    def __repr__(self) -> str:
        return f"Least bias2 + variance in each basis\n{self.summary.as_text()}"


@study_conditions()
def bias_variance(
    f: Function = kinked,
    degree: int = 20,
    n: int = 40,
    bases: Any = BASES,
    alphas: Any = None,
    repeats: int = 1_000,
    noise: float = 0.0,
    penalty: Penalty = TEXTBOOK_RIDGE,
    seed: int = 0,
    domain: Any = (-1.0, 1.0),
) -> BiasVariance:
    """Fit f on many random samples, and average squared bias and variance over 1,000 even points.

    Parameters
    ----------
    f
        The true curve: a function of an array or of one number.
    degree, n, repeats
        The degree of each fit, the points in a sample, and the number of samples.
    bases
        Names of bases. "automatic" adds a row for ``pt.fit(x, y)``.
    alphas
        The strengths, by default ``geomspace(1e-8, 1e2, 64)``, or the penalty's own if it has one.
        0 is plain least squares, and an entry None lets each fit choose its strength.
    noise
        The standard deviation of normal noise on y.
    penalty
        By default the textbook ridge, which shrinks the constant too.
    seed
        Samples are the rows of ``default_rng(seed).uniform(*domain, (repeats, n))``, and their
        noise those of ``default_rng([seed, 1]).normal(0, noise, (repeats, n))``.

    Examples
    --------
    >>> study = bias_variance(bases=["bernstein"], alphas=[100])
    >>> study.table["bias2"].round(2)
    array([0.65])
    """
    degree, domain = checked_degree(degree, DEGREE_LIMIT), checked_span(domain)
    n, seed = checked_count(n, "n", 2, MOST_POINTS), checked_seed(seed)
    repeats = checked_count(repeats, "repeats", 2, MOST_REPEATS)
    if (noise := checked_number(noise, "noise")) < 0:
        raise InputError(Option("noise"), f" is a standard deviation, so it cannot be {noise:g}.")
    candidates = checked_candidates(bases, alphas, penalty, degree, domain)
    grid = np.linspace(domain[0], domain[1], GRID_POINTS)
    working = Basis("chebyshev", degree, domain)
    truth = values_of(f, grid)
    unit = unit_of(truth, noise)
    # On an orthonormal frame, a polynomial's few coordinates stand in for all its grid values.
    frame, to_frame = np.linalg.qr(working.rows(grid))
    all_moments = []
    for candidate in candidates:
        if isinstance(candidate, RidgePath):
            candidate.require_distinct(n)
        own_frame = frame if isinstance(candidate, RidgePath) else None
        all_moments.append(CurveMoments(own_frame, truth / unit, len(candidate.alphas)))

    x_rng, noise_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    longest = max(n, *(len(candidate.alphas) for candidate in candidates))
    batch = int(np.clip(_BATCH_ENTRIES // (longest * (degree + 1)), 1, 100))
    with progress("Fitting samples", repeats * len(candidates)) as advance:
        for done in range(0, repeats, batch):
            x = x_rng.uniform(domain[0], domain[1], (min(batch, repeats - done), n))
            y = (values_of(f, x) + noise_rng.normal(0, noise, x.shape)) / unit
            for candidate, moments in zip(candidates, all_moments, strict=True):
                if isinstance(candidate, RidgePath):
                    designs = candidate.basis.rows(x.ravel()).reshape(*x.shape, -1)
                    readout = to_frame @ conversion_matrix(candidate.basis, working)
                    moments.add(candidate.solve(designs, y, readout))
                else:
                    fits = map(candidate.fit, x, y)
                    moments.add(np.array([[fit(grid) for fit in fits]]))
                advance(len(x))

    measures = [moments.measures() * unit**2 for moments in all_moments]
    table = tabulated(candidates, "bias2 variance error bias2_se variance_se error_se", measures)
    settings = [(s, k) for s, m in zip(all_moments, measures, strict=True) for k in range(len(m))]
    return BiasVariance(table, grid, truth, unit, settings)
