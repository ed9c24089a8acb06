"""An automatic fit keeps only the digits of its covariance that matter."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.io.model_file import document
from polytame.io.model_file.packing import deflated
from polytame.io.model_file.schema import array_from
from polytame.models.curve import request

CURVES = {
    "line": (lambda x: x, {}),
    "wave": (np.sin, {}),
    "peak": (lambda x: 10 / (1 + (x - 5) ** 2), {}),
    "step": (lambda x: np.sin(x) + 3 * (x > 4), {}),
    "rising": (lambda x: np.tanh(x - 5), {"shape": "increasing"}),
    "gap": (np.sin, {"pieces": 1}),
}


def fitted(name, rows=240):
    rng, (curve, options) = np.random.default_rng(rows), CURVES[name]
    x = rng.uniform(0, 10, rows)
    x += 20 * (x > 5) * (name == "gap")
    return pt.fit(x, curve(x) + 0.1 * rng.normal(size=rows), **options)


@pytest.mark.parametrize("name", CURVES)
def test_a_file_is_small_and_gives_the_same_bits(name, tmp_path):
    fit, path = fitted(name), tmp_path / "model.json"
    fit.save(path)
    assert path.stat().st_size < 12_500 * len(fit.pieces)  # it moves a little with the BLAS
    x, copy = np.linspace(-3, 33, 200), pt.load(path)
    assert np.array_equal(copy(x), fit(x))
    for order in range(3):
        assert np.array_equal(copy.band(x, derivative=order), fit.band(x, derivative=order))


@pytest.mark.parametrize("rows", [30, 2000])
@pytest.mark.parametrize("name", CURVES)
def test_errors_do_not_visibly_change(name, rows, monkeypatch):
    fit = fitted(name, rows)
    monkeypatch.setattr(request, "compacted", lambda basis, spread, is_exact: spread)
    whole = replace(fit, spread=fitted(name, rows).spread)
    x = np.linspace(*fit.domain, 1001)
    for order, tolerance in enumerate([1e-4, 1e-4, 1e-4, 1e-3]):
        widths = [np.diff(each.band(x, derivative=order), axis=0) for each in (fit, whole)]
        assert_allclose(*widths, rtol=tolerance, atol=1e-7 * widths[1].max())
    if isinstance(fit.polynomial, pt.Polynomial):
        for basis in ("chebyshev", "bernstein", None):
            assert_allclose(fit.standard_errors(basis), whole.standard_errors(basis), rtol=5e-3)


def test_deflating_loses_no_bit(rng):
    whole = rng.integers(-(2**20), 2**20, (6, 9)) * 2.0 ** rng.integers(-1070, -5, (6, 1))
    wide = rng.normal(size=(6, 9)) * 10.0 ** rng.integers(-300, 300, (6, 9))
    for matrix in (whole, whole * 2.0**900, wide, rng.normal(size=(3, 1)), np.zeros((2, 3))):
        assert np.array_equal(array_from(deflated(matrix)), matrix)
    for damage in ({"shape": [6, 8]}, {"shape": [54]}, {"multiples": "AAAA"}):
        with pytest.raises(pt.InputError):
            array_from(deflated(whole) | damage)


def test_a_model_past_the_limit_is_written_and_read(tmp_path, monkeypatch):
    fit = fitted("wave")
    fit.save(tmp_path / "unmarked.json")
    monkeypatch.setattr(document, "SIZE_LIMIT", 1000)
    fit.save(tmp_path / "large.json")
    assert pt.load(tmp_path / "large.json")(3) == fit(3)
    with pytest.raises(pt.InputError, match="limit for a model file"):
        pt.load(tmp_path / "unmarked.json")
