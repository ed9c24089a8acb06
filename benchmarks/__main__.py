"""Print ratios against peers, measured side by side: `python run.py benchmarks [NAME ...]`."""

import importlib
import os
import sys
from pathlib import Path

SUITES = (
    "startup",
    "fitting",
    "automatic",
    "accuracy",
    "noise",
    "counts",
    "pieces",
    "shapes",
    "quantiles",
    "distance",
    "scale",
    "intervals",
    "formulas",
    "diagnostics",
    "device",
    "export",
    "surfaces",
    "surface_methods",
    "files",
    "precision",
    "taylor",
    "approximation",
    "studies",
    "additive",
    "tables",
    "levels",
    "calibration",
    "sweep",
)
TOOLS = ("tune_priors",)  # run only by name
FLAGS = ("--unseen", "--times")  # which some suites read

# These hold NumPy back on some machines, which would flatter us.
for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(setting, None)

TESTS = Path(__file__).parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "accuracy")]  # for their oracles, problems and peers
names = [word for word in sys.argv[1:] if word not in FLAGS] or SUITES
if unknown := set(names) - {*SUITES, *TOOLS}:
    sys.exit(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(SUITES + TOOLS)}.")
# Times are those of a long job, in which the kernels have taken over. "startup" has the others.
importlib.import_module("polytame.kernels.deferred").Loop.patience = 0.0
for name in names:
    importlib.import_module(name).main()
