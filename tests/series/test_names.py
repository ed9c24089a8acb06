"""Importing a module must not rebind a public function of the same name."""

import pkgutil
import subprocess
import sys

import pytest

import polytame as pt

IMPORTS = "import polytame.series.stepwise.fitting, polytame.series.taylor.fitting"
USES = "pt.stepwise, pt.taylor"
CHECK = "print(type(pt.stepwise).__name__, type(pt.taylor).__name__)"


@pytest.mark.parametrize("steps", [(IMPORTS, USES), (USES, IMPORTS)])
def test_the_functions_survive_either_order_of_imports(steps):
    script = "; ".join(["import polytame as pt", *steps, CHECK])
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["function", "function"]


@pytest.mark.parametrize("package", [pt, pt.studies], ids=lambda package: package.__name__)
def test_no_module_has_the_name_of_a_public_function(package):
    modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
    assert modules.intersection(package.__all__) <= {"studies"}
