"""Inverse prediction: the x behind a reading, with the interval in which the band holds it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Message, Option, RowIndex, warn
from polytame.inputs.columns import as_column
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.curve.checking import check_of
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.intervals import new_sizes, predictor_sds, predictors_at
from polytame.models.curve.counts.predictor import means_of, predictor_of
from polytame.models.curve.intervals import critical, standard
from polytame.models.curve.intervals.profile import Profile
from polytame.models.curve.intervals.readings import positive, reading_of, require_readings
from polytame.models.curve.intervals.scatter import Scatter
from polytame.models.curve.state import Curve
from polytame.polynomial.checks import checked_choice, checked_level
from polytame.polynomial.claims import checked_pair

STATUSES = ("ok", "extrapolated", "unbounded", "no root", "several roots", "missing")
_OK, _EXTRAPOLATED, _UNBOUNDED, _NO_ROOT, _SEVERAL, _MISSING = range(len(STATUSES))
_BLOCK = 2**14  # readings at a time, whose working arrays stay in the cache
_ROOTS_SHOWN = 5
_LOG_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Inverse:
    """What `fit.inverse` found. Each field has the shape of y.

    Attributes
    ----------
    x, lower, upper
        In the fit's own kind of x. An open side is infinite: 0 below on a log scale, NaT for times.
        A fit from an integer origin gives Python's integers.
    status
        "ok"; "extrapolated" if x is outside the domain or below the least dose; "unbounded" if a
        side is open; or, where x is NaN, "no root", "several roots" or "missing".
    standard_error
        The standard uncertainty of x, from those of the curve and the reading; for times, a
        duration. It is of first order, so where the curve is nearly flat, trust the interval.
    """

    x: Any
    lower: Any
    upper: Any
    status: Any
    standard_error: Any


def inverse(
    curve: Curve,
    y: Any,
    level: float,
    kind: str | None,
    replicates: Any,
    weight: Any,
    sigma: Any,
    within: Any,
    unsolved: str,
) -> Inverse:
    checked_choice(unsolved, "unsolved", ("raise", "mark"))
    check_same_order(y=y, replicates=replicates, weight=weight, sigma=sigma)
    y = unwrapped(y, "y")
    given, hidden = as_column(y, "y")
    if given.dtype.kind in "Mm":
        raise InputError("y must hold numbers; only x may hold dates or times.")
    counts = positive(replicates, "replicates", given.shape)
    if kind is None:
        is_level = curve.has_link and weight is None and sigma is None and (counts == 1).all()
        kind = "confidence" if is_level or curve.model.quantile else "prediction"
    if curve.has_link:
        levels = given.astype(float).reshape(-1)
        levels = levels if hidden is None else np.where(hidden.reshape(-1), np.nan, levels)
        given = predictors_at(curve, levels, unsolved).reshape(given.shape)
        if kind == "prediction":
            sizes = new_sizes(curve, weight, sigma, given.shape)
            weight, sigma = None, predictor_sds(curve, given.ravel(), sizes).reshape(given.shape)
        curve = predictor_of(curve)
    if (counts % 1).any() or (kind == "confidence" and (counts != 1).any()):
        raise InputError(
            Option("replicates"),
            " must be a whole number, and is for ",
            Option("kind", "prediction"),
            ".",
        )
    require_readings(curve, kind)
    tail = critical.tail_of(checked_level(level))
    refit = check_of(curve).refit
    width = critical.quantile(tail, critical.freedom_of(refit or curve))
    reading = reading_of(refit or curve, kind, weight, sigma, given.shape, given)
    scatter = Scatter.of(reading, tail, counts)
    readings = given.astype(float).reshape(-1)
    if unsolved == "raise" and curve.missing == "raise":
        _refuse_missing(readings, hidden)
    if hidden is not None:
        readings[hidden.reshape(-1)] = np.nan

    reach, ranges = width * noise_sd(refit or curve), _ranges(curve, within)
    profile = Profile.of(curve, reach, *ranges)
    limiting = profile if refit is None else Profile.of(refit, reach, *ranges)
    found, codes = np.full((3, readings.size), np.nan), np.full(readings.size, _MISSING, np.int8)
    known = np.flatnonzero(np.isfinite(readings))
    for start in range(0, known.size, _BLOCK):
        rows = known[start : start + _BLOCK]
        found[:, rows], codes[rows] = _inverted(
            profile, limiting, readings[rows], scatter.taking(rows)
        )
    if unsolved == "raise":
        _refuse_unsolved(profile, readings, codes)
        _warn_of_doubts(profile, found, codes)
    if curve.axis.is_time:
        found[np.isinf(found)] = np.nan
    with np.errstate(invalid="ignore"):
        fields = [*curve.axis.values(found), np.array(STATUSES, object)[codes]]
        fields.append(standard.of_inverses(curve, found[0], reading, counts))
    if not given.ndim:
        return Inverse(*(f.item() if f.dtype.kind in "fO" else f[0] for f in fields))
    fields = [field.reshape(given.shape) for field in fields]
    if isinstance(y, np.ma.MaskedArray):
        for index in (0, 1, 2, 4):
            fields[index] = np.ma.array(fields[index], mask=np.ma.getmaskarray(y).copy())
    return Inverse(*fields)


def _ranges(curve: Curve, within: Any) -> tuple[Domain, Domain]:
    """Where x is sought first, and where it is known to lie."""
    axis, domain = curve.axis, curve.polynomial.domain
    sought, ends = list(domain), [-math.inf, math.inf]
    for side, end in enumerate(() if within is None else checked_pair(within, "within")):
        if end is not None:
            number = axis.numbers(axis.checked(end, "within")[0].reshape(-1))
            if number.size != 1 or np.isnan(number[0]):
                raise InputError(
                    Option("within"), f" needs two values of x, or None, not {within!r}."
                )
            sought[side] = ends[side] = float(number[0])
    if curve.function.bridge and sought[1] > domain[0]:  # a root among the doses comes first
        sought[0] = max(sought[0], domain[0])
    if curve.extrapolate == "raise":
        sought = [max(sought[0], curve.function.extent[0]), min(sought[1], domain[1])]
    if not sought[0] < sought[1]:
        low, high = (axis.show(end) if math.isfinite(end) else "None" for end in ends)
        raise InputError(
            Option("within", (low, high)),
            " leaves no x to search. Give a low and then a high value; the "
            f"domain is {' to '.join(map(axis.show, domain))}.",
        )
    return (sought[0], sought[1]), (ends[0], ends[1])


def _roots(profile: Profile, y: Array) -> tuple[Array, np.ndarray]:
    roots, counts = profile.roots(y, profile.sought)
    if (beyond := counts == 0).any():
        roots[beyond], counts[beyond] = profile.roots(y[beyond], profile.continued)
    return roots, counts


def _inverted(
    profile: Profile, limiting: Profile, y: Array, scatter: Scatter
) -> tuple[Array, np.ndarray]:
    """The limits may be those of a refit, and are then widened just enough to hold x."""
    roots, counts = _roots(profile, y)
    found, single = np.full((3, y.size), np.nan), counts == 1
    y, scatter, roots = y[single], scatter.taking(single), roots[single]
    inside = roots if limiting is profile else _roots(limiting, y)[0]
    lower, upper = limiting.limits(y, scatter, np.where(np.isnan(inside), roots, inside))
    found[:, single] = roots, np.minimum(lower, roots), np.maximum(upper, roots)
    axis, (low, high) = profile.part.curve.axis, profile.part.frame.domain
    outside = (found[0] < low) | (found[0] > high)
    is_open = np.isinf(found).any(axis=0)
    if axis.least_dose is not None:
        # No row says where the curve passes a level between the control and the least dose.
        first, (least, most) = axis.first_dose_number, profile.ends
        is_below = found < first - _LOG_ROUNDING
        found[1, is_below[1]] = np.minimum(found[1, is_below[1]], max(least, axis.control_number))
        found[2, is_below[2]] = min(first, most)
        outside |= is_below[0]
        is_open = np.where(is_below[0], np.isinf(found[2]), is_open)
    cases = [counts == 0, counts > 1, is_open, outside]
    return found, np.select(cases, [_NO_ROOT, _SEVERAL, _UNBOUNDED, _EXTRAPOLATED], _OK)


def _refuse_missing(readings: Array, hidden: np.ndarray | None) -> None:
    bad = ~np.isfinite(readings) & (True if hidden is None else ~hidden.reshape(-1))
    if bad.any():
        raise InputError(
            "y is missing or infinite at ",
            RowIndex(bad.argmax(), "position"),
            ". Mend it, or use ",
            Option("unsolved", "mark"),
            " to get NaN there.",
        )


def _refuse_unsolved(profile: Profile, readings: Array, codes: np.ndarray) -> None:
    failed = np.flatnonzero((codes == _NO_ROOT) | (codes == _SEVERAL))
    if not failed.size:
        return
    curve = profile.part.curve
    y, show = float(readings[failed[0]]), curve.axis.show
    nodes, values = profile.nodes[profile.sought], profile.values[profile.sought]
    told = np.array([y, values.min(), values.max()])
    level, least, most = told if curve.counts is None else means_of(curve, told)
    if codes[failed[0]] == _NO_ROOT:
        cause = (
            f"No x gives y = {level:.12g}: for x from {show(nodes[0])} to {show(nodes[-1])} "
            f"the curve stays between {least:.6g} and {most:.6g}. Check the reading"
        )
    elif values.min() == values.max():
        cause = f"The curve is constant, so every x gives y = {level:.12g}. Use another fit"
    else:
        inside = values.min() <= y <= values.max()
        roots = profile.all_roots(y, profile.sought if inside else profile.continued)
        listed = ", ".join([*map(show, roots[:_ROOTS_SHOWN]), "..."][: roots.size])
        cause = Message(
            f"Several x give y = {level:.12g}: {listed}. Choose one with ",
            Option("within", ("LOW", "HIGH")),
            ", or fit with a shape if the curve should be monotone",
        )
    count = f" Of {readings.size:,} readings, {failed.size:,} failed." if readings.size > 1 else ""
    raise InputError(
        cause, ", or use ", Option("unsolved", "mark"), f" to pass over such readings.{count}"
    )


def _warn_of_doubts(profile: Profile, found: Array, codes: np.ndarray) -> None:
    low, high = profile.nodes[profile.sought][[0, -1]]
    doubts = {
        "the interval is unbounded, as the band never rules out x on one side": codes == _UNBOUNDED,
        "the whole interval is outside the domain, so x rests on extrapolation": (
            (found[1] > high) | (found[2] < low)
        ),
        "x is below the least dose, and the rows cannot say how far": (
            (codes == _EXTRAPOLATED) & (found[2] <= profile.part.curve.axis.first_dose_number)
        ),
    }
    for doubt, applies in doubts.items():
        if count := np.count_nonzero(applies):
            which = f"{count:,} of {codes.size:,} readings" if codes.size > 1 else "this reading"
            warn(f"For {which} {doubt}.")
