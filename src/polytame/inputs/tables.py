"""Turn an array or a data frame into columns of numbers, times or labels."""

import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import InputError, Option, RowIndex
from polytame.inputs.columns import as_column, cells_of, is_long, refuse_rounded, with_gaps
from polytame.inputs.containers import check_same_order, is_dictionary, unwrapped
from polytame.inputs.orders import Order, common_order, declared_levels


class CellError(InputError, TypeError):
    """A cell holds something that is no value of a table."""


@dataclass(frozen=True)
class Labels:
    """A categorical column: row i holds `levels[codes[i]]`, where None stands for missing.

    An ordered column has an `order`, which also lists the levels that no row holds. Slices share
    the `tables` of what `mapped` has found: each level's value, and whether that is known yet.
    """

    codes: np.ndarray
    levels: tuple[str | None, ...]
    order: Order = ()
    tables: dict[Any, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.order, self.tables)

    def mapped(self, function: Callable[[str | None], Any], dtype: type) -> np.ndarray:
        """A function of each row's level. Each level is paid for once, when a row holds it."""
        size = len(self.levels)
        empty: tuple[np.ndarray, np.ndarray] = np.zeros(size, dtype), np.zeros(size, bool)
        table, is_known = self.tables.setdefault(function, empty)
        new = np.flatnonzero((np.bincount(self.codes, minlength=size) > 0) & ~is_known)
        table[new] = list(map(function, map(self.levels.__getitem__, new.tolist())))
        is_known[new] = True
        return table.take(self.codes)


Values = np.ndarray | Labels


def split_columns(table: Any) -> tuple[tuple[str, ...] | None, list[Any]]:
    """The names of the columns, if they have any, and the columns as the user holds them."""
    if isinstance(table, Mapping):
        check_same_order(**{f"column {name!r}": column for name, column in table.items()})
        return tuple(map(str, table)), list(table.values())
    if hasattr(table, "columns"):
        return _frame_columns(table)
    table = unwrapped(table, "X")
    try:
        array = np.asanyarray(table, object if needs_objects(table) else None)
    except ValueError:
        raise InputError("X must be a table of rows by columns, but its rows are uneven.") from None
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows by columns, but its shape is {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) makes one column."
        )
    return None, list(array.T)


def name_of(column: Any) -> str | None:
    """A series' name. That of a Dask array is only its key."""
    name = None if hasattr(column, "map_blocks") else getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


def needs_objects(table: Any) -> bool:
    """Whether one type for all cells of a list would turn numbers into text, or round integers."""
    if not isinstance(table, list | tuple):
        return False
    array = np.asarray(table)
    return array.dtype.kind in "US" or (array.dtype.kind == "f" and is_long(array))


def _frame_columns(table: Any) -> tuple[tuple[str, ...] | None, list[Any]]:
    import narwhals

    try:
        frame = narwhals.from_native(table, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"X cannot be read as a data frame: {error}") from error
    named = any(isinstance(name, str) for name in frame.columns)
    columns = [series.to_native() for series in frame.iter_columns()]
    return tuple(map(str, frame.columns)) if named else None, columns


def column_values(column: Any, name: str, categorical: bool | None = None) -> Values:
    """Labels for text and categories, else an array with NaN or NaT where a value is missing."""
    if isinstance(column, Labels):
        return column
    kind = type(getattr(column, "dtype", None)).__name__
    declared = kind in ("CategoricalDtype", "Categorical", "Enum") or is_dictionary(column)
    order = common_order(map(order_of, declared_levels(column)))
    column = unwrapped(column, f"Column {name!r}")
    if categorical or (categorical is None and (declared or _holds_text(column, name))):
        return replace(_labels(column), order=order)
    array, hidden = as_column(column, f"Column {name!r}", long_integers=True)
    if array.ndim != 1:
        raise InputError(f"Column {name!r} must be flat, but its shape is {array.shape}.")
    return with_gaps(array, hidden)


def _holds_text(column: Any, name: str) -> bool:
    if type(getattr(column, "dtype", None)).__name__ in ("StringDtype", "String"):
        return True
    array = np.asarray(column, None if hasattr(column, "dtype") else object)
    if array.dtype.kind != "O":
        return array.dtype.kind in "UST"
    kinds = set(map(type, array.tolist()))
    text = {kind for kind in kinds if issubclass(kind, str)}
    if odd := [kind for kind in kinds - text if issubclass(kind, Collection)]:
        raise CellError(
            f"Column {name!r} holds a {odd[0].__name__}, but each cell of the argument must be "
            "a string, a date or a number."
        )
    if text and any(not isinstance(cell, str) and label_of(cell) is not None for cell in array):
        word = next(cell for cell in array if isinstance(cell, str))
        raise InputError(
            f"Column {name!r} mixes numbers with text such as {word!r:.40}. Replace the text "
            "with NaN, or list the column in `categorical`."
        )
    return bool(text)


def _labels(column: Any) -> Labels:
    seen, codes = _distinct(column)
    levels: dict[str | None, int] = {}
    merged = np.array([levels.setdefault(label_of(cell), len(levels)) for cell in seen], np.intp)
    return Labels(merged[codes], tuple(levels))


def _distinct(column: Any) -> tuple[list[Any], np.ndarray]:
    """The different cells, and which of them each row holds."""
    is_plain = isinstance(getattr(column, "dtype", None), np.dtype) and not np.ma.isMA(column)
    if is_plain and column.dtype.kind in "iuf" and column.ndim == 1:
        values, codes = np.unique(np.asarray(column), return_inverse=True)
        return values.tolist(), codes
    cells = column.to_list() if hasattr(column, "to_list") else cells_of(column)
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells  # None where it is masked
    seen = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return list(seen), np.fromiter(map(seen.__getitem__, cells), np.intp, len(cells))


def order_of(cells: Sequence[Any]) -> Order:
    return tuple(label for label in dict.fromkeys(map(label_of, cells)) if label is not None)


def label_of(cell: Any) -> str | None:
    """A category's name. 1 and 1.0 share one, since a missing value turns integers into floats."""
    if type(cell) is str:
        return cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell:
        return None
    if (
        isinstance(cell, (int, float, numbers.Real))
        and not isinstance(cell, bool)
        and cell % 1 == 0
    ):
        return str(int(float(cell)) if isinstance(cell, float) else int(cell))  # type: ignore[arg-type]
    return str(float(cell) if isinstance(cell, np.floating) else cell)


def row_numbers(values: Any, name: str, rows: int) -> Array:
    """One finite number for each row."""
    array, hidden = as_column(values, name, long_integers=True)
    refuse_rounded(array, hidden, name)
    if array.shape not in ((rows,), (rows, 1)) or array.dtype.kind in "Mm":
        raise InputError(
            f"{name} must hold one number for each of the {rows} rows, "
            f"but it is {array.dtype} of shape {array.shape}."
        )
    result = frozen(array.ravel())
    bad = ~np.isfinite(result) if hidden is None else hidden.ravel() | ~np.isfinite(result)
    if bad.any():
        raise InputError(
            f"{name} is missing, NaN or infinity in ",
            RowIndex(bad.argmax()),
            ". Leave that row out.",
        )
    return result


def common_length(columns: Sequence[Values]) -> int:
    lengths = {len(column) for column in columns}
    if len(lengths) != 1:
        raise InputError(f"X needs columns of one length, but has lengths {sorted(lengths)}.")
    return lengths.pop()


def index_of(column: Any, names: Sequence[str], option: Option | str) -> int:
    """The position of a column that an option gives by name or by position."""
    if isinstance(column, str) and column in names:
        return names.index(column)
    whole = isinstance(column, int | np.integer) and not isinstance(column, bool)
    if whole and 0 <= column < len(names):
        return int(column)
    raise InputError(
        option,
        f" names the column {column!r:.60}, but the columns are {', '.join(names):.300}. "
        "Give one of these, or its position.",
    )


def pairs_of(interactions: Any, names: Sequence[str], others: str) -> tuple[tuple[int, int], ...]:
    """The positions in each distinct pair of columns. The option also takes these `others`."""
    listed = () if interactions is None else interactions
    if not _is_list(listed) or not all(_is_list(pair) and len(pair) == 2 for pair in listed):
        raise InputError(
            Option("interactions"),
            f" must be {others}, None or a list of pairs, not {interactions!r:.60}.",
        )
    pairs = []
    for pair in listed:
        first, second = sorted(index_of(column, names, Option("interactions")) for column in pair)
        if first == second:
            raise InputError(Option("interactions"), f" needs two different columns, not {pair!r}.")
        pairs.append((first, second))
    return tuple(dict.fromkeys(pairs))


def _is_list(value: Any) -> bool:
    """Not an iterator, which a second fit would find empty."""
    return isinstance(value, Collection) and not isinstance(value, str)
