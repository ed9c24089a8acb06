"""A shortened curve as a whole fit, with errors, statistics and the bands of its original."""

import math
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from polytame.arrays import Array
from polytame.functions.links import IDENTITY
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.kernels.blas import serial_blas
from polytame.models.curve.checking import check_of
from polytame.models.curve.report.diagnostics import diagnostics_of, without_outliers
from polytame.models.curve.simplify.allowance import Allowance
from polytame.models.curve.simplify.shorten import samples_of, shortened
from polytame.models.curve.state import Curve, Diagnostics, Simplification, Statistics
from polytame.rows.chunk import NO_VALUES
from polytame.rows.curve import Sample
from polytame.solve.constraints.stated import Through
from polytame.solve.evidence.posterior import stacked_roots
from polytame.solve.model import DEGREE_LIMIT
from polytame.solve.terms import floats, span_of

Kind = TypeVar("Kind", bound=Curve)


@serial_blas()  # waking its threads costs many times what products of this size do
def simplified(curve: Kind, tolerance: float | None, highest: int = DEGREE_LIMIT) -> Kind:
    """The curve itself, where none is shorter. The arguments are those of `shortened`."""
    if curve.simplification is not None and tolerance is None:
        return curve  # which has spent its uncertainty already
    short, error = shortened(curve, tolerance, highest)
    if short is curve:
        return curve
    original, earlier = curve.simplification or (curve, 0.0)
    short = replace(
        short,
        model=replace(short.model, noise=short.model.noise or "even"),  # it is checked no more
        spread=_projected(original, original.spread, short),
        statistics=_statistics(original, short),
    )
    short = with_original(short, Simplification(original, earlier + error))
    if isinstance(saved := original.evidence, Diagnostics):
        rowless = replace(short, evidence=Sample(NO_VALUES, NO_VALUES, NO_VALUES, (53, 53)))
        digits = diagnostics_of(rowless).trusted_digits
        short = replace(short, evidence=Diagnostics(digits, saved.common_weight, None, False))
    return cast(Kind, short)


def with_original(short: Kind, simplification: Simplification) -> Kind:
    """Intervals come from the original, since leaving out terms makes no curve any surer."""
    original = simplification.original
    check = check_of(original)
    spread = None if check.spread is None else _projected(original, check.spread, short)
    check = check._replace(refit=check.refit or original, spread=spread)
    return replace(short, simplification=simplification, check=check)


def _projected(original: Curve, spread: Array, short: Curve) -> Array:
    """The spread of the short coefficients, as the least-squares fit to the original's errors.

    Weights of 1/variance at Chebyshev points stand in for the rows, since they tend to the rows'
    own density (the Christoffel function).
    """
    whole, x = PiecewiseBasis.of(original.polynomial.frame), samples_of(original.polynomial.frame)
    frame, allowance, roots = short.polynomial.frame, Allowance(original), []
    for index, piece in enumerate(PiecewiseBasis.of(frame).pieces):
        if isinstance(frame, PiecewiseBasis):
            own = whole.pieces[index]
            x = own.chebyshev_points(2 * own.basis.size + 2)[1:-1]
            errors = own.basis.combined(spread[whole.places[index]], own.variable(x))
        else:
            errors = _errors_at(whole, spread, x)
        terms, allowed = short.model.terms, allowance(x)[:, None]
        span = floats(span_of(terms, piece.basis)) if terms else np.eye(piece.basis.size)
        weights = allowed.min() / allowed
        design = piece.basis.combined(span, piece.variable(x)) * weights
        root = span @ np.linalg.lstsq(design, errors * weights)[0]
        roots.append(np.asarray(np.linalg.qr(root.T, mode="r")).T)
    return stacked_roots(roots)


def _errors_at(whole: PiecewiseBasis, spread: Array, x: Array) -> Array:
    """A root of the covariance of the values. Pieces count as independent: no more is kept."""
    errors = np.zeros((x.size, len(whole.pieces), spread.shape[1]))
    errors[np.arange(x.size), whole.breakpoints.searchsorted(x)] = whole.combined(spread, x)
    return errors.reshape(x.size, -1)


def _statistics(original: Curve, short: Curve) -> Statistics:
    """Its own, where the rows that were kept tell them; or else the original's."""
    statistics = original.statistics._replace(alpha=None, candidates=())
    model, sample = original.model, original.sample
    if sample is None or not sample.x.size or model.has_stated_errors:
        return statistics
    is_whole_minimax = model.loss == "minimax" and sample.x.size == statistics.rows_used
    if original.function.link != IDENTITY or not (model.loss == "squared" or is_whole_minimax):
        return statistics
    x, y, weights, *_ = without_outliers(original, sample)
    root_weights = np.sqrt(weights) ** original.weight_power if weights.size else np.ones(x.size)
    if original.learned is not None:
        root_weights /= original.learned.size(x)
    before, after = ((y - each.polynomial(x)) * root_weights for each in (original, short))
    worst = float(np.abs(after).max())
    unit = max(statistics.residual_norm, worst) or 1.0
    growth = np.mean(np.square(after / unit) - np.square(before / unit)) * original.rows_counted
    return statistics._replace(
        effective_degrees=_free_parameters(short),
        residual_norm=unit * math.sqrt(max((statistics.residual_norm / unit) ** 2 + growth, 0.0)),
        worst_error=worst if is_whole_minimax else None,
    )


def _free_parameters(short: Curve) -> float:
    frame, terms = PiecewiseBasis.of(short.polynomial.frame), short.model.terms
    held = sum(join.keeps(order) for join in frame.joins for order in (0, 1))
    held += sum(isinstance(item, Through) for item in short.model.constraints)
    return float(max((len(terms) if terms else frame.size) - held, 0))
