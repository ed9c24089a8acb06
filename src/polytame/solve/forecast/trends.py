"""A curve's forecasts as a few straight lines, worked out when they are first needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.functions.trend import TrendLines
from polytame.solve.forecast.forecast import Forecast, forecast_past

_TOLERANCE = 0.1  # of the forecast's standard error, by which the lines may stray from it
_LEAST_SLOPE = 0.25  # of the gentlest that a monotone curve has


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Most fits are never asked for a value beyond their rows, and should not pay for it."""

    basis: CurveBasis
    coefficients: Array
    spread: Array
    noise_sd: float

    @cached_property
    def forecasts(self) -> list[Forecast]:
        """Past the lower end and the upper."""
        curve = PiecewiseBasis.of(self.basis), self.coefficients, self.spread, self.noise_sd
        with np.errstate(over="ignore", under="ignore"):
            return [forecast_past(end, *curve) for end in (0, 1)]

    def __iter__(self) -> Iterator[TrendLines]:
        return map(trend_of, self.forecasts)


def trend_of(forecast: Forecast) -> TrendLines:
    """Each line runs to the farthest point of the forecast that keeps it near those between.

    The first is the tangent itself, as far as that will do. A curve that never turns does not turn
    beyond its ends either, so a reading just past a calibration still has its x.
    """
    distances, changes, room = forecast.distances, forecast.changes, _TOLERANCE * forecast.errors
    starts: list[float] = []
    slopes: list[float] = []
    last, value = 0, 0.0
    while last < distances.size - 1:
        ahead = slice(last + 1, None)
        runs = distances[ahead] - distances[last]
        aims, slack = (changes[ahead] - value) / runs, room[ahead] / runs
        least, most = np.maximum.accumulate(aims - slack), np.minimum.accumulate(aims + slack)
        if floor := _LEAST_SLOPE * forecast.gentlest:
            aims = np.maximum(aims, floor) if floor > 0 else np.minimum(aims, floor)
        if not last:
            aims[(least <= forecast.tangent) & (forecast.tangent <= most)] = forecast.tangent
        reach = int(np.flatnonzero((least <= aims) & (aims <= most)).max(initial=0))
        if slopes[-1:] != [aims[reach]]:
            starts.append(float(distances[last]))
            slopes.append(float(aims[reach]))
        last, value = last + reach + 1, value + slopes[-1] * float(runs[reach])
    return TrendLines(tuple(starts[1:]), tuple(slopes))
