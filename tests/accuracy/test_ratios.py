"""Our errors over the peers' recorded ones. `record.py` says how to renew the numbers."""

import functools

import pandas as pd
import pytest
from ratios import best_peer, errors, fingerprints, ratios_by_kind, read, table_ratios
from scipy.stats import gmean
from suites import SUITES

# Some real tables have detail that is too fine, and the fit says so. Only its error is judged here.
pytestmark = pytest.mark.filterwarnings("ignore::polytame.PolytameWarning")

HALVES = [(name, half) for name, suite in SUITES.items() for half in suite.halves]

# The most that each published claim allows. Recording new ratios does not move these.
HEADLINES = [
    ("standard_curves", "tuning", "mgcv", 0.5),
    ("other_curves", "tuning", "mgcv", 0.4),
    ("real_curves", "tuning", "mgcv", 1.0),
    ("piecewise_curves", "tuning", "trend filter", 0.5),
    ("rising_curves", "tuning", "scam", 0.51),
    ("quantile_curves", "tuning", "qgam", 0.5),
    ("quantile_curves", "unseen", "qgam", 0.7),
    ("real_tables", "tuning", "mgcv", 0.98**2),
    ("real_tables_with_pairs", "tuning", "EBM", 1.02**2),
    ("scores", "tuning", "isotonic", 0.07),
    ("scores", "tuning", "Platt", 0.2),
    ("real_scores", "tuning", "isotonic", 1.0),
    ("real_scores", "tuning", "Platt", 1.0),
]


@functools.cache
def measured(name, half):
    """The fingerprint of each case, and our error on it."""
    suite = SUITES[name]
    problems = suite.halves[half]()
    return fingerprints(problems), errors(problems, [suite.predict(each) for each in problems])


def our_ratios(name, half, peer, floor=0.0):
    found, ours = measured(name, half)
    recorded = read("peers", name).loc[half]
    assert found.to_dict() == pytest.approx(recorded["fingerprint"].to_dict(), rel=0, abs=1e-8), (
        f"These are not the data that {peer} was scored on. Run `record.py peers {name}`."
    )
    return ratios_by_kind(ours, recorded[peer], floor)


@pytest.fixture(autouse=True)
def _skip_without_the_tables(name, request):
    if SUITES[name].needs_shared_tables:
        request.getfixturevalue("shared")


@pytest.mark.parametrize(("name", "half"), HALVES)
def test_no_kind_of_problem_loses_accuracy(name, half):
    overall_slack, slack = SUITES[name].slack
    for peer in SUITES[name].peers:
        accepted = read("ratios", name).loc[half][peer]
        limits = accepted * (1 + slack)
        limits["all"] = accepted["all"] * (1 + overall_slack)
        now = our_ratios(name, half, peer, SUITES[name].floor)
        table = pd.DataFrame({"now": now, "recorded": accepted, "limit": limits})
        lost = table[~(table["now"] <= table["limit"])]  # a NaN is a loss too
        if not lost.empty:
            pytest.fail(f"Our error over {peer}'s has grown:\n{lost.to_string()}", pytrace=False)


@pytest.mark.parametrize(("name", "half", "peer", "claim"), HEADLINES)
def test_headline(name, half, peer, claim):
    assert our_ratios(name, half, peer)["all"] <= claim


@pytest.mark.parametrize("name", ["public_tables"])
@pytest.mark.parametrize(("half", "claim"), [("tuning", 0.99), ("unseen", 1.0)])
def test_additive_models_are_level_with_the_best_peer_of_each_table(name, half, claim):
    assert gmean(table_ratios(measured(name, half)[1], best_peer(name, half))) <= claim
