"""The commands on a curve with a jump."""

from pathlib import Path

import numpy as np
import pytest

X = np.arange(200.0)
NOISE = np.random.default_rng(0).normal(0, 0.05, X.size)
STEP, LINE = X / 100 + 3 * (X > 120) + NOISE, X / 100 + NOISE


@pytest.fixture
def tables(command):
    rows = [
        f"{x},{y},{name}"
        for name, ys in [("a", STEP), ("b", LINE)]
        for x, y in zip(X, ys, strict=True)
    ]
    Path("step.csv").write_text("\n".join(["x,y,lot", *rows[: X.size]]))
    Path("lots.csv").write_text("\n".join(["x,y,lot", *rows]))


def test_fit_predict_invert_and_export(tables, command, answer):
    status, out, _ = command("fit step.csv --x x --y y --pieces auto --save m.json --plot m.png")
    assert status == 0 and "120 to 121" in out and "x from 0 to 120.5: y = " in out
    report = answer("fit step.csv --x x --y y --pieces auto")
    assert report["coefficients"] is None and len(report["pieces"]) == 2
    assert [(each["kind"], each["window"]) for each in report["breakpoints"]] == [
        ("jump", [120, 121])
    ]
    assert answer("predict m.json 120 121")["predictions"] == pytest.approx([1.2, 4.21], abs=0.05)
    assert "120.5" in command("invert m.json 3")[1]
    names = {}
    exec(command("export m.json --language python --tolerance 0.01")[1], names)
    assert names["curve"](121) == pytest.approx(4.21, abs=0.05)


def test_groups_may_differ_in_their_pieces(tables, command, answer):
    line = "fit lots.csv --x x --y y --by lot --pieces auto"
    status, out, _ = command(f"{line} --save lots.json")
    assert status == 0 and "parameters" in out
    assert [len(report["pieces"]) for report in answer(line)["groups"]] == [2, 1]
