import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.sklearn import BasisFeatures

BASES = ["power", "chebyshev", "legendre", "bernstein"]


@pytest.mark.parametrize("basis", BASES)
def test_features_are_the_basis_without_its_constant(basis, rng):
    X = rng.normal(size=(60, 2))
    features = BasisFeatures(3, basis, interactions="all", include_bias=True).fit_transform(X)
    a, b = (pt.vander(column, 3, basis)[:, 1:] for column in X.T)
    pairs = np.einsum("ij,ik->ijk", a, b).reshape(60, 9)
    assert_allclose(features, np.column_stack([np.ones(60), a, b, pairs]))
    assert np.linalg.matrix_rank(features) == 16


def test_constant_and_two_valued_columns_give_nothing_redundant():
    X = np.column_stack([np.ones(8), np.arange(8) % 2, np.arange(8)])
    names = BasisFeatures(2).fit(X).get_feature_names_out()
    assert names.tolist() == ["x1_chebyshev1", "x2_chebyshev1", "x2_chebyshev2"]


@pytest.mark.parametrize(
    ("rule", "expected"), [("linear", [3, 5]), ("constant", [1, 1]), ("polynomial", [3, 9])]
)
def test_values_outside_the_domain(rule, expected):
    features = BasisFeatures(2, "power", extrapolate=rule).fit([[-1], [0], [1]])
    assert_allclose(features.transform([[3]]), [expected])


def test_frames_and_missing_values(tmp_path):
    frame = pd.DataFrame({"a": [0, 1, np.nan, 4], "b": [1, 2, 3, 4]})
    with pytest.raises(pt.InputError, match="a is NaN in row 2"):
        BasisFeatures(1).fit(frame)
    features = BasisFeatures(1, missing="indicator").set_output(transform="pandas").fit(frame)
    found = features.transform(frame)
    assert found.columns.tolist() == ["a_chebyshev1", "b_chebyshev1", "a_missing"]
    assert_allclose(found.iloc[2], [-0.5, 1 / 3, 1])
    with pytest.raises(ValueError, match="feature names"):
        features.transform(frame[["b", "a"]])
    features.save(tmp_path / "model.json")
    assert (pt.load(tmp_path / "model.json").transform(frame) == found.to_numpy()).all()


def test_a_file_holds_the_basis_that_was_fitted(rng, tmp_path):
    X = rng.normal(size=(20, 2))
    features = BasisFeatures(3).fit(X).set_params(basis="power")
    features.save(tmp_path / "features.json")
    assert np.array_equal(pt.load(tmp_path / "features.json").transform(X), features.transform(X))


def test_a_name_of_two_letters_is_not_a_pair(rng):
    frame = pd.DataFrame(rng.normal(size=(20, 4)), columns=["a", "b", "ab", "ba"])
    with pytest.raises(pt.InputError, match="list of pairs"):
        BasisFeatures(interactions=("ab", "ba")).fit(frame)


def test_a_value_just_outside_is_shown_in_full():
    with pytest.raises(pt.InputError, match=r"holds 1\.000000001,"):
        BasisFeatures(extrapolate="raise").fit([[0], [1]]).transform([[1.000000001]])


def test_pairs_that_a_second_fit_would_lose_are_refused(rng):
    X, pairs = rng.normal(size=(20, 3)), [(2, 1), (0, 1), (1, 2)]
    with pytest.raises(pt.InputError, match="list of pairs"):
        BasisFeatures(interactions=iter(pairs)).fit(X)
    names = BasisFeatures(1, "power", interactions=np.array(pairs)).fit(X).get_feature_names_out()
    assert names[3:].tolist() == ["x1_power1 x2_power1", "x0_power1 x1_power1"]
