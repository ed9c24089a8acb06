"""Speed and memory of surfaces by least squares."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from timing import compare, heading, peak_megabytes

import polytame as pt

PEER = "`PolynomialFeatures` + `LinearRegression`"


def noisy_surface(rows, width, draw="uniform"):
    rng = np.random.default_rng(rows)
    table = getattr(rng, draw)(size=(rows, width))
    return table, np.sin(3 * table[:, 0]) * table[:, -1] + 0.1 * rng.standard_normal(rows)


def pipeline(degree):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), LinearRegression())


def against_the_pipeline(work, table, y, degree, target=None):
    peers = {PEER: partial(pipeline(degree).fit, table, y)}
    compare(work, partial(pt.fit, table, y, degree), peers, target)


def main():
    heading("surfaces")
    table, y = noisy_surface(10**6, 2)
    against_the_pipeline("10⁶ rows, 2 inputs, total degree 6", table, y, 6, 100)
    against_the_pipeline("the same, as a data frame", pd.DataFrame(table), y, 6)
    against_the_pipeline("the same, with normal inputs", *noisy_surface(10**6, 2, "normal"), 6)
    against_the_pipeline("10⁵ rows, 8 inputs, total degree 2", *noisy_surface(10**5, 8), 2)
    against_the_pipeline("35 rows, 2 inputs, total degree 3", *noisy_surface(35, 2), 3)
    peer = pipeline(6).fit(table[:1000], y[:1000])
    ours = partial(pt.fit(table, y, 6), table)
    compare("predict 10⁶ rows at total degree 6", ours, {PEER: partial(peer.predict, table)})
    megabytes = peak_megabytes(partial(pt.fit, table, y, 6))
    print(f"\nThe first fit takes {megabytes:.1f} MB at its peak, against a target of 50.")
