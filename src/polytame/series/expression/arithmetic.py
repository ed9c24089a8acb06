"""What a formula may use. Limits are checked first, since mpmath would toil on 9^9^9^9 for ever."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath
import numpy as np

_MOST_BITS = 3_321_929  # 10**1000000
_MOST_LOGARITHM = 2_302_585


def bounded(value: Any) -> Any:
    """Pass a finite number of a size that later steps can handle."""
    if not mpmath.isfinite(value):
        raise ValueError("a value is not finite")
    if value and abs(mpmath.mag(value)) > _MOST_BITS:
        raise OverflowError("a value is beyond the limit of 10^±1000000")
    return value


def power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > 1e18:
        raise OverflowError("an exponent is beyond the limit of 1e18")
    return base**exponent


def _limited(name: str, real: float, imaginary: float) -> Callable[[Any], Any]:
    """mpmath's function, for arguments whose two parts are within these limits."""
    function = getattr(mpmath, name)

    def evaluate(x: Any) -> Any:
        for part, limit in ((x.real, real), (x.imag, imaginary)):
            if abs(part) > limit:
                raise OverflowError(f"the argument of {name} is beyond the limit of {limit:.3g}")
        return bounded(function(x))

    return evaluate


def _real_cube_root(x: Any) -> Any:
    return -mpmath.cbrt(-x) if x.real < 0 else mpmath.cbrt(x)


_CIRCULAR = "sin cos tan cot sec csc sinc"
_GROWING = "exp expm1 sinh cosh tanh coth sech csch"
_INVERSE = "asin acos atan asinh acosh atanh"
_SLOW = f"log log10 log2 log1p sqrt sign {_INVERSE}"

CONSTANTS = {"pi": mpmath.pi, "e": mpmath.e}
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    **{name: _limited(name, 1e308, _MOST_LOGARITHM) for name in _CIRCULAR.split()},
    **{name: _limited(name, _MOST_LOGARITHM, 1e308) for name in _GROWING.split()},
    **{name: _limited(name, 1e308, 1e308) for name in _SLOW.split()},
    **{name: _limited(name, 1e3, 1e3) for name in ("erf", "erfc")},
    "gamma": _limited("gamma", 1e5, 1e3),
    "abs": abs,
    "cbrt": _real_cube_root,
}
FUNCTIONS |= {"ln": FUNCTIONS["log"]} | {f"arc{n[1:]}": FUNCTIONS[n] for n in _INVERSE.split()}


class Arithmetic(NamedTuple):
    number: Callable[[Any], Any]
    bounded: Callable[[Any], Any]
    operators: dict[type[ast.AST], Callable[[Any, Any], Any]]
    functions: dict[str, Callable[[Any], Any]]


def _on_arrays(name: str) -> Callable[[Any], Any]:
    """NumPy's function, if it has one of that meaning. Its sinc has another."""
    own = getattr(np, "log" if name == "ln" else name, None)
    if isinstance(own, np.ufunc):
        return own
    return np.vectorize(getattr(math, name) if "erf" in name else _in_floats(FUNCTIONS[name]))


def _in_floats(function: Callable[[Any], Any]) -> Callable[[float], float]:
    return lambda x: float(function(mpmath.mpf(x)))


_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.UAdd: operator.add,
    ast.Sub: operator.sub,
    ast.USub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
PRECISE = Arithmetic(mpmath.mpf, bounded, {**_OPERATORS, ast.Pow: power}, FUNCTIONS)
ARRAYS = Arithmetic(
    np.float64, np.asarray, {**_OPERATORS, ast.Pow: np.power}, {n: _on_arrays(n) for n in FUNCTIONS}
)
