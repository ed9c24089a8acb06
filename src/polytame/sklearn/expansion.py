"""The columns that `BasisFeatures` has learned, and the features that they give."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Option
from polytame.functions.factor import Extrapolation, Factor
from polytame.kernels.threads import map_chunks
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_domain
from polytame.polynomial.vander import ENTRY_LIMIT

_BLOCK_ROWS = 4096  # few enough that a block's features stay in the cache


@dataclass(frozen=True)
class FeatureColumn:
    name: str
    basis: Basis
    filler: float  # stands in for a missing value
    flagged: bool  # whether a feature marks the missing values

    @classmethod
    def learned_from(
        cls, name: str, values: Array, basis: str, degree: int, domain: Domain | None, impute: bool
    ) -> "FeatureColumn":
        known = values[~np.isnan(values)] if impute else np.ascontiguousarray(values)
        if domain is None:
            # k values determine only k − 1 features. The first rows mostly show more.
            if len(np.unique(known[: 4 * degree + 4])) <= degree:
                distinct = len(np.unique(known))
                degree = min(degree, distinct - 1) if distinct < known.size else degree
            if known.size and (low := known.min()) < (high := known.max()):
                domain = checked_domain((low, high))
            else:
                degree, domain = 0, (-1.0, 1.0)
        filler = float(np.median(known)) if impute and known.size else domain[0] / 2 + domain[1] / 2
        return cls(name, Basis(basis, degree, domain), filler, 0 < known.size < values.size)

    def features(self, values: Array, extrapolate: Extrapolation) -> Array:
        if not self.basis.degree:
            return np.empty((values.size, 0))
        factor = Factor(self.basis, extrapolate)
        values = np.where(np.isnan(values), self.filler, values)
        if extrapolate == "raise" and (outside := factor.is_outside(values)).any():
            raise InputError(
                f"{self.name} holds {values[outside.argmax()]}, outside its domain "
                f"{factor.domain}. Widen the domain, or use ",
                Option("extrapolate", "linear"),
                ".",
            )
        return factor.rows(values)[:, 1:]


@dataclass(frozen=True)
class BasisExpansion:
    """Features in this order: the bias, each column's own, the pairs', the missing indicators."""

    columns: tuple[FeatureColumn, ...]
    pairs: tuple[tuple[int, int], ...]
    extrapolate: Extrapolation
    bias: bool

    def __call__(self, table: Array) -> Array:
        degrees = [column.basis.degree for column in self.columns]
        flagged = [place for place, column in enumerate(self.columns) if column.flagged]
        products = sum(degrees[first] * degrees[second] for first, second in self.pairs)
        width = self.bias + sum(degrees) + products + len(flagged)
        if len(table) * width > ENTRY_LIMIT:
            raise InputError(
                f"{len(table):,} rows of {width:,} features are above the limit of "
                f"{8e-9 * ENTRY_LIMIT:.0f} GB. Use a lower degree, fewer pairs or fewer rows."
            )
        out = np.empty((len(table), width))

        def fill(part: slice) -> None:
            for start in range(part.start, part.stop, _BLOCK_ROWS):
                block = slice(start, min(start + _BLOCK_ROWS, part.stop))
                self._fill(table[block], flagged, out[block])

        map_chunks(fill, len(table))
        return out

    def _fill(self, table: Array, flagged: list[int], out: Array) -> None:
        own = [
            column.features(values, self.extrapolate)
            for column, values in zip(self.columns, table.T, strict=True)
        ]
        products = [
            (own[first][:, :, None] * own[second][:, None, :]).reshape(len(table), -1)
            for first, second in self.pairs
        ]
        ones = np.ones((len(table), int(self.bias)))
        np.concatenate([ones, *own, *products, np.isnan(table[:, flagged])], axis=1, out=out)

    def names(self, inputs: list[str]) -> list[str]:
        named = list(zip(inputs, self.columns, strict=True))
        own = [
            [f"{name}_{column.basis.name}{k + 1}" for k in range(column.basis.degree)]
            for name, column in named
        ]
        return [
            *["1"] * self.bias,
            *(name for names in own for name in names),
            *(f"{a} {b}" for first, second in self.pairs for a in own[first] for b in own[second]),
            *(f"{name}_missing" for name, column in named if column.flagged),
        ]
