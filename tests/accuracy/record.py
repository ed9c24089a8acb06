"""Record what the accuracy tests compare with: `python tests/accuracy/record.py WHAT [SUITE ...]`.

peers   each peer's error on each case, with a fingerprint of the case's data. Run it when a
        problem changes. It needs the `benchmark` extra, and R with mgcv and scam.
ratios  our error over each peer's, on each kind of problem. Run it to lock in a gain. A ratio that
        rises is a loss of accuracy: say in the commit what it buys.
"""

import argparse
from importlib.metadata import version

import pandas as pd
from peers.r import rscript
from ratios import RECORDED, errors, fingerprints, ratios_by_kind, read
from suites import SUITES


def peer_version(peer: str) -> str:
    if peer in ("mgcv", "scam"):
        return f"{peer} " + rscript("-e", f'cat(format(packageVersion("{peer}")))')
    package = "interpret-core" if peer == "EBM" else "scikit-learn"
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


def write(folder: str, name: str, heading: str, halves: dict, number_format: str) -> None:
    table = pd.concat(halves, names=["half"])
    text = table.to_csv(float_format=number_format, lineterminator="\n")
    (RECORDED / folder / f"{name}.csv").write_text(f"# {heading}, from record.py\n{text}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["peers", "ratios"])
    parser.add_argument("suites", nargs="*", default=SUITES)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(SUITES)}.")
    for name in arguments.suites:
        (record_peers if arguments.what == "peers" else record_ratios)(name)


if __name__ == "__main__":
    main()
