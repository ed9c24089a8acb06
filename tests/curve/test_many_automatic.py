"""Automatic curves on one x share a screen of the priors, and are still those of `pt.fit`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.priors.families import curve_bank
from polytame.solve.automatic import prior
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.screening import BankScreen
from polytame.summary.summary import Summary

pytestmark = pytest.mark.filterwarnings("ignore::polytame.PolytameWarning")


def curves_of_every_kind(x, rng):
    def noise():
        return rng.normal(0, 0.1, x.size)

    wave, slips = np.sin(x), np.where(np.arange(x.size) % 40 == 7, 5.0, 0.0)
    kinds = [
        *(np.sin(rate * x) + noise() for rate in (0.3, 1, 2, 4)),
        noise(),
        wave + noise() * np.exp(x / 3),
        wave + noise() + slips,
        wave + np.convolve(noise(), 0.7 ** np.arange(12), "same"),
        wave + rng.exponential(0.1, x.size),
        wave + 3 * (x > 4) + noise(),
        np.abs(x - 6) + noise() / 30,
        *(np.exp(x / 5) + noise() * size for size in (1e-3, 1e-6, 1e-9, 0)),
        1e200 * (wave + noise()),
        1e9 + wave + noise(),
        np.where(slips, np.nan, wave + noise()),
        2 * x,
        0 * x,
    ]
    return np.column_stack(kinds)


@pytest.mark.parametrize(
    "options",
    [{}, {"noise": "even", "pieces": 1}, {"sigma": 0.1}, {"weights": "1/x"}, {"pieces": [4.0]}],
    ids=str,
)
def test_each_curve_is_that_of_its_own_fit(options, rng):
    x, new = np.sort(rng.uniform(1, 10, 150)), np.linspace(0, 11, 50)
    table, options = curves_of_every_kind(x, rng), options | {"missing": "drop"}
    if "sigma" in options:
        table[:, 15] /= 1e200
    fits = pt.fit_many(x, table, **options)
    for fit, y in zip(fits, table.T, strict=True):
        alone, rounding = pt.fit(x, y, **options), 1e-10 * np.nanmax(np.abs(y))
        assert (len(fit.pieces), fit.rows_used) == (len(alone.pieces), alone.rows_used)
        assert fit.noise.tails == alone.noise.tails
        assert list(fit.noise.outliers) == list(alone.noise.outliers)
        assert_allclose(fit(new), alone(new), rtol=0, atol=rounding)
        assert_allclose(fit.band(new) - fit(new), alone.band(new) - alone(new), 1e-4, rounding)
    if options == {"missing": "drop"}:
        assert len(fits[9].pieces) > 1 and len(fits[6].noise.outliers) == 4


def test_a_shape_is_kept(rng):
    x = np.linspace(0, 10, 80)
    table = np.tanh(x[:, None] - rng.uniform(2, 8, 16)) + rng.normal(0, 0.1, (80, 16))
    expected = [pt.fit(x, y, shape="increasing")(x) for y in table.T]
    assert_allclose(pt.fit_many(x, table, shape="increasing")(x).T, expected, atol=1e-9)


def test_later_curves_weigh_few_families(rng, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        prior, "GridSearch", lambda s, bank: sizes.append(len(bank.log_odds)) or GridSearch(s, bank)
    )
    x = np.linspace(0, 10, 200)
    table = np.sin(x)[:, None] + rng.normal(0, 0.1, (200, 20))
    table[5, 0] = np.nan
    with pt.threads(1):
        pt.fit_many(x, table, noise="even", pieces=1, missing="drop")
    assert sizes[0] == len(curve_bank(64).log_odds) > 4 * max(sizes[3:])


def test_a_screen_agrees_with_dense_algebra(rng):
    bank, ridges = curve_bank(64), np.array([1e-3, 1.0, 1e4])
    summary = Summary.of_triangle(np.linalg.qr(rng.normal(size=(90, 66)), mode="r"), 90)
    design, target = summary.factor[2:, 2:], summary.projection[2:]
    misfits, log_determinants, error = BankScreen(design, bank, ridges).at(summary)
    for family, features in enumerate(np.split(bank.features, bank.starts[1:-1])):
        columns = design @ features.T
        covariances = np.eye(63) + columns @ columns.T / ridges[:, None, None]
        expected = np.linalg.inv(covariances) @ target @ target + summary.remainder
        assert_allclose(misfits[family], expected, rtol=0, atol=10 * error)
        assert_allclose(log_determinants[family], np.linalg.slogdet(covariances)[1], atol=1e-9)
