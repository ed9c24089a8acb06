"""The layout that docs/architecture.md describes."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
LAYERS = [
    {"arrays", "errors", "process", "progress", "special", "version"},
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
    {""},  # the package's own names
    {"cli"},
    {"__main__"},
]
RANKS = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in SOURCE.rglob("*.py")
}


def imports_of(tree):
    """The package's modules that are imported anywhere: at the top, in functions or for types."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield from TREES.keys() & {inner if inner in TREES else node.module}
        elif isinstance(node, ast.Import):
            yield from TREES.keys() & {alias.name for alias in node.names}


IMPORTS = {module: set(imports_of(tree)) for module, tree in TREES.items()}


def layer_of(module):
    return [*module.split("."), ""][1]


def test_imports_go_one_way():
    upward = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if layer_of(other) != layer_of(module)
        and RANKS[layer_of(other)] >= RANKS[layer_of(module)] > 0
    ]
    assert not upward


def test_there_are_no_import_circles():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


def test_each_folder_can_be_read_at_a_glance():
    sizes = Counter(path.parent for path in SOURCE.rglob("*.py") if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def test_one_class_has_each_name():
    classes = [node for tree in TREES.values() for node in tree.body if type(node) is ast.ClassDef]
    names = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in names.items() if count > 1] == []


def test_heavy_libraries_load_only_when_they_are_used():
    script = (
        "import sys, polytame as pt; before = set(sys.modules); pt.fit([0, 1, 2], [1, 3, 4])(1);"
        "print('numpy' in before, *{'dask', 'matplotlib', 'mpmath', 'pandas', 'polars', 'sklearn'}"
        ".intersection(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False"]
