"""Many plain fits made in one pass, and kept as arrays until one is asked for."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.functions.axis import NUMBERS, Axis
from polytame.inputs.columns import is_long
from polytame.kernels.lanes import WIDTH
from polytame.kernels.passes import many
from polytame.kernels.polynomials.powers import in_powers
from polytame.kernels.threads import map_chunks
from polytame.models.curve.coefficients import dust_level
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import Request
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.rows.curve import RowFacts, Sample, mantissa_bits
from polytame.rows.points import Columns, Points
from polytame.solve.solution import Solution, noise_variance
from polytame.summary.passes import MENDED_BY_REFINING

_MOST_ROWS, _HIGHEST_DEGREE = 20_000, 60  # past these, a loop is as quick
_ORDINARY = 1e60  # the kernel does not rescale, so larger and smaller sizes are fitted apart
_UNCHANGED = 1e-11  # of y's size, in the residuals of rows that are still those fitted
_MAPPED = (-1.0, 1.0)
_BLOCK_ENTRIES = 2**17  # of the curves' factors at a time


@dataclass(frozen=True)
class Together:
    """Curves that are not `fitted` need a fit of their own, if only for its error message.

    `tables` has x, y and the weights. They may be the user's own arrays, as a copy would be slow.
    """

    request: Request
    axis: Axis
    weighting: str
    rows: int
    bits: tuple[int, int]
    curves: many.Curves
    fitted: np.ndarray
    tables: Columns

    def fit(self, index: int, names: tuple[str, str]) -> Fit:
        own = self.curves.facts[:, index].tolist()
        low, high, count, largest_y, lightest, heaviest, _, residual_sum, total_sum = own
        degree, is_sigma = self.request.model.degree, self.weighting == "sigma"
        unit = 1 / heaviest if is_sigma else 1.0  # the least sigma has weight 1, as in `pt.fit`
        if total_sum < lightest * (EPSILON * largest_y / 8) ** 2:  # no two y differ by one bit
            residual_sum = total_sum = 0.0
        solution = Solution(
            Basis("chebyshev", degree, (low, high)),
            self.curves.coefficients[:, index].copy(),
            many.inverse_factors(self.curves.moments[:, index, None].copy())[:, :, 0]
            / math.sqrt(unit),
            noise_variance(residual_sum, count - degree - 1, unit if is_sigma else None),
            degree + 1,
            residual_sum * unit,
            total_sum * unit,
            self.curves.low_parts[:, index].copy(),
        )
        sample = self._sample(index, solution, int(count), largest_y, unit)
        if sample is None:
            weights = np.array([] if self.weighting == "equal" else [lightest, heaviest])
            sample = Sample.of_no_rows(weights * unit, self.bits)
        facts = RowFacts(self.axis, self.weighting, self.rows, int(count), 1.0, math.sqrt(unit))
        return self.request.result(solution, facts, sample, names)

    def _sample(
        self, index: int, fit: Solution, count: int, largest_y: float, unit: float
    ) -> Sample | None:
        """The rows that `pt.fit` would keep, unless the user has written over them since."""
        x, y, weights = (table[:, index % table.shape[1]] for table in self.tables)
        gaps = count < self.rows
        points = Points(x, y, weights if weights.size else None, NUMBERS, None, gaps, None, count)
        (x,), y, weights, *_ = points.chunk()
        roots = np.sqrt(weights * unit) if weights.size else np.ones(1)
        with np.errstate(all="ignore"):
            norm = np.linalg.norm((y - fit.basis.evaluate(fit.coefficients, x)) * roots)
        rounding = _UNCHANGED * largest_y * math.sqrt(count) * roots.max()
        if y.size != count or not abs(norm - math.sqrt(fit.residual_sum)) <= rounding:
            return None
        return Sample.of(points, self.rows, unit, self.bits, count)

    def values(self, x: Array) -> Array:
        """A row for each row of x, which has one column or one for each curve."""
        low, half_width = self._mapping()
        with np.errstate(all="ignore"):
            t = (x - low) / half_width - 1.0
            return np.asarray(chebyshev.chebval(t, self.curves.coefficients, tensor=False))

    def series(self) -> Array:
        """The Chebyshev coefficients, with zeros for dust."""
        stored = self.curves.coefficients
        return np.where(np.abs(stored) > dust_level(stored), stored, 0.0)

    def powers(self) -> tuple[Array, Array]:
        """Coefficients in the user's x, and the share of each curve that rounding them may lose."""
        stored, domains = self.curves.coefficients, self._domains()
        powers = in_powers(stored, self.curves.low_parts, dust_level(stored), domains)
        with np.errstate(all="ignore"):
            terms = polynomial.polyval(np.abs(domains).max(axis=0), np.abs(powers), tensor=False)
            return powers, EPSILON * terms / np.abs(stored).sum(axis=0)

    def standard_errors(self, basis: str | None) -> Array:
        """Those of `Fit`, but not finite where it takes more care to find them."""
        (size, count), domains = self.curves.coefficients.shape, self._domains()
        errors, step = np.zeros((size, count)), _BLOCK_ENTRIES // size**2
        with np.errstate(all="ignore"):
            for part in (slice(start, start + step) for start in range(0, count, step)):
                inverses = many.inverse_factors(self.curves.moments[:, part].copy())
                for column in inverses.swapaxes(0, 1):
                    spread = _converted(column.copy(), domains[:, part].copy(), basis)
                    errors[:, part] = np.hypot(errors[:, part], spread)
            if self.weighting == "sigma":
                return errors
            residual_sum, rows = self.curves.facts[[many.RESIDUAL_SUM, many.COUNT]]
            return np.asarray(errors * np.sqrt(residual_sum / (rows - size)))

    def _domains(self) -> Array:
        """Lower ends and upper ones; NaN where a curve's powers of x would leave float64."""
        degree, half_width = self.request.model.degree, self._mapping()[1]
        with np.errstate(all="ignore"):
            is_in_range = degree * np.abs(np.log10(half_width)) < 150
        return np.where(is_in_range, self.curves.facts[[many.LOW, many.HIGH]], np.nan)

    def _mapping(self) -> tuple[Array, Array]:
        low, high = self.curves.facts[[many.LOW, many.HIGH]]
        return low, 0.5 * high - 0.5 * low


def _converted(series: Array, domains: Array, basis: str | None) -> Array:
    """Columns of Chebyshev coefficients in a named basis, or else in powers of the user's x."""
    if basis is None:
        return in_powers(series, np.zeros_like(series), np.zeros(series.shape[1]), domains)
    source, target = (Basis(name, len(series) - 1, _MAPPED) for name in ("chebyshev", basis))
    return np.asarray(conversion_matrix(source, target) @ series)


def fit_together(
    request: Request, tables: dict[str, np.ndarray], axis: Axis, domain: Domain | None
) -> Together | None:
    """None unless the request is for a plain degree, and `axis` is that of every curve."""
    model, (rows, count) = request.model, tables["y"].shape
    if not (model.is_plain and model.method == "plain" and model.terms is None):
        return None
    if model.noise == "learned" or rows > _MOST_ROWS or model.degree > _HIGHEST_DEGREE:
        return None
    columns = dict(tables)
    if axis.is_time or axis.origin:  # each curve counts from the least x that it does not mask
        if tables["x"].shape[1] > 1 or any(map(np.ma.is_masked, tables.values())):
            return None
        columns["x"] = axis.numbers(np.asarray(tables["x"][:, 0]))[:, None]
    if any(table.dtype.kind in "Mm" for table in columns.values()):
        return None
    x, y, *third = (
        frozen(np.ma.filled(columns[name].astype(float, copy=False), np.nan))
        for name in ("x", "y", *tables.keys() - {"x", "y"})
    )
    weighting = next(iter(tables.keys() - {"x", "y"}), "equal")
    weights = third[0] if third else frozen(np.empty((0, 1)))
    if rule := model.rule:
        values = rule.column(tables["x"] if axis.origin else x, y)
        weighting, weights = "weights", frozen(rule.weights(values))
        if ((weights == 0) | (weights == np.inf)).any():
            return None
    if (weights <= 0 if weighting == "sigma" else weights < 0).any():
        return None
    if not axis.origin and is_long(x):  # a curve may need an origin of its own
        return None
    is_fine = axis.has_integer_origin or tables["x"].dtype == "M8[ns]"
    if is_fine and not (np.isfinite(y).all() and (weights > 0).all()):
        return None  # each curve's origin may be the least x among its own usable rows
    if request.log_x:
        if (x <= 0).any():
            return None
        x = axis.numbers(x)
    if weighting == "sigma":
        weights = frozen(np.where(weights < np.inf, weights.clip(1e-100, 1e100) ** -2, np.nan))

    size = model.degree + 1
    curves = many.Curves(*(np.empty((height, count)) for height in (size, size, 2 * size - 1, 9)))
    table, steps = many.SharedRows(x, y, weights), Basis("chebyshev", model.degree, _MAPPED).steps
    span = domain or (np.inf, -np.inf)

    def fit_part(cells: slice) -> None:
        start, stop = (-(-end // (rows * WIDTH)) * WIDTH for end in (cells.start, cells.stop))
        many.fit_columns(table, span, steps, MENDED_BY_REFINING, (start, min(stop, count)), curves)

    map_chunks(fit_part, rows * count)
    fitted = _are_sound(curves.facts)
    if domain is not None:
        fitted &= np.equal(curves.facts[[many.LOW, many.HIGH]].T, domain).all(axis=1)
    if request.missing == "raise" and curves.facts[many.COUNT].min() < rows:
        for given in tables.values():
            fitted &= np.ma.filled(
                np.isfinite(given.astype(float) if given.dtype == object else given), True
            ).all(axis=0)
    bits = mantissa_bits(tables["x"]), mantissa_bits(tables["y"])
    return Together(request, axis, weighting, rows, bits, curves, fitted, (x, y, weights))


def _are_sound(facts: Array) -> np.ndarray:
    low, high, _, largest_y, lightest, heaviest, amplification = facts[: many.AMPLIFICATION + 1]
    sizes = np.array([high - low, np.where(largest_y, largest_y, 1.0), lightest, heaviest])
    ordinary = ((sizes > 1 / _ORDINARY) & (sizes < _ORDINARY)).all(axis=0)
    return np.asarray(ordinary & (amplification <= MENDED_BY_REFINING))
