"""--quantile, and a control with --log-x."""

import numpy as np
import pytest

import polytame as pt


@pytest.fixture
def rows(rng, tmp_path):
    x = np.repeat([0, 1, 2, 4, 8, 16.0], 30)
    y = 1 + x + rng.normal(size=x.size)
    np.savetxt(tmp_path / "rows.csv", np.c_[x, y], delimiter=",", header="x,y", comments="")
    return x, y


def test_a_quantile_is_fitted_saved_and_applied(rows, answer):
    fit = pt.fit(*rows, loss=pt.Quantile(0.9), log_x=True)
    report = answer("fit rows.csv --quantile 0.9 --log-x --save model.json")
    assert report["quantile"]["q"] == 0.9 and report["r_squared"] is None
    found = answer("predict model.json 0 0.5 3 --band confidence")
    assert found["upper"] == pytest.approx(fit.band([0, 0.5, 3]).upper)
    assert answer("invert model.json 6")["lower"] == pytest.approx([fit.inverse(6).lower])


@pytest.mark.usefixtures("rows")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--quantile 90", "give 0.9"),
        ("--loss quantile", "--quantile 0.9"),
        ("--quantile 0.5 --loss huber", "Leave out --loss"),
        ("--quantile 0.5 --stream", "in memory"),
    ],
)
def test_refusals(options, cause, refusal):
    assert cause in refusal(f"fit rows.csv {options}")


def test_groups_show_the_facts_of_a_quantile(command):
    rows = "".join(f"{k},{k + k * k % 7},{'ab'[k % 2]}\n" for k in range(40))
    table = command("fit - --by lot --quantile 0.5 --degree 1", "x,y,lot\n" + rows)[1]
    assert "share below   pinball loss" in table and "R-squared" not in table
