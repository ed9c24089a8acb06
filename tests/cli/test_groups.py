import os

import numpy as np
import pytest

import polytame as pt
from polytame.io.model_file import document
from polytame.models.curve.many import loop

ROWS = [f"{g},{x},{a + b * x}" for x in range(4) for g, a, b in [("NA", 1, 2), ("007", 5, -1)]]
TABLE = "\n".join(["site,x,y", "void,1,", *ROWS, "lone,1,1", ",2,2"])


def test_each_group_is_fitted_or_named(command, answer):
    result = answer("fit - --by site --degree 1", TABLE)
    found = {group["group"]: group["coefficients"] for group in result["groups"]}
    assert found == {"NA": pytest.approx([1, 2]), "007": pytest.approx([5, -1])}
    assert [group["group"] for group in result["failed"]] == ["void", "lone"]
    assert (result["rows_used"], result["left_out"][0]["lines"]) == (8, [2, 12])
    _, out, err = command("fit - --by site --degree 1", TABLE)
    assert "not fitted     lone" in out and "'void', 'lone'" in err


def test_curve_options_reach_each_group(answer):
    exact = answer("fit - --by 1 --degree 1 --exact", TABLE)["groups"]
    assert exact[1]["exact_coefficients"] == ["5", "-1"]
    rising = answer("fit - --by 1 --degree 1 --shape increasing", TABLE)["groups"]
    assert rising[1]["coefficients"] == pytest.approx([3.5, 0], abs=1e-9)


def test_saved_groups(command, answer, refusal):
    answer("fit - --by site --degree 1 --sigma 1 --save m", TABLE)
    assert pt.load("m")["007"](10) == pytest.approx(-5)
    new = "x,site\n10,007\n1,lone\n10,NA\n,NA\n"
    result = answer("predict m --band confidence", new)
    assert result["predictions"] == [pytest.approx(-5), None, pytest.approx(21), None]
    assert result["upper"][2] == pytest.approx(21 + 1.959964 * (1 / 4 + 8.5**2 / 5) ** 0.5)
    _, out, err = command("predict m", new)
    assert out.startswith("site,x,y\n007,10") and "'lone'" in err
    assert answer("invert m 5 --group NA")["x"] == pytest.approx([2])
    for line in ("predict m 1", "invert m 1", "export m --language c"):
        assert "--group" in refusal(line)
    assert "no group 'b'" in refusal("predict m 1 --group b")


def test_groups_of_any_size_are_saved(answer, monkeypatch):
    monkeypatch.setattr(document, "SIZE_LIMIT", 1500)
    answer("fit - --by site --degree 1 --save m", TABLE)
    assert list(pt.load("m")) == ["NA", "007"]


def test_a_read_only_folder_is_refused_before_any_fit(refusal, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # the superuser may write anywhere
    monkeypatch.setattr(pt, "fit", None)
    assert "folder is read-only" in refusal("fit - --by site --save m", TABLE)


def test_refusals(refusal):
    assert "No group" in refusal("fit - --by site --degree 9", TABLE)
    assert "in memory" in refusal("fit - --by site --stream", TABLE)


def test_many_automatic_groups_are_each_their_own_fit(answer, rng, monkeypatch):
    monkeypatch.setattr(loop, "_BATCH_SECONDS", 0.0)
    monkeypatch.setattr(loop, "_LEAST_SECONDS_EACH", 1e-12)
    x, table = np.arange(40.0), np.sin(np.arange(40) / 6) + rng.normal(0, 0.1, (24, 40))
    rows = [f"g{k},{a},{b}" for k, y in enumerate(table) for a, b in zip(x, y, strict=True)]
    rows.insert(20 * 40, "lone,1,1")
    result = answer("fit - --by site --save m", "\n".join(["site,x,y", *rows]))
    assert [group["group"] for group in result["groups"]] == [f"g{k}" for k in range(24)]
    assert [group["group"] for group in result["failed"]] == ["lone"]
    for fit, y in zip(pt.load("m").values(), table, strict=True):
        assert fit(x + 2) == pytest.approx(pt.fit(x, y)(x + 2), abs=1e-10)
    assert os.path.getsize("m") < 24 * 12_000
