"""An additive model as plain JSON values, and back."""

import base64
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.io.atomic import PathLike
from polytame.io.model_file import Fields, write_model
from polytame.models.additive.column import CategoryColumn, Column, NumberColumn
from polytame.models.additive.design import POLYNOMIAL_SCALES, Block
from polytame.models.additive.model import AdditiveModel, Term
from polytame.models.curve.record import axis_from, axis_record
from polytame.noise.families import POWERS, Family, family_of
from polytame.polynomial.claims import SHAPES

_HIGHEST_ORDER = 1000
_CLASS_TYPES = ("str", "object", "bool", *(np.dtype(code).name for code in "bhiqBHIQefd"))


def save_model(model: AdditiveModel, path: PathLike, estimator: Any = None) -> None:
    """`estimator` holds the parameters of the scikit-learn estimator that made the model."""
    record = {
        "estimator": estimator,
        "target": model.target,
        "family": dataclasses.asdict(model.family),
        "classes": None if model.classes is None else _classes_record(model.classes),
        "named": model.named,
        "rows_used": model.rows_used,
        "weight": model.rows,
        "dispersion": model.dispersion,
        "intercept": model.intercept.tolist(),
        "intercept_root": model.intercept_root.tolist(),
        "columns": [_column_record(column) for column in model.columns],
        "terms": [_term_record(term) for term in model.terms],
    }
    axes = [column.axis for column in model.columns if isinstance(column, NumberColumn)]
    write_model(path, "additive", record, 2 if any(axis.origin for axis in axes) else 1)


def model_from(record: Fields) -> AdditiveModel:
    family = _family_from(record.part("family"))
    columns = tuple(map(_column_from, record.parts("columns")))
    record.require(0 < len(columns) == len({column.name for column in columns}), "columns")
    root = record.array("intercept_root", family.outputs, None)
    terms = tuple(_term_from(part, columns, *root.shape) for part in record.parts("terms"))
    record.require(len({term.columns for term in terms}) == len(terms), "terms")
    record.require(_shapes_are_provable(columns, terms), "terms")
    return AdditiveModel(
        columns,
        record.flag("named"),
        family,
        terms,
        intercept=record.array("intercept", family.outputs),
        intercept_root=root,
        dispersion=record.number("dispersion", 0),
        rows=record.number("weight", 5e-324),
        rows_used=record.integer("rows_used", 1),
        target=record.text("target"),
        classes=_classes_from(record.part("classes"), family) if record.has("classes") else None,
    )


def _family_from(record: Fields) -> Family:
    name = record.choice("name", (*POWERS, "tweedie", "binomial"))
    power = record.number("power")
    record.require(1 <= power <= 2 if name == "tweedie" else power == POWERS.get(name, 0), "power")
    limits = (2, 2**31) if name == "binomial" else (0, 0)
    return family_of(name, power, record.integer("classes", *limits))


def _classes_record(classes: np.ndarray) -> dict[str, Any]:
    kind = "str" if classes.dtype.kind in "UT" else classes.dtype.name
    labels = [item.item() if isinstance(item, np.generic) else item for item in classes.tolist()]
    if kind not in _CLASS_TYPES or not all(isinstance(item, str | int | float) for item in labels):
        raise InputError(f"A model file cannot hold the class {classes[0]!r}. Use text or numbers.")
    return {"type": kind, "labels": labels}


def _classes_from(record: Fields, family: Family) -> np.ndarray:
    kind, labels = record.choice("type", _CLASS_TYPES), _distinct(record, "labels", str, int, float)
    record.require(len(labels) == family.classes, "labels")
    try:
        with np.errstate(over="ignore"):
            classes = np.array(labels, kind)
    except (ValueError, OverflowError):
        classes = np.array([])
    record.require(classes.tolist() == list(labels), "labels")
    return classes


def _column_record(column: Column) -> dict[str, Any]:
    fields = dataclasses.asdict(column).items()
    record = {
        name: item.tolist() if isinstance(item, np.ndarray) else item for name, item in fields
    }
    return record | ({"axis": axis_record(column.axis)} if isinstance(column, NumberColumn) else {})


def _column_from(record: Fields) -> Column:
    name = record.text("name")
    if record.has("levels"):
        levels = _distinct(record, "levels", str, type(None))
        return CategoryColumn(name, levels, _fractions(record, "shares", len(levels)))
    knots, axis = record.array("knots", None), axis_from(record.part("axis"))
    ranks, median = _fractions(record, "ranks", knots.size), record.number("median")
    shapes = _distinct(record, "shapes", str)
    record.require(not axis.log, "axis")
    record.require(bool((knots[1:] > knots[:-1]).all()), "knots")
    record.require(bool((ranks[1:] >= ranks[:-1]).all()), "ranks")
    record.require(knots[0] <= median <= knots[-1], "median")
    record.require(set(shapes) <= set(SHAPES), "shapes")
    shares = _fractions(record, "shares", 1)
    return NumberColumn(name, axis, knots, ranks, median, shares, shapes, record.flag("extends"))


def _term_record(term: Term) -> dict[str, Any]:
    return {
        "name": term.name,
        "importance": term.importance,
        "freedom": term.freedom,
        "blocks": [_block_record(block) for block in term.blocks],
        "coefficients": term.coefficients.tolist(),
        "means": term.means.tolist(),
        # Nearly all of the file: as decimals it would be twice the size, and far slower.
        "root": base64.b64encode(term.root.astype("<f8").tobytes()).decode(),
    }


def _term_from(record: Fields, columns: Sequence[Column], outputs: int, draws: int) -> Term:
    blocks = tuple(_block_from(part, columns) for part in record.parts("blocks"))
    record.require(len({block.columns for block in blocks}) == 1, "blocks")
    size = sum(block.size for block in blocks)
    return Term(
        record.text("name"),
        blocks,
        record.array("coefficients", outputs, size),
        record.array("means", size),
        _unpacked(record, "root", (outputs, size, draws)),
        record.number("importance", 0),
        record.number("freedom"),
    )


def _block_record(block: Block) -> dict[str, Any]:
    factors = zip(block.factors, block.orders.T.tolist(), strict=True)
    return {"factors": [{"column": k, "scale": s, "orders": orders} for (k, s), orders in factors]}


def _block_from(record: Fields, columns: Sequence[Column]) -> Block:
    parts = record.parts("factors")
    indices = [part.integer("column", 0, len(columns) - 1) for part in parts]
    record.require(len(parts) in (1, 2) and indices == sorted(set(indices)), "factors")
    factors, orders = [], list[Array]()
    for index, part in zip(indices, parts, strict=True):
        column = columns[index]
        numeric = isinstance(column, NumberColumn)
        scale = part.choice("scale", (*POLYNOMIAL_SCALES, "missing") if numeric else ("levels",))
        # The kernels index by these orders, and do not check them.
        highest = _HIGHEST_ORDER if scale in POLYNOMIAL_SCALES else column.shares.size
        own = part.array("orders", orders[0].size if orders else None)
        part.require(bool(((own >= 1) & (own <= highest) & (own % 1 == 0)).all()), "orders")
        factors.append((index, scale))
        orders.append(own)
    return Block(tuple(factors), np.column_stack(orders).astype(np.intp))


def _shapes_are_provable(columns: Sequence[Column], terms: Sequence[Term]) -> bool:
    """The proof takes one polynomial of a shaped column alone, and then its pairs."""
    widths: dict[int, list[int]] = {}
    for block in (block for term in terms for block in term.blocks):
        for index, scale in block.factors:
            column = columns[index]
            if isinstance(column, NumberColumn) and column.shapes and scale != "missing":
                widths.setdefault(index, []).append(len(block.factors))
    return all(first == 1 and 1 not in rest for first, *rest in widths.values())


def _distinct(record: Fields, name: str, *kinds: type) -> tuple[Any, ...]:
    items: Any = record.values.get(name)
    record.require(isinstance(items, list) and all(isinstance(i, kinds) for i in items), name)
    record.require(len(set(items)) == len(items), name)
    return tuple(items)


def _fractions(record: Fields, name: str, size: int) -> Array:
    values = record.array(name, size)
    record.require(bool(values.min() >= 0 and values.max() <= 1), name)
    return values


def _unpacked(record: Fields, name: str, shape: tuple[int, ...]) -> Array:
    try:
        values = np.frombuffer(base64.b64decode(record.text(name), validate=True), "<f8")
    except ValueError:
        values = np.array([np.nan])
    record.require(values.size == math.prod(shape) and bool(np.isfinite(values).all()), name)
    return values.astype(np.float64).reshape(shape)
