"""Whole fits and saved models, in the plain forms and in the kernels."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved_models import FOLDER, MAKERS, answers
from small_tables import KINDS, small_table

import polytame as pt

OPTIONS = {
    "degree 2": {"degree": 2},
    "degree 25": {"degree": 25},
    "penalised": {"degree": 15, "penalty": pt.Roughness()},
    "Huber": {"degree": 4, "loss": "huber"},
    "minimax": {"degree": 4, "loss": "minimax"},
    "spline": {"degree": 3, "pieces": [3, 6]},
    "concave": {"degree": 6, "shape": "concave"},
    "Bernstein": {"degree": 8, "basis": "bernstein"},
}


@pytest.fixture
def check(plain_forms, tmp_path):
    def agree(x, y, tolerance, **options):
        points, path = np.linspace(x[0], 1.1 * x[-1], 150), tmp_path / "model.json"

        def answers_of(fit):
            with warnings.catch_warnings(action="ignore", category=pt.PolytameWarning):
                return np.array([fit(points), *fit.band(points, kind="prediction")])

        with plain_forms():
            (plain := pt.fit(x, y, **options)).save(path)
            expected, from_file = answers_of(plain), answers_of(pt.load(path))
        assert_allclose(answers_of(pt.fit(x, y, **options)), expected, tolerance, tolerance)
        assert answers_of(pt.load(path)).tobytes() == from_file.tobytes()
        assert from_file[0].tobytes() == expected[0].tobytes()

    return agree


@pytest.mark.parametrize("name", OPTIONS)
def test_fits_of_a_given_degree_agree(check, name):
    check(*small_table("smooth", 300), 1e-8, **OPTIONS[name])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [12, 300])
def test_automatic_fits_agree(check, kind, rows):
    check(*small_table(kind, rows), 1e-8)


@pytest.mark.parametrize("kind", ["smooth", "a jump", "a corner", "six decades", "outliers"])
def test_shaped_fits_agree(check, kind):
    check(*small_table(kind, 100), 1e-6, shape="increasing")


@pytest.mark.parametrize("name", MAKERS)
def test_released_models_give_the_same_bits(plain_forms, name):
    with plain_forms():
        expected = answers(pt.load(FOLDER / f"{name}.json"))
    assert answers(pt.load(FOLDER / f"{name}.json")).tobytes() == expected.tobytes()
