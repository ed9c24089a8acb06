"""Print ratios against peers, measured side by side: `python run.py benchmarks [NAME ...]`."""

import importlib
import os
import sys
from pathlib import Path

SUITES = (
    "fitting",
    "automatic",
    "accuracy",
    "shapes",
    "scale",
    "intervals",
    "files",
    "precision",
    "taylor",
    "studies",
    "additive",
    "calibration",
    "sweep",
)

# These hold NumPy back on some machines, which would flatter us.
for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(setting, None)

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its oracles and random problems
names = sys.argv[1:] or SUITES
if unknown := set(names) - set(SUITES):
    sys.exit(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(SUITES)}.")
for name in names:
    importlib.import_module(name).main()
