"""The suites that judge how noise is learned, beside the recorded scores of peers and of 0.1.0.

    for problem, recorded in NOISY_CURVES.cases():      # "unseen" for the other half
        problem.x, problem.y, problem.sd(problem.x), recorded["mgcv error"]
    by_kind(NOISY_CURVES.score(pt.fit))
    by_table(REAL_BANDS.score(pt.fit, only="^skewed/"))

A function to be scored takes x and y, and returns a callable curve. Bands are scored too if the
curve has `band(x, kind=, level=)`. Ratios are averaged geometrically.
"""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from peers.noise_models import fit_standardised, fit_told
from peers.r import PeerFit
from problems.noisy_curves import MAIN_KINDS, UNSEEN_CURVES, noisy_suite
from problems.problem import Problem
from problems.real_bands import UNSEEN_PAIRS, band_suite
from ratios import fingerprints, read

LEVELS = (0.5, 0.8, 0.95)
PROBABILITIES = np.array([(1 + side * level) / 2 for level in LEVELS for side in (-1, 1)])
# Each peer's model and largest k. qgam keeps the default k: at 35, one fit can take minutes.
BAND_PEERS = {"mgcv": ("gam", 35), "gaulss": ("gaulss", 35), "qgam": ("qgam", 10)}
Scores = dict[str, float]


def _curve_scores(problem: Problem, predictions, limits) -> Scores:
    lower, upper = limits
    held = (lower <= problem.test_y) & (problem.test_y <= upper)
    coverage = np.nan if np.isnan(limits).any() else held.mean()
    return {"error": problem.loss(predictions), "coverage": coverage}


def _reading_scores(problem: Problem, predictions, quantiles) -> Scores:
    excess = problem.test_y - quantiles
    pinball = np.mean(excess * (PROBABILITIES[:, None] - (excess < 0)))
    return {"error": problem.loss(predictions), "pinball": pinball}


def _band(curve, x, **options) -> np.ndarray:
    if not hasattr(curve, "band"):
        return np.full((2, len(x)), np.nan)
    return np.array(curve.band(x, **options))


def _judge_curve(problem: Problem, curve) -> Scores:
    limits = _band(curve, problem.test_x, kind="confidence", level=0.95)
    return _curve_scores(problem, curve(problem.test_x), limits)


def _judge_peer_curve(problem: Problem, fit: PeerFit) -> Scores:
    limits = fit.predictions + np.outer([-1.96, 1.96], fit.standard_errors)
    return _curve_scores(problem, fit.predictions, limits)


def _judge_readings(problem: Problem, curve) -> Scores:
    bands = [_band(curve, problem.test_x, kind="prediction", level=level) for level in LEVELS]
    return _reading_scores(problem, curve(problem.test_x), np.vstack(bands))


def _judge_peer_readings(problem: Problem, fit: PeerFit) -> Scores:
    return _reading_scores(problem, fit.predictions, fit.quantiles)


def _means_by_case(problems: list[Problem], scores: list[Scores]) -> pd.DataFrame:
    """A failure on one fold is a failure on the table."""
    cases = pd.Index([problem.name for problem in problems], name="case")
    return pd.DataFrame(scores, cases).groupby("case", sort=False).mean(skipna=False)


@dataclass(frozen=True)
class NoiseSuite:
    """Problems whose bands are judged as well as their curves."""

    name: str
    halves: dict[str, Callable[[], list[Problem]]]
    judge: Callable[..., Scores]
    peers: dict[str, Callable[[list[Problem]], list[PeerFit]]]
    judge_peer: Callable[[Problem, PeerFit], Scores]

    def cases(self, half: str = "tuning", only: str = "") -> list[tuple[Problem, pd.Series]]:
        """Each problem whose name matches `only`, with the recorded scores of its case."""
        problems, recorded = self._load(half, only)
        return [(problem, recorded.loc[problem.name]) for problem in problems]

    def score(self, fit: Callable, half: str = "tuning", only: str = "") -> pd.DataFrame:
        """A row for each case: the scores of `fit(x, y)`, then the recorded ones."""
        problems, recorded = self._load(half, only)
        return self.measure(fit, problems).join(recorded)

    def measure(self, fit: Callable, problems: list[Problem]) -> pd.DataFrame:
        with warnings.catch_warnings():
            # Crowded x and held-out rows past the ends draw advice. Only scores are judged here.
            warnings.simplefilter("ignore", UserWarning)
            scores = [self.judge(each, fit(each.x, each.y)) for each in problems]
        return _means_by_case(problems, scores)

    def measure_peers(self, problems: list[Problem]) -> pd.DataFrame:
        tables = []
        for peer, fit in self.peers.items():
            scores = list(map(self.judge_peer, problems, fit(problems)))
            tables.append(_means_by_case(problems, scores).add_prefix(f"{peer} "))
        return pd.concat(tables, axis=1)

    def _load(self, half: str, only: str) -> tuple[list[Problem], pd.DataFrame]:
        problems = [each for each in self.halves[half]() if re.search(only, each.name)]
        if not problems:
            raise ValueError(f"No problem of {self.name} has a name that matches {only!r}.")
        found, tables = fingerprints(problems), []
        for folder in ("peers", "release"):
            table = read(folder, self.name).loc[half].reindex(found.index)
            if not np.allclose(table.pop("fingerprint"), found, rtol=0, atol=1e-8):
                raise ValueError(f"The data have changed. Run `record.py {folder} {self.name}`.")
            tables.append(table)
        return problems, pd.concat(tables, axis=1)


NOISY_CURVES = NoiseSuite(
    "noisy_curves",
    {"tuning": noisy_suite, "unseen": partial(noisy_suite, UNSEEN_CURVES, seed=2)},
    _judge_curve,
    {"mgcv": fit_told, "gam": partial(fit_standardised, model="gam")},
    _judge_peer_curve,
)
REAL_BANDS = NoiseSuite(
    "real_bands",
    {"tuning": band_suite, "unseen": partial(band_suite, UNSEEN_PAIRS)},
    _judge_readings,
    {
        peer: partial(fit_standardised, model=model, most_k=k, probabilities=PROBABILITIES)
        for peer, (model, k) in BAND_PEERS.items()
    },
    _judge_peer_readings,
)
NOISE_SUITES = {suite.name: suite for suite in (NOISY_CURVES, REAL_BANDS)}


def by_kind(scores: pd.DataFrame) -> pd.DataFrame:
    """Scores on `NOISY_CURVES` for each kind of noise, for the "main kinds" and for "all".

    "mgcv" is told the noise's family. Now and then `gaulss` or `gamm` takes a feature of the curve
    for noise, and errs a thousandfold, which flatters us. "better" is a stricter peer: for each
    problem, the better of told mgcv and plain `gam`.
    """
    kinds = scores.index.str.split("/").str[0]
    groups = {kind: scores[kinds == kind] for kind in kinds.unique()}
    groups |= {"main kinds": scores[kinds.isin(MAIN_KINDS)], "all": scores}
    rows = {name: _kind_summary(group) for name, group in groups.items() if len(group)}
    return pd.DataFrame(rows).T


def _kind_summary(scores: pd.DataFrame) -> Scores:
    scored = scores.dropna(subset="mgcv error")
    better = scores[["mgcv error", "gam error"]].min(axis=1)
    return {
        "error / mgcv": _geometric_mean(scored["error"] / scored["mgcv error"]),
        "error / better": _geometric_mean(scores["error"] / better),
        "error / release": _geometric_mean(scores["error"] / scores["release error"]),
        "coverage": scores["coverage"].mean(skipna=False),
        "mgcv coverage": scored["mgcv coverage"].mean(),
    }


def by_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Ratios on `REAL_BANDS` for each table and for "all". "best" is that table's best peer."""
    best = scores[[f"{peer} pinball" for peer in BAND_PEERS]].min(axis=1)
    ratios = pd.DataFrame(
        {
            "pinball / best": scores["pinball"] / best,
            "pinball / release": scores["pinball"] / scores["release pinball"],
            "error / mgcv": scores["error"] / scores["mgcv error"],
            "error / release": scores["error"] / scores["release error"],
        }
    )
    ratios.loc["all"] = ratios.apply(_geometric_mean)
    return ratios


def _geometric_mean(ratios: pd.Series) -> float:
    return np.exp(np.log(ratios).mean(skipna=False))
