"""Record what the accuracy tests compare with: `python tests/accuracy/record.py WHAT [SUITE ...]`.

peers   each peer's error on each case, with a fingerprint of the case's data. Run it when a
        problem changes. It needs the `benchmark` extra, and R with mgcv, scam and qgam.
ratios  our error over each peer's, on each kind of problem. Run it to lock in a gain. A ratio that
        rises is a loss of accuracy: say in the commit what it buys.
release the scores of release 0.1.0 on the noise suites. Run it when one of their problems changes,
        with PYTHONPATH at the src folder of a checkout of that release.
"""

import argparse
import subprocess
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from noise_suites import NOISE_SUITES
from peers.r import rscript
from ratios import RECORDED, errors, fingerprints, ratios_by_kind, read
from suites import SUITES

import polytame as pt

RELEASE_COMMIT = "29501b4"


def peer_version(peer: str) -> str:
    if peer in ("mgcv", "scam", "qgam"):
        return f"{peer} " + rscript("-e", f'cat(format(packageVersion("{peer}")))')
    if peer in ("gam", "gaulss"):
        return f"its {peer}"
    if peer == "trend filter":
        return "the tuned L1 trend filter"
    package = {"EBM": "interpret-core", "LightGBM": "lightgbm"}.get(peer, "scikit-learn")
    return f"{peer} of {package} {version(package)}"


def record_peers(name: str) -> None:
    suite, halves = SUITES[name], {}
    for half, generate in suite.halves.items():
        problems = generate()
        found = {peer: errors(problems, fit(problems)) for peer, fit in suite.peers.items()}
        halves[half] = pd.DataFrame({"fingerprint": fingerprints(problems), **found})
    heading = "Errors of " + " and ".join(map(peer_version, suite.peers))
    write("peers", name, heading, halves, "%.12g")


def record_ratios(name: str) -> None:
    suite, theirs, halves = SUITES[name], read("peers", name), {}
    for half, generate in suite.halves.items():
        problems = generate()
        ours = errors(problems, [suite.predict(problem) for problem in problems])
        found = {
            peer: ratios_by_kind(ours, theirs.loc[half][peer], suite.floor) for peer in suite.peers
        }
        halves[half] = pd.DataFrame(found)
        print(f"{name}, {half}:", *(f"{found[peer]['all']:.4g} of {peer}'s" for peer in found))
    write("ratios", name, "Our error over the peer's", halves, "%.5g")


def record_noise_peers(name: str) -> None:
    suite = NOISE_SUITES[name]
    heading = "Scores of " + " and ".join(map(peer_version, suite.peers))
    write("peers", name, heading, _scored_halves(suite, suite.measure_peers), "%.12g")


def record_release(name: str) -> None:
    command = ["git", "-C", Path(pt.__file__).parent, "rev-parse", "HEAD"]
    if not subprocess.run(command, capture_output=True, text=True).stdout.startswith(
        RELEASE_COMMIT
    ):
        raise SystemExit(f"Set PYTHONPATH to the src folder of a checkout of {RELEASE_COMMIT}.")
    suite = NOISE_SUITES[name]
    halves = _scored_halves(suite, lambda each: suite.measure(pt.fit, each).add_prefix("release "))
    write("release", name, "Scores of polytame 0.1.0", halves, "%.12g")


def _scored_halves(suite, measure) -> dict[str, pd.DataFrame]:
    halves = {half: generate() for half, generate in suite.halves.items()}
    return {
        half: fingerprints(problems).to_frame("fingerprint").join(measure(problems))
        for half, problems in halves.items()
    }


def write(folder: str, name: str, heading: str, halves: dict, number_format: str) -> None:
    table = pd.concat(halves, names=["half"])
    text = table.to_csv(float_format=number_format, lineterminator="\n")
    (RECORDED / folder / f"{name}.csv").write_text(f"# {heading}, from record.py\n{text}")


RECORDERS = {
    "peers": dict.fromkeys(SUITES, record_peers) | dict.fromkeys(NOISE_SUITES, record_noise_peers),
    "ratios": dict.fromkeys(SUITES, record_ratios),
    "release": dict.fromkeys(NOISE_SUITES, record_release),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=RECORDERS)
    parser.add_argument("suites", nargs="*")
    arguments = parser.parse_args()
    recorders = RECORDERS[arguments.what]
    if unknown := set(arguments.suites) - set(recorders):
        parser.error(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(recorders)}.")
    for name in arguments.suites or recorders:
        recorders[name](name)


if __name__ == "__main__":
    main()
