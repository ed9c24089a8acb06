"""Each suite: its problems, how polytame answers them, and the peers that it is compared with.

A suite's "tuning" half may be looked at while constants are chosen. Its "unseen" half has other
curves and other seeds, and is only for reporting.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from peers import calibrators, r
from peers.boosting import boosting_machine, light_boosting
from peers.linear import linear_model
from peers.quantiles import fit_quantiles
from peers.told_axis import fit_on_told_axis
from peers.trend_filter import tuned_trend_filter
from problems import (
    curves,
    public_tables,
    random_curves,
    random_tables,
    real_curves,
    real_tables,
    scores,
)
from problems.piecewise_curves import piecewise_suite
from problems.problem import Problem
from problems.quantile_curves import quantile_suite

import polytame as pt
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor, Calibrator

Peer = Callable[[list[Problem]], list[np.ndarray]]


@dataclass(frozen=True)
class Suite:
    """`slack` is the share by which the error may grow: overall, and on one kind of problem.

    A case's ratio counts as at least `floor`. Where the error is almost nil, it can move tenfold to
    no effect, and would drown the other cases in a geometric mean.
    """

    halves: dict[str, Callable[[], list[Problem]]]
    predict: Callable[[Problem], np.ndarray]
    peers: dict[str, Peer]
    slack: tuple[float, float] = (0.02, 0.05)
    needs_shared_tables: bool = False
    floor: float = 0.0


def automatic(problem: Problem, **options) -> np.ndarray:
    return pt.fit(problem.x, problem.y, **options)(problem.test_x)


def calibrated(problem: Problem) -> np.ndarray:
    return Calibrator().fit(problem.x, problem.y).predict(problem.test_x)


def additive_estimator(problem: Problem, **options):
    if problem.rising:
        options["shape"] = dict.fromkeys(problem.rising, "increasing")
    if problem.family in ("binomial", "multinomial"):
        return AdditiveClassifier(**options)
    return AdditiveRegressor(family=problem.family, **options)


def predicted_means(model, problem: Problem) -> np.ndarray:
    if problem.family == "multinomial":
        return model.predict_proba(problem.test_x)
    if problem.family == "binomial":
        return model.predict_proba(problem.test_x)[:, 1]
    return model.predict(problem.test_x)


def additive(problem: Problem, estimator=additive_estimator, **options) -> np.ndarray:
    return predicted_means(estimator(problem, **options).fit(problem.x, problem.y), problem)


def _in_r(fit, *arguments) -> Peer:
    return lambda problems: [each.predictions for each in fit(problems, *arguments)]


def _one_by_one(predict, **options) -> Peer:
    return lambda problems: [predict(problem, **options) for problem in problems]


def _seeded(problems, **options) -> dict[str, Callable[[], list[Problem]]]:
    seeds = {"tuning": 1, "unseen": 2}
    return {half: partial(problems, seed=seed, **options) for half, seed in seeds.items()}


def _thinned(problems, rows: int):
    return lambda: [real_tables.thinned(problem, rows) for problem in problems()]


_increasing = partial(automatic, shape="increasing")
_without_pairs = partial(additive, interactions=None)
_few_scores = partial(scores.simulated_suite, sizes=(100,), draws=8)
_GAM, _SCAM = {"mgcv": _in_r(r.fit_curves, "gam")}, {"scam": _in_r(r.fit_curves, "scam")}
_BAM = {"mgcv": _in_r(r.fit_tables)}
_EBM = {"EBM": _one_by_one(additive, estimator=boosting_machine, n_jobs=1)}
TABLE_PEERS = {
    "EBM": partial(boosting_machine, outer_bags=4, n_jobs=1),
    "LightGBM": light_boosting,
    "linear": linear_model,
}
_CALIBRATORS = {
    "isotonic": _one_by_one(calibrators.isotonic),
    "Platt": _one_by_one(calibrators.platt),
}
_REAL_SLACK = (0.007, 0.025)  # most of the error on real rows is noise that no fit can remove

SUITES = {
    "standard_curves": Suite({"tuning": curves.standard_suite}, automatic, _GAM),
    "other_curves": Suite({"tuning": curves.wider_suite}, automatic, _GAM),
    "random_curves": Suite(_seeded(random_curves.free_suite), automatic, _GAM),
    "precise_curves": Suite(_seeded(random_curves.precise_suite), automatic, _GAM, (0.05, 0.1)),
    "real_curves": Suite(
        {
            "tuning": real_curves.real_suite,
            "unseen": partial(real_curves.real_suite, real_curves.UNSEEN_REAL_DATA),
        },
        automatic,
        _GAM,
        _REAL_SLACK,
    ),
    "piecewise_curves": Suite(
        _seeded(piecewise_suite),
        automatic,
        {"trend filter": _one_by_one(tuned_trend_filter), "mgcv": fit_on_told_axis},
        (0.03, 0.1),
    ),
    "rising_curves": Suite({"tuning": curves.rising_suite}, _increasing, _SCAM),
    "random_rising_curves": Suite(_seeded(random_curves.rising_suite), _increasing, _SCAM),
    "quantile_curves": Suite(
        _seeded(quantile_suite),
        lambda problem: automatic(problem, loss=pt.Quantile(problem.probability)),
        {"qgam": _in_r(fit_quantiles)},
        (0.03, 0.1),
        floor=0.05,  # where qgam misses a peak or a wave altogether
    ),
    "additive": Suite(
        _seeded(random_tables.suite, kinds=random_tables.WITHOUT_PAIRS, draws=3),
        _without_pairs,
        _BAM,
    ),
    "additive_shapes": Suite(
        _seeded(random_tables.suite, kinds=random_tables.WITH_SHAPES, draws=2),
        _without_pairs,
        {"scam": _in_r(r.fit_tables)},
    ),
    "additive_pairs": Suite(
        _seeded(random_tables.suite, kinds=random_tables.WITH_PAIRS, draws=2), additive, _EBM
    ),
    "real_tables": Suite(
        {"tuning": real_tables.regression_suite},
        _without_pairs,
        _BAM,
        _REAL_SLACK,
        needs_shared_tables=True,
    ),
    "real_classes_and_counts": Suite(
        {"tuning": real_tables.classes_and_counts_suite},
        _without_pairs,
        _BAM,
        _REAL_SLACK,
        needs_shared_tables=True,
    ),
    "real_tables_with_pairs": Suite(
        {"tuning": _thinned(real_tables.regression_suite, 3000)},
        additive,
        _EBM,
        (0.015, 0.04),
        needs_shared_tables=True,
    ),
    "public_tables": Suite(
        {
            "tuning": partial(public_tables.suite, public_tables.TUNING),
            "unseen": partial(public_tables.suite, public_tables.UNSEEN),
        },
        additive,
        {name: _one_by_one(additive, estimator=peer) for name, peer in TABLE_PEERS.items()},
        (0.01, 0.04),
        needs_shared_tables=True,
    ),
    "scores": Suite(
        {
            "tuning": scores.simulated_suite,
            "unseen": partial(scores.simulated_suite, scores.UNSEEN_DISTORTIONS, seed=2, draws=4),
        },
        calibrated,
        _CALIBRATORS,
        floor=0.005,
    ),
    "few_scores": Suite(
        {
            "tuning": partial(_few_scores, scores.DISTORTIONS, seed=1),
            "unseen": partial(_few_scores, scores.UNSEEN_DISTORTIONS, seed=2),
        },
        calibrated,
        _CALIBRATORS,
        floor=0.005,
    ),
    # The other classifiers' scores are slower, and change more with scikit-learn's version.
    "real_scores": Suite(
        {"tuning": partial(scores.real_suite, ["naive Bayes"])},
        calibrated,
        _CALIBRATORS,
        (0.001, 0.003),
        needs_shared_tables=True,
    ),
}
