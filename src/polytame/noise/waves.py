"""Regular waves of many cycles, which may be too faint for a search by segments to follow."""

import math

import numpy as np

from polytame.arrays import Array

_FEWEST_CYCLES, _FEWEST_CELLS_A_CYCLE = 10, 4
_PADDING = 4
_FLANK = 40  # frequencies to each side of a peak, whose median is its background
_CHANCE = 1e-4
_NEWTON_STEPS = 3


def strongest_wave(u: Array, y: Array, weights: Array) -> tuple[float, Array] | None:
    """Its cycles over the range of u, and its values; None unless it stands out of the spectrum."""
    highest, t = u.size // _FEWEST_CELLS_A_CYCLE, (u - u[0]) / (u[-1] - u[0])
    if highest <= _FEWEST_CYCLES:
        return None
    # The taper keeps a trend from leaking into every frequency.
    line = np.polyval(np.polyfit(t, y, 1, w=np.sqrt(weights)), t)
    tapered = weights * (y - line) * np.sin(np.pi * t)
    size = 1 << (2 * u.size).bit_length()
    gridded = np.bincount(np.rint(t * size).astype(np.intp), tapered)
    powers = np.abs(np.fft.rfft(gridded, _PADDING * size)[: _PADDING * (highest + _FLANK)]) ** 2
    cycles, excess = _sharpest_peak(powers, highest)
    if excess < 1.5 * math.log(highest / _CHANCE):
        return None
    for _ in range(_NEWTON_STEPS):
        centred = 2 * np.pi * (t - 0.5)
        cosine, sine = np.cos(cycles * centred), np.sin(cycles * centred)
        design = np.column_stack([cosine, sine, centred * cosine, centred * sine])
        a, b, c, d = np.linalg.solve(design.T * weights @ design, design.T * weights @ (y - line))
        cycles += np.clip((b * c - a * d) / (a * a + b * b), -0.5, 0.5)
    return cycles, a * cosine + b * sine


def _sharpest_peak(powers: Array, highest: int) -> tuple[float, float]:
    """The frequency whose power is the greatest multiple of its background, and that multiple."""
    whole = powers[::_PADDING]
    centres = np.unique(np.geomspace(_FEWEST_CYCLES, highest, 24).astype(int))
    flanks = np.minimum(np.maximum(_FLANK, centres // 4), centres * 3 // 4)
    medians = [
        np.median(whole[centre - flank : centre + flank])
        for centre, flank in zip(centres, flanks, strict=True)
    ]
    frequencies = np.arange(_PADDING * _FEWEST_CYCLES, _PADDING * highest) / _PADDING
    levels = np.exp(np.interp(frequencies, centres, np.log(np.add(medians, 1e-300))))
    ratios = powers[_PADDING * _FEWEST_CYCLES : _PADDING * highest] / levels * math.log(2)
    return float(frequencies[ratios.argmax()]), float(ratios.max())
