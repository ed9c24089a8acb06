"""How often bands and inverse intervals hold the truth, and how long they take."""

import numpy as np
import statsmodels.api as sm
from coverage_rates import INVERSE_CASES, band_coverage, inverse_coverage
from dose_coverage import ed50_scores, random_assays, ryegrass_assays
from problems import curves
from scipy.optimize import brentq
from targets import print_table
from timing import compare, heading

import polytame as pt


def main():
    _band_coverage()
    _inverse_coverage()
    print_table("ED50 of random assays", ed50_scores(random_assays(40, seed=2)))
    print_table("ED50 on ryegrass's design", ed50_scores(ryegrass_assays(200, seed=2)))
    _speed()


def _band_coverage():
    print("\n| 95% bands | pointwise | whole curve | smooth curves | width over pointwise |")
    print("|---|---|---|---|---|")
    standard = curves.standard_suite()
    for name, suite, options in [
        ("automatic, standard suite", standard, {}),
        ("automatic, wider suite", curves.wider_suite(), {}),
        ("increasing, rising suite", curves.rising_suite(), {"shape": "increasing"}),
        ("roughness penalty, standard suite", standard, {"penalty": pt.Roughness(2)}),
    ]:
        pointwise, whole, smooth, widening, _ = band_coverage(suite, **options).values()
        shares = " | ".join(f"{share:.1%}" for share in (pointwise, whole, smooth))
        print(f"| {name} | {shares} | {widening:.2f}× |", flush=True)


def _inverse_coverage():
    print(
        "\n| 95% inverse intervals | one reading | mean of four | true level |\n|---|---|---|---|"
    )
    for case in INVERSE_CASES:
        shares = " | ".join(f"{share:.1%}" for share in inverse_coverage(case, fits=300))
        print(f"| {case} | {shares} |", flush=True)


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
