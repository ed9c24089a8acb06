"""Where new readings fall about the true curve, given the skew and tails of their noise."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.models.curve.intervals import critical
from polytame.models.curve.intervals.readings import NewReading
from polytame.noise.learned import SCORES

_ONE_READING = np.ones(())


@dataclass(frozen=True, eq=False)
class Scatter:
    """At one level, readings fall from `below` under their `median` to `above` over it.

    These three have an entry for each reading, or one for all. They are measured from the true
    curve, in the units of y, and are multiplied by the reading's size at its x.
    """

    reading: NewReading
    median: Array
    below: Array
    above: Array

    @classmethod
    def of(cls, reading: NewReading, tail: float, replicates: Array = _ONE_READING) -> "Scatter":
        """For means of such readings, which leave each side with probability `tail`."""
        curve = reading.curve
        width = critical.quantile(tail, critical.freedom_of(curve, of_readings=True))
        sd, replicates = reading.sd_of_means(replicates), np.ravel(reading.independent(replicates))
        if curve.learned is None or curve.learned.quantiles is None:
            reach = width * sd
            return cls(reading, np.zeros(1), reach, reach)
        score = critical.quantile(tail)
        low, median, high = quantiles_of_means(curve.learned.quantiles, score, replicates)
        stretch = sd * (width / score if score else 1.0)  # for the doubt in the SD itself
        return cls(reading, sd * median, stretch * (median - low), stretch * (high - median))

    def taking(self, rows: np.ndarray | slice) -> "Scatter":
        if self.below.size == 1:
            return self
        median, below, above = (
            each[rows] if each.size > 1 else each for each in (self.median, self.below, self.above)
        )
        return replace(self, median=median, below=below, above=above)

    def limits(self, x: Array, values: Array, below: Array, above: Array) -> tuple[Array, Array]:
        """The limits of readings at x, about a curve that is itself uncertain by these reaches."""
        size = self.reading.size(x, values)
        down = _in_quadrature(below, self.below * size)
        is_symmetric = above is below and self.above is self.below
        up = down if is_symmetric else _in_quadrature(above, self.above * size)
        centre = values + self.median * size if self.median.any() else values
        return centre - down, centre + up


def quantiles_of_means(quantiles: Array, score: float, count: Array) -> tuple[Array, Array, Array]:
    """At the normal scores −score, 0 and score, for a standardised mean of `count` readings.

    As in the Cornish–Fisher expansion, skew fades as 1/√count and heavy tails as 1/count.
    """
    beyond = max(score - SCORES[-1], 0.0) / (SCORES[1] - SCORES[0])
    low, median, high = np.interp([-score, 0.0, score], SCORES, quantiles)
    low -= beyond * (quantiles[1] - quantiles[0])
    high += beyond * (quantiles[-1] - quantiles[-2])
    middle, half = (high + low) / 2 / np.sqrt(count), score + ((high - low) / 2 - score) / count
    return middle - half, median / np.sqrt(count), middle + half


def _in_quadrature(first: Array, second: Array) -> Array:
    """`np.hypot`, at the speed of a plain square root wherever the squares stay in range."""
    if not second.any():
        return first
    unit = second.max()
    total = first / unit
    total *= total
    total += np.square(second / unit)
    np.sqrt(total, out=total)
    total *= unit
    return total if np.isfinite(total).all() else np.hypot(first, second)
