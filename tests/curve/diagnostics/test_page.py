import numpy as np
import pytest
from pages import ReadPage

import polytame as pt

U = "expanded uncertainty U"
X = np.arange(1.0, 41)
Y = np.sqrt(X) + np.random.default_rng(1).normal(0, 0.1, 40)


@pytest.fixture
def page(tmp_path):
    def written(fit, *rows, **options):
        fit.report(tmp_path / "page.html", *rows, **options)
        return ReadPage(tmp_path / "page.html")

    return written


def test_the_gums_thermometer(shared, page):
    reading, correction = np.loadtxt(shared / "data/lab/gum_h3.csv", delimiter=",", skiprows=1).T
    read = page(pt.fit(reading - 20, correction, 1), at=[10])
    assert "-0.1712(29)" in read.text and "0.00218(67)" in read.text
    assert read.table("")["1"] == ["1", "-0.930"]
    values = read.table(U)
    assert (values["y"], values["standard uncertainty"]) == (["-0.1494"], ["0.0041"])
    assert values[U] == ["0.0094"] and "k = 2.26" in read.text and "outside the range" in read.text
    assert list(map(float, read.table("leverage")["y"])) == correction.tolist()
    assert f"polytame {pt.__version__}" in read.text and len(read.pictures) == 2


def test_users_text_stays_text(page):
    names = "<script>alert(1)</script>", '" onload="{{ 7*7 }} $\\x$ & 温度'
    read = page(pt.fit(X, Y, 2, names=names), title="</title><b>No. 7")
    assert not read.tags & {"script", "b"}
    assert all(text in read.text for text in [*names, "</title><b>No. 7"])
    assert all(name in "".join(read.pictures[0].itertext()) for name in names)


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (X, Y, {}, "marginal likelihood"),
        (X, Y + 5 * (X > 20), {}, "Where the pieces meet"),
        (X - 1, Y, {"log_x": True}, "x = 0 counts as"),
        (X.astype("M8[D]"), Y, {"degree": "select"}, "days since"),
        (X, Y, {"degree": 3, "sigma": 0.1, "sigma_x": 0.2}, "generalised distance"),
        (X, Y, {"degree": 3, "noise": pt.Covariance(0.01 * np.eye(40) + 0.1)}, "matrix was given"),
        (X, X // 5, {"degree": 1, "noise": pt.Binomial(9)}, "binomial counts"),
        (X, Y, {"degree": 2, "loss": pt.Quantile(0.8)}, "pinball"),
        (X, Y, {"degree": 2, "loss": "minimax"}, "no uncertainty"),
        (X, Y, {"terms": [1, 2], "weights": "1/x", "shape": "concave"}, "the weight 1/x"),
        (X[:3], Y[:3], {"degree": 2, "exact": True}, "no uncertainty"),
    ],
)
def test_each_kind_of_fit_has_a_page(page, x, y, options, words):
    fit = pt.fit(x, y, **options)
    read = page(fit, at=x[1:3])
    assert words in read.text and "nan" not in read.text.split()
    assert list(map(float, read.table("residual")["y"])) == y.tolist()
    if words != "no uncertainty":
        lower, upper = fit.band(x[1:3])
        reach = np.maximum(upper - fit(x[1:3]), fit(x[1:3]) - lower)
        assert list(map(float, read.table(U)[U])) == pytest.approx(reach, rel=0.05)


def test_a_log_scale_is_tabulated_at_round_doses_and_the_control(page):
    dose = np.repeat([0, 1, 3, 10, 30], 8)
    read = page(pt.fit(dose, Y, 1, log_x=True))
    assert read.table(U)["x"] == ["0", "1", "2", "5", "10", "20"]
    assert list(map(float, read.table("y at 0")["y at 0"] + read.table("residual")["y"])) == list(Y)


def test_a_loaded_model_has_a_page_with_or_without_rows(page, tmp_path):
    pt.fit(X, Y, 3).save(tmp_path / "model")
    loaded = pt.load(tmp_path / "model")
    assert "without its rows" in page(loaded).text
    assert len(page(loaded, X, Y).table("leverage")["row"]) == 40


def test_many_rows_give_a_small_page_that_lists_the_flagged_ones(page, rng, tmp_path):
    x, y = rng.normal(size=(2, 200_000))
    y[123_456] = 30
    data = page(pt.fit(x, y, 2), x, y).table("leverage")
    assert len(data["row"]) <= 200 and data["flag"][data["row"].index("123456")] == "outlier"
    assert (tmp_path / "page.html").stat().st_size < 1e6


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("a.pdf", {}, "must end in .html"), ("a.html", {"at": [1, np.nan]}, "none missing")],
)
def test_bad_input_writes_nothing(tmp_path, name, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(X, Y, 1).report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
