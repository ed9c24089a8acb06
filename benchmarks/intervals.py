"""How often bands and inverse intervals hold the truth, and how long they take."""

import curves
import numpy as np
import statsmodels.api as sm
from scipy.optimize import brentq
from timing import compare, heading

import polytame as pt


def main():
    _band_coverage()
    _inverse_coverage()
    _speed()


def _holds(limits, truth):
    return (limits[0] <= truth) & (truth <= limits[1])


def _band_coverage():
    print("\n| 95% bands | pointwise | whole curve | without the jump | width over pointwise |")
    print("|---|---|---|---|---|")
    standard = curves.standard_suite()
    for name, suite, options in [
        ("automatic, standard suite", standard, {}),
        ("automatic, wider suite", curves.wider_suite(), {}),
        ("increasing, rising suite", curves.rising_suite(), {"shape": "increasing"}),
        ("roughness penalty, standard suite", standard, {"penalty": pt.Roughness(2)}),
    ]:
        scores = [_band_scores(pt.fit(each.x, each.y, **options), each) for each in suite]
        pointwise, whole, widths = np.transpose(scores)
        continuous = whole[[not each.name.startswith("step/") for each in suite]]
        shares = " | ".join(f"{each.mean():.1%}" for each in (pointwise, whole, continuous))
        print(f"| {name} | {shares} | {np.median(widths):.2f}× |", flush=True)


def _band_scores(fit, problem):
    narrow, wide = (fit.band(problem.test_x, simultaneous=whole) for whole in (False, True))
    width = np.mean(wide.upper - wide.lower) / np.mean(narrow.upper - narrow.lower)
    return _holds(narrow, problem.test_y).mean(), _holds(wide, problem.test_y).all(), width


def _inverse_coverage():
    """A reading with no root or several counts as a miss."""
    print(
        "\n| 95% inverse intervals | one reading | mean of four | true level |\n|---|---|---|---|"
    )
    for name, curve, options in [
        ("parabola, degree 2", "parabola", {"degree": 2}),
        ("exponential, automatic", "exponential", {}),
        ("saturation, increasing", "saturation", {"shape": "increasing"}),
        ("square root, increasing", "square root", {"shape": "increasing"}),
    ]:
        rng, truth = np.random.default_rng(0), curves.RISING_CURVES[curve]
        x, held = np.linspace(0, 1, 40), []
        noise = 0.03 * truth(x).std()
        for _ in range(300):
            fit = pt.fit(x, truth(x) + noise * rng.normal(size=x.size), **options)
            unknown = rng.uniform(0, 1, 50)
            for share, kind in [(1, {}), (0.5, {"replicates": 4}), (0, {"kind": "confidence"})]:
                readings = truth(unknown) + share * noise * rng.normal(size=unknown.size)
                found = fit.inverse(readings, unsolved="mark", **kind)
                held.append(_holds((found.lower, found.upper), unknown).mean())
        shares = " | ".join(f"{share:.1%}" for share in np.reshape(held, (-1, 3)).mean(axis=0))
        print(f"| {name} | {shares} |", flush=True)


def _speed():
    heading("intervals")
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 200)
    y = np.exp(x) + 0.01 * rng.normal(size=x.size)
    for degree, points in [(3, 100), (3, 10**6), (20, 10**6)]:
        _time_band(x, y, degree, rng.uniform(-1, 1, points))
    for count in (1, 1000):
        _time_inverse(x, y, 3, rng.uniform(0.6, 2.5, count))


def _time_band(x, y, degree, new):
    design = np.polynomial.chebyshev.chebvander
    fit, peer = pt.fit(x, y, degree), sm.OLS(y, design(x, degree)).fit()
    peers = {"statsmodels": lambda: peer.get_prediction(design(new, degree)).conf_int()}
    compare(f"band at {new.size:,} x, degree {degree}", lambda: fit.band(new), peers)


def _time_inverse(x, y, degree, readings):
    fit, peer = pt.fit(x, y, degree), sm.OLS(y, np.vander(x, degree + 1)).fit()
    powers, values, covariance = np.arange(degree, -1, -1), peer.params, peer.cov_params()
    noise, width = peer.scale, (peer.conf_int()[0, 1] - values[0]) / peer.bse[0]

    def gap(at, reading, side):
        row = at**powers
        reach = side and side * width * (row @ covariance @ row + noise) ** 0.5
        return row @ values + reach - reading

    def loop():
        return [brentq(gap, -1, 1, (reading, side)) for reading in readings for side in (0, 1, -1)]

    work = f"inverse of {readings.size:,} y, degree {degree}"
    compare(work, lambda: fit.inverse(readings), {"brentq loop": loop})
