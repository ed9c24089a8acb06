"""The fewest pieces of one degree that meet a tolerance.

A piece's error never falls as it grows, so making each in turn as long as it can be gives the
fewest. The breakpoints then move to even the errors out, which lowers the worst.
"""

import itertools
import math
import sys

import numpy as np

from polytame.errors import InputError, Option
from polytame.progress import progress
from polytame.solve.approximation.degree import beyond_float64
from polytame.solve.approximation.exchange import BestPolynomial, best_polynomial
from polytame.solve.approximation.target import Target

PIECE_LIMIT = 4_096
_PROBES = 15
_NARROWEST = 4 * sys.float_info.min  # that a basis can map onto [-1, 1]
_CLOSE = 1e-4  # of a piece's width: how nearly it is made the longest possible
_SECANT_STEPS, _LARGEST_STRIDE = 6, 16.0
_BALANCING_ROUNDS, _BALANCED = 4, 1.01


def fewest_pieces(target: Target, degree: int, tolerance: float) -> list[BestPolynomial]:
    """Each is the minimax polynomial of its own interval, so neighbours need not meet."""
    whole = best_polynomial(target, degree)
    if whole.error <= tolerance:
        return [whole]
    _refuse_early(target, degree, tolerance)
    (low, high), pieces = target.domain, list[BestPolynomial]()
    width = (high - low) * (tolerance / whole.error) ** (1 / (degree + 1))
    with progress("Finding pieces", total=high - low) as advance:
        while low < high:
            if len(pieces) == PIECE_LIMIT:
                raise _too_many(degree, tolerance)
            pieces.append(_longest(target, degree, tolerance, low, width))
            start, low = pieces[-1].basis.domain
            advance(width := low - start)
    return _balanced(target, pieces)


def _refuse_early(target: Target, degree: int, tolerance: float) -> None:
    """Try pieces of half the mean width that the limit allows, here and there."""
    low, high = target.domain
    width = (high - low) / (2 * PIECE_LIMIT)
    starts = np.linspace(low, high - 2 * width, _PROBES).tolist()
    probes = [best_polynomial(target, degree, (x, x + width)) for x in starts if x + width > x]
    failures = [probe for probe in probes if probe.error > tolerance]
    if failures and all(probe.is_rounding for probe in failures):
        raise beyond_float64(target, tolerance, max(probe.error for probe in failures))
    if 2 * len(failures) > _PROBES:
        raise _too_many(degree, tolerance)


def _too_many(degree: int, tolerance: float) -> InputError:
    return InputError(
        Option("tolerance", tolerance),
        " at ",
        Option("degree", degree),
        f" needs more than the limit of {PIECE_LIMIT:,} pieces. Raise either of them.",
    )


def _longest(
    target: Target, degree: int, tolerance: float, low: float, width: float
) -> BestPolynomial:
    """Starting from a guess at its width. A smooth function's error follows a power of that."""
    last, power = target.domain[1], degree + 1.0
    first = max(math.nextafter(low, last), low + _NARROWEST)
    good, bad, found, before = low, math.inf, None, None
    end: float | None = min(max(low + width, first), last)
    for step in itertools.count():
        if end is None or end < first or good == last:
            break
        trial = best_polynomial(target, degree, (low, end))
        if trial.error <= tolerance:
            good, found = end, trial
        elif trial.error <= trial.rounding:
            raise beyond_float64(target, tolerance, trial.rounding)
        else:
            bad = end
        now = math.log(end - low), math.log(max(trial.error / tolerance, 1e-300))
        if before is not None and now[0] != before[0]:
            power = min(max((now[1] - before[1]) / (now[0] - before[0]), 0.1), 4.0 * degree + 4)
        stride = min(max(-now[1] / power, -_LARGEST_STRIDE), _LARGEST_STRIDE)
        # Aim a little past the estimate, so that the next trial closes the bracket.
        stride += math.copysign(_CLOSE / 3, tolerance - trial.error)
        guess, before = min(low + (end - low) * math.exp(stride), last), now
        if step < _SECANT_STEPS and good < guess < bad and bad - good > _CLOSE * (good - low):
            end = guess
        else:
            end = _between(target, low, good, bad)
    if found is None:
        raise _unreachable_at(tolerance, low)
    return found


def _between(target: Target, low: float, good: float, bad: float) -> float | None:
    """The next end to try, if any. The grid's points come first, since any jump is among them."""
    if bad == math.inf:
        return min(max(good + (good - low), math.nextafter(good, bad)), target.domain[1])
    inside = target.x[target.x.searchsorted(good, "right") : target.x.searchsorted(bad)]
    if inside.size:
        return float(inside[inside.size // 2])
    middle = 0.5 * good + 0.5 * bad
    return middle if good < middle < bad and bad - good > _CLOSE * (good - low) else None


def _unreachable_at(tolerance: float, x: float) -> InputError:
    return InputError(
        Option("tolerance", tolerance),
        f" cannot be met at x = {x if abs(x) > _NARROWEST else 0:.15g}, where "
        "the function changes by more than that from one "
        "float to the next. Raise the tolerance, or narrow the domain.",
    )


def _balanced(target: Target, pieces: list[BestPolynomial]) -> list[BestPolynomial]:
    """De Boor's equidistribution, for as long as it lowers the worst error."""
    degree = pieces[0].basis.degree
    for _ in range(_BALANCING_ROUNDS):
        errors = np.array([piece.error for piece in pieces])
        if errors.max() <= _BALANCED * errors.min():
            break
        ends = np.array([target.domain[0], *(piece.basis.domain[1] for piece in pieces)])
        shares = np.cumsum(np.r_[0.0, (errors / errors.max()) ** (1 / (degree + 1))])
        ends[1:-1] = np.interp(np.linspace(0, shares[-1], ends.size)[1:-1], shares, ends)
        if not (ends[1:] > np.nextafter(ends[:-1], np.inf)).all():
            break
        moved = [
            best_polynomial(target, degree, each) for each in itertools.pairwise(ends.tolist())
        ]
        if max(piece.error for piece in moved) >= errors.max():
            break
        pieces = moved
    return pieces
