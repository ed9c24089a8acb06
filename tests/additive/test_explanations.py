import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from saved_models import FOLDER, TABLE
from scipy.stats import norm
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import log_loss

import polytame as pt
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor

_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": _rng.integers(18, 80, 600).astype(float),
        "zone": _rng.choice(["a", "b", "c"], 600, p=[0.2, 0.5, 0.3]),
        "doors": _rng.choice([2, 4, 5], 600, p=[0.1, 0.6, 0.3]),
    },
    index=[f"policy {k}" for k in range(600)],
)
SIGNAL = (X.age / 40 + 0.5 * (X.zone == "c") * X.age / 40 - 0.2 * X.doors).to_numpy()
Y = SIGNAL + _rng.normal(0, 0.3, 600)
KINDS = np.array(["low", "middle", "high"])[np.digitize(Y, [0.3, 1.0])]


@pytest.fixture(scope="module")
def model():
    return AdditiveRegressor(interactions=[("age", "zone")]).fit(X, Y)


@pytest.fixture(scope="module")
def classifier():
    return AdditiveClassifier(interactions=None).fit(X, KINDS)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_explanation_is_a_frame_of_the_users_kind(model, kind):
    given = kind(X.to_dict("list"))
    found = model.explain(given)
    assert type(found) is type(given)
    columns = [np.asarray(found[name]) for name in model.term_names_]
    assert np.array_equal(np.transpose(columns), model.contributions(X))


def test_an_explanation_keeps_the_index_and_names_classes(model, classifier):
    rows = X.iloc[[5, 3, 3]]
    assert model.explain(rows).index.equals(rows.index)
    assert_allclose(model.explain(rows).sum(axis=1) + model.intercept_, model.predict(rows))
    assert_allclose(classifier.explain(X)["zone [low]"], classifier.contributions(X)[:, 1, 1])
    numbers = X[["age", "doors"]].to_numpy()
    line = AdditiveRegressor(degree=1).fit(numbers, Y)
    assert_allclose(line.explain(numbers)["x1"], line.coef_[1] * X.doors)


def test_reasons_are_the_greatest_contributions(model):
    rows = X.iloc[:40].assign(age=X.age.mask(X.doors == 2))
    reasons, parts = pd.DataFrame(model.reasons(rows, top=2)), model.explain(rows)
    assert len(reasons) == len(pl.DataFrame(model.reasons(rows, top=2))) == 80
    for row, rank, term, value, contribution in reasons.itertuples(index=False):
        assert term == parts.loc[row].abs().nlargest(2).index[rank - 1]
        assert contribution == parts.loc[row, term]
        cells = [str(rows.loc[row, name]).removesuffix(".0") for name in term.split(" × ")]
        assert value == " × ".join(cells).replace("nan", "(missing)")
    assert len(model.reasons(rows, top=99)["row"]) == 40 * 4
    with pytest.raises(pt.InputError, match="top"):
        model.reasons(rows, top=0)


def test_reasons_are_for_the_predicted_class(classifier):
    reasons, parts = classifier.reasons(X, top=1), classifier.explain(X)
    assert reasons["class"] == classifier.predict(X).tolist()
    names = map("{} [{}]".format, reasons["term"], reasons["class"])
    assert reasons["contribution"] == [
        parts.at[row, name] for row, name in zip(X.index, names, strict=True)
    ]


def test_dask_gives_the_same_tables(model):
    rows = X.reset_index(drop=True)
    lazy = dd.from_pandas(rows, npartitions=3)
    pd.testing.assert_frame_equal(model.explain(lazy).compute(), model.explain(rows))
    assert model.reasons(lazy).compute().to_dict("list") == model.reasons(rows)
    numbers = X[["age", "doors"]].to_numpy()
    line, lazy = AdditiveRegressor(degree=2).fit(numbers, Y), da.from_array(numbers, (250, 2))
    assert_allclose(line.explain(lazy)["x0"].compute(), line.explain(numbers)["x0"])
    assert line.reasons(lazy).compute().to_dict("list") == line.reasons(numbers)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_relativities_are_those_of_treatment_coding(family):
    options = {"degree": 1, "penalty": None, "interactions": [("age", "zone")]}
    y = {"gaussian": Y, "poisson": np.floor(np.exp(Y)), "binomial": 1 * (Y > 0.6)}[family]
    if family == "binomial":
        model = AdditiveClassifier(**options).fit(X, y)
    else:
        model = AdditiveRegressor(family=family, **options).fit(X, y)
    table = pd.DataFrame(model.relativities(level=0.9)).set_index(["column", "level"])
    base = dict(table.index[table.is_base].tolist())
    assert (base["zone"], base["doors"]) == ("b", "4")
    formula = f"y ~ I(age - {base['age']}) * C(zone, Treatment('b')) + doors"
    peer = smf.glm(formula, X.assign(y=y), family=getattr(sm.families, family.title())())
    peer = peer.fit(scale=None if family == "binomial" else "X2", tol=1e-12)
    truth = np.c_[peer.params, peer.conf_int(0.1)]
    found = table[["relativity", "lower", "upper"]]
    found = found if family == "gaussian" else np.log(found)
    assert_allclose(found.loc["zone"].loc[["a", "c"]], truth[1:3], atol=1e-4)
    assert_allclose(found.loc["doors", "5"], truth[-1], atol=1e-4)
    assert_allclose(found.loc["age", "70"], (70 - int(base["age"])) * truth[3], atol=1e-4)
    assert_allclose(found[table.is_base], 0, atol=1e-12)
    assert model.deviance(X, y) == pytest.approx(peer.deviance)


def test_round_values_have_the_share_of_the_rows_nearest_to_them(rng):
    size, days = 3000, rng.integers(0, 3000, 3000)
    rows = pd.DataFrame(
        {
            "income": np.where(rng.uniform(size=size) < 0.1, np.nan, rng.lognormal(10, 1, size)),
            "gain": rng.exponential(900, size) * (rng.uniform(size=size) < 0.3),
            "start": np.datetime64("2015-03-04") + days,
        }
    )
    model = AdditiveRegressor(degree=1).fit(rows, days + rng.normal(size=size))
    table = pl.DataFrame(model.relativities()).to_pandas().set_index("column")
    assert table.loc["income"].level.iloc[-1] == "(missing)"
    assert all(level.endswith("-01") for level in table.loc["start"].level)
    for name in ("income", "gain"):
        own = table.loc[name].query("level != '(missing)'")
        assert all(len(level.rstrip("0")) <= 2 for level in own.level)
        nearest = np.abs(rows[name].dropna().to_numpy()[:, None] - own.level.to_numpy(float))
        assert_allclose(own.share, np.bincount(nearest.argmin(axis=1)) / size, atol=0.005)
    assert_allclose(table.groupby("column").share.sum(), 1)


def test_many_classes_have_relativities_and_a_deviance(classifier):
    table = pd.DataFrame(classifier.relativities()).set_index(["column", "level", "class"])
    odds = classifier.decision_function(pd.DataFrame({"age": 40, "zone": ["b", "c"], "doors": 4}))
    assert_allclose(np.log(table.relativity["zone"]["c"]), odds[1] - odds[0])
    loss = log_loss(KINDS, classifier.predict_proba(X), normalize=False)
    assert classifier.summary().deviance == pytest.approx(2 * loss)
    assert classifier.summary().deviance == pytest.approx(classifier.deviance(X, KINDS))
    with pytest.raises(pt.InputError, match="'top', a class that the model lacks"):
        classifier.deviance(X, np.where(Y > 1, "top", KINDS))


def test_a_model_of_format_1_has_relativities_but_no_shares_of_numbers(tmp_path):
    old = pt.load(FOLDER / "regressor.json")
    table = pl.DataFrame(old.relativities())
    assert table.filter(column="x")["share"].is_null().all() and table["is_base"].sum() == 3
    assert old.summary().deviance is None and len(old.reasons(TABLE)["row"]) == 36
    old.plot("x", path=tmp_path / "effects.png")


def test_importances_share_out_pairs_and_select_columns(model, rng):
    sizes = model.explain(X).std()
    shares = sizes.reindex(X.columns) + sizes["age × zone"] * np.array([0.5, 0.5, 0])
    assert_allclose(model.feature_importances_, shares / sizes.sum())
    numbers = rng.normal(size=(300, 4))
    selector = SelectFromModel(AdditiveRegressor()).fit(numbers, numbers[:, 1] * numbers[:, 3])
    assert selector.get_support().tolist() == [False, True, False, True]
    assert not hasattr(AdditiveRegressor(), "feature_importances_")


def test_ordered_categories_are_listed_in_their_order():
    rows = X.assign(zone=pd.Categorical(X.zone, ["c", "a", "b"], ordered=True))[["zone"]]
    model = AdditiveRegressor().fit(rows, Y)
    table, means = model.relativities(), model.predict(pd.DataFrame({"zone": list("cab")}))
    assert (table["level"], table["is_base"]) == (list("cab"), [False, False, True])
    assert_allclose(table["relativity"], means - means[2])


def test_a_constant_model_has_empty_tables():
    rows = X[["age"]] * 0
    model = AdditiveRegressor().fit(rows, Y)
    assert model.explain(rows).index.equals(rows.index) and model.feature_importances_ == [1]
    assert model.reasons(rows)["term"] == model.relativities()["level"] == []


def test_round_values_keep_their_distance():
    x = norm.ppf(np.linspace(0.0005, 0.9995, 3000))
    for shift in np.linspace(0, 1, 6):
        levels = AdditiveRegressor(degree=1).fit(x[:, None] + shift, x).relativities()["level"]
        assert len(levels) > 6 and np.diff(list(map(float, levels))).min() > 0.15
