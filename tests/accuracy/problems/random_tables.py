"""Tables whose true mean is a sum of random effects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

from problems import random_curves as curves
from problems.problem import Problem

_TEST_ROWS = 2000
_SMOOTH = (curves.polynomial, curves.smooth, curves.saturation, curves.line)
_SHARP = (curves.peak, curves.corner, curves.rough, curves.wave)
_RISING = (curves.sigmoid, curves.saturation, curves.threshold)


@dataclass(frozen=True)
class Kind:
    """Column k acts through a curve of the kind `effects[k]`; `idle` more columns do nothing."""

    effects: tuple[Callable, ...] = _SMOOTH
    family: str = "gaussian"
    rows: int = 800
    idle: int = 0
    skewed: bool = False
    levels: int = 0  # of one more column, of categories
    pair: Callable | None = None  # of the first two columns
    rising: bool = False


def _product(u, v, rng):
    return (u - rng.uniform(0.3, 0.7)) * (v - rng.uniform(0.3, 0.7))


def _hill(u, v, rng):
    return np.exp(-30 * ((u - rng.uniform(0.3, 0.7)) ** 2 + (v - rng.uniform(0.3, 0.7)) ** 2))


def _ridges(u, v, rng):
    return np.sin(rng.uniform(6, 10) * u + rng.uniform(6, 10) * v)


WITHOUT_PAIRS = {
    "smooth": Kind(),
    "sharp": Kind(_SHARP, rows=2000),
    "straight": Kind((curves.line,) * 4),
    "few rows": Kind(rows=120),
    "idle columns": Kind(rows=400, idle=10),
    "skewed columns": Kind(skewed=True),
    "categories": Kind(levels=40),
    "classes": Kind(family="binomial", rows=1500),
    "counts": Kind(family="poisson"),
}
WITH_SHAPES = {
    "rising": Kind(_RISING, rows=400, rising=True),
    "rising classes": Kind(_RISING, "binomial", rising=True),
}
WITH_PAIRS = {
    "no pair": Kind(_SMOOTH[:3]),
    "product": Kind(_SMOOTH[:3], pair=_product),
    "hill": Kind(_SMOOTH[:3], pair=_hill),
    "ridges": Kind(_SMOOTH[:3], pair=_ridges),
    "classes with a pair": Kind(_SMOOTH[:3], "binomial", 1500, pair=_product),
    "counts with a pair": Kind(_SMOOTH[:3], "poisson", pair=_hill),
    "three classes": Kind(_SMOOTH[:3], "multinomial"),
}


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _signal(kind: Kind, ranks: np.ndarray, codes: np.ndarray, rng) -> np.ndarray:
    parts = [effect(rng)(ranks[:, k]) for k, effect in enumerate(kind.effects)]
    if kind.levels:
        parts.append(rng.normal(size=kind.levels)[codes])
    if kind.pair:
        parts.append(kind.pair(ranks[:, 0], ranks[:, 1], rng))
    return _standardised(sum(map(_standardised, parts)))


def _problem(name: str, kind: Kind, rng) -> Problem:
    rows, columns = kind.rows + _TEST_ROWS, len(kind.effects) + kind.idle
    normal = 0.8 * rng.normal(size=(rows, columns)) + 0.6 * rng.normal(size=(rows, 1))
    ranks, codes = ndtr(normal), rng.permutation(rows) % max(kind.levels, 1)
    table = pd.DataFrame(np.exp(1.5 * normal) if kind.skewed else ranks).add_prefix("x")
    if kind.levels:
        table["group"] = [f"level {code}" for code in codes]
    signal = _signal(kind, ranks, codes, rng)
    if kind.family == "gaussian":
        truth, y = signal, signal + 0.4 * rng.normal(size=rows)
    elif kind.family == "poisson":
        truth = np.exp(0.5 + 0.7 * signal)
        y = rng.poisson(truth)
    elif kind.family == "binomial":
        truth = expit(2 * signal)
        y = (rng.random(rows) < truth).astype(int)
    else:
        others = _signal(kind, ranks, codes, rng), np.zeros(rows)
        truth = softmax(1.5 * np.column_stack([signal, *others]), axis=1)
        y = (rng.random((rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    given, held = slice(kind.rows), slice(kind.rows, None)
    rising = tuple(table.columns) if kind.rising else ()
    return Problem(name, table[given], y[given], table[held], truth[held], kind.family, rising)


def suite(kinds: dict[str, Kind], seed: int, draws: int) -> list[Problem]:
    return [
        _problem(name, kind, np.random.default_rng([seed, draw, *name.encode()]))
        for name, kind in kinds.items()
        for draw in range(draws)
    ]
