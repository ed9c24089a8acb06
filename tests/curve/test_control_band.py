import numpy as np
import pytest
from scipy.special import expit

import polytame as pt

DOSES = np.repeat([0, 1, 2, 4, 8, 16.0], [2, 5, 5, 5, 5, 5])


@pytest.mark.parametrize("kind", ["normal", "binomial"])
def test_the_band_at_zero_holds_a_control_whose_level_lies_among_the_doses(kind, rng, tmp_path):
    truth, held = np.log(np.where(DOSES, DOSES, 2.5)) - 1.5, []
    for _ in range(100):
        if kind == "normal":
            fit = pt.fit(DOSES, rng.normal(truth, 0.2), 1, log_x=True)
        else:
            fit = pt.fit(
                DOSES, rng.binomial(50, expit(truth)), 1, log_x=True, noise=pt.Binomial(50)
            )
        low, high = fit.band(0)
        held.append(low < (truth[0] if kind == "normal" else expit(truth[0])) < high)
    assert 0.9 <= np.mean(held) < 1
    fit.save(tmp_path / "model.json")
    assert pt.load(tmp_path / "model.json").band(0) == pytest.approx(fit.band(0))
