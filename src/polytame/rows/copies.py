"""How much weight makes one independent row.

Copies of a row, from a bootstrap or a whole-number weight, say nothing new about the noise. Taken
for measurements that agree exactly, they would make the fit chase every row. Equal rows also arise
by chance, where y has few values, and those do count. The two are told apart by whether rows of
equal X ever differ in y. That does not depend on whether a row is repeated or weighted.

Large weights need not be counts at all. They are taken for counts only in a frequency table.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.kernels.threads import map_chunks
from polytame.rows.chunk import NO_VALUES, Chunk, by_blocks
from polytame.rows.extremes import Extremes, extremes_of, merge_extremes
from polytame.rows.rows import Rows

_KEPT = 4096  # distinct rows in a sketch
_Y_BITS = 28
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FEW_COPIES = (1.2, 1.3)  # mean weights over which the discount sets in; fewer do little harm
_FEW_SETTINGS = (10, 20)  # so few distinct rows are an experiment, repeated without noise
_COMMON_TIES = 0.02  # a chance that two rows share their y, from which on y has few values
_CLEAR_NOISE = 0.1  # disagreement in y at equal X, over that at any X, that proves repeats real
_FAINT_NOISE = 0.005  # the same, where most rows lie on plateaus
_PLATEAU_TIES = (0.1, 0.25)  # chances of a shared y over which the one gives way to the other
_USUAL_VALUE = 0.3  # of the rows
_SMALL_COUNT = 4.0
_SMALL_TABLE = (40, 80)  # rows
_SURE_TABLE = (2.5, 3.5)  # standard errors by which rows of equal X agree less than by chance
_MOST_ROWS = 1e10  # more certainty than this would change no digit that matters

Bits = Callable[[Any], np.ndarray]


class Repeats(NamedTuple):
    """The distinct rows of least hash (a bottom-k sketch), and the weight of each.

    The high bits of a key come from X, and the low ones from y. A curve's rows also give the
    `extremes` of y, which are exact.
    """

    keys: np.ndarray
    weights: Array
    extremes: Extremes | None = None

    def weight_of_one_row(self, coarse: bool, classes: bool) -> float:
        """From 1, for independent repeats, to the mean weight of a distinct row, for copies."""
        capped = self._capped()
        if classes:  # they have no noise level to absorb uneven weights
            return self._discount(_kish_weight(capped), coarse, ties=1.0)
        return self._discount(capped.mean(), coarse, self._heaviest_ties())

    def unevenness(self, coarse: bool, classes: bool) -> float:
        """How many times larger the variance of a sum of rows is than their weights imply, once
        those are in units of one row. It is 1 for counts, and for equal weights."""
        kish = self._discount(
            _kish_weight(self._capped()), coarse, 1.0 if classes else self._heaviest_ties()
        )
        return kish / self.weight_of_one_row(coarse, classes)

    def copies_of_a_point(self) -> float:
        """Instruments round their readings, so a curve's y may tie however many values it has.

        A factor that every count shares is no such chance. On a plateau, as in a steep dose
        response, real repeats agree too, so the few that disagree elsewhere prove more.
        """
        if self.weights.mean() <= _FEW_COPIES[0]:
            return 1.0
        common = float(np.gcd.reduce(self.weights.astype(np.int64)))
        rest = self._replace(weights=self.weights / common)
        clear_noise = float(np.interp(self._ties(), _PLATEAU_TIES, (_CLEAR_NOISE, _FAINT_NOISE)))
        uneven = rest._discount(rest._capped().mean(), False, 1.0, clear_noise)
        return float(common ** self.is_many() * uneven)

    def is_discrete(self) -> bool:
        """Whether y takes one value so often, as counts or answers do, that the others are no
        outliers, however rare. One or two rows beside a constant still may be."""
        outcomes = np.unique(self.keys % 2**_Y_BITS, return_inverse=True)[1]
        totals = np.bincount(outcomes, self.weights)
        return bool(totals.max() >= _USUAL_VALUE * totals.sum() and totals.sum() - totals.max() > 2)

    def indices(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each distinct row's X, and of its y."""
        parts = self.keys >> _Y_BITS, self.keys % 2**_Y_BITS
        cells, outcomes = (np.unique(part, return_inverse=True)[1] for part in parts)
        return cells, outcomes

    def _ties(self) -> float:
        """The chance that two distinct rows share their y."""
        counts = np.unique(self.keys % 2**_Y_BITS, return_counts=True)[1]
        return float(counts @ (counts - 1) / max(self.keys.size * (self.keys.size - 1), 1))

    def _heaviest_ties(self) -> float:
        """The same by weight, if that is more: claims of zero are few distinct rows, but heavy."""
        shares = self.weights / self.weights.sum()
        alike, own = np.square(np.bincount(self.indices()[1], shares)).sum(), shares @ shares
        return max(self._ties(), float((alike - own) / max(1 - own, 1e-12)))

    def _capped(self) -> Array:
        """One very heavy row must not decide, since it is in the sketch only by chance."""
        return np.asarray(
            np.minimum(self.weights, np.sort(self.weights)[-1 - self.keys.size // 1000])
        )

    def is_many(self) -> float:
        return float(np.interp(self.keys.size, _FEW_SETTINGS, (0.0, 1.0)))

    def _discount(
        self, mean: float, coarse: bool, ties: float, clear_noise: float = _CLEAR_NOISE
    ) -> float:
        if mean <= _FEW_COPIES[0]:
            return 1.0
        (cells, outcomes), weights = self.indices(), self.weights
        totals = np.bincount(cells, weights)
        within = weights @ (1 - weights / totals[cells]) / np.maximum(totals - 1, 0).sum()
        overall = 1 - ((np.bincount(outcomes, weights) / weights.sum()) ** 2).sum()
        noisy = 1.0 if coarse or not overall else min(within / overall / clear_noise, 1.0)
        copied = (1 - noisy * min(ties / _COMMON_TIES, 1.0)) * self.is_many()
        return float(mean ** (copied * np.interp(mean, _FEW_COPIES, (0.0, 1.0))))


class RowWeight(NamedTuple):
    """One row weighs `unit`, or up to `design_effect` times that if weights are no precisions.

    `unevenness` is that of `Repeats`. A weight above `listed` stands for repeats of its row.
    """

    unit: float = 1.0
    unevenness: float = 1.0
    design_effect: float = 1.0
    listed: float = 1.0


class Weighing(NamedTuple):
    """Some distinct rows with their weights, and with the number of times that each is listed.

    `totals` are over all rows: their number, Σw, Σw², and the number of fractional weights.
    """

    repeats: Repeats
    listings: Repeats
    totals: Array

    def weight_of_one_row(self, coarse: bool, classes: bool) -> RowWeight:
        """Weights that are not counts, such as a survey's, are relative. Then copies are found."""
        repeats, (rows, weight, squares, fractional) = self.repeats, self.totals.tolist()
        usual = squares / weight if classes else weight / rows
        tabulated = tabulation(*repeats.indices(), self.listings.weights)
        believed = 1.0 if fractional else _rows_in(usual, max(tabulated, 1 - repeats.is_many()))
        if believed > 1:
            unit = max(usual / believed, repeats.weight_of_one_row(coarse, classes))
            return RowWeight(unit, repeats.unevenness(coarse, classes))
        relative = repeats._replace(weights=repeats.weights / usual)
        unit = usual * relative.weight_of_one_row(coarse, classes)
        kish = round(squares / weight / usual, 12)
        return RowWeight(unit, max(relative.unevenness(coarse, classes), kish), kish, usual)


def weighing_of(rows: Rows, bits: Bits) -> Weighing:
    return rows.reduce(functools.partial(_weighing, bits), _merge_weighings)


def _weighing(bits: Bits, chunk: Chunk) -> Weighing:
    weights = chunk.weights
    fractional = np.count_nonzero(weights != np.floor(weights))
    totals = np.array([weights.size, weights.sum(), weights @ weights, fractional])
    keys, held = _candidates(bits, chunk)
    return Weighing(_least(keys, held.weights), _least(keys, NO_VALUES), totals)


def _merge_weighings(parts: Sequence[Weighing]) -> Weighing:
    repeats, listings, totals = zip(*parts, strict=True)
    return Weighing(merge_repeats(repeats), merge_repeats(listings), np.sum(totals, axis=0))


def repeats_of(rows: Rows, bits: Bits) -> Repeats:
    """`bits` gives 64 for each value of a column, the same in every chunk."""
    return rows.reduce(functools.partial(_repeats, bits), merge_repeats)


def repeats_of_points(rows: Rows) -> Repeats:
    """A curve's weights are precisions, not counts, so each row counts once."""
    return rows.reduce(_repeats_of_points, merge_repeats)


def at_some_x(chunk: Chunk, share: float) -> Chunk:
    """All the rows at about this share of the distinct x, whatever their order."""
    if share >= 1:
        return chunk

    def positions(part: slice) -> np.ndarray:
        return np.asarray(_of_low_hash(_float_bits, chunk.taking(part), share) + int(part.start))

    return chunk.taking(np.concatenate(map_chunks(positions, chunk.y.size)))


def merge_repeats(parts: Sequence[Repeats]) -> Repeats:
    keys, weights, extremes = zip(*parts, strict=True)
    merged = _least(np.concatenate(keys), np.concatenate(weights))
    return merged._replace(extremes=extremes[0] and merge_extremes(extremes))


def as_counts(weights: Array, tabulated: float = 0.0) -> Array:
    """How many independent labels each weight of a classifier's scores stands for.

    Scores tie by their nature, so equal rows are no sign of copies. Weights that are not counts
    add up to Kish's effective size.
    """
    shares = weights / weights.max()
    relative = shares / _kish_weight(shares)
    if not (weights == np.rint(weights)).all():
        return np.asarray(relative)
    believed = _rows_in(float(weights.max() / relative.max()), tabulated)
    return np.asarray(relative * min(believed, _MOST_ROWS / relative.sum()))


def tabulation(cells: np.ndarray, outcomes: np.ndarray, listings: Array) -> float:
    """From 0 to 1, how surely these distinct rows are a frequency table, and no sample.

    Each has the index of its X and of its y, and was listed some times. Two sampled rows of equal
    X agree in y at least as often as chance has it. A table lists each y once for each X, or
    equally often if some of its columns were left out, so they agree less.
    """
    rows, in_cells = float(listings.sum()), _pairs(np.bincount(cells, listings))
    ties = _pairs(np.bincount(outcomes, listings)) / max(rows * (rows - 1) / 2, 1.0)
    chance = min(ties, 1 / (outcomes.max() + 1.0))
    if (shortfall := chance * in_cells - _pairs(listings)) <= 0:
        return 0.0
    score = shortfall / np.sqrt(chance * (1 - chance) * in_cells)
    # A small table cannot prove it, but few surveys are so small.
    is_varied = 8 * (cells.size - cells.max() - 1) >= cells.size
    small = is_varied * np.interp(rows, _SMALL_TABLE, (1.0, 0.0))
    return float(max(small, np.interp(score, _SURE_TABLE, (0.0, 1.0))))


def _pairs(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1) / 2)


def _rows_in(usual: float, tabulated: float) -> float:
    """That a usual whole weight stands for: all if it is small or `tabulated`, and else one."""
    if_sampled = min(usual, max(_SMALL_COUNT**2 / usual, 1.0))
    return float(if_sampled * (usual / if_sampled) ** tabulated)


def _kish_weight(weights: Array) -> float:
    """The weight of one row, if they are to add up to Kish's effective size."""
    return float(np.square(weights).sum() / weights.sum())


def _repeats_of_points(chunk: Chunk) -> Repeats:
    repeats = _repeats(_float_bits, chunk._replace(weights=NO_VALUES))
    return repeats._replace(extremes=extremes_of(chunk.y))


def _repeats(bits: Bits, chunk: Chunk) -> Repeats:
    keys, held = _candidates(bits, chunk)
    return _least(keys, held.weights)


def _candidates(bits: Bits, chunk: Chunk) -> tuple[np.ndarray, Chunk]:
    """The keys of some rows, among which are all those of least hash, and these rows."""
    if (share := 2 * _KEPT / chunk.y.size) < 0.5:  # most rows need never be sorted
        keys = _keys(bits, held := chunk.taking(_of_low_hash(bits, chunk, share)))
        if np.count_nonzero(np.diff(np.sort(keys))) >= _KEPT:
            return keys, held
    return _keys(bits, chunk), chunk


def _of_low_hash(bits: Bits, chunk: Chunk, share: float) -> np.ndarray:
    return np.flatnonzero(by_blocks(lambda block: _hashes(bits, block) < int(share * 2**64), chunk))


def _keys(bits: Bits, chunk: Chunk) -> np.ndarray:
    outcomes = _mixed(_mixed(bits(chunk.y))) >> (64 - _Y_BITS)
    return np.asarray((_hashes(bits, chunk) >> _Y_BITS << _Y_BITS) | outcomes)


def row_hashes(bits: Bits, chunk: Chunk) -> np.ndarray:
    """Of each whole row, y included."""
    return _mixed(_mixed(_hashes(bits, chunk._replace(columns=[*chunk.columns, chunk.y]))))


def _hashes(bits: Bits, chunk: Chunk) -> np.ndarray:
    """Of each row's X and exposure."""
    columns = [*chunk.columns, chunk.offset] if chunk.offset.size else chunk.columns
    hashes: np.ndarray = bits(columns[0]) * _ODD
    for values in columns[1:]:
        hashes = _mixed(_mixed(hashes) ^ bits(values))
    return hashes


def _float_bits(values: Array) -> np.ndarray:
    return values.view(np.uint64)


def _mixed(bits: np.ndarray) -> np.ndarray:
    return np.asarray((bits ^ (bits >> 32)) * _ODD)


def _least(keys: np.ndarray, weights: Array) -> Repeats:
    distinct, counts = (part[:_KEPT] for part in np.unique(keys, return_counts=True))
    if weights.size and weights.min() < weights.max():
        held = keys <= distinct[-1]
        totals = np.bincount(distinct.searchsorted(keys[held]), weights[held])
        return Repeats(distinct, np.asarray(totals, float))
    return Repeats(distinct, counts * (weights[0] if weights.size else 1.0))
