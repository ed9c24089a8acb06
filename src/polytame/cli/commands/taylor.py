"""`polytame taylor`."""

import argparse

import polytame as pt
from polytame.cli import console
from polytame.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("expression", metavar="EXPRESSION", help='a formula in x, such as "exp(sin(x))"')
    add("--at", default="0", metavar="A", help="the point, such as 0.1 or pi/4 (default: 0)")
    add("--order", type=int, default=10, metavar="N", help="the highest power (default: 10)")
    add("--digits", type=int, metavar="D", help="significant digits (default: float64)")
    add("--method", choices=("joint", "nested"), default="joint", help="default: joint")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    parser.take_formulas()


def run(arguments: argparse.Namespace) -> None:
    import mpmath

    from polytame.series.expression.parser import Constant, parse

    function, at = parse(arguments.expression), Constant(arguments.at)
    series = pt.taylor(function, at, arguments.order, arguments.digits, arguments.method)
    if not arguments.json:
        console.show(repr(series))
        return
    if arguments.digits is None:
        coefficients, errors = series.coefficients.tolist(), series.errors.tolist()
    else:
        # Text, because JSON readers round numbers to float64. The errors cover the printing too.
        coefficients, last_place = series.as_text(), mpmath.mpf(10) ** (1 - arguments.digits)
        errors = [
            mpmath.nstr(1.05 * (error + abs(value) * last_place / 2), 2)
            for value, error in zip(series.coefficients, series.errors, strict=True)
        ]
    given = {name: getattr(arguments, name) for name in ("expression", "at", "order", "digits")}
    console.show_json(
        {**given, "method": series.method, "coefficients": coefficients, "errors": errors}
    )
