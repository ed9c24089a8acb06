"""Taylor coefficients in float64: each comes from the interval or circle that suits it best."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.series.taylor.function import NoSeriesError, SampledFunction
from polytame.series.taylor.windows import (
    BOTH,
    LEFT,
    RIGHT,
    Estimate,
    Window,
    on_circle,
    on_interval,
)

_RESOLVED_WINDOWS = 6
_MOST_DOUBLINGS = 100


def float_series(f: SampledFunction, at: float, order: int, nested: bool) -> Estimate:
    """The coefficients up to `order`, by the joint or the nested method."""
    # Further terms let the two sides show a kink that lies beyond the order asked for.
    count, order = order + 1, max(order, 8)
    descents = {side: _narrowing(f, at, order, side) for side in (BOTH, RIGHT, LEFT)}
    main = next((side for side, windows in descents.items() if windows), None)
    if main is None:
        raise f.undefined()
    if not _starting_window(descents[main]) or any(map(_fades_like_a_kink, descents.values())):
        raise NoSeriesError

    starts, found = {}, {}
    for side, windows in descents.items():
        if (start := _starting_window(windows)) and (first := start.estimate):
            starts[side] = start.radius
            fit = functools.partial(_interval_estimate, f, at, order, side, windows)
            found[side] = _widening(fit, starts[side], first)
    if LEFT in found and RIGHT in found and not found[LEFT].agrees_with(found[RIGHT], slack=100):
        raise NoSeriesError
    best = found[main]
    for estimate in found.values():
        # The end of an interval hides more than its middle, so a side must be far better to win.
        if best.agrees_with(estimate):
            best = best.improved_by(replace(estimate, errors=1000 * estimate.errors))
    # A circle counts only where it agrees with the real line, which abs or np.real would not.
    best = _widening(lambda radius: on_circle(f, at, radius, order), starts[main] / 2, best)

    if nested:
        steps = _nested(f, at, order, main, starts[main] * 2 ** (_RESOLVED_WINDOWS - 1))
        return Estimate(steps[:count], (np.abs(steps - best.coefficients) + best.errors)[:count])
    values, errors = best.coefficients[:count], best.errors[:count]
    lost = np.abs(values) < errors
    return Estimate(np.where(lost, 0.0, values), np.where(lost, errors + np.abs(values), errors))


def _narrowing(f: SampledFunction, at: float, order: int, side: int) -> list[Window]:
    """Halve the interval until several in a row are resolved."""
    centre = f.floats(np.array([at]))
    radius = 2.0 ** math.ceil(math.log2(max(1, abs(at) * 2.0**-20)))
    least = max(abs(at) * 2.0**-44, 1e-320) if at else 1e-100
    windows: list[Window] = []
    resolved = 0.0
    while resolved < _RESOLVED_WINDOWS and radius > least:
        window = on_interval(f, at, radius, order, side)
        radius /= 2
        if window is None:
            if resolved:
                break
            continue
        if centre is not None and window.estimate:
            discrepancy = abs(window.estimate.coefficients[0] - centre[0])
            if discrepancy > 4 * window.estimate.errors[0] + 100 * window.noise:
                window = Window(window.radius, None, window.rounding, 0, 0, rough_at_point=False)
        if window.noise > 4 * window.rounding and not _is_noisy(f, at, window.radius, side):
            window = replace(window, singular=True)
        elif resolved and not window.resolved and window.noise >= windows[-1].noise / 30:
            if window.estimate is None:  # cancellation in f gets worse from here on
                break
            continue
        windows.append(window)
        # Noise far above rounding may be fine detail, so it gets a longer look.
        credit = 1 if window.noise < 100 * window.rounding else 0.5
        resolved = resolved + credit if window.resolved else 0
    return windows


def _starting_window(windows: list[Window]) -> Window | None:
    """The narrowest of the final resolved windows, short of those that cancellation in f spoils."""
    resolved = list(itertools.takewhile(lambda window: window.resolved, reversed(windows)))
    least = min((window.noise / window.rounding for window in resolved), default=0)
    return next((w for w in resolved if w.noise / w.rounding <= 10 * max(least, 1)), None)


def _is_noisy(f: SampledFunction, at: float, radius: float, side: int) -> bool:
    """Whether noise also shows in two small patches. A singularity would spoil at most one."""
    places = (0.4 * side, 1.3 * side) if side else (-0.4, 0.3)
    patches = (on_interval(f, at + place * radius, radius / 64, 0, BOTH) for place in places)
    return all(patch and patch.noise > patch.rounding for patch in patches)


def _fades_like_a_kink(windows: list[Window]) -> bool:
    """Whether roughness at the point sank into rounding as a power of the radius.

    That of |x|**p falls by 2**p at each halving. That of an analytic function falls ever faster.
    """
    rough = [window for window in windows if window.roughness > 10 * window.rounding][-3:]
    if len(rough) < 3 or not all(window.rough_at_point for window in rough):
        return False
    first, second = -np.diff(np.log2([window.roughness for window in rough]))
    return bool(first > 0.05 and abs(second - first) < 0.1 * first)


def _interval_estimate(
    f: SampledFunction, at: float, order: int, side: int, known: list[Window], radius: float
) -> Estimate | None:
    window = next((window for window in known if window.radius == radius), None)
    window = window or on_interval(f, at, radius, order, side)
    return window.estimate if window else None


def _widening(fit: Callable[[float], Estimate | None], radius: float, best: Estimate) -> Estimate:
    """Double the radius while fits agree and improve, then close in on the obstacle."""
    step, obstacles, idle = radius, 0, 0
    widest: Estimate | None = None
    for _ in range(_MOST_DOUBLINGS):
        estimate = fit(radius + step)
        # A leap in the noise betrays a singularity that is too faint to spoil the fit.
        allowed = 10 * max(widest.noise_ratio, 1) if widest else math.inf
        if estimate is None or estimate.noise_ratio > allowed or not best.agrees_with(estimate):
            obstacles += 1
        else:
            gaining = widest is None or (estimate.errors < widest.errors).any()
            idle = 0 if gaining else idle + 1
            best, widest, radius = best.improved_by(estimate), estimate, radius + step
        step = step / 2 if obstacles else radius
        if idle == 2 or step < radius / 32:
            break
    return best


def _nested(f: SampledFunction, at: float, order: int, side: int, widest: float) -> Array:
    """Regress the running residual on x**k, where halving the interval changes the result least."""
    nodes = np.linspace(-1, 1, 32) if side == BOTH else side * np.linspace(1 / 32, 1, 32)
    points = at + np.outer(widest * 2.0 ** -np.arange(60), nodes)
    samples = [(x - at, y) for x in points if (y := f.floats(x)) is not None]
    offsets, residuals = np.array(samples).transpose(1, 0, 2)
    rounding = EPSILON * np.abs(residuals).max(axis=1)
    coefficients = np.zeros(order + 1)
    for k in range(order + 1):
        power = offsets**k
        norms = (power * power).sum(axis=1)
        steps = (residuals * power).sum(axis=1) / norms
        uncertainties = np.abs(np.diff(steps)) + (rounding / np.sqrt(norms))[1:]
        if np.isfinite(uncertainties).any():
            coefficients[k] = steps[1:][np.nanargmin(uncertainties)]
            residuals = residuals - coefficients[k] * power
    return coefficients
