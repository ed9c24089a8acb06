"""The automatic fit's squared error over mgcv's and scam's, with the peers run afresh."""

from ratios import errors, ratios_by_kind
from suites import SUITES

TITLES = {
    "standard_curves": "Standard curves",
    "other_curves": "Other curves and uneven designs",
    "random_curves": "Random curves",
    "real_curves": "Real data, cross-validated",
    "rising_curves": "Rising curves, against scam",
    "random_rising_curves": "Random rising curves, against scam",
}


def main() -> None:
    """Print geometric means: of everything, then by curve, by design and by setting."""
    for name, title in TITLES.items():
        suite = SUITES[name]
        (peer,) = suite.peers.values()
        for half, generate in suite.halves.items():
            problems = generate()
            ours = errors(problems, [suite.predict(problem) for problem in problems])
            ratios = ratios_by_kind(ours, errors(problems, peer(problems)))
            print(f"{title} ({half}): {ratios.pop('all'):.3f}")
            for kind, ratio in ratios.items():
                print(f"  {kind:<36}{ratio:.2f}")
