"""Tell a row that truly leaps, at the end of a curve or the corner of a surface, from a slip.

A fit without the row is too sure of itself there. So the row's density as a slip is weighed against
its leave-out predictive density under a mixture of smooth functions and singular ones, such as a
root, a logarithm or a pole. Those have weight only where the neighbours show the leap coming.
"""

import math

import numpy as np

from polytame.arrays import Array, Indices
from polytame.solve.slips.evidence import Neighbourhood, log_total

_NEIGHBOURS, _FEWEST_SPARE = 20, 4  # the first for each input
_POWERS = 0.5, -1.0, -2.0
_RATES = np.array([0.25, 0.5, 1.0, 2.0])  # of an exponential, from one row to the next
_OFFSETS, _NEAREST = 16, 3e-4  # of the singularity, from this share of the way to the next row
_LEAP_ODDS, _CLIP_ODDS, _SLIP_ODDS = 0.1, 0.05, 0.02
_SLIP_RANGE = 20.0  # a slip's size is log-uniform over so many factors of e, both signs together
_INEXACT = 0.3  # the share of a leap by which the nearest singular function may miss it
_FALL = 0.2
# Of a peak, in rows: its place beside the row, and its half-width at half height.
_CENTRES, _WIDTHS = (each.ravel() for each in np.meshgrid(np.linspace(-2, 2, 17), [0.7, 1, 1.4, 2]))


def leaps(points: Array, y: Array, roots: Array, is_far: np.ndarray, rows: Indices) -> np.ndarray:
    """Which of the far rows are likelier a leap than a slip. Only `rows` are tried, in turn.

    `points` has a column for each input, and `roots` are those of the weights.
    """
    is_sound = ~is_far
    for row in rows:
        is_sound[row] = log_odds_of_a_leap(points, y, roots, np.flatnonzero(is_sound), row) > 0
    return np.asarray(is_sound & is_far)


def log_odds_of_a_leap(points: Array, y: Array, roots: Array, sound: Indices, row: int) -> float:
    """Against a slip, by the nearest of the `sound` rows."""
    inputs = points.shape[1]
    if sound.size <= inputs + _FEWEST_SPARE:
        return -math.inf
    offsets = (points[sound] / 2 - points[row] / 2) / np.ptp(points / 2, axis=0)
    distances = np.square(offsets).sum(axis=1)
    count = min(_NEIGHBOURS * inputs, sound.size)
    # Rounding must not choose among rows at one distance, as on a grid.
    reach = np.partition(distances, count - 1)[count - 1] * (1 + 1e-9)
    near = np.flatnonzero(distances <= reach)
    if near.size > 2 * count or not reach:
        return -math.inf
    own = y[sound[near]] - y[sound[distances.argmin()]]
    unit = max(own.std(), np.ptp(np.quantile(y[sound], [0.16, 0.84])) / 2)
    if not unit:
        return -math.inf
    roots = roots[np.append(row, sound[near])]
    around = Neighbourhood(np.vstack([np.zeros(inputs), offsets[near]]), roots / roots.mean())
    features, tips, log_priors = _singular(offsets[near])
    value = np.clip((y[row] - y[sound[distances.argmin()]]) / unit, -1e100, 1e100)

    own, indicator = np.append(0.0, own / unit)[:, None], np.eye(near.size + 1, 1)
    found = around.explained(own, features, indicator)
    precision = around.products(indicator, indicator)
    unforeseen = tips + around.products(indicator, features) / precision
    rises = found.amplitudes * unforeseen
    misses = value + around.products(indicator, own) / precision - rises
    freedom = around.freedom - 1
    noise = found.squares / freedom
    variances = noise * (1 / precision + unforeseen**2 / found.informations)
    variances += np.square(_INEXACT * rises) + (_resolution(y[sound]) / unit) ** 2
    log_weights = found.log_evidence + log_priors
    log_weights -= log_total(log_weights)
    student = -(freedom + 1) / 2 * np.log1p(misses**2 / variances / freedom)
    densities = student - np.log(2 * np.pi * variances) / 2
    if inputs == 1:  # a surface has no pieces, and would follow a clipped row at the others' cost
        clipped = _log_density_if_clipped(value, value - misses[:, 0], np.sqrt(variances[:, 0]))
        densities[:, 0] = np.logaddexp(densities[:, 0], clipped + math.log(_CLIP_ODDS))
    as_leap = log_total(log_weights + densities)
    as_slip = log_total(log_weights - np.log(_SLIP_RANGE**2 * (misses**2 + variances)) / 2)
    return as_leap - as_slip - math.log(max(_SLIP_ODDS, (y.size - sound.size - 1) / y.size))


def _log_density_if_clipped(rise: float, expected: Array, sds: Array) -> Array:
    """A reading meets a limit with no warning, anywhere short of its expected rise."""
    widths = np.abs(expected) + 4 * sds
    return np.where(np.abs(rise - expected / 2) < widths / 2, -np.log(widths), -np.inf)


def _resolution(y: Array) -> float:
    """The least gap between readings, where so many tie that they must have been rounded."""
    values = np.unique(y)
    return float(np.diff(values).min()) if 2 < values.size <= y.size / 2 else 0.0


def _singular(offsets: Array) -> tuple[Array, Array, Array]:
    """Functions of the distance from the row: at it and its neighbours, with their log priors.

    Each has unit variance among the neighbours. Its value at the row, which may be huge, is given
    apart. The first is no feature at all.
    """
    sizes = np.abs(offsets)
    metrics = [sizes.sum(axis=1)]
    if offsets.shape[1] > 1:
        metrics += [np.hypot.reduce(sizes, axis=1), *(metrics[0] + sizes.T)]
    functions, log_priors = [], []
    for metric in metrics:
        steps = np.append(0.0, metric / metric[metric > 0].min())[:, None]
        beyond = np.geomspace(_NEAREST, steps.max() / 4, _OFFSETS)
        shifted = steps + beyond
        functions += [np.log(shifted), *(shifted**k for k in _POWERS), np.exp(-_RATES * steps)]
        log_priors += [_FALL * np.log(np.minimum(beyond, 1.0))] * (1 + len(_POWERS))
        log_priors += [np.zeros(_RATES.size)]
    if offsets.shape[1] == 1 and offsets.min() < 0 < offsets.max():
        places = np.append(0.0, offsets / np.sort(sizes[sizes > 0])[:4].mean() * 1.5)[:, None]
        squares = np.square((places - _CENTRES) / _WIDTHS)
        functions += [2.0**-squares, 1 / (1 + squares), np.hstack([places >= 0, places > 0])]
        log_priors += [np.zeros(2 * _CENTRES.size), np.full(2, math.log(_CENTRES.size / 2))]
    values, odds = np.hstack(functions), np.concatenate(log_priors)
    values = (values - values[1:].mean(axis=0)) / (values[1:].std(axis=0) + 1e-100)
    values = np.column_stack([np.zeros(len(values)), values])
    tips, values[0] = values[0].copy(), 0.0
    return values, tips, np.append(0.0, odds - log_total(odds) + math.log(_LEAP_ODDS))
