"""A curve's rows from batches, read once or twice, with all that the solvers will ask of them."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.functions.axis import Axis
from polytame.progress import progress
from polytame.rows.curve import CurveRows
from polytame.rows.outline import Outline, PartReader, in_units_of, merge_outlines
from polytame.rows.rows import Batches, changed_error
from polytame.summary.one_pass import OnePass
from polytame.summary.streamed import BatchRows, SummarisedRows


def streamed_rows(
    batches: Batches,
    reader: PartReader,
    one_pass: OnePass,
    domain: Any,
    known: CurveRows | None,
    can_reread: bool,
) -> CurveRows:
    """Read the batches once. `known` comes from their outline; without it, `domain` is needed."""
    whole, rows = Outline((), 0, 0), known
    with progress("Fitting rows", known.given if known else None) as advance:
        for source, outline in batches.map(reader.outlined):
            earlier, whole = whole, merge_outlines([whole, outline])
            if outline.used:
                if rows is None or (known is None and whole.ends is not earlier.ends):
                    rows = _units_over(domain, reader, whole, rows)
                _refuse_rounding(source.axis, rows)
                source = in_units_of(rows.source, source)
                one_pass.add(replace(rows, count=whole.used, chunks=source))
            advance(outline.given)
    if known is not None:
        _check_unchanged(whole, known)
    rows = known or _units_over(domain, reader, whole, rows)
    sample = one_pass.sample(rows)
    chunks = BatchRows(batches, functools.partial(reader.open, rows.source), rows.count, sample)
    rows = replace(rows, chunks=chunks)
    if sample.y.size == rows.count:  # so few that the sample has kept them all
        return rows
    if (repeats := one_pass.repeats()) is not None:
        rows.note_repeats(repeats)
    summary = one_pass.summary()
    return SummarisedRows(
        **rows.field_values(offset=summary.offset),
        summary=summary.truncated,
        weight_sums=one_pass.weight_sums if one_pass.weight_sums.heaviest.size else None,
        can_reread=can_reread,
    )


def _units_over(
    domain: Any, reader: PartReader, outline: Outline, earlier: CurveRows | None
) -> CurveRows:
    """The least x is not known until the last batch, so the domain sets any origin and unit."""
    rows = reader.rows_of(outline, domain)
    if earlier is not None:
        axis, span = earlier.axis, earlier.domain
    elif rows.axis.is_time or rows.axis.origin:
        ends = rows.axis.checked(domain, "domain")[0]
        ends = ends if rows.axis.is_time else np.array([int(end) for end in ends], object)
        axis = rows.axis.suiting(ends, None)
        low, high = axis.numbers(rows.axis.checked(domain, "domain")[0]).tolist()
        span = low, high
    else:
        return rows
    return replace(rows, axis=axis, source=replace(rows.source, axis=axis), domain=span)


def _refuse_rounding(own: Axis, rows: CurveRows) -> None:
    """Long integers have no origin to count from once floats have set the axis."""
    if own.has_integer_origin and not rows.axis.has_integer_origin:
        low, high = rows.domain
        if math.ulp(own.origin) / 2 > 1e-9 * (high - low):
            raise InputError(
                f"x holds integers near {own.origin:.3g} in some batches and floats in others, and "
                "float64 would round the integers. Give integers in every batch."
            )


def _check_unchanged(outline: Outline, rows: CurveRows) -> None:
    same = (outline.given, outline.used) == (rows.given, rows.count)
    if not (
        same
        and (outline.ends[0] == rows.source.x).all()
        and (outline.ends[1] == rows.source.y).all()
    ):
        raise changed_error(rows.given, outline.given)
