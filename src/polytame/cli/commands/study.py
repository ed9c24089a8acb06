"""`polytame study`."""

import argparse
import contextlib
import inspect
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import polytame as pt
from polytame.cli import console, messages, reading
from polytame.cli.outputs import check_outputs
from polytame.cli.parser import Parser, UsageError

if TYPE_CHECKING:
    from polytame.io.tables import Table

# The function of `polytame.studies` that serves a formula, and the one that serves a file.
_STUDIES = {
    "bias-variance": ("bias_variance", "cross_validation"),
    "representation-gap": ("representation_gap", "representation_gap"),
    "precision": ("precision", "conditioning"),
}
_PICTURES = {
    "bias_variance": ("trade-off", "fits", "along-x"),
    "cross_validation": ("errors",),
    "representation_gap": ("errors", "gallery"),
    "precision": ("digits", "conditioning"),
    "conditioning": ("conditioning",),
}
_SETTINGS = (
    "degree bases alphas penalty n repeats noise folds degrees multiples at order widths methods "
    "digits seed domain"
)
_PENALTY = re.compile(r"(textbook|ridge)|(difference|roughness)(?::(\d+))?")


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("study", choices=_STUDIES, metavar="STUDY", help=", ".join(_STUDIES))
    add("source", nargs="?", metavar="EXPRESSION|FILE", help="default: a built-in example")
    add("--seed", type=int, help="of the random draws (default: 0)")
    add("--repeats", type=int, metavar="N", help="samples (1000), or polynomials a degree (20)")
    add("--degree", type=int, metavar="D", help="of the fits (20), or of condition numbers (30)")
    add("--domain", nargs=2, metavar=("A", "B"), help="default: -1 1, or the range of a file's x")
    parser.take_formulas()

    add = parser.add_argument_group("bias-variance", "A file is cross-validated.").add_argument
    add("--bases", type=_list_of(str), metavar="B,B", help="bases, and automatic")
    add("--alphas", type=_list_of(_alpha), metavar="A,A", help="numbers from 0, and chosen")
    add("--penalty", type=_penalty, metavar="P", help="textbook, ridge, difference:K, roughness:K")
    add("--n", type=int, help="points in a sample (default: 40)")
    add("--noise", type=float, metavar="SD", help="added to each sample (default: 0)")
    add("--folds", type=int, metavar="K", help="for a file (default: 10)")

    add = parser.add_argument_group("representation-gap").add_argument
    add("--degrees", type=_list_of(int), metavar="D,D", help="default: 1 to 12")
    add("--multiples", type=_list_of(int), metavar="M,M", help="of each degree (default: 1,2,4)")

    add = parser.add_argument_group("precision", "A file gets condition numbers.").add_argument
    add("--at", metavar="A", help="the point, such as pi/4 (default: 0)")
    add("--order", type=int, metavar="N", help="the highest power (default: 8)")
    add("--widths", type=_list_of(float), metavar="W,W", help="default: 2 down to 1e-6")
    add("--methods", type=_list_of(str), metavar="M,M", help="one-pass, orthogonal, joint, nested")
    add("--digits", type=_list_of(int), metavar="D,D", help="16 is float64 (default: 16,30,60)")

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the whole table as one JSON object")
    add("--csv", metavar="FILE", help="write the whole table; - is standard output")
    add("--plot", metavar="PNG", help="draw the study")
    kinds = dict.fromkeys(kind for kinds in _PICTURES.values() for kind in kinds)
    add("--picture", metavar="KIND", help=f"what --plot draws: {', '.join(kinds)}")
    add = parser.add_argument_group("columns of a file").add_argument
    add("--x", metavar="COL", help="numbers or dates (default: first usable)")
    add("--y", metavar="COL", help="numbers (default: next usable)")
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from polytame import studies
    from polytame.cli.columns import as_json, show_csv

    source, to_screen = arguments.source, arguments.csv == "-"
    is_file = source is not None and _names_a_file(source)
    name = _STUDIES[arguments.study][is_file]
    settings = _checked_settings(arguments, getattr(studies, name), is_file)
    picture = arguments.picture or _PICTURES[name][0]
    if picture not in _PICTURES[name] or (arguments.picture and not arguments.plot):
        raise UsageError(f"--picture needs --plot, and here one of {', '.join(_PICTURES[name])}.")
    if to_screen and arguments.json:
        raise UsageError("--json and --csv - both print the table. Give --csv a file's name.")
    outputs = {"--csv": None if to_screen else arguments.csv, "--plot": arguments.plot}
    check_outputs(source if is_file else os.curdir, outputs)

    rows = _read(arguments, name, settings) if is_file else None
    if source is not None and not is_file:
        from polytame.series.expression.parser import parse, parse_for_arrays

        settings["f"] = parse(source) if name == "precision" else parse_for_arrays(source)
    with messages.naming_lines(rows.unit, rows.lines) if rows else contextlib.nullcontext():
        study = getattr(studies, name)(**settings)
    if arguments.plot:
        study.plot(picture, path=arguments.plot)
    if outputs["--csv"]:
        study.table.to_csv(arguments.csv)
    if to_screen:
        show_csv(list(study.table), list(study.table.values()))
        reading.tell_of_rows(rows)
    elif arguments.json:
        tables = {"table": study.table, "summary": study.summary}
        tables |= {"conditioning": study.conditioning.table} if name == "precision" else {}
        listed = {key: as_json(table) for key, table in tables.items()}
        console.show_json({"study": name} | listed | reading.facts_on(rows))
    else:
        console.show("\n".join([repr(study), *reading.notes_on(rows)]))


def _names_a_file(source: str) -> bool:
    """No formula ends like `.csv`, so a mistyped name is reported as a missing file."""
    exists = os.path.exists(source) and not os.path.isdir(source)
    return exists or source == "-" or bool(re.search(r"\.[A-Za-z]{2}\w*$", source))


def _checked_settings(arguments: argparse.Namespace, study: Any, is_file: bool) -> dict[str, Any]:
    from polytame.io.tables import read_values

    given = {key: value for key, value in vars(arguments).items() if value is not None}
    accepted = {*inspect.signature(study).parameters, *(("x", "y") if is_file else ())}
    for key in [*_SETTINGS.split(), "x", "y"]:
        if key in given and key not in accepted:
            subject = "a file" if is_file else "a function"
            raise UsageError(f"--{key} does not apply to the {arguments.study} study of {subject}.")
    settings = {key: given[key] for key in _SETTINGS.split() if key in given}
    if "domain" in settings:
        settings["domain"] = read_values(arguments.domain, reading.options_from(arguments))
    if "at" in settings:
        from polytame.series.expression.parser import Constant

        settings["at"] = Constant(arguments.at)
    return settings


def _read(arguments: argparse.Namespace, name: str, settings: dict[str, Any]) -> "Table":
    """Put the file's columns among the settings."""
    from polytame.io.tables import Wanted, read_table

    wanted = {"x": Wanted(arguments.x, dates=True)}
    if name != "conditioning" or arguments.y is not None:
        wanted["y"] = Wanted(arguments.y)
    rows = read_table(arguments.source, wanted, reading.options_from(arguments)).complete_rows()
    columns = {key: column.values for key, column in rows.columns.items()}
    if name == "representation_gap":
        settings["data"] = columns["x"], columns["y"]
    else:
        settings.update({"x": columns["x"]} if name == "conditioning" else columns)
    return rows


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def parse(text: str) -> list[Any]:
        try:
            return [kind(item) for item in text.replace(",", " ").split()]
        except ValueError:
            needed = "whole numbers" if kind is int else "numbers"
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of {needed}") from None

    return parse


def _alpha(text: str) -> float | None:
    return None if text == "chosen" else float(text)


def _penalty(text: str) -> Any:
    if not (match := _PENALTY.fullmatch(text)):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not textbook, ridge, difference:ORDER or roughness:ORDER"
        )
    if match[1]:
        return pt.Ridge(shrink_constant=text == "textbook")
    kind = pt.Difference if match[2] == "difference" else pt.Roughness
    return kind(int(match[3] or kind.order))
