from pathlib import Path

import numpy as np
import pytest

import polytame as pt

DOSES, DEAD, TOTAL = [1, 2, 4, 8, 16, 32], [2, 3, 8, 14, 17, 20], [20, 19, 20, 21, 20, 20]
ROWS = "".join(
    f"{d},{k},{n},{'ab'[d % 3 - 1]}\n" for d, k, n in zip(DOSES, DEAD, TOTAL, strict=True)
)
FIT = "fit assay.csv --x dose --y dead"


@pytest.fixture(autouse=True)
def assay(command):
    Path("assay.csv").write_text("dose,dead,total,lot\n" + ROWS)


@pytest.mark.parametrize("more", ["--family binomial", "", "--stream"])
def test_trials_give_a_binomial_curve(answer, command, more):
    fit = pt.fit(DOSES, DEAD, 1, noise=pt.Binomial(TOTAL), log_x=True)
    report = answer(f"{FIT} --trials total --degree 1 --log-x --save m.json --plot p.png {more}")
    assert report["coefficients"] == pytest.approx(fit.coefficients())
    assert report["counts"]["family"] == "binomial"
    assert answer("invert m.json 0.5")["upper"] == pytest.approx([fit.inverse(0.5).upper])
    assert answer("predict m.json 3 --band confidence")["lower"] == pytest.approx([fit.band(3)[0]])
    assert "EXP(" in command("export m.json --language excel")[1]


def test_a_poisson_curve_predicts_for_an_exposure(answer):
    fit = pt.fit(DOSES, DEAD, noise=pt.Poisson(TOTAL))
    answer(f"{FIT} --family poisson --exposure 3 --save m.json")
    assert answer("predict m.json 3")["predictions"] == pytest.approx([fit(3)])
    found = answer("predict m.json assay.csv --exposure total --band prediction")
    assert found["predictions"] == pytest.approx(fit(DOSES) * TOTAL)
    assert found["upper"] == pytest.approx(fit.band(DOSES, "prediction", weight=TOTAL)[1] * TOTAL)


def test_each_group_gets_its_curve(command):
    status, out, _ = command(f"{FIT} --trials 21 --degree 1 --by lot --save m.json")
    assert status == 0 and "deviance" in out and "logit scale" in out
    alone = pt.fit(DOSES[::2], DEAD[::2], 1, noise=pt.Binomial(21))
    assert pt.load("m.json")["a"].coefficients() == pytest.approx(alone.coefficients())


@pytest.mark.parametrize("more", ["", "--x total", "--log-x", "--degree 1"])
def test_counts_without_trials_are_not_classes(refusal, more):
    assert "--trials" in refusal(f"{FIT} --family binomial {more}")


def test_additive_models_are_still_to_be_had(answer):
    assert "terms" in answer(f"{FIT} --family poisson --interactions none")
    assert "terms" in answer("fit assay.csv --x lot --y dead --family poisson --exposure total")
    assert answer("fit assay.csv --x dose --y total --family multinomial")["classes"] == [
        19,
        20,
        21,
    ]
    assert answer("fit assay.csv --x dose --y lot --family binomial")["classes"] == ["a", "b"]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--trials 18", "more successes than trials, but line 7"),
        ("--trials dose", "line 2"),
        ("--trials total --family poisson", "--trials is for --family binomial"),
        ("--trials total --x lot", "one --x"),
        ("--trials total --sigma 1", "--sigma cannot be used"),
        ("--trials total --noise even", "--noise cannot be used"),
        ("--family poisson --quantile 0.5", "--quantile cannot be used"),
        ("--trials total --sigma-x 0.5", "--sigma-x cannot be used"),
    ],
)
def test_refusals(refusal, more, words):
    assert words in refusal(f"{FIT} {more}")


def test_outcomes_of_0_and_1_give_a_curve(answer, rng):
    x = rng.uniform(1, 9, 60)
    y = 1 * (rng.logistic(x - 5) > 0)
    np.savetxt("binary.csv", np.c_[x, y], delimiter=",", header="x,y", comments="")
    report = answer("fit binary.csv --family binomial --degree 1")
    expected = pt.fit(x, y, 1, noise=pt.Binomial()).coefficients()
    assert report["coefficients"] == pytest.approx(expected)


def test_zeros_and_ones_are_pointed_to_their_curve(answer, command, refusal):
    Path("ill.csv").write_text(
        "age,ill\n" + "".join(f"{k},{int(k % 5 < k / 8)}\n" for k in range(40))
    )
    command("fit ill.csv --x age --y ill --family binomial --save m.json")
    assert "--trials 1" in refusal("invert m.json 0.5")
    command("fit ill.csv --x age --y ill --family binomial --trials 1 --degree 1 --save m.json")
    assert 10 < answer("invert m.json 0.5")["x"][0] < 25
