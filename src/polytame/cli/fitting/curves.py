"""The options of `polytame fit` that describe a curve, and the rows that it is fitted to."""

import argparse
from collections.abc import Container
from typing import TYPE_CHECKING, Any, Literal

import polytame as pt
from polytame.cli import messages, reading
from polytame.cli.fitting import constraints, counts
from polytame.cli.fitting.covariances import MatrixFile
from polytame.cli.fitting.losses import loss_of
from polytame.cli.parser import UsageError
from polytame.errors import InputError

if TYPE_CHECKING:
    from polytame.io.tables import ReadOptions, Table, Wanted
    from polytame.priors.penalties import Penalty

_PASSED_ON = ("degree", "terms", "basis", "noise", "log_x", "extrapolate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("curve", "By default, smoothness is automatic.").add_argument
    add("--degree", type=_degree, metavar="D|select", help="select finds the lowest adequate one")
    add("--terms", type=listed_terms, metavar="0,2,4", help="use only these powers of x")
    add(
        "--pieces",
        action="append",
        metavar="auto|1|X,X",
        help="choose breakpoints, keep to one polynomial, or break at these x; with --degree, "
        "they give the least-squares spline",
    )
    add("--basis", metavar="B", help="bernstein, chebyshev, legendre or power")
    add("--penalty", choices=["ridge", "difference", "roughness"], help="penalise the fit")
    add("--order", type=int, metavar="K", help="of a difference or roughness penalty (default: 2)")
    add("--alpha", type=float, help="the penalty's strength (default: chosen from the data)")
    add("--domain", nargs=2, metavar=("A", "B"), help="the basis's interval (default: range of x)")
    add("--loss", default="squared", help="squared, huber (resists outliers) or minimax")
    add("--quantile", type=float, metavar="Q", help="the fit with this share of the rows below it")
    add(
        "--noise",
        choices=["learned", "even"],
        help="find its size, tails, outliers and correlation (as the automatic fit does), or take "
        "it to be even, independent and normal",
    )
    add("--log-x", action="store_true", help="fit a polynomial in ln x")
    add("--exact", action="store_true", help="rational least squares on the file's decimal text")
    add("--digits", type=int, metavar="N", help="with --exact, print decimals and not fractions")
    add("--extrapolate", metavar="E", help="trend, polynomial, linear, constant or raise")
    add(
        "--simplify",
        nargs="?",
        const=True,
        type=float,
        metavar="TOLERANCE",
        help="report, draw and save the shortest formula within this distance of the fit, in the "
        "units of y (default: within its standard error)",
    )
    parser.set_defaults(
        option_for={"fit.simplified": "simplify", "tolerance": "simplify", "k": "limit_factor"}
    )

    constraints.add_arguments(parser)


def request_of(arguments: argparse.Namespace) -> tuple[dict[str, "Wanted"], dict[str, Any]]:
    """The columns to read, and the library's keywords for all else."""
    from polytame.io.tables import Wanted, read_values

    options, x = reading.options_from(arguments), arguments.x[0] if arguments.x else None
    wanted = {"x": Wanted(x, dates=True), "y": Wanted(arguments.y)}
    given = {name: getattr(arguments, name) for name in _PASSED_ON}
    given["loss"] = loss_of(arguments)
    given |= {"penalty": penalty_of(arguments)} | constraints.keywords_from(arguments, options)
    numbers, columns = reading.numbers_and_columns(arguments, "sigma", "sigma_x")
    given |= {key: str(number) if arguments.exact else number for key, number in numbers.items()}
    if arguments.weights is not None:
        may_be_rule = arguments.weights.replace(" ", "").startswith("1/")
        wanted["weights"] = Wanted(arguments.weights, optional=may_be_rule)
    if arguments.domain:
        given["domain"] = read_values(arguments.domain, options)
    if arguments.pieces:
        given["pieces"] = _pieces(arguments.pieces, options)
    sizes, noise = counts.request_of(arguments)
    return wanted | columns | sizes, given | noise


def with_rule(
    arguments: argparse.Namespace, given: dict[str, Any], columns: Container[str]
) -> dict[str, Any]:
    """--weights names a rule, unless the file has a column of that name."""
    from polytame.inputs.weight_rules import rule_in

    if arguments.weights is None or "weights" in columns:
        return given
    if (rule := rule_in(arguments.weights)) is None:
        raise InputError(f"There is no column {arguments.weights!r:.60} of weights.")
    return given | {"weights": rule.name}


def fit_to(table: "Table", given: dict[str, Any], exact: bool) -> "pt.Fit":
    """Fit a table of complete cases."""
    data: dict[str, Any] = {
        key: c.values if c.texts is None else c.texts for key, c in table.columns.items()
    }
    given = {k: v.for_rows_of(table) if isinstance(v, MatrixFile) else v for k, v in given.items()}
    with messages.naming_lines(table.unit, table.lines):
        try:
            return pt.fit(exact=exact, names=names_in(table), **counts.with_sizes(data | given))
        except InputError as error:
            x = table.columns["x"]
            if error.option != "degree" or (x.values != x.values[0]).any():
                raise
            advice = f" x is column {x.name!r}; choose another with --x."
            raise InputError(error.message, advice) from None


def simplified_if_asked(fit: "pt.Fit", arguments: argparse.Namespace) -> "pt.Fit":
    if arguments.simplify is None:
        return fit
    return fit.simplified(None if arguments.simplify is True else arguments.simplify)


def names_in(table: "Table") -> tuple[str, str]:
    return table.columns["x"].name, table.columns["y"].name


def penalty_of(arguments: argparse.Namespace) -> "Penalty | None":
    if arguments.order is not None and arguments.penalty in (None, "ridge"):
        raise UsageError("--order needs --penalty difference or --penalty roughness.")
    if arguments.penalty is None:
        if arguments.alpha is not None:
            raise UsageError("--alpha is a penalty's strength. Add --penalty, or leave it out.")
        return None
    if arguments.penalty == "ridge":
        return pt.Ridge(arguments.alpha)
    kind = pt.Difference if arguments.penalty == "difference" else pt.Roughness
    return kind(kind.order if arguments.order is None else arguments.order, arguments.alpha)


def _pieces(texts: list[str], options: "ReadOptions") -> Any:
    words = [text.strip().lower() for text in texts]
    if words in (["auto"], ["1"]):
        return "auto" if words == ["auto"] else 1
    return listed_values(texts, options, "--pieces", "auto, 1 or breakpoints")


def listed_values(texts: list[str], options: "ReadOptions", flag: str, kind: str = "values") -> Any:
    """Commas part the values. With a decimal comma, semicolons do."""
    from polytame.io.tables import read_values

    separator = ";" if options.decimal == "," or any(";" in text for text in texts) else ","
    values = [value for text in texts for value in text.split(separator) if value.strip()]
    try:
        if values:
            return read_values(values, options)
    except InputError:
        pass
    raise UsageError(
        f"{flag} must be {kind} such as 2.5{separator}7, not {separator.join(texts)!r:.60}."
    )


def _degree(text: str) -> int | list[int] | Literal["select"]:
    if text == "select":
        return "select"
    if "," in text and all(map(str.isdecimal, caps := text.replace(" ", "").split(","))):
        return list(map(int, caps))
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number from 0 nor select")
    return int(text)


def listed_terms(text: str) -> list[int]:
    powers = text.replace(",", " ").split()
    if not powers or not all(map(str.isdecimal, powers)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of powers such as 0,2,4")
    return [int(power) for power in powers]
