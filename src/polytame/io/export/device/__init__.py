"""C for processors with no `double`: a curve as a table of short polynomials.

`reference` is the fitted curve at the inputs that a type of number can hold. `fixed` and `single`
each make one segment in their arithmetic and bound its error, `search` finds the cheapest table of
such segments, and `source` writes it. `products` writes a surface.
"""

from polytame.errors import InputError, Option
from polytame.functions.function import Function
from polytame.io.export.approximated import Approximated
from polytame.io.export.device import fixed, single
from polytame.io.export.device.products import surface_source
from polytame.io.export.device.search import cheapest_table
from polytame.io.export.device.source import source_of
from polytame.io.export.names import Name, function_name
from polytame.kernels.blas import serial_blas
from polytame.polynomial.checks import checked_choice, checked_number

_NUMBERS = ("float64", "float32", "int32")


def is_for_device(language: str, number: object, scale: object) -> bool:
    """Whether these options ask for this package's code. Those that conflict are refused."""
    number = checked_choice(number, "number", _NUMBERS)
    if number != "float64" and str(language).lower() != "c":
        raise InputError(Option("number", number), " is only for ", Option("language", "c"), ".")
    if scale is not None and number != "int32":
        raise InputError(Option("scale"), " is only for ", Option("number", "int32"), ".")
    return number != "float64"


@serial_blas()
def device_source(
    function: Function,
    target: str,
    name: Name,
    number: str,
    scale: float | None,
    tolerance: float | None,
    approximated: Approximated | None = None,
) -> str:
    """`target` names the result, and `name` the C function."""
    name, tolerance = function_name(name, "C"), _checked_positive(tolerance, "tolerance")
    if function.space.blocks is not None:
        if number == "int32":
            raise InputError(
                Option("number", number),
                " is for a curve in one input. Export a surface with ",
                Option("number", "float32"),
                ".",
            )
        return surface_source(function, target, name, tolerance)
    if number == "int32":
        choices = fixed.arithmetics(function, _checked_positive(scale, "scale") or 1.0, tolerance)
        table = cheapest_table(choices)
    elif approximated and approximated.relative:
        table = cheapest_table([single.relative(function, tolerance, approximated.zero_order)])
    else:
        table = cheapest_table([single.arithmetic(function, tolerance)])
    return source_of(table, target, name, approximated)


def _checked_positive(value: float | None, name: str) -> float | None:
    if value is not None and (value := checked_number(value, name)) <= 0:
        raise InputError(Option(name), f" must be above 0, not {value:g}.")
    return value
