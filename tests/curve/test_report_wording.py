"""A report's words are true of the rows."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

import polytame as pt


def reloaded(fit, folder):
    fit.save(folder / "model.json")
    return pt.load(folder / "model.json")


@pytest.mark.parametrize(("sign", "side"), [(1, "right"), (-1, "left")])
def test_rare_large_gains_skew_to_their_own_side(sign, side):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        age = rng.integers(17, 80, 8000).astype(float)
        gains = (rng.random(age.size) < age / 500) * rng.lognormal(8, 1.2, age.size)
        assert pt.fit(age, sign * gains).noise.tails == f"skewed {side}"


@pytest.mark.parametrize("replicates", [20, 100])
def test_tied_rows_are_given_the_correlation_that_they_have(replicates, rng, tmp_path):
    x = np.repeat(np.arange(300.0), replicates)
    errors = np.repeat(lfilter([0.3], [1, -0.6], rng.normal(size=300)), replicates)
    errors += rng.normal(size=x.size)
    noise = reloaded(pt.fit(x, x / 30 + errors), tmp_path).noise
    assert noise.correlation == pytest.approx(np.corrcoef(errors[1:], errors[:-1])[0, 1], abs=0.03)
    assert "rows tell as much as one independent row" in " ".join(noise.details)


def test_daily_rows_are_placed_by_the_day(rng):
    days = np.arange(1000)
    y = np.abs(days - 400.3) + (0.5 + np.sin(days / 320)) * rng.normal(size=days.size)
    report = pt.fit(np.datetime64("2001-01-01") + days, y).summary()
    assert re.search(r"near\sx\s=\s200\d-\d\d-\d\d\s", str(report))
    assert re.search(r"2002-02-0\d +corner", str(report))
    assert not re.search(r"\dT\d", str(report))


def test_two_lines_have_about_four_parameters(rng):
    x = np.linspace(0, 1, 200)
    report = pt.fit(x, x + (x > 0.5) + 0.02 * rng.normal(size=x.size)).summary()
    assert re.fullmatch(r"automatic fit, 2 pieces, 4\.\d effective parameters", report.description)


def test_the_report_keeps_the_warning_of_unresolved_detail(rng, tmp_path):
    x = np.linspace(0, 1, 5000)
    with pytest.warns(pt.PolytameWarning, match="too fine"):
        fit = pt.fit(x, np.sin(400 * np.pi * x) + 0.05 * rng.normal(size=x.size), pieces=1)
    assert "too fine" in str(reloaded(fit, tmp_path).summary())
    assert "too fine" not in str(pt.fit(x, x + rng.normal(size=x.size)).summary())
