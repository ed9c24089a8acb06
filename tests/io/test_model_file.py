import json
import os
import pickle

import numpy as np
import pytest

import polytame as pt
from polytame.io.model_file.document import write_model

X = np.random.default_rng(0).lognormal(0, 1.5, 80)
Y = np.log(X) + np.random.default_rng(1).normal(0, 0.1, 80)
DATES = np.datetime64("2020-05-01T10:00:00.25") + (X * 1e7).astype("m8[ms]")


@pytest.mark.parametrize("x", [X, DATES], ids=["numbers", "dates"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": 2, "sigma": 0.1},
        {"degree": 12, "extrapolate": "constant"},
        {"degree": "select"},
        {"terms": [1, 3], "weights": X},
        {"penalty": pt.Ridge()},
        {"penalty": pt.Difference(1, np.float32(2)), "basis": "legendre"},
    ],
)
@pytest.mark.filterwarnings("ignore:The residuals are")
def test_a_loaded_model_is_the_same_model(x, options, tmp_path):
    fit = pt.fit(x, Y, names=("é", "y"), **options)
    fit.save(tmp_path / "model.json")
    new = x + (x - x.min())
    for copy in (pt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert copy(new).tobytes() == fit(new).tobytes()
        assert copy.summary() == fit.summary()


@pytest.fixture
def saved(tmp_path):
    pt.fit([0, 1, 2], [1, 3.5, 5], degree=1).save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_reformatting_does_no_harm(saved):
    text = json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True)
    saved.write_text(text.replace("2.0,", "2,"), encoding="utf-8-sig", newline="\r\n")
    assert pt.load(saved).coefficients()[1] == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not JSON"),
        (lambda text: "", "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[1]", "not a polytame model"),
        (lambda text: text.replace("3.16", "3.17"), "checksum"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "Upgrade polytame"),
        (lambda text: text.replace("0.0,", "NaN,"), "not finite"),
        (lambda text: text.replace("0.0,", "1e999,"), "not finite"),
        (lambda text: text.replace('"curve"', '"os.system"'), "'kind'"),
    ],
)
def test_damage_is_named(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(pt.InputError, match=message):
        pt.load(saved)


def test_impossible_fields_are_named(saved):
    record = json.loads(saved.read_text())["model"]
    for name in record:
        write_model(saved, "curve", record | {name: [[1, "a"]]})
        with pytest.raises(pt.InputError, match=rf"damaged.*\$\.{name}"):
            pt.load(saved)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(pt.InputError, match="No space left"):
        pt.fit([0, 1], [0, 1], degree=1).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
