"""`pt.fit` on Dask collections, whose rows stay on the workers."""

import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.errors import InputError, Option, PolytameWarning, warn
from polytame.inputs.containers import check_same_order
from polytame.models.curve.checking import checked, needs_check
from polytame.models.curve.controls import with_controls_apart
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import Request, names_of
from polytame.models.curve.state import NoiseCheck
from polytame.noise.learned import LearnedNoise
from polytame.rows.chunk import Chunk, spread
from polytame.rows.cluster import ClusterRows, Partitions, is_frame
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows, Sample
from polytame.rows.outline import PartReader, merge_outlines
from polytame.rows.rows import Rows
from polytame.solve.counts.checks import counted_part
from polytame.solve.counts.families import Counts
from polytame.solve.dispatch import solve
from polytame.solve.model import Model
from polytame.solve.solution import Solution

_MOST_PARTS_SAMPLED = 64  # so that the noise check of very many rows costs no whole pass


def fit_on_a_cluster(
    request: Request,
    x: Any,
    y: Any,
    weights: Any,
    sigma: Any,
    exact: bool,
    counts: Counts | None = None,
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
    if counts is not None:  # whose sizes are the partitions' third column
        reader = replace(
            reader, prepare=functools.partial(counted_part, type(counts)(), request.missing)
        )
    rows = reader.rows_of(partitions.reduce(reader.outline, merge_outlines), request.domain)
    ends = rows.chunks
    chunks: Rows = ClusterRows(partitions, functools.partial(reader.open, rows.source), rows.count)
    request, rows = with_controls_apart(request, rows.over(chunks))
    chunks, rows = rows.chunks, replace(rows, chunks=ends)
    assert isinstance(chunks, ClusterRows)
    request = request.placed_on(rows)
    extremes = replace(rows, count=2).sample()  # the fit keeps only the range of the weights
    # A Dask array's name is its key in the graph.
    names = names_of(*(column if is_frame(column) else None for column in (x, y)))
    sample = Sample.of_no_rows(extremes.weights, extremes.bits)
    fit = request.result(_solved(request.model, rows, chunks), rows, sample, names)
    return replace(fit, check=_check_on_workers(fit, rows, chunks)) if needs_check(fit) else fit


def _solved(model: Model, units: CurveRows, chunks: ClusterRows) -> Solution:
    """The noise of few rows is learned from the rows themselves, so a worker does that."""
    if not model.rereads or chunks.count > MOST_ROWS_KEPT:
        return solve(model, units.over(chunks))
    solution, messages = chunks.on_sample(1.0, functools.partial(_solved_here, model, units))
    for message in messages:
        warn(message)
    if solution.noise is not None and solution.noise.outliers.size:
        solution.noise = _placed(solution.noise, chunks)
    return solution


def _solved_here(model: Model, units: CurveRows, chunks: Rows) -> tuple[Solution, list[str]]:
    """With the warnings, which the user would not see on a worker."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PolytameWarning)
        solution = solve(model, units.over(chunks))
    found = (each.message for each in caught)
    return solution, [each.message for each in found if isinstance(each, PolytameWarning)]


def _check_on_workers(fit: Fit, units: CurveRows, chunks: ClusterRows) -> NoiseCheck:
    """It cannot wait until it is needed, since the cluster may be gone by then."""
    parts, count = chunks.parts.parts, chunks.count
    if count > MOST_ROWS_KEPT:
        chosen = [parts[place] for place in spread(_MOST_PARTS_SAMPLED, len(parts))]
        parts, count = chosen, max(count * len(chosen) // len(parts), MOST_ROWS_KEPT + 1)
    draw = functools.partial(_sample_of, chunks.open, units.scaling[2], count)
    check = Partitions(parts).on_a_worker(draw, _joined, functools.partial(_checked_here, fit))
    if (refit := check.refit) and refit.learned and refit.outliers.size:
        return check._replace(refit=replace(refit, learned=_placed(refit.learned, chunks)))
    return check


def _sample_of(
    opened: Callable[[Any], Rows], factor: float, count: int, part: Any
) -> Sample | None:
    rows = opened(part)
    return Sample.of(rows, rows.count, factor, (0, 0), count) if rows.count else None


def _joined(samples: Sequence[Sample]) -> Sample:
    x, y, weights = (np.concatenate([each[k] for each in samples]) for k in range(3))
    runs = [each.run for each in samples if each.run is not None]
    return Sample(x, y, weights, (0, 0), run=max(runs, key=lambda run: run.y.size, default=None))


def _checked_here(fit: Fit, sample: Sample | None) -> NoiseCheck:
    if sample is None:
        return NoiseCheck(0)
    is_whole = sample.x.size == fit.rows_used
    return checked(fit, sample._replace(positions=np.arange(sample.x.size) if is_whole else None))


def _placed(noise: LearnedNoise, chunks: ClusterRows) -> LearnedNoise:
    """A worker counts the outliers among the usable rows alone."""
    return replace(noise, outliers=chunks.marked(_every_row).positions[noise.outliers])


def _every_row(chunk: Chunk) -> np.ndarray:
    return np.ones(chunk.y.size, bool)
