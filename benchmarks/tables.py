"""The default additive model beside EBM, LightGBM and a ridge, on forty public tables."""

import sys

import pandas as pd
from additive import estimated, ours
from interval_coverage import coverage_by_fifth
from problems.real_tables import TABLES
from ratios import best_peer, errors, read, table_ratios
from scipy.stats import gmean
from suites import SUITES, TABLE_PEERS, additive
from targets import print_table, target, target_heading
from timing import heading, show

import polytame as pt


def main():
    if not TABLES.is_dir():
        print("\nThe tables suite needs the tables in ../shared/data/tabular.")
        return
    half = "unseen" if "--unseen" in sys.argv else "tuning"
    problems = SUITES["public_tables"].halves[half]()
    default = errors(problems, [additive(each) for each in problems])
    others = {
        "best peer": best_peer("public_tables", half),
        **read("peers", "public_tables").loc[half][list(TABLE_PEERS)],
        "no pairs": errors(problems, [additive(each, interactions=None) for each in problems]),
    }
    ratios = pd.DataFrame({name: table_ratios(default, each) for name, each in others.items()})
    print_table(f"test loss over theirs ({half})", ratios)
    covered = {name: each.fifths for name, each in coverage_by_fifth(problems).items()}
    fifths = pd.DataFrame(covered, index=list("12345")).T
    print_table("coverage of 90% intervals, by fifth of the predictions", fifths)

    target_heading(f"work ({half})")
    target("loss over the best peer's", gmean(ratios["best peer"]), 0.99)
    target("the same, worst table", ratios["best peer"].max(), 1.05)
    target("loss over EBM's", gmean(ratios["EBM"]), 0.97)
    target("loss over that without pairs, worst table", ratios["no pairs"].max(), 1.02)
    target("lowest coverage of a fifth", fifths.min(axis=None), 0.95, least=0.85)
    target("highest coverage of a fifth", fifths.max(axis=None), 0.95, least=0.85)
    if "--times" in sys.argv:
        _times(problems)


def _times(problems):
    heading("every third table, one thread each")
    for problem in list({each.name: each for each in problems}.values())[::3]:
        with pt.threads(1):
            seconds = ours(problem).seconds
        theirs = estimated(TABLE_PEERS["EBM"](problem), problem).seconds
        show(problem.name, "EBM, 4 bags", seconds, theirs, 20)
