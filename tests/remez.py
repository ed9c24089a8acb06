"""The least worst error by Remez's algorithm in mpmath, as independent truth."""

import itertools

import mpmath
import numpy as np
from mpmath import mp


@mpmath.workdps(40)
def least_error(f, domain, powers, relative=False, marks=()):
    """The powers must form a Haar system on the domain. `marks` are kinks and narrow features.

    Consecutive powers are taken about the domain's centre, which spans the same polynomials.
    """
    low, high = map(mp.mpf, domain)
    powers, count = list(powers), len(powers) + 1
    centre = (low + high) / 2 if powers == list(range(count - 1)) else 0

    def nodes(cells):
        return [low + (high - low) * mp.sinpi(mp.mpf(k) / cells / 2) ** 2 for k in range(cells + 1)]

    def scale(value):
        return abs(value) if relative else 1

    def error(x):
        value = f(x)
        return (value - mp.fdot(solution, [(x - centre) ** k for k in powers])) / scale(value)

    grid = sorted({*nodes(12 * count), *map(mp.mpf, marks)})
    reference = nodes(count)[:-1]  # lopsided, since a symmetric one fails on even functions
    for _ in range(40):
        rows = [
            [*((x - centre) ** k for k in powers), (-1) ** i * scale(f(x))]
            for i, x in enumerate(reference)
        ]
        *solution, level = mp.lu_solve(mp.matrix(rows), mp.matrix([f(x) for x in reference]))
        points = sorted({*grid, *reference})
        errors = list(map(error, points))
        runs = itertools.groupby(range(len(points)), lambda i, errors=errors: errors[i] > 0)
        tops = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
        peaks = [_summit(error, points[max(i - 1, 0) : i + 2]) for i in tops]
        sizes = [abs(error(x)) for x in peaks]
        if max(sizes) <= abs(level) * (1 + mp.mpf("1e-7")):
            return float(abs(level))
        reference = _exchanged(peaks, sizes, count)
    raise AssertionError("The oracle did not converge.")


def _summit(error, points):
    """By halving the step about the highest point so far."""
    low, high = points[0], points[-1]
    sign = mp.sign(
        error(max(points, key=lambda x: abs(error(x)))) if len(points) < 3 else error(points[1])
    )
    height, best = max((sign * error(x), x) for x in points)
    for halvings in range(1, 13):
        step = (high - low) / 2**halvings
        trials = [x for x in (best - step, best + step) if low < x < high]
        height, best = max([(height, best), *((sign * error(x), x) for x in trials)])
    return best


def _exchanged(peaks, sizes, count):
    while len(peaks) > count:
        least = int(np.argmin(sizes))
        if len(peaks) == count + 1 or least in (0, len(peaks) - 1):
            gone = [0 if sizes[0] < sizes[-1] else len(peaks) - 1]
        else:
            gone = [least, least - 1 if sizes[least - 1] < sizes[least + 1] else least + 1]
        peaks, sizes = (list(np.delete(each, gone)) for each in (peaks, sizes))
    return peaks
