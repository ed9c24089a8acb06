"""Fit an additive model: learn the columns, then alternate fitting with choosing the functions."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option, warn
from polytame.functions.inputs import Input
from polytame.functions.space import Block
from polytame.inputs.containers import check_same_order
from polytame.kernels.blas import serial_blas
from polytame.models.additive import passes
from polytame.models.additive.assembly import assembled, constant_model
from polytame.models.additive.classes import ClassWeights, class_weighted
from polytame.models.additive.levels.columns import absorbed_columns, room_beside
from polytame.models.additive.levels.newton import absorbing
from polytame.models.additive.model import AdditiveModel
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.options import (
    Options,
    check_exposure,
    checked_family,
    checked_options,
    checked_quantile,
    exposure_from,
    with_exposure,
)
from polytame.models.additive.quantile.censoring import bounds_of
from polytame.models.additive.quantile.fitting import fitted_quantile, of_quantile
from polytame.models.additive.scales.ordered import ordered_column
from polytame.models.additive.scales.ranks import Spacing
from polytame.models.additive.scales.steps import with_steps
from polytame.models.additive.search.codes import warn_of_codes
from polytame.models.additive.search.exploration import explored
from polytame.models.additive.search.planner import Planner, refuse_too_many
from polytame.models.additive.shapes import refuse_too_many_shaped
from polytame.models.additive.sketch import (
    Quantiles,
    abridged,
    column_of,
    is_identifier,
    merge_sketches,
    sketch_columns,
    spacings_of,
)
from polytame.models.additive.softmax.contrasts import ClassLabels
from polytame.models.additive.weights import (
    design_effect_of,
    discounted,
    weight_of_one_row,
    with_fewer_rows,
)
from polytame.noise.families import Family
from polytame.noise.pinball import Quantile
from polytame.polynomial.claims import UNBOUNDED
from polytame.progress import progress
from polytame.rows.copies import RowWeight
from polytame.rows.rows import added
from polytame.rows.table import TableRows, table_rows


def fit_additive(
    X: Any,
    y: Any,
    *,
    family: str | Family = "gaussian",
    power: float = 1.5,
    loss: str | Quantile = "squared",
    quantile: float | None = None,
    shape: Any = None,
    interactions: Any = "auto",
    categorical: Any = None,
    degree: int | None = None,
    penalty: str | None = "auto",
    weights: Any = None,
    exposure: Any = None,
    exposure_column: str | int | None = None,
    class_weight: ClassWeights = None,
    classes: ClassLabels | None = None,
) -> AdditiveModel:
    """Fit y to an array, a data frame or a mapping from names to columns.

    The options are those of `polytame.sklearn.AdditiveRegressor`. For classes, y holds their
    indices, `family` is ``family_of_classes(count)``, and shapes may use the labels in `classes`.

    Examples
    --------
    >>> model = fit_additive({"a": [0, 1, 2, 3]}, [1, 3, 5, 7], degree=1, penalty=None)
    >>> model.predict({"a": [10]}).round(9)
    array([21.])
    """
    family = family if isinstance(family, Family) else checked_family(family, power)
    quantile = checked_quantile(loss, quantile, family)
    exposure, source = exposure_from(X, exposure, exposure_column)
    check_exposure(exposure, family)
    first = next(iter(X.values()), None) if isinstance(X, Mapping) else X
    check_same_order(X=first, y=y, weights=weights, exposure=exposure)
    table = table_rows(X, y, weights, exposure, categorical)
    options = checked_options(table.names, family, shape, interactions, degree, penalty, classes)
    options = replace(with_exposure(options, source), class_weight=class_weight, quantile=quantile)
    return replace(fit_table(table, options), exposure=source)


def fit_table(table: TableRows, options: Options) -> AdditiveModel:
    """Fit the rows of any table."""
    # Our own threads share out the rows; those of BLAS would only get in their way.
    with serial_blas(), progress("Fitting: passes over the rows") as advance:
        fitter, planner, spacings, kish = _prepared(table, options, advance)
        blocks, q = planner.single_blocks(), options.quantile
        for pair in options.pairs or ():
            blocks += planner.pair_blocks(pair)
        if not (blocks or planner.absorbed):
            return constant_model(of_quantile(fitter, q) if q else fitter)
        refuse_too_many(blocks, options.family.outputs)
        refuse_too_many_shaped(fitter.columns, blocks, options.family.outputs)
        is_lookup = _is_lookup(fitter, planner, blocks)

        def started(fitter: Fitter) -> tuple[Fitter, State]:
            state = State([], fitter.null_intercepts).moved_to(blocks)
            if planner.absorbed:
                return absorbing(fitter, state, planner.absorbed, is_lookup)
            return replace(fitter, penalised=fitter.penalised and not is_lookup), state

        def searched(fitter: Fitter) -> tuple[Fitter, State]:
            fitter, state = started(fitter)
            if options.degree is not None or is_lookup:
                return fitter, state
            fitter, stepped, state = with_steps(fitter, planner, state, spacings)
            return explored(fitter, stepped, state, options)

        if kish > 1 and not is_lookup:
            fitter = with_fewer_rows(fitter, min(design_effect_of(*started(fitter)), kish))
            planner = replace(planner, rows=fitter.rows)
        bounds = bounds_of(fitter) if q else UNBOUNDED
        if q:
            fitter, state = fitted_quantile(fitter, searched, q, bounds)
        else:
            fitter, state = searched(fitter)
            state = fitter.fit(state, final=True)
            if not options.family.classes:
                warn_of_codes(fitter, state)
        return assembled(fitter, state, bounds)


def _prepared(
    table: TableRows, options: Options, advance: Callable[[float], None]
) -> tuple[Fitter, Planner, dict[int, Spacing], float]:
    family = options.family
    sketches = table.chunks.reduce(functools.partial(sketch_columns, table.names), merge_sketches)
    unit, unevenness, kish, listed = (
        weight_of_one_row(table, sketches, family) if options.penalised else RowWeight()
    )
    table = class_weighted(table, family.classes, options.class_weight)  # which are no copies
    totals = table.chunks.reduce(functools.partial(passes.totals, family), added)
    table, rows = discounted(table, unit), totals.weight / unit
    columns, distinct = list[Input](), []
    for sketch, name, order, shapes in zip(
        sketches, table.names, table.orders, options.shapes, strict=True
    ):
        distinct.append(max(len(sketch.values if isinstance(sketch, Quantiles) else sketch), 1))
        if len(sketches) > 1 and not order and is_identifier(sketch, table.chunks.count):
            sketch, distinct[-1] = abridged(sketch), 1
            warn(
                f"Column {name!r} has a different category in every row, so it gets no effect. "
                "Drop it or, if it holds numbers or dates as text, convert it."
            )
        given = name, shapes, options.degree is not None, unit
        columns.append(
            ordered_column(sketch, order, *given) if order else column_of(sketch, *given)
        )
    if options.exposure_column is not None:
        distinct[options.exposure_column] = 1  # so that it gets no term
    absorbed = absorbed_columns(columns, distinct, family) if options.penalised else ()
    levels = sum(columns[index].shares.size for index in absorbed)
    ceiling = room_beside(family.outputs * levels)
    mean = totals.targets / totals.weight
    if family.has_log_link and not mean.all():
        raise InputError(
            Option("family", family.name, quote="'"), " needs some y above zero, but all are zero."
        )
    precision = family.precisions(np.ones(1), np.log([totals.exposure / totals.weight]))
    variances = 1 / family.expanded(mean, family.link.predictor(mean), precision).information
    shares = _event_shares(family, totals) if options.penalised else np.ones(family.outputs)
    intercepts = family.link.predictor(totals.targets / totals.exposure)[:, None]
    return (
        Fitter(
            table,
            columns,
            family,
            rows,
            variances * shares,
            intercepts,
            shares,
            options.penalised,
            advance,
            unevenness,
            totals.weight / listed,
            float(mean[0]),
            options.contrasts,
        ),
        Planner(columns, distinct, rows, options.degree, shares, ceiling, absorbed),
        spacings_of(sketches, unit),
        kish,
    )


def _event_shares(family: Family, totals: passes.Totals) -> Array:
    """For each output, what one row tells of it, as a share of what one event does.

    Priors are scaled to the second, since rare events are no reason to expect large log ratios.
    """
    if family.classes:
        chances, even = totals.targets / totals.weight, 1 / family.classes
        return np.clip(chances * (1 - chances) / (even * (1 - even)), 1e-12, 1.0)
    return np.array([totals.nonzero / totals.weight if family.has_log_link else 1.0])


def _is_lookup(fitter: Fitter, planner: Planner, blocks: Sequence[Block]) -> bool:
    """One row for each category and nothing else: no sign of noise, so nothing is shrunk."""
    sizes = [block.size for block in blocks] + [planner.distinct[k] for k in planner.absorbed]
    alone = len(sizes) == 1 and all(block.is_table for block in blocks)
    return alone and fitter.family.name == "gaussian" and sizes[0] > fitter.rows - 0.5
