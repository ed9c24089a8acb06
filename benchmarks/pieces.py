"""How well the automatic fit follows curves that need pieces, and forecasts, beside its targets.

--unseen  scores the unseen halves in place of the tuning ones.
--times   also times the fit, and mgcv's adaptive spline, which needs R.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from forecasts import forecast_scores
from peers.r import fit_curves
from problems import random_curves
from problems.piecewise_curves import GROUPS, piecewise_suite
from problems.problem import Problem
from ratios import best_peer, errors, ratios_by_kind
from scipy.stats import gmean
from targets import print_table, target, target_heading
from timing import best_times, heading, show

import polytame as pt

# Rows and cycles. Each size has its greatest number of cycles, and there are some between.
WAVES = (
    *((200, 20), (500, 20), (500, 50), (2_000, 200), (10_000, 100), (10_000, 1_000)),
    *((100_000, 50), (100_001, 50), (100_001, 1_000), (10**6, 50), (10**6, 1_000)),
)
WAVE_NOISE = 0.05
MOST_SECONDS = 0.3


def main() -> None:
    half, seed = ("unseen", 2) if "--unseen" in sys.argv else ("tuning", 1)
    forecasts = forecast_scores(half)
    print_table(f"series ({half})", forecasts)
    target_heading(f"work ({half})")
    _piecewise_targets(half, seed)
    _wave_targets(np.random.default_rng(seed))
    _smooth_targets(seed)
    _forecast_targets(forecasts)
    if "--times" in sys.argv:
        _times(np.random.default_rng(seed))


def _piecewise_targets(half: str, seed: int) -> None:
    problems = piecewise_suite(seed)
    ours = errors(problems, [pt.fit(each.x, each.y)(each.x) for each in problems])
    ratios = ratios_by_kind(ours, best_peer("piecewise_curves", half))
    target("squared error over the better of trend filtering and told mgcv", ratios["all"], 0.3)
    for group in GROUPS:
        target(f"the same, {group}", ratios[group], 1.3)


def _wave_targets(rng) -> None:
    """A wave is resolved if the fit is nearer to it than the rows are. Unresolved, this is 14."""
    for rows, cycles in WAVES:
        ratios = []
        for x in (np.linspace(0, 1, rows), rng.random(rows)):
            truth = np.sin(2 * np.pi * (cycles * x + rng.random()))
            fit = pt.fit(x, truth + WAVE_NOISE * rng.normal(size=rows))
            ratios.append(np.sqrt(np.mean((fit(x) - truth) ** 2)) / WAVE_NOISE)
        work = (
            f"{cycles:,} cycles in {rows:,} rows: RMSE over the noise, worse of grid and random x"
        )
        target(work, max(ratios), 1)


def _smooth_targets(seed: int) -> None:
    problems = random_curves.smooth_suite(seed)
    fits = [pt.fit(each.x, each.y) for each in problems]
    whole = np.mean([len(fit.pieces) == 1 for fit in fits])
    target(f"share of {len(fits)} smooth curves in one piece", whole, least=0.99)
    ratios = [
        each.loss(fit(each.test_x)) / each.loss(pt.fit(each.x, each.y, pieces=1)(each.test_x))
        for each, fit in zip(problems, fits, strict=True)
    ]
    target("their squared error over that of `pieces=1`", gmean(ratios), 1)


def _forecast_targets(scores: pd.DataFrame) -> None:
    ratios = scores["RMSE / line"]
    target(f"forecasts of {len(scores)} series, RMSE over a line's", gmean(ratios), 0.7)
    target(f"the same, worst series: {ratios.idxmax()}", ratios.max(), 1.3)
    target("coverage of their 95% prediction bands", scores["coverage"].mean(), least=0.92)


def _spectrum(rng, rows: int = 3_000, peaks: int = 20) -> tuple[np.ndarray, np.ndarray]:
    x = np.arange(float(rows))
    centres = (np.arange(peaks) + rng.uniform(0.2, 0.8, peaks)) * rows / peaks
    lines = np.exp(-(((x[:, None] - centres) / rng.uniform(3, 10, peaks)) ** 2) / 2)
    return x, 50 + 30 * x / rows + lines @ rng.uniform(100, 1000, peaks) + 5 * rng.normal(size=rows)


def _staircase(rng, rows: int = 10**6, jumps: int = 5) -> tuple[np.ndarray, np.ndarray]:
    x = rng.random(rows)
    places = (np.arange(jumps) + rng.uniform(0.2, 0.8, jumps)) / jumps
    levels = np.cumsum(rng.uniform(0.5, 2, jumps + 1) * rng.choice([-1, 1], jumps + 1))
    return x, np.sin(3 * x) + levels[places.searchsorted(x)] + 0.1 * rng.normal(size=rows)


def _seconds(*tables) -> list[float]:
    return best_times(*(partial(pt.fit, *rows) for rows in tables))


def _times(rng) -> None:
    spectrum = _spectrum(rng)
    ours, longer = _seconds(spectrum, _spectrum(rng, 12_000, 80))
    few, many = _seconds(_staircase(rng, 10**5), _staircase(rng))
    five, fifty = _seconds(_staircase(rng, 10**5), _staircase(rng, 10**5, 50))
    target_heading("time")
    target("3,000 rows with 20 peaks, in seconds", ours, MOST_SECONDS)
    target("10⁶ rows with 5 jumps, in seconds", many, MOST_SECONDS)
    target("growth from 10⁵ to 10⁶ rows, with 5 jumps", many / few, 10)
    target("growth from 5 to 50 jumps, in 10⁵ rows", fifty / five, 10)
    target("growth with 4 times the rows and peaks", longer / ours, 4)
    problem = Problem("spectrum", *spectrum, spectrum[0][:1], spectrum[1][:1])
    (theirs,) = fit_curves([problem], "adaptive", basis_sizes=[150])
    heading("default fit")
    show("3,000 rows with 20 peaks", '`gam`, `bs="ad"`, k=150', ours, theirs.seconds, 20)
