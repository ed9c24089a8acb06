"""Each row's contributions under the names of their terms, and the greatest of them."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.inputs.tables import Values
from polytame.models.additive.effects import Effects
from polytame.models.additive.output.labels import value_labels
from polytame.rows.cluster import is_dask, is_frame
from polytame.rows.lazy import without_rows

Table = dict[str, list[Any]]


def explanation_of(model: Effects, contributions: Callable[[Any], Array], X: Any) -> Any:
    """A data frame of the kind of X, or else a dict of arrays."""
    if is_dask(X) and is_frame(X):
        task = functools.partial(explanation_of, model, contributions)
        return X.map_partitions(task, meta=task(without_rows(X)))
    parts = contributions(X)
    if model.family.outputs == 1:
        columns = {term.name: parts[:, k] for k, term in enumerate(model.terms)}
    else:
        columns = {
            f"{term.name} [{label}]": parts[:, k, output]
            for output, label in enumerate(model.class_labels)
            for k, term in enumerate(model.terms)
        }
    return _like(X, columns) if hasattr(X, "columns") else columns


def _like(X: Any, columns: dict[str, Array]) -> Any:
    import narwhals

    given = narwhals.from_native(X, eager_only=True)
    frame = narwhals.from_dict(columns, backend=given.implementation).to_native()
    index = narwhals.maybe_get_index(given)
    return frame if index is None else frame.reindex(range(len(index))).set_axis(index)


def reasons_of(model: Effects, values: Sequence[Values], parts: Array, top: Any, X: Any) -> Table:
    """`values` are the checked columns of X, and `parts` its contributions."""
    if not isinstance(top, numbers.Integral) or top < 1:
        raise InputError(Option("top"), f" must be a whole number from 1, not {top!r:.60}.")
    likeliest = None
    if model.family.outputs > 1:
        likeliest = (parts.sum(axis=1) + model.intercept).argmax(axis=1)
        parts = parts[np.arange(len(parts)), :, likeliest]
    ranked = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, : int(top)]
    (rows, ranks), terms = (each.ravel() for each in np.indices(ranked.shape)), ranked.ravel()
    shown = np.empty(terms.size, object)
    for k in np.unique(terms):
        chosen, columns = terms == k, model.terms[k].columns
        labels = (value_labels(model.columns[j], values[j][rows[chosen]]) for j in columns)
        shown[chosen] = functools.reduce(lambda first, second: first + " × " + second, labels)
    table = {"row": X.index[rows] if hasattr(type(X), "iloc") else rows, "rank": ranks + 1}
    if likeliest is not None:
        table["class"] = np.array(model.class_labels, object)[likeliest[rows]]
    names = np.array([term.name for term in model.terms], object)
    table |= {"term": names[terms], "value": shown, "contribution": parts[rows, terms]}
    return {name: column.tolist() for name, column in table.items()}


def lazy_reasons(reasons: Callable[[Any], Table], X: Any) -> Any:
    """A Dask data frame, whose "row" holds the labels of the index."""
    X = X if is_frame(X) else X.to_dask_dataframe()
    task = functools.partial(_as_frame, reasons)
    return X.map_partitions(task, meta=task(without_rows(X))).clear_divisions()


def _as_frame(reasons: Callable[[Any], Table], part: Any) -> Any:
    import pandas

    types = {"row": part.index.dtype, "rank": int, "contribution": float}
    table = reasons(part)
    return pandas.DataFrame(table).astype(dict.fromkeys(table, object) | types)
