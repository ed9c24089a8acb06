"""A log axis of doses, with the control at 0 beyond a break."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FixedLocator, LogLocator, NullFormatter, StrMethodFormatter

from polytame.arrays import Array
from polytame.plots.figures import INK

_GAP = 0.18  # from the control to the least dose, as a share of the doses' span
_MARGIN = 0.25  # at each end, as a share of that gap
_MOST_MINOR_DECADES = 8


def set_control_apart(panels: Sequence[Any], least_dose: float, greatest: float) -> None:
    """The panels share their x axis, which runs evenly from 0 to the least dose."""
    span = math.log(greatest) - math.log(least_dose)
    gap = _GAP * max(span, 1.0)

    def place(x: Array) -> Array:
        shares = np.asarray(x) / least_dose
        return np.asarray(np.log(np.maximum(shares, 1)) + gap * np.minimum(shares - 1, 0))

    def dose(places: Array) -> Array:
        places = np.asarray(places)
        return np.asarray(least_dose * (np.exp(np.maximum(places, 0)) + places.clip(None, 0) / gap))

    main = panels[0]
    main.set_xscale("function", functions=(place, dose))
    low, high = dose(np.array([-gap - _MARGIN * gap, span + _MARGIN * gap]))
    main.set_xlim(low, high)
    decades = span / math.log(10)
    major = _ticks(least_dose, high, (1.0,) if decades > 2.5 else (1.0, 2.0, 5.0))
    minor = _ticks(least_dose, high, range(1, 10)) if decades < _MOST_MINOR_DECADES else []
    main.xaxis.set_major_locator(FixedLocator([0.0, *(major or [least_dose])]))
    main.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    main.xaxis.set_minor_locator(FixedLocator(minor))
    main.xaxis.set_minor_formatter(NullFormatter())
    slash = {"marker": [(-1, -2), (1, 2)], "ms": 9, "ls": "", "color": INK, "clip_on": False}
    for panel in set(panels):
        at = [0.46 * least_dose, 0.54 * least_dose]
        panel.plot(at, [0, 0], transform=panel.get_xaxis_transform(), **slash)


def _ticks(low: float, high: float, multiples: Sequence[float]) -> list[float]:
    ticks = LogLocator(subs=multiples, numticks=10).tick_values(low, high)
    return [float(tick) for tick in ticks if low * (1 - 1e-9) <= tick <= high]
