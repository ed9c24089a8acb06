import numpy as np
import pytest
from scipy import optimize, stats

import polytame as pt

X = np.arange(1.0, 11)
NOISE = np.array([0.1, -0.1, 0.05, 0.08, -0.12, 0.02, -0.06, 0.04, -0.09, 0.11])


def test_the_standards_own_example(shared):
    x, y = np.loadtxt(shared / "data/lab/din32645.csv", delimiter=",", skiprows=1).T
    fit = pt.fit(x, y, 1)
    limits = fit.detection_limits()
    assert round(limits.decision, 4) == 0.0698
    assert (round(limits.detection, 2), round(limits.quantification, 3)) == (0.14, 0.212)
    assert fit.summary().limits == limits
    assert "decision 0.0698, detection 0.14, quantification 0.212" in str(fit.summary())


@pytest.mark.parametrize("slope", [2.0, -2.0])
def test_a_line_has_the_closed_forms(slope):
    y = 5 + slope * X + NOISE
    limits = pt.fit(X, y, 1).detection_limits(0.05, 0.2, 4, replicates=3)
    b, a = np.polyfit(X, y, 1)
    method_sd = np.sqrt(np.sum((y - a - b * X) ** 2) / 8) / abs(b)

    def sd(x):
        return method_sd * np.sqrt(1 / 3 + 1 / 10 + (x - X.mean()) ** 2 / (10 * X.var()))

    t = stats.t(8).isf
    assert limits.decision == pytest.approx(t(0.05) * sd(0))
    assert limits.critical_y == pytest.approx(a + b * limits.decision)
    assert limits.detection == pytest.approx((t(0.05) + t(0.2)) * sd(0))
    quantification = optimize.brentq(lambda x: x - 4 * t(0.025) * sd(x), 0, 10)
    assert limits.quantification == pytest.approx(quantification)


def test_a_weighted_curve_keeps_its_risks(rng):
    x, passes = np.repeat(np.arange(8.0), 2), np.zeros(2)
    sigma = 0.05 + 0.02 * x

    def truth(x):
        return 1 + x - 0.03 * x**2

    for _ in range(300):
        y = truth(x) + sigma * rng.normal(size=16)
        limits = pt.fit(x, y, 2, weights=sigma**-2, noise="even").detection_limits(0.05)
        passes += stats.norm.sf(limits.critical_y, truth(np.array([0, limits.detection])), 0.05)
    assert passes[0] / 300 == pytest.approx(0.05, abs=0.015) and passes[1] / 300 > 0.94


def test_a_limit_above_the_standards_is_none():
    fit = pt.fit(X, X / 12 + NOISE, 1)
    assert fit.detection_limits().decision < 10 and fit.detection_limits().quantification is None


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        (X - 5, X + NOISE, {}, "never negative"),
        (X.astype("M8[D]"), X + NOISE, {}, "an amount"),
        (X, X + NOISE, {"log_x": True}, "log scale"),
        (X, X + NOISE, {"weights": "1/x"}, "a blank no noise"),
        (X, X + NOISE, {"loss": pt.Quantile(0.5)}, "least squares"),
        (X, X, {"noise": pt.Poisson()}, "counts"),
        (X, X, {}, "no noise"),
    ],
)
def test_limits_without_a_meaning_are_refused_and_not_reported(x, y, options, cause):
    fit = pt.fit(x, y, 1, **options)
    with pytest.raises(pt.InputError, match=cause):
        fit.detection_limits()
    assert fit.summary().limits is None


def test_a_line_far_from_the_blank_reports_none_unasked():
    assert pt.fit(X + 2000, X + NOISE, 1).summary().limits is None


@pytest.mark.parametrize("wrong", [{"alpha": 0.95}, {"beta": 0}, {"k": -1}, {"replicates": 1.5}])
def test_bad_settings_are_named(wrong):
    with pytest.raises(pt.InputError, match=next(iter(wrong))):
        pt.fit(X, X + NOISE, 1).detection_limits(**wrong)
