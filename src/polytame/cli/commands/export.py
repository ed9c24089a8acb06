"""`polytame export`."""

import argparse
import sys

from polytame.cli import console
from polytame.cli.applying import models
from polytame.cli.outputs import check_outputs
from polytame.cli.parser import refuse_options

# The options that only some kinds of model take, and how a message names each kind.
_KINDS = {
    "curve": ("a curve", {"tolerance", "number", "scale"}),
    "surface": ("a surface", {"tolerance", "number", "scale"}),
    "additive": ("an additive model", {"label"}),
    "Calibrator": ("a calibrator", set()),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    models.add_arguments(parser)
    add("--language", required=True, metavar="L", help="python, c, excel, sql or latex")
    add("--dialect", metavar="D", help="sqlite, duckdb, postgresql, mysql, sqlserver or bigquery")
    add("--name", action="append", help="the function's name, or each input's column or cell")
    add("--label", metavar="CLASS", help="the class whose probability a classifier gives")
    add("--tolerance", type=float, metavar="ERROR", help="shorten the curve, to this error in y")
    add("--number", default="float64", metavar="TYPE", help="in C: float64, float32 or int32")
    add("--scale", type=float, metavar="FACTOR", help="with int32, give y times this")
    add("--output", metavar="FILE", help="write here (default: standard output)")


def run(arguments: argparse.Namespace) -> None:
    check_outputs(arguments.model, {"--output": arguments.output})
    kind, model = models.load(arguments, "export", list(_KINDS))
    noun, own = _KINDS[kind]
    others = set().union(*(options for _, options in _KINDS.values())) - own
    refuse_options(arguments, " ".join(sorted(others)), f"with {noun}")
    names = arguments.name
    text = model.export(
        arguments.language,
        name=names[0] if names and not names[1:] else names,
        dialect=arguments.dialect,
        **{option: getattr(arguments, option) for option in own},
    )
    write_source(text, arguments.output)


def write_source(text: str, path: str | None) -> None:
    from polytame.io.atomic import write_atomically

    if path is not None:
        write_atomically(path, text.encode())
    elif sys.stdout and not sys.stdout.isatty():
        # Redirected source is the same as a file's: an escaped SQL column would be another column.
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        console.show(text, end="")
