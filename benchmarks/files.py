"""`polytame fit` on a large CSV file, against reading that file with Polars."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_times, heading, show

ROWS = 10**7
FEW_ROWS = 300_000  # enough to load all that the large file does: Polars and the kernels
READ = "import polars, sys; polars.read_csv(sys.argv[1])"


def main():
    rng = np.random.default_rng(0)
    x = rng.random(ROWS)
    frame = pl.DataFrame({"x": x, "y": np.sin(3 * x) + rng.normal(0, 0.01, ROWS)})
    heading("10⁷-row CSV, less start-up")
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.csv"), Path(folder, "small.csv")
        for work, decimals in (("6 decimals", 6), ("every digit", None)):
            frame.write_csv(large, float_precision=decimals)
            frame.head(FEW_ROWS).write_csv(small, float_precision=decimals)
            tasks = [
                functools.partial(_python, *command, path)
                for command in (("-m", "polytame", "fit"), ("-c", READ))
                for path in (large, small)
            ]
            ours, our_start, theirs, their_start = best_times(*tasks)
            show(f"fit, {work}", "pl.read_csv", ours - our_start, theirs - their_start, 1 / 1.5)


def _python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
