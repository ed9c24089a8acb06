"""The door for counts, and for constraints that are stated in probabilities or rates."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Message, Option, RowIndex
from polytame.inputs.columns import as_column
from polytame.inputs.containers import check_same_order
from polytame.polynomial.claims import UNBOUNDED
from polytame.solve.constraints.stated import Bounds, Constraint, Constraints, Through
from polytame.solve.counts.families import Binomial, CountFamily, Counts

_ROUNDING = 1e-6  # by which a count that was worked out as a share of the trials may miss a whole


def refuse_weighting(counts: Counts, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(
                Option(name),
                f" cannot go with {counts.name} counts, whose precision follows from their ",
                Option(counts.size_name),
                ". Leave it out.",
            )


def means_and_sizes(
    family: CountFamily, given_counts: Any, given_sizes: Any, missing: str
) -> tuple[np.ndarray, Array]:
    """Each count over its size, and that size. Rows of no size are left out, as weights of 0."""
    name = family.size_name
    check_same_order(**{"y": given_counts, name: given_sizes})
    counts, sizes = _column(given_counts, "y"), _column(given_sizes, name)
    if sizes.ndim and sizes.shape != counts.shape:
        raise InputError(f"y has {counts.size} values but ", Option(name), f" has {sizes.size}.")
    hidden = np.ma.getmask(counts) | np.ma.getmask(sizes)
    counts, sizes = np.asarray(counts), np.asarray(sizes)
    whole = np.rint(counts)
    sizes = sizes + np.zeros(counts.shape)
    is_clean = (whole == counts) & (counts >= 0) & (sizes > 0) & (sizes < np.inf)
    if family is Binomial:
        is_clean &= (counts <= sizes) & (np.rint(sizes) == sizes)
    if is_clean.all() and not hidden.any():
        return whole / sizes, sizes
    _refuse_bad_rows(family, counts, sizes, ~hidden, missing)
    sizes = np.rint(sizes) if family is Binomial else sizes
    means = whole / np.where((sizes > 0) & (sizes < np.inf), sizes, 1.0)
    return np.ma.masked_array(means, hidden), sizes


def counted_part(counts: Counts, missing: str, part: Any) -> Any:
    """A batch or partition (x, y), or with its sizes too, as (x, means, sizes)."""
    if not isinstance(part, tuple | list) or len(part) not in (2, 3):
        return part  # which its reader refuses
    x, y, sizes = (*part, None)[:3]
    return x, *means_and_sizes(type(counts), y, counts.size if sizes is None else sizes, missing)


def _column(values: Any, name: str) -> np.ndarray:
    column, hidden = as_column(values, name)
    if column.dtype.kind in "Mm":
        raise InputError(f"{name} must hold numbers; only x may hold dates or times.")
    column = column.astype(float, copy=False)
    column = column if hidden is None else np.ma.masked_array(column, hidden)
    if column.ndim > 1 and column.shape[1:] != (1,):
        raise InputError(f"{name} must be one column of values, but its shape is {column.shape}.")
    return column[:, 0] if column.ndim > 1 else column


def _refuse_bad_rows(
    family: CountFamily, counts: Array, sizes: Array, is_shown: Any, missing: str
) -> None:
    size, is_binomial = Option(family.size_name), family is Binomial
    with np.errstate(invalid="ignore"):
        is_broken, is_size_broken = (abs(v - np.rint(v)) > _ROUNDING for v in (counts, sizes))

    def refuse(is_wrong: Any, complaint: Message | str, advice: Message | str = "") -> None:
        if (wrong := np.flatnonzero(is_wrong & is_shown)).size:
            count, own = counts.flat[wrong[0]], sizes.flat[wrong[0]]
            facts = f" has y = {count:.12g} and {family.size_name} = {own:.12g}."
            raise InputError(complaint, ", but ", RowIndex(wrong[0]), facts, advice)

    refuse(sizes < 0, Message(size, " cannot be negative"))
    refuse(is_size_broken & is_binomial, Message(size, " must be whole numbers"))
    refuse(counts < 0, "A count cannot be negative")
    advice = f" Give the count itself, and not a {'proportion' if is_binomial else 'rate'}."
    refuse(is_broken, "A count must be a whole number", advice)
    if is_binomial:
        way_out = Message(" Give the number of trials in each row with ", size, ".")
        is_one = (sizes == sizes.flat[:1]).all()
        is_over = np.isfinite(counts) & (np.rint(counts) > np.rint(sizes))
        refuse(is_over, "There cannot be more successes than trials", way_out if is_one else "")
    refuse((sizes == 0) & (counts > 0), "Events need some exposure")
    if missing == "raise":
        way_out = Message(" Mend it, or use ", Option("missing", "drop"), " to leave it out.")
        refuse(~np.isfinite(sizes), Message(size, " must be finite"), way_out)


def on_link_scale(family: CountFamily, constraints: Constraints) -> Constraints:
    linked = (_linked(family, item) for item in constraints)
    return tuple(item for item in linked if item != Bounds(*UNBOUNDED))


def on_mean_scale(family: CountFamily, item: Constraint) -> Constraint:
    """As the user stated it."""

    def mean(predictor: float) -> float:
        if math.isinf(predictor):
            return 0.0 if predictor < 0 else family.highest_mean
        return float(family.link.mean(np.array(predictor)))

    if isinstance(item, Bounds):
        return Bounds(mean(item.low), mean(item.high))
    if isinstance(item, Through) and not item.derivative:
        return replace(item, y=mean(item.y))
    return item


def _linked(family: CountFamily, item: Constraint) -> Constraint:
    if isinstance(item, Bounds):
        low = -math.inf if item.low <= 0 else _predictor(family, item.low, 1)
        high = math.inf if item.high >= family.highest_mean else _predictor(family, item.high, -1)
        return Bounds(low, high)
    if isinstance(item, Through) and not item.derivative:
        return replace(item, y=_predictor(family, item.y, 0))
    return item


def _predictor(family: CountFamily, mean: float, inwards: int) -> float:
    """Rounded `inwards`, so that the link takes it back to the right side of a bound."""
    if not 0 < mean < family.highest_mean:
        allowed = "strictly between 0 and 1" if family is Binomial else "above 0"
        raise InputError(
            f"A {family.name} curve gives a {family.mean_name} {allowed}, so no bound or point "
            f"can hold it to {mean:g}."
        )
    predictor = family.link.predictor(np.array([mean]))
    step = np.spacing(np.abs(predictor) + 1)
    while inwards * (family.link.mean(predictor)[0] - mean) < 0:
        predictor, step = predictor + inwards * step, 2 * step
    return float(predictor[0])
