"""Many plain fits made in one pass, and kept as arrays until one is asked for."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.functions.axis import Axis
from polytame.inputs.columns import is_long
from polytame.kernels import many
from polytame.kernels.lanes import WIDTH
from polytame.kernels.threads import map_chunks
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import Request
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.exact import users_powers
from polytame.rows.curve import RowFacts, Sample, mantissa_bits
from polytame.solve.solution import Solution, noise_variance
from polytame.summary.passes import MENDED_BY_REFINING

_MOST_ROWS, _HIGHEST_DEGREE = 20_000, 60  # past these, a loop is as quick
_ORDINARY = 1e60  # the kernel does not rescale, so larger and smaller sizes are fitted apart
_MAPPED = (-1.0, 1.0)
_BLOCK_ENTRIES = 2**17  # of the curves' factors at a time


@dataclass(frozen=True)
class Together:
    """Curves that are not `fitted` need a fit of their own, if only for its error message."""

    request: Request
    axis: Axis
    weighting: str
    rows: int
    bits: tuple[int, int]
    curves: many.Curves
    fitted: np.ndarray

    def fit(self, index: int, names: tuple[str, str]) -> Fit:
        low, high, count, _, lightest, heaviest, _, residual_sum, total_sum = self.curves.facts[
            :, index
        ].tolist()
        degree, known = self.request.model.degree, 1.0 if self.weighting == "sigma" else None
        solution = Solution(
            Basis("chebyshev", degree, (low, high)),
            self.curves.coefficients[:, index].copy(),
            many.inverse_factor(self.curves.moments[:, index].copy())[0],
            noise_variance(residual_sum, count - degree - 1, known),
            degree + 1,
            residual_sum,
            total_sum,
        )
        weights = np.array([] if self.weighting == "equal" else [lightest, heaviest])
        facts = RowFacts(self.axis, self.weighting, self.rows, int(count), 1.0, 1.0)
        return self.request.result(solution, facts, Sample.of_no_rows(weights, self.bits), names)

    def values(self, x: Array) -> Array:
        """A row for each row of x, which has one column or one for each curve."""
        low, half_width = self._mapping()
        with np.errstate(all="ignore"):
            t = (x - low) / half_width - 1.0
            return np.asarray(chebyshev.chebval(t, self.curves.coefficients, tensor=False))

    def powers(self) -> tuple[Array, Array]:
        """Coefficients in the user's x, and the share of each curve that rounding them may lose."""
        stored, (low, half_width) = self.curves.coefficients, self._mapping()
        exponents = np.arange(len(stored))[:, None]
        with np.errstate(all="ignore"):
            powers = _in_powers(stored, low, half_width)
            farthest = np.abs(low + half_width) + half_width
            terms = (np.abs(powers) * farthest**exponents).sum(axis=0)
            return powers, EPSILON * terms / np.abs(stored).sum(axis=0)

    def standard_errors(self, basis: str | None) -> Array:
        """Those of `Fit`, but not finite where it takes more care to find them."""
        (size, count), (low, half_width) = self.curves.coefficients.shape, self._mapping()
        errors, step = np.empty((size, count)), _BLOCK_ENTRIES // size**2
        with np.errstate(all="ignore"):
            for part in (slice(start, start + step) for start in range(0, count, step)):
                spreads = np.moveaxis(
                    many.inverse_factors(self.curves.moments.T[part].copy()), 0, 2
                )
                if basis is None:
                    spreads = _in_powers(spreads, low[part], half_width[part])
                else:
                    spreads = _converted(spreads, Basis(basis, size - 1, _MAPPED))
                errors[:, part] = np.hypot.reduce(np.abs(spreads), axis=1)
            if self.weighting == "sigma":
                return errors
            residual_sum, rows = self.curves.facts[[many.RESIDUAL_SUM, many.COUNT]]
            return np.asarray(errors * np.sqrt(residual_sum / (rows - size)))

    def _mapping(self) -> tuple[Array, Array]:
        low, high = self.curves.facts[[many.LOW, many.HIGH]]
        return low, 0.5 * high - 0.5 * low


def _converted(series: Array, target: Basis) -> Array:
    """Chebyshev series over [-1, 1], which run along the first axis, in another basis."""
    change = conversion_matrix(Basis("chebyshev", target.degree, _MAPPED), target)
    return np.asarray(np.tensordot(change, series, 1))


def _in_powers(series: Array, low: Array, half_width: Array) -> Array:
    """In powers of the user's x, with curves along the last axis; NaN if those leave float64."""
    degree = len(series) - 1
    powers, shift = _converted(series, users_powers(degree)), low / half_width + 1.0
    for top in range(degree):  # Horner's rule, from powers of t to those of t + shift
        for k in range(degree - 1, top - 1, -1):
            powers[k] -= shift * powers[k + 1]
    half_width = np.where(degree * np.abs(np.log10(half_width)) < 150, half_width, np.nan)
    for k in range(degree + 1):
        powers[k] /= half_width**k
    return powers


def fit_together(
    request: Request, tables: dict[str, np.ndarray], axis: Axis, domain: Domain | None
) -> Together | None:
    """None unless the request is for a plain degree, and `axis` is that of every curve."""
    model, (rows, count) = request.model, tables["y"].shape
    if not (model.is_plain and model.method == "plain" and model.terms is None):
        return None
    if rows > _MOST_ROWS or model.degree > _HIGHEST_DEGREE:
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
    curves = many.Curves(*(np.empty((height, count)) for height in (size, 2 * size - 1, 9)))

    def fit_part(cells: slice) -> None:
        start, stop = (-(-end // (rows * WIDTH)) * WIDTH for end in (cells.start, cells.stop))
        many.fit_columns(
            (x, y, weights), domain or (np.inf, -np.inf), start, min(stop, count), curves
        )

    map_chunks(fit_part, rows * count)
    fitted = _are_sound(curves.facts)
    if domain is not None:
        fitted &= np.equal(curves.facts[[many.LOW, many.HIGH]].T, domain).all(axis=1)
    if request.missing == "raise" and curves.facts[many.COUNT].min() < rows:
        for table in tables.values():
            fitted &= np.ma.filled(
                np.isfinite(table.astype(float) if table.dtype == object else table), True
            ).all(axis=0)
    bits = mantissa_bits(tables["x"]), mantissa_bits(tables["y"])
    return Together(request, axis, weighting, rows, bits, curves, fitted)


def _are_sound(facts: Array) -> np.ndarray:
    low, high, _, largest_y, lightest, heaviest, amplification = facts[: many.AMPLIFICATION + 1]
    sizes = np.array([high - low, np.where(largest_y, largest_y, 1.0), lightest, heaviest])
    ordinary = ((sizes > 1 / _ORDINARY) & (sizes < _ORDINARY)).all(axis=0)
    return np.asarray(ordinary & (amplification <= MENDED_BY_REFINING))
