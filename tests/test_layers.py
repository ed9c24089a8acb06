"""A layer imports only from itself and the layers before it."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "polytame"
LAYERS = [
    {"arrays", "errors", "process", "progress"},
    {"kernels"},
    {"inputs"},
    {"polynomial"},
    {"functions"},
    {"rows"},
    {"summary"},
    {"noise", "priors"},
    {"solve"},
    {"io"},
    {"plots"},
    {"models", "series"},
    {"sklearn", "studies"},
    {"loading"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
RANKS = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for top, *rest in (module.split(".") for module in modules):
            if top == "polytame":
                yield rest[0] if rest and rest[0] in RANKS else "__init__"


def test_imports_go_one_way():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for own in [path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for part in imported_parts(path)
        if part != own and RANKS[part] >= RANKS[own] > 0
    ]
    assert not upward


def test_heavy_libraries_load_only_when_they_are_used():
    script = (
        "import sys, polytame as pt; before = set(sys.modules); pt.fit([0, 1, 2], [1, 3, 4])(1);"
        "print('numpy' in before, *{'dask', 'matplotlib', 'mpmath', 'pandas', 'polars', 'sklearn'}"
        ".intersection(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False"]
