"""Whether the residuals of a textbook fit reject its assumptions, and the refit if they do."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.errors import PolytameError
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.kernels.solvers.dense import solve_upper_banded
from polytame.models.curve.report.chi_squared import chi_squared_of
from polytame.models.curve.state import Curve, NoiseCheck, Statistics
from polytame.noise.learned import TEXTBOOK, LearnedNoise
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows, Sample
from polytame.solve.constraints.stated import function_of
from polytame.solve.counts.dispersion import CountFacts
from polytame.solve.model import Model
from polytame.solve.solution import Solution

_ODDS = 1_000
ROUNDING = 1e-9  # of the curve's size: such residuals come from exact data, and not from noise
_UNCHECKED = NoiseCheck(0)


def check_of(curve: Curve) -> NoiseCheck:
    """Worked out when it is first needed, so that fitting does not wait for it."""
    if not needs_check(curve):
        return curve.check if curve.simplification and curve.check else _UNCHECKED
    if curve.check is None and curve.sample is not None:
        object.__setattr__(curve, "check", checked(curve, curve.sample))
    return curve.check or _UNCHECKED


def needs_check(curve: Curve) -> bool:
    return curve.model.noise is None and curve.statistics.noise_sd is not None


def checked(curve: Curve, sample: Sample) -> NoiseCheck:
    rows, close = sample.x.size, _correlation_in_run(curve, sample.run)
    refit = _refitted(curve, sample) if rows else None
    refit = refit if refit and refit.statistics.noise_sd else None
    lacks_fit = False
    if refit is not None and refit.learned is not None and _is_decisive(refit.learned):
        lacks_fit = not refit.outliers.size and _is_plain_about_a_free_curve(sample)
        # Waves that may be either curve or correlation get the wider band.
        if not lacks_fit or refit.learned.correlation or refit.learned.shared:
            check = _allowing_for(refit, curve, sample, close.correlation if close else 0.0)
            return check._replace(lacks_fit=lacks_fit)
    if close is None and not _rejects_sigma(curve):
        return NoiseCheck(rows, lacks_fit=lacks_fit)
    spread = curve.spread * math.sqrt(_inflation(close.correlation) if close else 1.0)
    model = replace(curve.model, noise="learned")
    even = replace(curve, spread=spread, model=model, rational=None, learned=close)
    return NoiseCheck(rows, _with_estimated_sd(even), spread, lacks_fit=lacks_fit)


def free_curve(curve: Curve, sample: Sample) -> Curve | None:
    """The sample's automatic fit, with none of the curve's constraints."""
    statistics = curve.statistics
    if curve.model.uncertain_x and statistics.weighting == "equal":  # it has effective weights
        statistics = statistics._replace(weighting="weights")
    model = Model("automatic", breakpoints=None)
    return _refitted(replace(curve, model=model, statistics=statistics), sample)


def free_counts(curve: Curve, sample: Sample) -> CountFacts | None:
    """What such a fit finds of counts."""
    model = Model("automatic", family=curve.model.family)
    solved = _solved(model, sample.x, sample.y, sample.weights, None, curve.polynomial.domain)
    return solved and solved[0].counts


def _allowing_for(refit: Curve, curve: Curve, sample: Sample, close: float) -> NoiseCheck:
    """`close` is any correlation of neighbours that the sample is too thin to show."""
    learned, found, statistics, rows = (
        refit.learned,
        refit.outliers,
        curve.statistics,
        sample.x.size,
    )
    assert learned is not None
    if _rejects_sigma(refit):
        refit = _with_estimated_sd(refit)
    spread = _sandwich(curve, refit, sample)
    if (share := rows / statistics.rows_used) < 1:
        # The sample's neighbours are 1 / share rows apart, so a slight correlation of theirs would
        # imply a strong one. It must be decisive by itself, in Schwarz's approximation.
        far = max(learned.correlation, 0.0)
        is_real = rows * far**2 > 2 * math.log(_ODDS) + math.log(rows)
        correlation = 0.0 if learned.shared else max(close, far**share if is_real else 0.0)
        spread *= math.sqrt(_inflation(correlation) / _inflation(learned.correlation))
        # A sample may hold too many of the largest errors, or too few.
        spread *= statistics.residual_norm * math.sqrt(share) / _norm(_residuals(curve, sample))
        learned = replace(learned, correlation=correlation)
        if not found.size:  # then the textbook curve is unbiased, and rests on far more rows
            whole = statistics._replace(noise_sd=refit.statistics.noise_sd)
            refit = replace(refit, function=curve.function, spread=spread, statistics=whole)
    places = sample.places(statistics.rows_given)
    outliers: Indices = found[:0] if places is None else places[found]
    refit = replace(refit, learned=replace(learned, outliers=outliers))
    return NoiseCheck(rows, refit, spread, found.size - outliers.size)


def _is_decisive(learned: LearnedNoise | None) -> bool:
    return learned is not None and learned.log_odds > math.log(_ODDS)


def _is_plain_about_a_free_curve(sample: Sample) -> bool:
    """If so, what looked like uneven or skewed noise is structure that the curve misses."""
    weights = sample.weights if sample.weights.size else None
    solved = _solved(Model("automatic", noise="learned"), sample.x, sample.y, weights, None, None)
    return solved is not None and (solved[0].noise is None or solved[0].noise.log_odds < 0)


def _correlation_in_run(curve: Curve, run: Chunk | None) -> LearnedNoise | None:
    """Noise that is correlated and otherwise plain, if consecutive rows along x show that."""
    if run is None or (np.diff(run.x).min(initial=0) < 0 < np.diff(run.x).max(initial=0)):
        return None
    weights = run.weights if run.weights.size else None
    line = Model("plain", 1, noise="learned")
    solved = _solved(line, run.x, run.y - curve.polynomial(run.x), weights, None, None)
    learned = solved and solved[0].noise
    if not (learned and _is_decisive(learned) and learned.correlation > 0):
        return None
    return replace(TEXTBOOK, correlation=learned.correlation, log_odds=learned.log_odds)


def _solved(
    model: Model, x: Array, y: Array, weights: Any, sigma: Any, domain: Domain | None
) -> tuple[Solution, CurveRows] | None:
    """None if these rows do not determine the curve, as when a sample lacks a rare x."""
    from polytame.rows.checks import checked_rows
    from polytame.solve.dispatch import solve  # which loads the compiler

    try:
        rows = checked_rows(x, y, weights, sigma, "drop", domain)
        if model.family:
            rows.drop_units()
        return solve(model, rows), rows
    except PolytameError:
        return None


def _refitted(curve: Curve, sample: Sample) -> Curve | None:
    """The sample's fit under learned noise, at the curve's own standard weights."""
    given, model = curve.statistics, replace(curve.model, noise="learned")
    weights = sigma = None
    standard = sample.weights if sample.weights.size else 1.0
    with np.errstate(divide="ignore"):
        if given.weighting == "sigma":
            sigma = given.root_scale / np.sqrt(standard)
        elif given.weighting == "weights":
            weights = standard / given.root_scale / given.root_scale
    if model.penalty is not None and model.penalty.alpha is not None:
        share = sample.x.size / given.rows_used
        model.penalty = replace(model.penalty, alpha=model.penalty.alpha * share)
    solved = _solved(model, sample.x, sample.y, weights, sigma, curve.polynomial.domain)
    if solved is None:
        return None
    solution, rows = solved
    own, ratio = Statistics.of(solution, rows, given.uncentred), given.root_scale / rows.root_scale
    if own.noise_sd is None:
        return None
    if learned := solution.noise:
        learned = replace(learned, size=learned.size.times(ratio ** (learned.weight_power - 1)))
    factor = replace(curve.function.space.factor, basis=solution.basis)
    coefficients, name = solution.coefficients / rows.y_scale, curve.names[0]
    function = function_of(factor, coefficients, model.constraints, name, curve.axis, curve.missing)
    return replace(
        curve,
        function=replace(function, control=curve.function.control),
        low_parts=None,
        spread=solution.spread / ratio,
        model=replace(curve.model, noise="learned"),
        statistics=own._replace(
            rows_given=given.rows_given,
            root_scale=given.root_scale,
            residual_norm=own.residual_norm * ratio,
            total_norm=own.total_norm * ratio,
            noise_sd=own.noise_sd * ratio,
            candidates=(),
            control_error=given.control_error,
        ),
        rational=None,
        learned=learned,
    )


def _rejects_sigma(curve: Curve) -> bool:
    if not curve.sigma_stands or (chi_squared := chi_squared_of(curve)) is None:
        return False
    scatter = curve.statistics.residual_norm / math.sqrt(chi_squared.freedom)
    is_noise = scatter > ROUNDING * np.abs(curve.polynomial.coefficients).max()
    return bool(is_noise and 2 * min(chi_squared.p_value, 1 - chi_squared.p_value) < 1 / _ODDS)


def _with_estimated_sd(curve: Curve) -> Curve:
    """Each sigma is then only a relative size."""
    statistics = curve.statistics
    sd = statistics.residual_norm / math.sqrt(curve.rows_counted - statistics.effective_degrees)
    return replace(curve, statistics=statistics._replace(noise_sd=sd))


def _sandwich(curve: Curve, refit: Curve, sample: Sample) -> Array:
    """The `spread` of the textbook coefficients under the refit's noise, and in units of its SD.

    With S the textbook's spread, Q an orthonormal basis of the weighted design times S, and Σ the
    covariance of the weighted errors, their covariance is S·QᵀΣQ·Sᵀ. The textbook curve follows
    outliers, so each has its own squared residual for a variance. A piece answers to its own rows.
    """
    assert refit.learned is not None and refit.statistics.noise_sd
    sizes, outliers = refit.learned.size(sample.x), refit.outliers
    sizes *= _root_weights(sample) ** (1 - refit.weight_power)
    sizes[outliers] = np.abs(_residuals(refit, sample)[outliers]) / refit.statistics.noise_sd
    order, frame = np.lexsort((sample.y, sample.x)), PiecewiseBasis.of(curve.polynomial.frame)
    x, sizes, spread = sample.x[order], sizes[order], curve.spread.copy()
    design = frame.combined(spread, x) * _root_weights(sample)[order, None]
    thinning = curve.statistics.rows_used / x.size
    for index, rows in frame.shared_out(x):
        root = _error_root(design[rows], x[rows], sizes[rows], refit.learned, thinning)
        spread[frame.places[index]] @= root.T
    return spread


def _error_root(
    design: Array, x: Array, sizes: Array, learned: LearnedNoise, thinning: float
) -> Array:
    """R such that RᵀR = QᵀΣQ, for rows in the order of x that each stand for `thinning` rows."""
    left, _, right = np.linalg.svd(design, full_matrices=False)
    errors = left @ right * sizes[:, None]
    if shared := learned.shared:
        levels = np.add.reduceat(errors, np.unique(x, return_index=True)[1])
        levels *= math.sqrt(shared.share * thinning)
        errors = np.vstack([errors * math.sqrt(1 - shared.share), levels])
    if correlation := learned.correlation:
        # The transposed Prais–Winsten transformation is upper bidiagonal.
        bands = np.outer([-correlation, 1.0], np.ones(len(errors))) / math.sqrt(1 - correlation**2)
        bands[1, 0] = 1.0
        errors = solve_upper_banded(bands, errors)
    unseen = np.eye(design.shape[1]) - right.T @ right  # where only a penalty holds the curve
    return np.asarray(np.linalg.qr(np.vstack([errors, unseen]), mode="r"))


def _residuals(curve: Curve, sample: Sample) -> Array:
    """At standard weight 1."""
    return np.asarray((sample.y - curve.polynomial(sample.x)) * _root_weights(sample))


def _root_weights(sample: Sample) -> Array:
    return np.sqrt(sample.weights) if sample.weights.size else np.ones(sample.x.size)


def _norm(values: Array) -> float:
    return float(np.hypot.reduce(values))


def _inflation(correlation: float) -> float:
    """The variance of a long mean of an autoregression, over that of independent rows."""
    return (1 + correlation) / (1 - correlation)
