"""`pt.fit` on Dask collections, whose rows stay on the workers."""

import functools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.errors import InputError, Option, PolytameWarning, warn
from polytame.inputs.containers import check_same_order
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import Request, names_of
from polytame.rows.chunk import Chunk
from polytame.rows.cluster import ClusterRows, Partitions, is_frame
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows, Sample
from polytame.rows.outline import PartReader, merge_outlines
from polytame.rows.rows import Rows
from polytame.solve.dispatch import solve
from polytame.solve.model import Model
from polytame.solve.solution import Solution


def fit_on_a_cluster(
    request: Request, x: Any, y: Any, weights: Any, sigma: Any, exact: bool
) -> Fit:
    if exact:
        raise InputError(
            Option("exact", True), " needs all the rows in memory. Load them, or a sample."
        )
    check_same_order(x=x, y=y, weights=weights, sigma=sigma)
    request = request.without_rows_in_memory()
    name, third = ("weights", weights) if sigma is None else ("sigma", sigma)
    partitions = Partitions.of(x=x, y=y, **{name: third})
    reader = PartReader(name, None, request.missing, request.log_x, request.model.rule)
    rows = reader.rows_of(partitions.reduce(reader.outline, merge_outlines), request.domain)
    ends = replace(rows, count=2).sample()  # the fit keeps no rows, only the range of their weights
    chunks = ClusterRows(partitions, functools.partial(reader.open, rows.source), rows.count)
    # A Dask array's name is its key in the graph.
    names = names_of(*(column if is_frame(column) else None for column in (x, y)))
    request, sample = request.placed_on(rows), Sample.of_no_rows(ends.weights, ends.bits)
    return request.result(_solved(request.model, rows, chunks), rows, sample, names)


def _solved(model: Model, units: CurveRows, chunks: ClusterRows) -> Solution:
    """The noise of few rows is learned from the rows themselves, so a worker does that."""
    if model.noise != "learned" or chunks.count > MOST_ROWS_KEPT:
        return solve(model, units.over(chunks))
    solution, messages = chunks.on_sample(1.0, functools.partial(_solved_here, model, units))
    for message in messages:
        warn(message)
    if solution.noise is not None and solution.noise.outliers.size:
        usable = chunks.marked(_every_row).positions
        solution.noise = replace(solution.noise, outliers=usable[solution.noise.outliers])
    return solution


def _solved_here(model: Model, units: CurveRows, chunks: Rows) -> tuple[Solution, list[str]]:
    """With the warnings, which the user would not see on a worker."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PolytameWarning)
        solution = solve(model, units.over(chunks))
    found = (each.message for each in caught)
    return solution, [each.message for each in found if isinstance(each, PolytameWarning)]


def _every_row(chunk: Chunk) -> np.ndarray:
    return np.ones(chunk.y.size, bool)
