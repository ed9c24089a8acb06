"""The default fit's 95% interval for an ED50, on random assays and on ryegrass's design.

The peer is the log-logistic model under even noise, with the delta method, as in R's drc.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import expit, ndtr

import polytame as pt

# Each falls from 1 to 0, through ½ at 0, with about the logistic's slope.
CURVES = {
    "log-logistic": lambda z: expit(-z),
    "Weibull 1": lambda z: 0.5 ** np.exp(0.72 * z),
    "Weibull 2": lambda z: 1 - 0.5 ** np.exp(-0.72 * z),
    "log-normal": lambda z: ndtr(-0.63 * z),
    "two phases": lambda z: (expit(-1.6 * z - 2) + expit(-1.6 * z + 2)) / 2,
}
# The noise's SD at each response, which is at most 1.
NOISES = {
    "even": lambda mean: np.ones(mean.shape),
    "root": lambda mean: np.sqrt(2 * mean + 0.02),
    "proportional": lambda mean: 2 * mean + 0.1,
}


@dataclass(frozen=True)
class Assay:
    noise: str
    dose: np.ndarray
    response: np.ndarray
    ed50: float
    level: float  # the true response there


def random_assay(rng, curve: str, noise: str) -> Assay:
    """6 to 10 doses over 1.5 to 4 decades with 2 to 6 replicates, and mostly a control."""
    doses, replicates, span = rng.integers(6, 11), rng.integers(2, 7), rng.uniform(3.5, 9)
    centre, slope = span * rng.uniform(0.3, 0.7), rng.uniform(5, 13) / span
    logs = np.linspace(0, span, doses)
    logs = np.repeat(np.append(-np.inf, logs) if rng.random() < 0.75 else logs, replicates)
    floor = rng.uniform(0.02, 0.2)
    mean = floor + (1 - floor) * CURVES[curve](slope * (logs - centre))
    response = rng.normal(mean, rng.uniform(0.02, 0.08) * NOISES[noise](mean))
    return Assay(noise, np.exp(logs), response, np.exp(centre), (1 + floor) / 2)


def ryegrass_assay(rng, noise: str) -> Assay:
    """Its design, and drc's curve. The noise is drc's, a power of the mean, or each dose's own."""
    replicates = [6, 3, 3, 3, 3, 3, 3]
    dose = np.repeat([0, 0.94, 1.88, 3.75, 7.5, 15, 30], replicates)
    mean = 0.481 + 7.312 / (1 + (dose / 3.058) ** 2.982)
    sds = {
        "even": 0.52,
        "power": 0.24 * mean**0.55,
        "own": np.repeat([0.42, 0.72, 0.48, 1.16, 0.17, 0.15, 0.12], replicates),
    }
    return Assay(noise, dose, rng.normal(mean, sds[noise]), 3.058, 4.137)


def default_interval(assay: Assay) -> tuple[float, float]:
    fit = pt.fit(assay.dose, assay.response, log_x=True, shape="decreasing")
    found = fit.inverse(assay.level, kind="confidence", unsolved="mark")
    return found.lower, found.upper


def log_logistic_interval(assay: Assay) -> tuple[float, float]:
    def curve(dose, low, high, slope, ed50):
        return low + (high - low) * expit(-slope * np.log(dose / abs(ed50) + 1e-300))

    start = 0.0, assay.response.max(), 1.5, assay.ed50
    found, covariance = optimize.curve_fit(curve, assay.dose, assay.response, start, maxfev=10**5)
    reach = stats.t.ppf(0.975, assay.dose.size - 4) * np.sqrt(covariance[3, 3])
    return found[3] - reach, found[3] + reach


def ed50_scores(assays: list[Assay]) -> pd.DataFrame:
    """Both coverages, and the median ratio of the widths: for each noise, and "all"."""
    rows = []
    for assay in assays:
        ours, peers = default_interval(assay), log_logistic_interval(assay)
        held = (lower <= assay.ed50 <= upper for lower, upper in (ours, peers))
        rows.append((assay.noise, *held, np.ptp(ours) / np.ptp(peers)))
    table = pd.DataFrame(rows, columns=["noise", "coverage", "peer's", "width / peer's"])
    rules = {"coverage": "mean", "peer's": "mean", "width / peer's": "median"}
    return pd.concat([table, table.assign(noise="all")]).groupby("noise", sort=False).agg(rules)


def ryegrass_assays(draws: int, seed: int) -> list[Assay]:
    rng = np.random.default_rng(seed)
    return [ryegrass_assay(rng, noise) for _ in range(draws) for noise in ("even", "power", "own")]


def random_assays(draws: int, seed: int) -> list[Assay]:
    rng = np.random.default_rng(seed)
    return [random_assay(rng, c, n) for _ in range(draws) for c in CURVES for n in NOISES]
