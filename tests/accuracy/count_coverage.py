"""How often the 95% intervals of plain fits to counts hold the truth, in simulation."""

import numpy as np
import pandas as pd
from count_suites import NOISES
from problems.count_curves import draw_counts

import polytame as pt

# The family, x, trials or exposure, the true predictor's intercept and slope, and the dispersion.
DESIGNS = {
    "6 doses of 20": ("binomial", np.linspace(-1, 1, 6), 20, 0.3, 3.0, 1.0),
    "60 outcomes of 0 or 1": ("binomial", np.linspace(-1, 1, 60), 1, -0.3, 3.0, 1.0),
    "30 dishes of 20, overdispersed": ("binomial", np.linspace(-1, 1, 30), 20, 0.3, 2.0, 3.0),
    "40 counts of about 1": ("poisson", np.linspace(-1, 1, 40), 1, 0.0, 1.5, 1.0),
    "10 counts of about 50": ("poisson", np.linspace(-1, 1, 10), 10, 1.6, -1.0, 1.0),
    "40 counts, overdispersed": ("poisson", np.linspace(-1, 1, 40), 1, 2.5, 1.0, 4.0),
}
_AT = np.array([-0.8, 0.0, 0.4])


def plain_coverage(draws: int, seed: int) -> pd.DataFrame:
    """For each design, that of the curve's band and of the inverse's interval."""
    rng, rates = np.random.default_rng(seed), {}
    for name, (family, x, size, intercept, slope, dispersion) in DESIGNS.items():
        noise, held = NOISES[family](size), []
        means, truth = (noise.link.mean(intercept + slope * each) for each in (x, _AT))
        for _ in range(draws):
            fit = pt.fit(x, draw_counts(rng, family, means, size, dispersion), 1, noise=noise)
            (lower, upper), found = fit.band(_AT), fit.inverse(truth, unsolved="mark")
            is_inside = (found.lower <= _AT) & (found.upper >= _AT)
            held.append([np.mean((lower <= truth) & (truth <= upper)), is_inside.mean()])
        rates[name] = np.mean(held, axis=0)
    return pd.DataFrame(rates, ["band", "inverse"]).T
