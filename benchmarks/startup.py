"""Whole processes with an empty cache, beside a script that calls `np.polyfit`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from small_tables import KINDS, small_table, write_table
from timing import heading, show

READ = "import numpy as np; x, y = np.loadtxt('rows.csv', delimiter=',', skiprows=1).T\n"
OURS = READ + "import polytame as pt\n"
PEER = ["-c", READ + "print(np.polyfit(x, y, 2))"]
# Each job's arguments, and how many times the peer's time it may take.
JOBS = {
    "degree 2": (["-c", OURS + "print(pt.fit(x, y, 2).coefficients())"], 3),
    "automatic, report": (["-c", OURS + "print(pt.fit(x, y).summary())"], 5),
    "increasing, inverse": (["-c", OURS + "pt.fit(x, y, shape='increasing').inverse(1.5)"], 5),
    "`polytame fit`": (["-m", "polytame", "fit", "rows.csv", "--save", "model.json"], 5),
    "`polytame predict`": (["-m", "polytame", "predict", "model.json", "rows.csv"], 3),
}
TURNS = 5
SEED = 15


def seconds(arguments, folder):
    """Bytecode is kept, as an installed package has it. Machine code is not."""
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
        command, start = [sys.executable, *arguments], time.perf_counter()
        subprocess.run(command, cwd=folder, env=settings, capture_output=True, check=True)
        return time.perf_counter() - start


def least_seconds(commands, folder):
    return np.min([[seconds(each, folder) for each in commands] for _ in range(TURNS)], axis=0)


def small_jobs(folder):
    titles = [f"{job} (target {allowed})" for job, (_, allowed) in JOBS.items()]
    print("\n| our time over the script's | the script |", " | ".join(titles), "|")
    print("|---" * (len(JOBS) + 2) + "|")
    commands, targets = zip(*JOBS.values(), strict=True)
    for kind, rows in [("smooth", 30), ("a jump", 30), *((kind, 2000) for kind in KINDS)]:
        write_table(Path(folder, "rows.csv"), *small_table(kind, rows, SEED))
        peer, *ours = least_seconds([PEER, *commands], folder)
        cells = [
            f"{own / peer:.1f}" + (" missed" if own > allowed * peer else "")
            for own, allowed in zip(ours, targets, strict=True)
        ]
        print(f"| {rows:,} rows, {kind} | {1e3 * peer:.0f} ms |", " | ".join(cells), "|")


def main():
    with tempfile.TemporaryDirectory() as folder:
        small_jobs(folder)
        heading("start-up")
        times = least_seconds([["-m", "polytame", "--help"], ["-c", "import numpy"]], folder)
        show("`polytame --help`", "`import numpy`", *times, 1 / 3)
