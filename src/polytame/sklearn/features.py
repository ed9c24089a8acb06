"""`BasisFeatures`."""

import itertools
import math
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from polytame.arrays import Array
from polytame.errors import InputError, Option, RowIndex
from polytame.functions.axis import Axis
from polytame.functions.factor import EXTRAPOLATIONS, Extrapolation
from polytame.inputs.columns import as_column, is_long
from polytame.inputs.containers import unwrapped
from polytame.inputs.tables import pairs_of, split_columns
from polytame.io.atomic import PathLike
from polytame.io.model_file.document import write_model
from polytame.io.model_file.schema import Record, parsed, plain, require
from polytame.polynomial.basis import BASES
from polytame.polynomial.checks import (
    DEGREE_LIMIT,
    checked_basis,
    checked_choice,
    checked_degree,
    checked_domain,
    real_array,
)
from polytame.sklearn.expansion import BasisExpansion, FeatureColumn

MISSING = ("raise", "indicator")


class BasisFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Expand each column in a polynomial basis, on the range that it had in training.

    Function 0 of each basis is left out, since an intercept spans it.

    Parameters
    ----------
    degree : int
        Features for each column. A column that repeats only k values gets at most k − 1.
    basis : {"chebyshev", "legendre", "bernstein", "power"}
    domain : (float, float) or a pair for each column, optional
        Replaces the learned ranges; every column then gets the full degree.
    extrapolate : {"linear", "constant", "polynomial", "raise"}
        What each feature does outside its domain.
    missing : {"raise", "indicator"}
        "indicator" expands the training median in place of NaN, and adds a 0/1 feature for each
        column that had NaN in training.
    interactions : None, "all" or a list of pairs of column names or positions
        Adds the product of each feature of one column with each of the other.
    include_bias : bool
        Whether the first feature is a column of ones.

    Examples
    --------
    >>> features = BasisFeatures(2).fit([[10.0], [20.0]])
    >>> features.transform([[10.0], [17.5]])
    array([[-1. ,  1. ],
           [ 0.5, -0.5]])
    >>> features.get_feature_names_out().tolist()
    ['x0_chebyshev1', 'x0_chebyshev2']
    """

    def __init__(
        self,
        degree: int = 5,
        basis: str = "chebyshev",
        *,
        domain: Any = None,
        extrapolate: Extrapolation = "linear",
        missing: str = "raise",
        interactions: Any = None,
        include_bias: bool = False,
    ) -> None:
        self.degree = degree
        self.basis = basis
        self.domain = domain
        self.extrapolate = extrapolate
        self.missing = missing
        self.interactions = interactions
        self.include_bias = include_bias

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's domain."""
        degree, basis = checked_degree(self.degree), checked_basis(self.basis)
        checked_choice(self.extrapolate, "extrapolate", EXTRAPOLATIONS)
        checked_choice(self.missing, "missing", MISSING)
        table = self._checked(X, reset=True)
        self._refuse_rounded_integers(X, table)
        columns = tuple(
            FeatureColumn.learned_from(
                name, values, basis, degree, domain, self.missing == "indicator"
            )
            for name, values, domain in zip(self._names(), table.T, self._domains(), strict=True)
        )
        pairs = self._pairs()
        self.expansion_ = BasisExpansion(columns, pairs, self.extrapolate, bool(self.include_bias))
        return self

    def transform(self, X: Any) -> Array:
        """The features of each row."""
        check_is_fitted(self, "expansion_")
        return self.expansion_(self._checked(X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as "age_chebyshev2", "age_missing" and "age_chebyshev2 dose_chebyshev1"."""
        check_is_fitted(self, "expansion_")
        return np.array(self.expansion_.names(self._names(input_features)), dtype=object)

    @property
    def domains_(self) -> Array:
        """The low and high end of each column's domain."""
        return np.array([column.basis.domain for column in self.expansion_.columns])

    def save(self, path: PathLike) -> None:
        """Write the transformer as JSON that `pt.load` reads back exactly."""
        check_is_fitted(self, "expansion_")
        options = {
            "degree": int(self.degree),
            "missing": self.missing,
            "domain_given": self.domain is not None,
            "named": hasattr(self, "feature_names_in_"),
        }
        write_model(path, "features", options | {"expansion": plain(self.expansion_)})

    def _checked(self, X: Any, reset: bool) -> Array:
        X = unwrapped(X, "X")
        table: Array = validate_data(self, X, reset=reset, dtype="numeric", ensure_all_finite=False)
        table = real_array(np.ma.array(table, mask=X.mask) if np.ma.is_masked(X) else table, "X")
        if not np.isfinite(table).all():
            wrong = np.isinf(table) if self.missing == "indicator" else ~np.isfinite(table)
            if wrong.any():
                row, column = divmod(int(wrong.argmax()), table.shape[1])
                found = "inf" if np.isinf(table[row, column]) else "NaN"
                raise InputError(
                    f"{self._names()[column]} is {found} in ",
                    RowIndex(row),
                    ". Mend it; ",
                    Option("missing", "indicator"),
                    " accepts NaN.",
                )
        return table

    def _refuse_rounded_integers(self, X: Any, table: Array) -> None:
        if not is_long(table):
            return
        for name, given, floats in zip(self._names(), split_columns(X)[1], table.T, strict=True):
            axis = Axis.suiting(*as_column(given, name, long_integers=True))
            if axis.origin and np.nanmax(floats) - axis.origin < 1e9 * math.ulp(axis.origin):
                axis.require_no_origin(f"Expanding {name}")

    def _names(self, given: Any = None) -> list[str]:
        return list(OneToOneFeatureMixin.get_feature_names_out(self, given))

    def _domains(self) -> list[Any]:
        count = self.n_features_in_
        if self.domain is None:
            return [None] * count
        ends = real_array(self.domain, "domain")
        if ends.shape not in ((2,), (count, 2)):
            raise InputError(
                Option("domain"), f" must be one pair (low, high), or {count}: one a column."
            )
        return [checked_domain(pair) for pair in np.broadcast_to(ends, (count, 2))]

    def _pairs(self) -> tuple[tuple[int, int], ...]:
        if isinstance(self.interactions, str) and self.interactions == "all":
            return tuple(itertools.combinations(range(self.n_features_in_), 2))
        return pairs_of(self.interactions, self._names(), '"all"')

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags


class _FeaturesRecord(Struct):
    expansion: BasisExpansion
    degree: int
    missing: Literal["raise", "indicator"]
    domain_given: bool
    named: bool


def features_from(values: Record) -> BasisFeatures:
    record = parsed(values, _FeaturesRecord)
    expansion, columns = record.expansion, record.expansion.columns
    require(columns and columns[0].basis.name in BASES, "columns")
    for basis in (column.basis for column in columns):
        require(basis.name == columns[0].basis.name and not basis.nodes, "basis")
        require(0 <= basis.degree <= DEGREE_LIMIT, "degree")
        checked_domain(basis.domain)
    require(all(0 <= place < len(columns) for pair in expansion.pairs for place in pair), "pairs")
    features = BasisFeatures(
        record.degree,
        columns[0].basis.name,
        domain=[each.basis.domain for each in columns] if record.domain_given else None,
        extrapolate=expansion.extrapolate,
        missing=record.missing,
        interactions=list(expansion.pairs) or None,
        include_bias=expansion.bias,
    )
    features.expansion_, features.n_features_in_ = expansion, len(columns)
    if record.named:
        features.feature_names_in_ = np.array([each.name for each in columns], dtype=object)
    return features
