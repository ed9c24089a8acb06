import contextlib
import json
import random
import warnings

import pytest
from numpy.testing import assert_allclose
from saved_models import FOLDER, MAKERS, answers

import polytame as pt
from polytame.io.model_file import write_model

JUNK = [
    None,
    True,
    -1,
    0,
    3,
    10**30,
    -1e308,
    1e-320,
    "",
    "x",
    "1/0",
    [],
    [[]],
    [1, 2],
    {},
    {"a": 1},
]


@pytest.mark.parametrize("name", MAKERS)
def test_released_models_open_whole(name):
    expected = json.loads((FOLDER / f"{name}.expected").read_text())
    assert_allclose(answers(pt.load(FOLDER / f"{name}.json")), expected, rtol=1e-9, atol=1e-12)


def spoil(value, rng):
    """Replace or remove one entry, at a random depth."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.8:
        spoil(value[key], rng)
    elif rng.random() < 0.15:
        del value[key]
    else:
        value[key] = rng.choice(JUNK)


@pytest.mark.parametrize("name", MAKERS)
def test_fuzzed_models_load_or_are_refused(name, tmp_path):
    """The checksum is made valid again, so that the checks behind it are reached."""
    rng, path, opened = random.Random(0), tmp_path / "model.json", 0
    for _ in range(150):
        document = json.loads((FOLDER / f"{name}.json").read_text())
        spoil(document["model"], rng)
        write_model(path, document["kind"], document["model"])
        with contextlib.suppress(pt.InputError), warnings.catch_warnings(action="ignore"):
            opened += answers(pt.load(path)).size > 0
    assert 0 < opened < 150
