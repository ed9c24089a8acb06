"""`representation_gap`: what rising Bernstein coefficients miss of the rising polynomials."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError
from polytame.io.atomic import PathLike
from polytame.models.curve.fitting import fit
from polytame.polynomial.checks import checked_choice, checked_count, checked_seed
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.random import random_polynomial
from polytame.progress import progress
from polytame.solve.model import CONSTRAINED_DEGREE_LIMIT
from polytame.studies.checks import checked_counts, checked_span
from polytame.studies.data import checked_points, unit_of
from polytame.studies.functions import Function, values_of
from polytame.studies.rising import SEARCH_LIMIT, rising_degree
from polytame.studies.running import study_conditions
from polytame.studies.table import StudyTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 1_000
MOST_DEGREE, MOST_REPEATS = 30, 10_000
_GALLERY_DEGREES, _GALLERY_CURVES = 4, 8


@dataclass(frozen=True, repr=False, eq=False)
class RepresentationGap:
    """The result of `representation_gap`.

    `table` has a row for each `degree`, `draw`, `method` and `fit_degree`. `error` is the RMS
    residual over the standard deviation of y. `rising_degree` is the lowest degree at which the
    polynomial's Bernstein coefficients rise, or infinity if none up to 10,000 will do.
    """

    table: StudyTable
    _seed: int

    @property
    def summary(self) -> StudyTable:
        """Over the draws: the errors, and the share whose coefficients rise at `fit_degree`."""
        names, rows = ("degree", "method", "fit_degree"), []
        for key in dict.fromkeys(zip(*(self.table[name].tolist() for name in names), strict=True)):
            matches = [self.table[name] == value for name, value in zip(names, key, strict=True)]
            part = self.table.where(np.all(matches, axis=0))
            needed = part["rising_degree"]
            share = math.nan if key[1] == "exact" else np.mean(needed <= key[2])
            errors = np.median(part["error"]), part["error"].max()
            rows.append((*key, *errors, share, np.median(needed)))
        measures = "median_error worst_error share_rising median_rising_degree"
        return StudyTable.of_rows(f"{' '.join(names)} {measures}", rows)

    def plot(self, kind: str = "errors", *, path: PathLike | None = None) -> "Figure":
        """Draw the "errors" and the degrees needed, or a "gallery" of the random polynomials."""
        from polytame.plots.studies import gap as plots

        if checked_choice(kind, "kind", ["errors", "gallery"]) == "errors":
            return plots.draw_gap(self.table, SEARCH_LIMIT, path)
        degrees, x = np.unique(self.table["degree"]).tolist(), np.linspace(-1, 1, 300)
        shown = degrees[:: -math.ceil(len(degrees) / _GALLERY_DEGREES)][::-1]
        gallery = {
            shape: {
                degree: np.array([p(x) for p in _draws(shape, degree, _GALLERY_CURVES, self._seed)])
                for degree in shown
            }
            for shape in ("non-negative", "increasing")
        }
        return plots.draw_gallery(x, gallery, path)

    def __repr__(self) -> str:
        return f"RMS error of monotone fits, over the SD of y\n{self.summary.as_text()}"


@study_conditions()
def representation_gap(
    f: Function | None = None,
    degrees: Any = range(1, 13),
    multiples: Any = (1, 2, 4),
    repeats: int = 20,
    seed: int = 0,
    domain: Any = None,
    *,
    data: tuple[Any, Any] | None = None,
) -> RepresentationGap:
    """Fit rising curves by the exact method, and with rising Bernstein coefficients.

    Parameters
    ----------
    f, data
        A function, or a pair (x, y), in place of random increasing polynomials. One that falls on
        the whole is mirrored. `rising_degree` then describes its exact fit at each degree.
    degrees, multiples
        The exact method works at each degree d, and the other at these multiples of d.
    repeats, seed
        The polynomials of degree d are the first `repeats` that
        ``random_polynomial("increasing", d, seed=rng)`` draws from ``default_rng([seed, d])``.
    domain
        By default (-1, 1), where curves are sampled at 1,000 even points, or the range of the data.

    Examples
    --------
    >>> study = representation_gap(lambda x: x**3 + 0.1 * x, degrees=3, multiples=2)
    >>> study.table["rising_degree"], study.table["error"].round(3)
    (array([32., 32.]), array([0.   , 0.036]))
    """
    degrees, seed = checked_counts(degrees, "degrees", 1, MOST_DEGREE), checked_seed(seed)
    multiples = checked_counts(multiples, "multiples", 1, CONSTRAINED_DEGREE_LIMIT // degrees[-1])
    repeats = checked_count(repeats, "repeats", 1, MOST_REPEATS)
    x, given, domain = _points(f, data, domain)
    rows = []
    total = len(degrees) * (repeats if given is None else 1)
    with progress("Fitting curves", total) as advance:
        for degree in degrees:
            drawn = ((p(x), p) for p in _draws("increasing", degree, repeats, seed, domain))
            for draw, (y, truth) in enumerate(drawn if given is None else [(given, None)]):
                fits = _compare(x, y, domain, truth, degree, multiples)
                rows += [(degree, draw, *row) for row in fits]
                advance(1)
    return RepresentationGap(
        StudyTable.of_rows("degree draw method fit_degree error rising_degree", rows), seed
    )


def _points(f: Function | None, data: Any, domain: Any) -> tuple[Array, Array | None, Domain]:
    if data is None:
        domain = checked_span((-1, 1) if domain is None else domain)
        x = np.linspace(domain[0], domain[1], POINTS)
        if f is None:
            return x, None, domain
        y = values_of(f, x)
    elif f is not None or not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError("Give either a function f or a pair data=(x, y).")
    else:
        x, y, domain = checked_points(data[0], data[1], domain)
    if y.min() == y.max():
        raise InputError("y does not vary, so every method fits it exactly. Use a rising curve.")
    y = (y - y.mean()) / unit_of(y)
    return x, -y if (x - x.mean()) @ y < 0 else y, domain


def _draws(
    shape: str, degree: int, count: int, seed: int, domain: Domain = (-1.0, 1.0)
) -> Iterator[Polynomial]:
    rng = np.random.default_rng([seed, degree])
    return (random_polynomial(shape, degree, domain, seed=rng) for _ in range(count))


def _compare(
    x: Array, y: Array, domain: Domain, truth: Polynomial | None, degree: int, multiples: list[int]
) -> Iterator[tuple[str, int, float, float]]:
    def error(curve: Function) -> float:
        return float(np.sqrt(np.mean(np.square(curve(x) - y)) / y.var()))

    exact = fit(x, y, degree, domain=domain, shape="increasing").single_polynomial
    if truth is None and error(exact) < 1e-5:
        # y is itself such a polynomial, and a plain fit gives it without the constraint's slack.
        truth = fit(x, y, min(degree, np.unique(x).size - 1), domain=domain).single_polynomial
    needed = rising_degree(exact if truth is None else truth)
    yield "exact", degree, error(exact), needed
    for raised in (multiple * degree for multiple in multiples):
        curve = fit(x, y, raised, domain=domain, shape="increasing", shape_method="coefficients")
        yield "coefficients", raised, error(curve), needed
