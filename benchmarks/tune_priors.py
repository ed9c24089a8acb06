"""Search for better constants of the automatic fit: `python run.py benchmarks tune_priors`.

A compass search on the logarithms of the priors' `Constants` lowers the geometric mean of
our error over the peers' recorded errors, on the tuning halves. The unseen halves are scored only
before and after. Nothing is written: copy what is worth keeping into the source.

TUNE_MINUTES limits the search (60 by default). TUNE_ONLY is a pattern that picks constants by name.
"""

import os
import re
import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
from ratios import errors, ratios_by_kind, read
from scipy.stats import gmean
from suites import SUITES
from threadpoolctl import threadpool_limits

from polytame import PolytameWarning
from polytame.priors import families
from polytame.priors.families import Constants

# The weight of each suite. Real errors are mostly noise, so a small change in them counts for more.
WEIGHTS = {
    "random_curves": 1.0,
    "random_rising_curves": 0.3,
    "precise_curves": 0.05,
    "real_curves": 3.0,
}
ODDS_STEP, SHAPE_STEP = 2.0, 1.2  # factors at the start; their logarithms halve when no step helps
LEAST_GAIN = 2e-4  # a smaller share is more likely to be chance than to carry over


class Objective:
    """Scores constants on one half of the suites."""

    def __init__(self, half: str):
        self.problems = {name: SUITES[name].halves[half]() for name in WEIGHTS}
        self.peers = {name: read("peers", name).loc[half] for name in WEIGHTS}

    def ratios(self, constants: Constants) -> list[float]:
        families.CONSTANTS = constants
        families.curve_bank.cache_clear()
        return [self._ratio(name) for name in WEIGHTS]

    def __call__(self, constants: Constants) -> float:
        return weighted_mean(self.ratios(constants))

    def _ratio(self, name: str) -> float:
        suite, problems = SUITES[name], self.problems[name]
        (peer,) = suite.peers
        ours = errors(problems, [suite.predict(problem) for problem in problems])
        return ratios_by_kind(ours, self.peers[name][peer])["all"]


def weighted_mean(ratios: list[float]) -> float:
    return gmean(ratios, weights=list(WEIGHTS.values()))


def neighbours(constants: Constants, name: str, index: int, reach: float) -> Iterator[Constants]:
    """The constants with one number a step up, then a step down, rounded to two digits."""
    value = getattr(constants, name)
    step = ODDS_STEP if name.endswith("odds") else SHAPE_STEP
    for factor in (step**reach, step**-reach):
        numbers = np.atleast_1d(value).tolist()
        numbers[index] = float(f"{numbers[index] * factor:.2g}")
        yield replace(constants, **{name: tuple(numbers) if np.ndim(value) else numbers[0]})


def search(objective: Objective, best: Constants, pattern: str, seconds: float) -> Constants:
    """Step one number at a time, until no small step helps or the time is up."""
    deadline = time.monotonic() + seconds
    chosen = {name: value for name, value in asdict(best).items() if re.search(pattern, name)}
    coordinates = [(name, index) for name in chosen for index in range(np.size(chosen[name]))]
    least, reach = objective(best), 1.0
    while reach > 0.2:
        start = best
        for name, index in coordinates:
            if time.monotonic() > deadline:
                return best
            for candidate in neighbours(best, name, index, reach):
                if (score := objective(candidate)) < least * (1 - LEAST_GAIN):
                    best, least = candidate, score
                    print(f"{score:.4f} with {name} = {getattr(best, name)}", flush=True)
                    break
        if best == start:
            reach /= 2
    return best


def report(objective: Objective, half: str, before: Constants, after: Constants) -> None:
    print(f"\n| error over the peer's, {half} half | before | after |\n|---|---|---|")
    old, new = objective.ratios(before), objective.ratios(after)
    for row in zip(WEIGHTS, old, new, strict=True):
        print("| {} | {:.4g} | {:.4g} |".format(*row))
    print(f"| weighted geometric mean | {weighted_mean(old):.4g} | {weighted_mean(new):.4g} |")


def main() -> None:
    pattern, minutes = os.environ.get("TUNE_ONLY", ""), float(os.environ.get("TUNE_MINUTES", 60))
    before, tuning = families.CONSTANTS, Objective("tuning")
    warnings.simplefilter("ignore", PolytameWarning)  # some real tables crowd their x
    with threadpool_limits(1):
        after = search(tuning, before, pattern, 60 * minutes)
        report(tuning, "tuning", before, after)
        report(Objective("unseen"), "unseen", before, after)
    print("\nChanged constants:")
    for name, value in asdict(after).items():
        if value != getattr(before, name):
            print(f"    {name} = {value}")
