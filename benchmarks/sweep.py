"""The other public features, each beside its fastest peer. The target is 2×."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from fitting import noisy_curve
from numpy.polynomial import Chebyshev, chebyshev
from numpy.polynomial import Polynomial as Powers
from scipy.interpolate import BPoly, PPoly, make_lsq_spline
from scipy.optimize import linprog
from sklearn.linear_model import Ridge, RidgeCV
from timing import compare, heading

import polytame as pt


def versus(work, ours, peer, theirs):
    compare(work, ours, {peer: theirs}, 2)


def minimax_programme(x, y, degree):
    matrix, ones = chebyshev.chebvander(x, degree), np.ones((x.size, 1))
    rows = np.block([[matrix, -ones], [-matrix, -ones]])
    return linprog(np.eye(degree + 2)[-1], rows, np.r_[y, -y], bounds=(None, None))


def ridge_by_solve(x, y, degree):
    matrix = chebyshev.chebvander(x, degree)
    return np.linalg.solve(matrix.T @ matrix + np.eye(degree + 1), matrix.T @ y)


def fits():
    heading("other fits")
    for rows in (200, 10**5):
        x, y = noisy_curve(rows)
        ours, size = partial(pt.fit, x, y), f"{rows:,} rows"

        def matrix(degree, x=x):
            return chebyshev.chebvander(x, degree)

        def fitted(estimator, y=y):
            return lambda: estimator.fit(matrix(20), y)

        ridge = partial(ours, 20, basis="chebyshev")
        peers = {"`Ridge`": fitted(Ridge(1)), "normal equations": partial(ridge_by_solve, x, y, 20)}
        compare(f"ridge, {size}", partial(ridge, penalty=pt.Ridge(1)), peers, 2)
        chooser = fitted(RidgeCV(np.geomspace(1e-6, 1e3, 20), gcv_mode="svd"))
        versus(f"chosen ridge, {size}", partial(ridge, penalty=pt.Ridge()), "`RidgeCV`", chooser)
        loop = lambda x=x, y=y: [chebyshev.chebfit(x, y, k, full=True) for k in range(13)]  # noqa: E731
        versus(f"select, {size}", partial(ours, "select"), "`chebfit` at degrees 0–12", loop)
        robust = lambda y=y: sm.RLM(y, matrix(8)).fit()  # noqa: E731
        versus(f"Huber, {size}", partial(ours, 8, loss="huber"), "`RLM`", robust)
        programme = partial(minimax_programme, x, y, 8)
        versus(f"minimax, {size}", partial(ours, 8, loss="minimax"), "`linprog`", programme)
        sparse = partial(np.polynomial.polynomial.polyfit, x, y, [1, 3, 5])
        versus(f"terms, {size}", partial(ours, terms=[1, 3, 5]), "`polyfit`", sparse)
        peer = partial(Chebyshev.fit, x, y, rows // 500 + 12)
        versus(
            f"degree {rows // 500 + 12}, {size}",
            partial(ours, rows // 500 + 12),
            "`Chebyshev.fit`",
            peer,
        )
        frame = pd.DataFrame({"x": x, "y": y})
        columns = frame["x"], frame["y"], 5
        versus(
            f"pandas, {size}",
            partial(pt.fit, *columns),
            "`np.polyfit`",
            partial(np.polyfit, *columns),
        )


def results():
    heading("results, degree 10")
    x, y = noisy_curve(200)
    fit, peer = pt.fit(x, y, 10), Chebyshev.fit(x, y, 10)
    versus("predict one x", partial(fit, 0.3), "`Chebyshev`", partial(peer, 0.3))
    versus("predict 200 x", partial(fit, x), "`Chebyshev`", partial(peer, x))
    versus("coefficients in x", fit.coefficients, "`convert`", partial(peer.convert, kind=Powers))
    model = sm.OLS(y, np.vander(x, 11))
    versus(
        "printed report",
        lambda: str(fit.summary()),
        "statsmodels",
        lambda: str(model.fit().summary()),
    )
    with tempfile.TemporaryDirectory() as folder:
        fit.save(ours := Path(folder, "model.json"))
        (theirs := Path(folder, "model.pickle")).write_bytes(pickle.dumps(model.fit()))
        versus(
            "load",
            partial(pt.load, ours),
            "statsmodels' pickle",
            lambda: pickle.loads(theirs.read_bytes()),
        )


def sorted_spline(x, y, breakpoints):
    order = np.argsort(x)
    knots = np.r_[[x.min()] * 4, breakpoints, [x.max()] * 4]
    return make_lsq_spline(x[order], y[order], knots, 3, method="norm-eq")


def pieces():
    heading("pieces")
    for rows, count in ((200, 5), (10**6, 50)):
        x, y = noisy_curve(rows)
        breakpoints, size = np.linspace(-1, 1, count + 1)[1:-1], f"{rows:,} rows, {count} pieces"
        ours = partial(pt.fit, x, y, 3, pieces=breakpoints)
        theirs = partial(sorted_spline, x, y, breakpoints)
        versus(f"cubic spline, {size}", ours, "`make_lsq_spline`", theirs)
        fit, peer = ours(), PPoly.from_spline(theirs())
        versus(f"predict, {size}", partial(fit, x), "`PPoly`", partial(peer, x))
    curve = fit.polynomial - 0.3
    versus("roots, 50 pieces", curve.roots, "`PPoly`", partial(peer.solve, 0.3, extrapolate=False))
    versus(
        "integral, 50 pieces",
        partial(curve.integral, -0.5, 0.7),
        "`PPoly`",
        partial(peer.integrate, -0.5, 0.7),
    )


def polynomials():
    heading("polynomials, degree 40")
    rng = np.random.default_rng(0)
    values, x = rng.normal(size=41), rng.random(10**5)
    ours, theirs = pt.Polynomial(values, "chebyshev"), Chebyshev(values)
    versus("product", lambda: ours * ours, "`Chebyshev`", lambda: theirs * theirs)
    versus("derivative", ours.derivative, "`Chebyshev`", theirs.deriv)
    versus("integral", ours.integral, "`Chebyshev`", theirs.integ)
    versus("real roots", ours.roots, "`Chebyshev`", theirs.roots)
    legendre = partial(theirs.convert, kind=np.polynomial.Legendre)
    versus("to Legendre", partial(ours.convert, "legendre"), "`Chebyshev`", legendre)
    bernstein, piece = pt.Polynomial(values, "bernstein"), BPoly(values[:, None], [0, 1])
    versus("Bernstein at 10⁵ x", partial(bernstein, x), "`BPoly`", partial(piece, x))
    rows = partial(pt.vander, x, 40, "chebyshev")
    versus("`vander` at 10⁵ x", rows, "`chebvander`", partial(chebyshev.chebvander, x, 40))


def main():
    fits()
    results()
    pieces()
    polynomials()
