import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polytame as pt
from polytame.models.additive.fitting import fit_additive

FIT = "fit data.csv --x size --x colour"


@pytest.fixture
def frame(command, rng):
    size, colour = rng.uniform(0, 2, 300), rng.choice(["red", "None", "=blue"], 300)
    signal, hours = size**2 + (colour == "red"), rng.uniform(1, 9, 300)
    size[[0, 7, -1]] = np.nan
    columns = {
        "colour": colour,
        "size": size,
        "day": np.datetime64("2026-01-01") + np.arange(300),
        "t": signal + rng.normal(0, 0.05, 300),
        "kind": np.where(signal + rng.normal(0, 0.2, 300) > 2, ">50K", "<=50K"),
        "flag": 1 * (signal > 2),
        "hours": hours,
        "count": rng.poisson(3 * hours),
    }
    frame = pl.DataFrame(columns, nan_to_null=True)
    frame.write_csv("data.csv")
    return frame


def test_files_give_the_librarys_model(frame, command, answer):
    options = "--weights hours --shape SIZE=increasing --interactions size:colour"
    result = answer(f"{FIT} --x day --y t {options} --save m --plot p.png")
    assert (result["rows_used"], result["missing_x"]) == (300, {"size": 3})
    assert result["categorical"] == ["colour"] and result["certified"]
    X = frame["size", "colour", "day"]
    settings = {"shape": {"size": "increasing"}, "interactions": [("size", "colour")]}
    expected = fit_additive(X, frame["t"], weights=frame["hours"], **settings).predict(X)
    frame[::-1].select(reversed(frame.columns)).write_parquet("new")
    assert answer("predict m new")["predictions"] == pytest.approx(expected[::-1], abs=1e-6)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.reader(command("predict m data.csv --band prediction")[1].splitlines()))
    assert rows[0] == ["size", "colour", "day", "t", "lower", "upper"] and len(rows) == 301
    assert {row[1] for row in rows[1:]} == {"red", "None", "'=blue"}


@pytest.mark.parametrize(("y", "classes"), [("kind", ["<=50K", ">50K"]), ("flag", [0, 1])])
def test_classes(frame, command, answer, y, classes):
    assert answer(f"{FIT} --y {y} --save m")["classes"] == classes
    result = answer("predict m", "colour,size\nNone,0.1\nred,1.9\n")
    assert result["predictions"] == classes
    assert result["probabilities"] == pytest.approx(np.eye(2), abs=0.05)
    assert "'green'" in command("predict m", "colour,size\ngreen,1\n")[2]
    banded = answer("predict m --band confidence", "colour,size\nred,1\n")
    assert (np.diff([banded[key] for key in ("lower", "probabilities", "upper")], axis=0) > 0).all()
    title = command("predict m --band confidence", "colour,size\nred,1\n")[1].splitlines()[0]
    assert title.endswith(f"lower P({classes[1]}),upper P({classes[1]})")


def test_a_model_of_booleans_from_python(answer, refusal):
    fit_additive({"on": np.array([True, False] * 9)}, [5, 2] * 9, degree=1, penalty=None).save("m")
    assert answer("predict m", "on\nTrue\nFALSE\n")["predictions"] == pytest.approx([5, 2])
    assert "Line 3" in refusal("predict m", "on\n1\nmaybe\n0\n")


def test_exposure(frame, answer):
    answer(f"{FIT} --y count --family poisson --exposure hours --save m")
    result = answer("predict m --exposure h", "size,colour,h\n1,red,10\n1,red,\n")
    assert result["predictions"] == [pytest.approx(30, rel=0.1), None]
    result = answer("predict m --exposure h --band prediction", "size,colour,h\n1,red,10\n1,red,\n")
    assert result["lower"] == [pytest.approx(20, abs=4), None]
    assert result["upper"] == [pytest.approx(41, abs=5), None]


def test_codes_and_tables_of_words(answer):
    codes = "c,y\n" + "0,10\n1,20\n5,30\n" * 9
    answer("fit - --x c --y y --categorical C --save m", codes)
    assert answer("predict m", "c\n5.0\n0\n")["predictions"] == pytest.approx([30, 10], abs=0.1)
    words = "sky;wind;play\n" + "sun;low;yes\nrain;low;no\nsun;high;yes\n" * 9 + "sun;low;NA\n"
    result = answer("fit - --x sky --x wind --y play --save m", words)
    assert (result["rows_used"], result["classes"]) == (27, ["no", "yes"])
    assert answer("predict m", "wind,sky\nlow,rain\nlow,sun\n")["predictions"] == ["no", "yes"]


@pytest.mark.parametrize("slip", ["1O.5", "oops", "2.5 kg"])
@pytest.mark.parametrize("column", [0, 2])
def test_a_slip_makes_no_categories(refusal, slip, column):
    rows = [[str(k), "ab"[k % 2], str(k * k)] for k in range(9)]
    rows[4][column] = slip
    message = refusal("fit - --x a --x b --y t", "\n".join(["a,b,t", *map(",".join, rows)]))
    assert "Line 6" in message and "--categorical" in message


def test_refusals(frame, answer, refusal):
    answer(f"{FIT} --y t --save m")
    for line, message in {
        f"{FIT} --y t --alpha 0": "--alpha cannot",
        f"{FIT} --y t --stream": "in memory",
        f"{FIT} --y t --exposure hours": "--family poisson",
        f"{FIT} --y t --shape increasing": "size=increasing",
        f"{FIT} --y t --shape hours=convex": "'hours'",
        f"{FIT} --y t --categorical flag": "'flag'",
        f"{FIT} --y size": "twice",
        FIT: "--y",
        "predict m 1 2": "one file",
        "invert m 1": "additive model",
    }.items():
        assert message in refusal(line)
    assert "no column 'colour'" in refusal("predict m", "size,b\n1,2\n")


def test_scikit_learn_is_not_loaded(frame):
    lines = [f"{FIT} --y kind --save m".split(), ["predict", "m", "data.csv"]]
    work = f"any(map(cli.main, {lines}))"
    code = f"import sys; from polytame import cli; sys.exit({work} or 'sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_relativities_and_reasons_are_the_librarys(frame, command, answer):
    options = "--y count --family poisson --exposure hours --relativities r.csv --save m"
    assert answer(f"{FIT} {options}")["exposure"] == "hours"
    model, written = pt.load("m"), pl.read_csv("r.csv")
    table = pl.DataFrame(model.relativities())
    assert written.drop("level").equals(table.drop("level")) and "'=blue" in written["level"]
    found, reasons = answer("predict m data.csv --reasons 2"), model.reasons(frame, top=2)
    for name in ("term", "value", "contribution"):
        assert found[f"{name}_2"] == reasons[name][1::2]


def test_balanced_classes_have_even_odds(frame, command, answer):
    answer("fit data.csv --x hours --y kind --class-weight balanced --save m")
    assert pt.load("m").predict(frame).mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.01)


def test_an_order_of_categories(answer, refusal):
    rows = "size,y\n" + 'small,1\n"big,very",5\nbig,3.1\nbig,2.9\nNA,0\n' * 9
    fit = "fit - --x size --y y --shape size=increasing"
    assert "--ordered size=" in refusal(fit, rows)
    assert "big,very" in refusal(f"{fit} --ordered size=small,big", rows)
    assert answer(f"""{fit} --ordered size=small,mid,big,"big,very" --save m""", rows)["certified"]
    small, mid, big, gap = answer("predict m", "size\nsmall\nmid\nbig\nNA\n")["predictions"]
    assert (small, big, gap) == pytest.approx((1, 3, 0), abs=0.1) and small < mid < big


def test_shapes_name_their_classes(frame, refusal, answer):
    fit = "fit data.csv --x size --x hours --y colour --shape size="
    result = answer(f"{fit}red:increasing,None:decreasing")
    assert result["family"] == "multinomial" and result["certified"]
    assert result["constraints"][0] == "increasing in size for class red"
    assert "as in --shape size==blue:increasing" in refusal(f"{fit}increasing")


def test_a_quantile(frame, answer, refusal):
    assert answer(f"{FIT} --y count --quantile 0.8 --save m")["quantile"] == 0.8
    below = frame["count"].to_numpy() <= answer("predict m data.csv")["predictions"]
    assert below.mean() == pytest.approx(0.8, abs=0.06)
    assert "--quantile" in refusal(f"{FIT} --y count --loss huber")
    assert "--family" in refusal(f"{FIT} --y count --quantile 0.8 --family poisson")
