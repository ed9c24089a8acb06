"""The lowest degree that meets a tolerance."""

import bisect
import functools

from polytame.errors import InputError, Message, Option
from polytame.solve.approximation.exchange import BestPolynomial, best_polynomial
from polytame.solve.approximation.target import Target

HIGHEST_APPROXIMATION = 200


def lowest_degree(
    target: Target, tolerance: float, terms: tuple[int, ...] | None
) -> BestPolynomial:
    """With `terms`, it takes as few of them as will do, from the lowest power up."""
    degrees = terms or range(HIGHEST_APPROXIMATION + 1)

    def solved(index: int, deciding: float | None = None) -> BestPolynomial:
        return best_polynomial(target, degrees[index], None, terms and terms[: index + 1], deciding)

    @functools.cache
    def attempt(index: int) -> BestPolynomial:
        return solved(index, tolerance)

    def suffices(index: int) -> bool:
        return attempt(index).error <= tolerance

    # Doubling first keeps the search among low degrees, which are cheap.
    low, high, last = 0, min(3, len(degrees) - 1), len(degrees) - 1
    while not suffices(high):
        if high == last or attempt(high).error <= attempt(high).rounding:
            raise _out_of_reach(target, tolerance, solved(high), terms)
        low, high = high + 1, min(2 * high, last)
    lowest = bisect.bisect_left(range(high), True, low, key=suffices)
    best = solved(lowest)
    return best if best.error <= tolerance else attempt(lowest)  # which differ by rounding


def _out_of_reach(
    target: Target, tolerance: float, best: BestPolynomial, terms: tuple[int, ...] | None
) -> InputError:
    if best.is_rounding:
        return beyond_float64(target, tolerance, best.error)
    limit = Message("with these ", Option("terms")) if terms else f"by degree {best.basis.degree}"
    remedy = Message("give a low ", Option("degree"), " as well, for a curve in pieces")
    return InputError(
        Option("tolerance", tolerance),
        " is not met ",
        limit,
        f": the least error is {best.error:.3g}. Raise the tolerance, or ",
        "add terms" if terms else remedy,
        ".",
    )


def beyond_float64(target: Target, tolerance: float, error: float) -> InputError:
    remedy = Message(
        ". Where the function's size varies widely, pieces do better: give a ",
        Option("degree"),
        " as well",
    )
    is_of_range = target.relative and error > 1e3 * target.rounding
    return InputError(
        Option("tolerance", tolerance),
        f" is finer than float64 can meet: rounding alone leaves errors of about {error:.2g}. "
        "Raise the tolerance",
        remedy if is_of_range else "",
        ".",
    )
