"""Print scores, and measured figures beside their targets."""

import math

import pandas as pd


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n| {title} | {' | '.join(table)} |\n|---{'|---' * table.shape[1]}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row)} |", flush=True)


def target_heading(title: str) -> None:
    print(f"\n| {title} | measured | target |\n|---|---|---|")


def target(work: str, measured: float, most: float = math.inf, least: float = 0.0) -> None:
    wanted = f"{least:g} to {most:g}" if least else f"at most {most:g}"
    if math.isinf(most):
        wanted = f"at least {least:g}"
    verdict = "" if least <= round(measured, 3) <= most else " missed"
    print(f"| {work} | {measured:.3f} | {wanted}{verdict} |", flush=True)
