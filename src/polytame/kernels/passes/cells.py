"""The pass that learns the noise: sums of residuals in cells along x, and their histogram."""

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.kernels.deferred import deferred, pass_seconds, shared
from polytame.kernels.double_double import Values

# Standardised residuals are binned by the leading bits of their size: 8 bins to each octave.
BINS_A_SIDE = 512
_SPARE_BITS = 49
_FIRST_BIN = int(np.float64(2.0**-24).view(np.int64)) >> _SPARE_BITS
_LEAST_BIN = 17 * 8  # of size 2⁻⁷: smaller residuals tell no more of the noise's size
_MIDDLES = ((2 * (_FIRST_BIN + np.arange(BINS_A_SIDE)) + 1) << _SPARE_BITS - 1).view(np.float64)
BIN_CENTRES = np.concatenate([-_MIDDLES[::-1], _MIDDLES])
CLIP = 4.0

# The columns of the sums. Each row counts by the chance that it is no slip.
ROWS, WEIGHT, X, WORKING, WORKING_SQUARES, RESIDUALS, SQUARES = range(7)
# These leave out the rows that are taken for the curve's own detail.
FREEDOM, ROBUST_SQUARES, LOG_SQUARES = range(7, 10)
# These are plain sums of standardised residuals, and count every row.
COUNT, SUM, CLIPPED_SUM = range(10, 13)
COLUMNS = 13


def log_squares(standardised: Array) -> Array:
    """On the scale of the column `LOG_SQUARES`."""
    least = _MIDDLES[_LEAST_BIN]
    return np.asarray(2 * np.log(np.maximum(np.abs(standardised), least) / _MIDDLES[0]))


@shared()
def _place(x: Values, domain: Domain, count: int) -> Values:
    stretch = 0.5 / (0.5 * domain[1] - 0.5 * domain[0])
    share = np.minimum(np.maximum((x - domain[0]) * stretch, 0.0), 1.0)
    near, far = np.sqrt(share), np.sqrt(1.0 - share)
    # The irrational offset keeps rows on a grid off the edges, where rounding would decide.
    return (share + near / (near + far)) * 0.5 * (count - 1) + 0.41421356


def _cells_along(x: Array, domain: Domain, count: int) -> Indices:
    cells = np.empty(x.size, np.intp)
    for i in range(x.size):
        cells[i] = int(_place(x[i], domain, count))
    return cells


@deferred(lambda x, *_: pass_seconds(x.size, 18), _cells_along)
def cells_along(x: Array, domain: Domain, count: int) -> Indices:
    """The cell of each x. Cells narrow towards the ends, where a polynomial resolves more."""
    return np.asarray(_place(x, domain, count)).astype(np.intp)


@shared()
def _bins(bits: Values) -> tuple[Values, Values]:
    """The bin of a residual's size, and its place in the histogram."""
    size = ((bits & 0x7FFFFFFFFFFFFFFF) >> _SPARE_BITS) - _FIRST_BIN
    size = np.minimum(np.maximum(size, 0), BINS_A_SIDE - 1)
    return size, BINS_A_SIDE + (size ^ (bits >> 63))  # mirrored if negative, with no branch


def bins_of(standardised: Array) -> Indices:
    """Each one's place in the histogram."""
    return np.asarray(_bins(standardised.view(np.int64))[1])


@shared()
def _of_row(values: Array, row: int) -> float:
    """A single value stands for all rows."""
    return float(values[np.uintp(min(row, values.size - 1))])


@shared("polytame.kernels.lanes:add_to_row")
def add_to_row(table: Array, row: int, floats: tuple[float, ...]) -> None:
    table[row] += floats


def _add_to_cells(
    cells: Indices,
    x: Array,
    weights: Array,
    residuals: Array,
    freedom: Array,
    standardised: Array,
    is_detail: np.ndarray,
    step: float,
    influence: Array,
    sums: Array,
    histogram: Array,
) -> Array:
    kept, bits = np.empty(x.size), standardised.view(np.int64)
    for i in range(x.size):
        weight, spare = _of_row(weights, i), _of_row(freedom, i)
        residual, z, is_noise = residuals[i], standardised[i], not is_detail[i]
        size, place = _bins(bits[i])
        place = np.uintp(place)  # which spares the test for a negative index
        is_spared = not is_noise or abs(residual) < 2.5 * step
        keep, gain = (1.0, 1.0) if is_spared else (influence[place, 0], influence[place, 1])
        kept[i] = keep = keep if weight > 0 else 0.0
        weight, working, square = keep * weight, gain * residual, residual**2
        of_all = keep, weight, weight * x[i], weight * working, weight * working * working
        of_noise = 0.0, 0.0, 0.0
        if is_noise:
            histogram[place] += 1.0
            counted = keep * min(spare, 1.0)
            robust = influence[place, 2] * weight * square / max(spare, 1.0)
            of_noise = counted, robust, counted * max(size, _LEAST_BIN) * (np.log(2.0) / 4)
        plain = 1.0, z, min(max(z, -CLIP), CLIP)
        add_to_row(sums, cells[i], (*of_all, weight * residual, weight * square, *of_noise, *plain))
    return kept


@deferred(lambda cells, *_: pass_seconds(cells.size, 120), _add_to_cells, compile_seconds=2.0)
def add_to_cells(
    cells: Indices,
    x: Array,
    weights: Array,
    residuals: Array,
    freedom: Array,
    standardised: Array,
    is_detail: np.ndarray,
    step: float,
    influence: Array,
    sums: Array,
    histogram: Array,
) -> Array:
    """Add rows to `sums` and `histogram`, and return the chance that each is no slip.

    `influence` has three numbers for each bin: that chance, the factor that makes a working
    residual, and the weight in the noise's size. `weights` and `freedom` may hold a single value.
    A residual of a `step` or two in coarse readings is never discounted.
    """
    sizes, places = _bins(standardised.view(np.int64))
    is_spared = is_detail | (np.abs(residuals) < 2.5 * step)
    kept = np.where(weights > 0, np.where(is_spared, 1.0, influence[places, 0]), 0.0)
    working = np.where(is_spared, 1.0, influence[places, 1]) * residuals
    weights, squares, counted = kept * weights, residuals**2, kept * np.minimum(freedom, 1.0)
    of_all: dict[int, Values] = {
        ROWS: kept,
        WEIGHT: weights,
        X: weights * x,
        WORKING: weights * working,
        WORKING_SQUARES: weights * working * working,
        RESIDUALS: weights * residuals,
        SQUARES: weights * squares,
        COUNT: 1.0,
        SUM: standardised,
        CLIPPED_SUM: np.clip(standardised, -CLIP, CLIP),
    }
    of_noise = {
        FREEDOM: counted,
        ROBUST_SQUARES: influence[places, 2] * weights * squares / np.maximum(freedom, 1.0),
        LOG_SQUARES: counted * np.maximum(sizes, _LEAST_BIN) * (np.log(2.0) / 4),
    }
    for column, values in of_all.items():
        np.add.at(sums[:, column], cells, values)
    for column, values in of_noise.items():
        np.add.at(sums[:, column], cells, np.where(is_detail, 0.0, values))
    np.add.at(histogram, places[~is_detail], 1.0)
    return kept
