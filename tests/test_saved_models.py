import contextlib
import json
import random
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved_models import FOLDER, MAKERS, SAVED, answers

import polytame as pt
from polytame.io.model_file.document import checksum

# Among the answers. There, 0.1.0 drew the band by the end's tangent alone, and ignored shapes.
BAND_PAST_THE_DOMAIN = [22, 23, 34, 35]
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


@pytest.mark.parametrize("name", SAVED)
def test_released_models_open_whole(name):
    expected = json.loads((FOLDER / f"{name}.expected").read_text())
    found = answers(pt.load(FOLDER / f"{name}.json"))
    if name in ("automatic", "constrained"):
        found, expected = (np.delete(each, BAND_PAST_THE_DOMAIN) for each in (found, expected))
    assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", SAVED)
def test_a_released_model_is_saved_anew_without_loss(name, tmp_path):
    model, path = pt.load(FOLDER / f"{name}.json"), tmp_path / "model.json"
    model.save(path)
    assert json.loads(path.read_text())["version"] == 2
    assert answers(pt.load(path)).tobytes() == answers(model).tobytes()


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("constrained", ["at least 0", "at most 3", "increasing"]),
        ("calibrator", ["increasing"]),
        ("regressor", ["increasing in x"]),
    ],
)
def test_released_models_keep_their_proofs(name, claims):
    proof = pt.load(FOLDER / f"{name}.json").certify()
    assert proof and [claim.name for claim in proof.claims] == claims


@pytest.mark.parametrize("name", MAKERS)
def test_the_checksum_is_checked_before_the_migration(name, tmp_path):
    document = json.loads((FOLDER / f"{name}.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(document | {"model": {}}))
    with pytest.raises(pt.InputError, match="checksum"):
        pt.load(tmp_path / "model.json")


def spoil(value, rng):
    """Replace or remove one entry, at a random depth."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.8:
        spoil(value[key], rng)
    elif rng.random() < 0.15:
        del value[key]
    else:
        value[key] = rng.choice(JUNK)


@pytest.mark.parametrize("name", SAVED)
def test_fuzzed_models_load_or_are_refused(name, tmp_path):
    """The checksum is made valid again, so that the checks behind it are reached."""
    rng, path, opened = random.Random(0), tmp_path / "model.json", 0
    text = (FOLDER / f"{name}.json").read_text()
    for _ in range(150):
        document = json.loads(text)
        spoil(document["model"], rng)
        path.write_text(json.dumps(document | {"sha256": checksum(document["model"])}))
        with contextlib.suppress(pt.InputError), warnings.catch_warnings(action="ignore"):
            opened += answers(pt.load(path)).size > 0
    assert 0 < opened < 150
