"""`polytame export`."""

import argparse
import sys

from polytame.cli import console
from polytame.cli.applying import models
from polytame.cli.outputs import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    models.add_arguments(parser)
    add("--language", required=True, metavar="L", help="python, c, excel, sql or latex")
    add("--name", help="the function's name, or the SQL column or Excel cell that holds x")
    add("--tolerance", type=float, metavar="ERROR", help="shorten the curve, to this error in y")
    add("--number", default="float64", metavar="TYPE", help="in C: float64, float32 or int32")
    add("--scale", type=float, metavar="FACTOR", help="with int32, give y times this")
    add("--output", metavar="FILE", help="write here (default: standard output)")


def run(arguments: argparse.Namespace) -> None:
    check_outputs(arguments.model, {"--output": arguments.output})
    fit = models.load_curve(arguments, "export")
    text = fit.export(
        arguments.language,
        name=arguments.name,
        tolerance=arguments.tolerance,
        number=arguments.number,
        scale=arguments.scale,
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
