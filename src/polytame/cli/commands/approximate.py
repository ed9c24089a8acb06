"""`polytame approximate`."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import polytame as pt
from polytame.cli import console
from polytame.cli.commands import export
from polytame.cli.fitting.curves import listed_terms
from polytame.cli.outputs import check_outputs
from polytame.cli.parser import Parser, UsageError, refuse_options

_DIGITS = 80


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("expression", metavar="EXPRESSION", help='a formula in x, such as "exp(x)"')
    add("--domain", nargs=2, required=True, metavar=("LOW", "HIGH"), help="such as 0 pi/4")
    add("--degree", type=int, metavar="N", help="with --tolerance, that of the fewest pieces")
    add("--tolerance", type=float, metavar="ERROR", help="find the lowest degree within this")
    add("--relative", action="store_true", help="measure error as a share of the function")
    add("--terms", type=listed_terms, metavar="1,3,5", help="use only these powers of x")
    add("--json", action="store_true", help="print one JSON object in place of the report")
    add("--save", metavar="FILE", help="write the model, for polytame predict and export")
    add("--plot", metavar="FILE", help="draw the curve and its error")
    add("--export", metavar="LANGUAGE", help="write source text: python, c, excel, sql or latex")
    add("--name", help="the exported function's name, or the column or cell that holds x")
    add("--output", metavar="FILE", help="export to here (default: in place of the report)")
    parser.take_formulas()


def run(arguments: argparse.Namespace) -> None:
    if arguments.export is None:
        refuse_options(arguments, "name output", "without --export")
    elif arguments.output is None:
        refuse_options(arguments, "json", "with --export, unless that has an --output")
    check_outputs(None, {f"--{key}": vars(arguments)[key] for key in ("save", "plot", "output")})
    fit = pt.approximate(
        _function(
            arguments.expression, has_zero=arguments.relative and arguments.terms is not None
        ),
        [_number(text) for text in arguments.domain],
        arguments.degree,
        arguments.tolerance,
        arguments.relative,
        terms=arguments.terms,
        name=arguments.expression,
    )
    source = None if arguments.export is None else fit.export(arguments.export, name=arguments.name)
    if arguments.plot is not None:
        fit.plot(path=arguments.plot)
    if arguments.save is not None:
        fit.save(arguments.save)
    if source is not None:
        export.write_source(source, arguments.output)
    if arguments.json:
        console.show_json(fit.summary().as_dict())
    elif source is None or arguments.output is not None:
        console.show(repr(fit.summary()))


def _number(text: str) -> float:
    import mpmath

    from polytame.series.expression.parser import Constant

    constant = Constant(text)
    try:
        with mpmath.workdps(_DIGITS):
            return float(mpmath.mpmathify(constant))
    except (ArithmeticError, TypeError, ValueError):
        raise UsageError(f"--domain needs real numbers, but {text} is not one.") from None


def _function(expression: str, has_zero: bool) -> Callable[[Any], Any]:
    """In float64, but with more digits where that fails.

    They serve throughout if there is a removable zero, beside which log(1+x) and its like cancel.
    """
    import mpmath
    import numpy as np

    from polytame.series.expression.parser import parse_for_arrays

    formula = parse_for_arrays(expression, faults="ignore")

    @functools.cache
    def precisely(x: float) -> Any:
        with mpmath.workdps(_DIGITS):
            return formula(x)

    def evaluate(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return precisely(x)
        values = np.array(formula(x), dtype=float)
        for index in np.flatnonzero(~np.isfinite(values) | has_zero):
            values[index] = precisely(float(x[index]))
        return values

    return evaluate
