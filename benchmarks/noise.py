"""How well the automatic fit learns the noise, beside its targets and the peers' recorded scores.

--unseen  scores the unseen halves in place of the tuning ones.
--times   also times the fit beside mgcv, which needs R.
"""

import sys
from functools import partial

import pandas as pd
from automatic import NOISES, mean_times
from coverage_rates import band_coverage
from noise_suites import NOISY_CURVES, REAL_BANDS, by_kind, by_table
from problems import curves, random_curves
from problems.noisy_curves import KINDS, MAIN_KINDS
from ratios import errors, ratios_by_kind, read
from slip_suites import KINDS as SLIP_KINDS
from slip_suites import score
from targets import print_table, target, target_heading
from timing import heading, show

import polytame as pt

RISING_SUITES = {
    "tuning": {
        "rising_curves": curves.rising_suite,
        "random_rising_curves": partial(random_curves.rising_suite, seed=1),
    },
    "unseen": {"random_rising_curves": partial(random_curves.rising_suite, seed=2)},
}
# Rows, the peer, and how many times as fast we mean to be.
TIMINGS = ((200, "gam", 2), (200, "gaulss", 10), (10**6, "bam", 50))


def main() -> None:
    half = "unseen" if "--unseen" in sys.argv else "tuning"
    kinds = by_kind(NOISY_CURVES.score(pt.fit, half))
    print_table(f"noise ({half})", kinds)
    tables = by_table(REAL_BANDS.score(pt.fit, half))
    print_table(f"real table ({half})", tables)
    target_heading(f"work ({half})")
    _noise_targets(kinds)
    _real_targets(tables)
    _simultaneous_target(half)
    _rising_targets(half)
    print_table(f"slips ({half})", _slips(half))
    if "--times" in sys.argv:
        _times()


def _noise_targets(kinds: pd.DataFrame) -> None:
    ratios, coverage = kinds["error / mgcv"], kinds["coverage"][list(KINDS)]
    target("squared error over told mgcv's, main kinds", ratios["main kinds"], 0.45)
    worst = ratios[list(MAIN_KINDS)].idxmax()
    target(f"the same, worst main kind: {worst}", ratios[worst], 0.8)
    for end, kind in {"lowest": coverage.idxmin(), "highest": coverage.idxmax()}.items():
        target(f"{end} coverage of the 95% band: {kind}", coverage[kind], 0.98, least=0.92)
    target("even noise, squared error over 0.1.0's", kinds["error / release"]["even"], 1.05)


def _real_targets(tables: pd.DataFrame) -> None:
    ratios = tables["pinball / best"]
    target("real tables, pinball loss over the best peer's", ratios["all"], 1)
    target(f"the same, worst table: {ratios.idxmax()}", ratios.max(), 1.1)
    target("real tables, squared error over 0.1.0's", tables["error / release"]["all"], 1)


def _simultaneous_target(half: str) -> None:
    problems = curves.standard_suite() if half == "tuning" else random_curves.smooth_suite(seed=2)
    found = band_coverage(problems)
    work = f"coverage of simultaneous bands, {found['widening']:.2f} times the pointwise width"
    target(work, found["whole curve"], 0.98, least=0.93)


def _rising_targets(half: str) -> None:
    for name, generate in RISING_SUITES[half].items():
        problems = generate()
        found = [pt.fit(each.x, each.y, shape="increasing")(each.test_x) for each in problems]
        ratios = ratios_by_kind(errors(problems, found), read("peers", name).loc[half]["scam"])
        target(f"{name.replace('_', ' ')}, squared error over scam's", ratios["all"], 0.5)


def _slips(half: str) -> pd.DataFrame:
    right, tables = pd.DataFrame(score(pt.fit, half)).to_numpy()
    return pd.DataFrame({"share right": right / tables}, [kind.__name__ for kind in SLIP_KINDS])


def _times() -> None:
    heading("default fit")
    for rows, peer, goal in TIMINGS:
        for name, noise in NOISES.items():
            times = mean_times(curves.STANDARD_CURVES["two humps"], noise, rows, peer)
            show(f"{rows:,} rows, {name} noise", f"`{peer}`", *times, goal)
