"""Errors and warnings carry their row and option as fields."""

import copy
import pickle

import dask.array as da
import numpy as np
import pytest

import polytame as pt
from polytame.errors import Option
from polytame.series.taylor.function import NoSeriesError, TooFewDigitsError
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor, BasisFeatures, Calibrator

X = np.arange(6.0)
GAP = np.where(X == 4, np.nan, X)


def refusal(function, *arguments, **options):
    with pytest.raises(pt.InputError) as caught:
        function(*arguments, **options)
    return caught.value


def fields(error):
    return error.row, error.option, error.part


def test_a_row_and_its_way_out():
    error = refusal(pt.fit, X, GAP)
    assert str(error) == (
        'y is NaN in row 4 (counting from 0). Mend it, or use missing="drop" to leave such rows '
        "out."
    )
    assert fields(error) == (4, "missing", None)
    assert type(error.row) is int and error.args == (str(error),)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"degree": 9}, (None, "degree", None)),
        ({"degree": -1}, (None, "degree", None)),
        ({"loss": "l1"}, (None, "loss", None)),
        ({"bounds": (2, 1)}, (None, "bounds", None)),
        ({"weights": 2 - X}, (3, "weights", None)),
    ],
)
def test_fields_of_a_fit(options, expected):
    assert fields(refusal(pt.fit, X, X, **options)) == expected


def test_fields_of_a_negative_dose():
    assert fields(refusal(pt.fit, X - 1, X, log_x=True)) == (0, None, None)


@pytest.mark.parametrize(
    ("estimator", "given", "option"),
    [
        (AdditiveRegressor(family="tweedie", power=3), {}, "power"),
        (AdditiveRegressor(shape="convex"), {}, "shape"),
        (AdditiveRegressor(shape={"age": "convex"}), {}, "shape"),
        (AdditiveClassifier(shape={0: {7: "convex"}}), {}, "shape"),
        (AdditiveRegressor(interactions=[(0, 0)]), {}, "interactions"),
        (AdditiveRegressor(), {"exposure": X + 1}, "exposure"),
        (BasisFeatures(interactions=[(0, 5)]), {}, "interactions"),
        (BasisFeatures(domain=(1, 2, 3)), {}, "domain"),
    ],
)
def test_the_option_of_an_estimator(estimator, given, option):
    assert refusal(estimator.fit, X[:, None], X % 3, **given).option == option


def test_the_option_of_a_calibrator():
    error = refusal(Calibrator(pos_label="yes").fit, X, X > 2)
    assert error.option == "pos_label" and str(error).startswith("pos_label='yes' is not among")
    assert refusal(Calibrator().fit, X, X > 2, -X).option == "sample_weight"


def test_a_row_is_counted_within_its_part():
    error = refusal(pt.fit_batches, [(X, X), (X, X), (X, GAP)], 1)
    assert str(error).startswith("In batch 2 (counting from 0): y is NaN in row 4 (")
    assert fields(error) == (4, "missing", 2)
    error = refusal(pt.fit_many, X, np.c_[X, GAP], 1)
    assert str(error).startswith("Column 1 (counting from 0): y is NaN in row 4 (")
    assert fields(error) == (4, "missing", 1)
    error = refusal(pt.fit, da.from_array(X, 3), da.from_array(GAP, 3), 1)
    assert fields(error) == (1, "missing", 1)


def test_text_that_looks_like_a_field_is_none():
    error = refusal(pt.fit, X, X, loss="degree=2 in row 3 {}")
    assert fields(error) == (None, "loss", None) and "'degree=2 in row 3 {}'" in str(error)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_errors_and_warnings_pickle(protocol):
    for error in [
        refusal(pt.fit_batches, [(X, GAP)], 1),
        pt.PolytameWarning("Use ", Option("log_x", True), "."),
        NoSeriesError(),
        TooFewDigitsError("it rounds"),
    ]:
        for twin in (pickle.loads(pickle.dumps(error, protocol)), copy.deepcopy(error)):
            assert (type(twin), str(twin), fields(twin)) == (type(error), str(error), fields(error))
