"""Uncertain x and covariances: the coverage of intervals, and speed beside ODRPACK."""

import sys
import warnings

import distance_coverage
import numpy as np
import pandas as pd
from targets import print_table
from timing import best_times, compare, heading

import polytame as pt


def main():
    _speed()
    _growth()
    half = "unseen" if "--unseen" in sys.argv else "tuning"
    rates = {
        name: distance_coverage.rates(design, 1500 if "degree" in design.options else 300)
        for name, design in getattr(distance_coverage, half.upper()).items()
    }
    print_table(f"95% intervals, {half} designs (target: 0.93 to 0.97)", pd.DataFrame(rates).T)


def _rows(count):
    rng = np.random.default_rng(count)
    true_x, (x_sds, y_sds) = rng.uniform(0, 10, count), rng.uniform(0.05, 0.2, (2, count))
    return rng.normal(true_x, x_sds), rng.normal(1 + 2 * true_x, y_sds), x_sds, y_sds


def _speed():
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            from scipy import odr
    except ImportError:
        print("\nThis SciPy has no ODRPACK, so its times are left out.")
        return
    heading("uncertain x")
    for count, degree in [(200, 1), (200, 2), (200, 3), (10, 1), (10**5, 3)]:
        _time_beside(odr, count, degree)


def _time_beside(odr, count, degree):
    """ODRPACK needs a start, and gets that of least squares."""
    x, y, x_sds, y_sds = _rows(count)

    def ours():
        return pt.fit(x, y, degree, sigma=y_sds, sigma_x=x_sds)

    def odrpack(derivatives):
        data, start = odr.RealData(x, y, sx=x_sds, sy=y_sds), np.polyfit(x, y, degree)[::-1]
        problem = odr.ODR(data, odr.polynomial(degree), beta0=start)
        problem.set_job(deriv=derivatives)
        return problem.run()

    assert (abs(ours().coefficients() - odrpack(3).beta) < 0.05 * ours().standard_errors()).all()
    peers = {"ODRPACK": lambda: odrpack(0), "ODRPACK, given derivatives": lambda: odrpack(3)}
    compare(f"{count:,} rows, degree {degree}", ours, peers, 2 if count == 200 else None)


def _growth():
    print("\n| microseconds a row | 10⁴ rows | 10⁵ | 10⁶ |\n|---|---|---|---|")
    for name, degree, tells_y in [
        ("cubic", 3, True),
        ("cubic, y's noise unknown", 3, False),
        ("automatic", None, True),
    ]:
        times = [_seconds(count, degree, tells_y) * 1e6 / count for count in (10**4, 10**5, 10**6)]
        print(f"| {name} | {' | '.join(f'{each:.2g}' for each in times)} |", flush=True)


def _seconds(count, degree, tells_y):
    x, y, x_sds, y_sds = _rows(count)
    weighting = {"sigma": y_sds} if tells_y else {"weights": y_sds**-2}
    return best_times(lambda: pt.fit(x, y, degree, sigma_x=x_sds, **weighting), seconds=0.3)[0]
