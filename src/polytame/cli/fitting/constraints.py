"""The options that constrain a fit."""

import argparse
from typing import TYPE_CHECKING, Any

import polytame as pt
from polytame.cli.parser import UsageError

if TYPE_CHECKING:
    from polytame.io.tables import ReadOptions

_OPEN_ENDS = ("none", "inf", "-inf", "+inf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("constraints", "In a range, none leaves that side open.")

    def repeated(name: str, values: str, purpose: str) -> None:
        names = tuple(values.split())
        group.add_argument(
            name, action="append", default=[], nargs=len(names), metavar=names, help=purpose
        )

    repeated("--shape", "S", "increasing, decreasing, convex or concave; or COL=S for a column")
    repeated("--shape-on", "S A B", "a shape from x = A to x = B")
    group.add_argument("--bounds", nargs=2, metavar=("LOW", "HIGH"), help="limits on the curve")
    repeated("--through", "X Y", "a point that the curve passes through")
    repeated("--derivative", "ORDER X VALUE", "the value of a derivative at X")
    repeated("--coefficient-bounds", "LOW HIGH", "limits on the coefficients in --basis")
    group.add_argument("--shape-method", default="exact", choices=["exact", "coefficients"])


def keywords_from(arguments: argparse.Namespace, options: "ReadOptions") -> dict[str, Any]:
    from polytame.io.tables import read_values

    def value(text: str) -> Any:
        return None if text.lower() in _OPEN_ENDS else read_values([text], options)[0]

    constraints: list[Any] = [pt.Shape(s, (value(a), value(b))) for s, a, b in arguments.shape_on]
    constraints += [
        pt.CoefficientBounds(*map(value, ends)) for ends in arguments.coefficient_bounds
    ]
    for order, x, y in [("0", *point) for point in arguments.through] + arguments.derivative:
        if not order.isdecimal():
            raise UsageError(f"--derivative starts with its order, such as 1, not {order!r}.")
        constraints.append(pt.Through(value(x), value(y), int(order)))
    return {
        "shape": [kind.strip() for (kinds,) in arguments.shape for kind in kinds.split(",")],
        "bounds": arguments.bounds and tuple(map(value, arguments.bounds)),
        "constraints": constraints,
        "shape_method": arguments.shape_method,
    }
