"""`pt.fit_batches`: a fit to rows that do not fit in memory."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from polytame.errors import InputError, Option
from polytame.inputs.containers import is_table
from polytame.models.curve.controls import with_controls_apart
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import Request, request_for
from polytame.polynomial.checks import checked_choice, checked_number
from polytame.rows.checks import check_one_weighting, starts_at_zero
from polytame.rows.outline import PartReader, merge_outlines
from polytame.rows.rows import Batches
from polytame.rows.spool import is_worth_spooling, spooled
from polytame.solve.counts.checks import counted_part, refuse_weighting
from polytame.solve.counts.families import Counts
from polytame.solve.dispatch import highest_degree, solve
from polytame.summary.batches import streamed_rows
from polytame.summary.one_pass import OnePass


def fit_batches(
    batches: Any,
    degree: int | Literal["select"] | None = None,
    *,
    third: str = "weights",
    weights: str | None = None,
    sigma: float | None = None,
    **options: Any,
) -> Fit:
    """Fit one curve or surface to batches of rows, in memory that does not grow with their number.

    Parameters
    ----------
    batches : iterable of (x, y) or (x, y, third column), or a function that gives one
        With pieces or under learned noise, as in the automatic fit, it is read once and kept in a
        temporary file. Other fits read it once only with ``domain=`` and the squared loss, and
        otherwise refuse an iterator. For a surface, x is a table and `domain` has a pair for each
        column.
    third : {"weights", "sigma"}
        What a third column holds. For counts, it is always the trials or the exposure.
    weights : {"1/x", "1/x^2", "1/y", "1/y^2"}, optional
        A rule in place of a third column.
    sigma : float, optional
        One known standard deviation for every row.
    **options
        Those of `pt.fit`, apart from `exact` and the minimax and quantile losses.

    Examples
    --------
    >>> stream = (([k, k + 1], [1 + 2 * k, 3 + 2 * k]) for k in range(0, 10, 2))
    >>> fit_batches(stream, degree=1, domain=(0, 9)).coefficients().round(9)
    array([1., 2.])
    """
    checked_choice(third, "third", ("weights", "sigma"))
    if not isinstance(weights, str | None):
        raise InputError("Give the weights in the batches, each as (x, y, weights).")
    check_one_weighting(weights, sigma)
    if sigma is not None and (sigma := checked_number(sigma, "sigma")) <= 0:
        raise InputError(Option("sigma"), f" must be positive, not {sigma:g}.")
    parts = Batches(batches)
    if _may_look(parts, degree, options):
        first, parts = parts.peeked()
        if isinstance(first, tuple | list) and len(first) > 1 and is_table(first[0]):
            from polytame.models.surface.fitting import fit_surface_batches

            return fit_surface_batches(  # type: ignore[return-value]
                parts, first, third, weights, sigma, degree=degree, **options
            )
    request = request_for("fit_batches", degree, options).without_rows_in_memory()
    rule = request.model.choose_rule(weights)
    third = "weights" if rule else third
    reader = PartReader(third, sigma, request.missing, request.log_x, rule)
    if isinstance(noise := options.get("noise"), Counts):
        refuse_weighting(noise, weights=weights, sigma=True if third == "sigma" else sigma)
        checked_number(noise.size, f"With batches, {noise.size_name} (unless it is a third column)")
        reader = replace(reader, prepare=functools.partial(counted_part, noise, request.missing))
    if (request.model.rereads or _awaits_least_dose(request)) and is_worth_spooling(batches):
        with spooled(parts, reader.columns) as kept:
            return _fit_to(kept, replace(reader, prepare=None), request)
    return _fit_to(parts, reader, request)


def _may_look(parts: Batches, degree: Any, options: dict[str, Any]) -> bool:
    """Whether to read a batch, to count its columns. An iterator that a curve's options would
    be refused for is left unread, so that it can be given again."""
    names, domain = options.get("names"), options.get("domain")
    is_by_column = isinstance(names, list | tuple) and len(names) > 2
    is_by_column |= isinstance(degree, list | tuple | dict) or is_table(domain)
    is_by_column |= isinstance(options.get("shape"), dict) or isinstance(domain, dict)
    if parts.is_repeatable or is_by_column:
        return True
    return request_for("fit_batches", degree, options).without_rows_in_memory().model.rereads


def _awaits_least_dose(request: Request) -> bool:
    """A control's place on a log scale is not known until every dose has been seen."""
    return request.log_x and starts_at_zero(request.domain)


def _fit_to(parts: Batches, reader: PartReader, request: Request) -> Fit:
    is_robust = request.model.loss == "huber"
    if is_robust and not parts.is_repeatable:
        raise InputError(
            Option("loss", "huber"),
            " reads the batches many times, but an iterator can be read only once. "
            "Give a list, or a function that makes the batches anew.",
        )
    known = None
    if request.domain is None or _awaits_least_dose(request):
        if not parts.is_repeatable:
            raise InputError(
                "Without ",
                Option("domain", "", quote=""),
                ", the batches are read twice, but an iterator can be read only once. Give ",
                Option("domain", ("low", "high")),
                ", a list, or a function that makes the batches anew.",
            )
        known = reader.rows_of(parts.reduce(reader.outline, merge_outlines), request.domain)
        request.placed_on(known)  # which settles the units and domain that the rows are read in
    one_pass = OnePass(highest_degree(request.model), request.model.method == "automatic")
    can_reread = known is not None or is_robust or isinstance(parts.given, Sequence)
    can_reread = can_reread or request.model.rereads
    rows = streamed_rows(parts, reader, one_pass, request.domain, known, can_reread)
    request, rows = with_controls_apart(request, rows)
    request = request.placed_on(rows)
    solution, sample = solve(request.model, rows), rows.sample()
    if solution.noise is not None:
        sample = rows.with_outliers(sample, solution.noise.outliers)
    return request.result(solution, rows, sample)
