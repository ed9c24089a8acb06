"""Many plain fits, made in one pass."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.functions.axis import Axis
from polytame.inputs.columns import is_long
from polytame.kernels.passes import columns as passes
from polytame.models.curve.coefficients import dust_level
from polytame.models.curve.fit import Fit
from polytame.models.curve.many.together import Answers, Together, as_floats, is_ordinary
from polytame.models.curve.request import Request
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.rounding import TOLERABLE_LOSS
from polytame.rows.curve import RowFacts, Sample, mantissa_bits
from polytame.solve.solution import Solution, noise_variance
from polytame.summary.passes import MENDED_BY_REFINING

_MOST_ROWS, _HIGHEST_DEGREE = 20_000, 60  # past these, a loop is as quick
_MAPPED = (-1.0, 1.0)
_BLOCK_ENTRIES = 2**17  # of the curves' factors at a time


@dataclass(frozen=True)
class PlainCurves(Together):
    curves: passes.Curves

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
            _inverse_factors(self.curves.moments[:, index, None])[:, :, 0] / math.sqrt(unit),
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

    def values(self, x: Array) -> Answers | None:
        stored, (low, high) = self.curves.coefficients, self.curves.facts[: passes.HIGH + 1]
        if _are_alike(self.curves.facts[: passes.HIGH + 1]) and self.fitted.any():
            basis = Basis("chebyshev", len(stored) - 1, (float(low[0]), float(high[0])))
            return self._values_in(basis, stored, x)
        if self.request.extrapolate != "polynomial":
            return None
        with np.errstate(all="ignore"):
            t = (x[:, None] - low) / (0.5 * high - 0.5 * low) - 1.0
            values = chebyshev.chebval(t, stored, tensor=False)
        return values, np.isfinite(values).all(axis=0)

    def coefficients(self, basis: str | None) -> Answers | None:
        """A curve that rounding its powers of x may lose is left to warn of that itself."""
        stored = self.curves.coefficients
        if basis == "chebyshev":
            return np.where(np.abs(stored) > dust_level(stored), stored, 0.0), self.fitted
        if basis is not None:
            return None
        domains = self._domains()
        powers = _in_powers(stored, self.curves.low_parts, dust_level(stored), domains)
        with np.errstate(all="ignore"):
            reach, terms = np.abs(domains).max(axis=0), np.zeros(stored.shape[1])
            for power in powers[::-1]:
                terms *= reach
                terms += np.abs(power)
            return powers, EPSILON * terms <= TOLERABLE_LOSS * np.abs(stored).sum(axis=0)

    def standard_errors(self, basis: str | None) -> Array:
        (size, count), domains = self.curves.coefficients.shape, self._domains()
        moments, step = self.curves.moments, _BLOCK_ENTRIES // size**2
        if _are_alike(moments) and _are_alike(domains):
            moments, domains = moments[:, :1], domains[:, :1]
        errors = np.zeros((size, moments.shape[1]))
        with np.errstate(all="ignore"):
            for part in (slice(start, start + step) for start in range(0, errors.shape[1], step)):
                inverses = _inverse_factors(moments[:, part])
                for column in inverses.swapaxes(0, 1):
                    spread = _converted(column.copy(), domains[:, part].copy(), basis)
                    errors[:, part] = np.hypot(errors[:, part], spread)
            if self.weighting == "sigma":
                return errors * np.ones(count)
            residual_sum, rows = self.curves.facts[[passes.RESIDUAL_SUM, passes.COUNT]]
            return np.asarray(errors * np.sqrt(residual_sum / (rows - size)))

    def _domains(self) -> Array:
        """Lower ends and upper ones; NaN where a curve's powers of x would leave float64."""
        domains, degree = self.curves.facts[: passes.HIGH + 1], self.request.model.degree
        half_widths, most = 0.5 * domains[1] - 0.5 * domains[0], 10 ** (150 / max(degree, 1))
        return np.where((half_widths < most) & (half_widths > 1 / most), domains, np.nan)


def _are_alike(columns: Array) -> bool:
    return bool((columns == columns[:, :1]).all())


# Curves were fitted together, so the compiler is loaded.
def _in_powers(series: Array, low_parts: Array, dust_levels: Array, domains: Array) -> Array:
    from polytame.kernels.polynomials.powers import in_powers

    return in_powers(series, low_parts, dust_levels, domains)


def _inverse_factors(moments: Array) -> Array:
    from polytame.kernels.passes.many import inverse_factors

    return inverse_factors(moments.copy())


def _converted(series: Array, domains: Array, basis: str | None) -> Array:
    """Columns of Chebyshev coefficients in a named basis, or else in powers of the user's x."""
    if basis is None:
        return _in_powers(series, np.zeros_like(series), np.zeros(series.shape[1]), domains)
    source, target = (Basis(name, len(series) - 1, _MAPPED) for name in ("chebyshev", basis))
    return np.asarray(conversion_matrix(source, target) @ series)


def fit_plain(
    request: Request, tables: dict[str, np.ndarray], axis: Axis, domain: Domain | None
) -> PlainCurves | None:
    """None unless the request is for a plain degree, and `axis` is that of every curve."""
    model, rows = request.model, len(tables["y"])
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
    x, y, *third = (as_floats(columns[name]) for name in ("x", "y", *tables.keys() - {"x", "y"}))
    weighting = next(iter(tables.keys() - {"x", "y"}), "equal")
    x, weights = frozen(x), frozen(third[0] if third else np.empty((0, 1)))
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
        if axis.least_dose or (x <= 0).any():  # each curve may have its own least dose
            return None
        x = axis.numbers(x)
    if weighting == "sigma":
        weights = frozen(np.where(weights < np.inf, weights.clip(1e-100, 1e100) ** -2, np.nan))

    curves = _fitted_curves(
        passes.SharedRows(x, y, weights), model.degree, domain or (np.inf, -np.inf)
    )
    if curves is None:
        return None
    fitted = _are_sound(curves.facts)
    if domain is not None:
        fitted &= np.equal(curves.facts[[passes.LOW, passes.HIGH]].T, domain).all(axis=1)
    if request.missing == "raise" and curves.facts[passes.COUNT].min() < rows:
        for given in tables.values():
            fitted &= np.ma.filled(
                np.isfinite(given.astype(float) if given.dtype == object else given), True
            ).all(axis=0)
    bits = mantissa_bits(tables["x"]), mantissa_bits(tables["y"])
    return PlainCurves(request, axis, weighting, rows, bits, fitted, (x, y, weights), curves)


def _fitted_curves(table: passes.SharedRows, degree: int, span: Domain) -> passes.Curves | None:
    """By one product where the curves share all but y, and otherwise each by its own sums."""
    (x, y, weights), steps = table, Basis("chebyshev", 2 * degree, _MAPPED).steps
    options = span, steps, MENDED_BY_REFINING
    is_shared = x.shape[1] == weights.shape[1] == 1
    if not (is_shared and np.isfinite(x).all() and ((weights > 0) & (weights < np.inf)).all()):
        return passes.fit_each(table, *options)
    if (curves := passes.fit_all(table, *options)) is None:
        return None
    left = np.flatnonzero(np.isnan(curves.facts[passes.RESIDUAL_SUM]))
    if 2 * left.size > y.shape[1]:  # a copy of so many would cost more than fitting the others
        own, places = passes.fit_each(table, *options), left
    else:
        own = passes.fit_each(table._replace(y=y.take(left, 1)), *options) if left.size else None
        places = np.arange(left.size)
    if own is not None:
        curves = curves._replace(moments=curves.moments.copy())  # which were one shared column
        for whole, part in zip(curves, own, strict=True):
            whole[:, left] = part[:, places]
    return curves


def _are_sound(facts: Array) -> np.ndarray:
    low, high, _, largest_y, lightest, heaviest, amplification = facts[: passes.AMPLIFICATION + 1]
    sizes = np.array([high - low, np.where(largest_y, largest_y, 1.0), lightest, heaviest])
    ordinary = is_ordinary(sizes).all(axis=0)
    return np.asarray(
        ordinary & (amplification <= MENDED_BY_REFINING) & (facts[passes.RESIDUAL_SUM] >= 0)
    )
