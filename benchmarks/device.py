"""The size of fixed-point code on a Cortex-M, against a table with linear interpolation."""

import shutil
import tempfile
import time
from pathlib import Path

import devices
import numpy as np

_TOLERANCE = 0.01
_THERMISTORS = [(-40, 125, 10e3), (-20, 100, 10e3), (-55, 150, 4.7e3), (0, 70, 10e3)]


def main():
    if not shutil.which(devices.CROSS_COMPILER):
        print(f"\nThe suite 'device' needs {devices.CROSS_COMPILER}.")
        return
    print("\n| thermistor | processor | error, °C | bytes | 32-bit table | 16-bit table | export |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for case in _THERMISTORS:
            _sizes(*case, Path(folder))


def _sizes(coldest, hottest, resistor, folder):
    counts, celsius, fit = devices.thermistor(coldest, hottest, resistor)
    start = time.process_time()
    source = fit.export("c", number="int32", scale=1000, tolerance=_TOLERANCE)
    seconds = time.process_time() - start
    error = np.abs(devices.run(source, counts, folder) / 1000 - celsius).max()
    tables = [devices.interpolated_table(counts, celsius, _TOLERANCE, bits) for bits in (32, 16)]
    for table, scale in tables:
        assert np.abs(devices.run(table, counts, folder) / scale - celsius).max() <= _TOLERANCE
    for processor in ("cortex-m0", "cortex-m4"):
        size, calls = devices.cross_compiled(source, processor, folder)
        peers = [devices.cross_compiled(table, processor, folder)[0] for table, _ in tables]
        cells = [
            f"{coldest} to {hottest} °C",
            processor,
            f"{error:.4f}",
            " + ".join([str(size), *calls]),
            *(f"{peer:,} ({size / peer:.2f})" for peer in peers),
            f"{seconds:.2f} s",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
