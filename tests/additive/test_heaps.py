"""Heaped values make steps only where the rows show them."""

import numpy as np
import pytest
from problems.real_tables import classes_and_counts_suite

from polytame.models.additive.fitting import fit_additive
from polytame.models.additive.newton import BlockFit
from polytame.models.additive.scales.ranks import Spacing
from polytame.sklearn import AdditiveClassifier

SHAPES = [None, {"x": "increasing"}]


def heaped(rng, rows):
    x = np.round(35 + rng.gamma(1.5, 20, rows))
    return np.where(rng.random(rows) < 0.7, np.clip(np.round(x / 15) * 15, 30, 90), x)


def mostly_zero(rng, rows):
    return np.where(rng.random(rows) < 0.6, 0, np.ceil(rng.lognormal(3, 1, rows)))


def capped(rng, rows):
    return np.minimum(np.round(rng.normal(70, 30, rows)), 100)


def coded(rng, rows):
    return np.where(rng.random(rows) < 0.1, 999, rng.integers(18, 80, rows))


def fitted(draw, truth, shape, seed=0, **options):
    rng = np.random.default_rng(seed)
    x = draw(rng, 4000)
    model = fit_additive({"x": x}, truth(x) + rng.normal(0, 0.7, x.size), shape=shape, **options)
    return lambda *at: model.predict({"x": np.array(at, float)})


@pytest.mark.parametrize("shape", SHAPES)
def test_a_trend_crosses_a_heap_without_a_step(shape):
    curves = [fitted(heaped, lambda x: 2 * np.tanh((x - 70) / 25), shape, s) for s in range(4)]
    rises = [np.diff(curve(74, 76))[0] for curve in curves]
    assert np.mean(rises) == pytest.approx(2 * (np.tanh(0.24) - np.tanh(0.16)), rel=0.2)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("draw", "truth", "across"),
    [
        (heaped, lambda x: np.log(x) + (x >= 75), (74, 75)),
        (heaped, lambda x: np.log(x) + (x > 60), (60, 61)),
        (mostly_zero, lambda x: np.tanh(x / 40) + (x > 0), (0, 1)),
        (capped, lambda x: x / 50 + (x == 100), (99, 100)),
        (coded, lambda x: np.where(x == 999, 2.6, x / 50), (79, 999)),
    ],
)
def test_a_true_step_is_found(shape, draw, truth, across):
    assert np.diff(fitted(draw, truth, shape)(*across))[0] == pytest.approx(1, abs=0.25)


def test_a_true_spike_is_found():
    curve = fitted(heaped, lambda x: np.log(x) + (x == 60), None)
    assert np.diff(curve(59, 60, 61)) == pytest.approx([1, -1], abs=0.25)


def test_rounding_to_fives_leaves_the_scale_even():
    values = np.arange(101.0)
    knots, ranks = Spacing(values, np.where(values % 5, 20.0, 400.0)).scale()
    assert np.diff(np.interp(values, knots, ranks))[10:-10] == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("seed", range(20))
def test_the_scale_rises_whatever_the_values(seed):
    rng = np.random.default_rng(seed)
    values = np.unique(rng.choice([-1, 1], seed + 2) * 10 ** rng.uniform(-308, 308, seed + 2))
    spacing = Spacing(values, np.ceil(rng.lognormal(0, 4, values.size)))
    knots, ranks = spacing.scale(rng.random(spacing.steep_gaps.size))
    assert (knots[[0, -1]] == values[[0, -1]]).all()
    assert ranks[0] == 0 and ranks[-1] == 1 and (np.diff(ranks) >= 0).all()


@pytest.mark.usefixtures("shared")
def test_rows_that_are_confidently_wrong_cost_no_long_line_search(monkeypatch):
    """Capital gains settle the class at some values, with a few exceptions."""
    adult, passes, summarise = classes_and_counts_suite()[0], [], BlockFit.summarise
    monkeypatch.setattr(BlockFit, "summarise", lambda *given: passes.append(1) or summarise(*given))
    AdditiveClassifier(interactions=None).fit(adult.x, adult.y)
    assert len(passes) <= 15
