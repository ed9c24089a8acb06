"""Formulas in x as functions. They are built from a syntax tree, and no text is run as Python."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import mpmath
import numpy as np

from polytame.errors import InputError
from polytame.series.expression.arithmetic import ARRAYS, CONSTANTS, PRECISE, Arithmetic
from polytame.series.expression.tokens import DEPTH_LIMIT, TOO_DEEP, checked_tokens, is_number

_Formula = Callable[[Any], Any]


def parse(text: str) -> _Formula:
    """Turn a formula into a function of x, which works at mpmath's current precision.

    Examples
    --------
    >>> float(parse("-x^2 + 2^-1")(3))
    -8.5
    """
    formula = _formula(text, "x", PRECISE)
    return lambda x: formula(mpmath.mpmathify(x))


def parse_for_arrays(text: str, faults: Literal["raise", "ignore"] = "raise") -> _Formula:
    """Like `parse`, but an array is evaluated at once in float64, and by default raises on faults.

    Examples
    --------
    >>> parse_for_arrays("-x^2 + 2^-1")(np.array([1.0, 3.0]))
    array([-0.5, -8.5])
    """
    precise, quick = parse(text), _formula(text, "x", ARRAYS)

    def evaluate(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return precise(x)
        with np.errstate(all=faults):
            return np.broadcast_to(quick(x), x.shape)

    return evaluate


@dataclass(frozen=True, repr=False)
class Constant:
    """A formula without x, such as pi/4, that mpmath evaluates anew at each precision."""

    text: str

    def __post_init__(self) -> None:
        _formula(self.text, None, PRECISE)

    def _mpmath_(self, precision: int, rounding: str) -> Any:
        return _formula(self.text, None, PRECISE)(None)

    def __repr__(self) -> str:
        return self.text


def _formula(text: str, variable: str | None, arithmetic: Arithmetic) -> _Formula:
    tokens = checked_tokens(text, variable)
    # Python would round a number to float64, so it is shown the number's position instead.
    source = " ".join(str(k) if is_number(token) else token for k, token in enumerate(tokens))
    try:
        tree = ast.parse(source.replace("^", "**"), mode="eval")
    except (RecursionError, MemoryError):  # how the parser says that its stack is full
        raise InputError(TOO_DEEP) from None

    def build(node: ast.expr, depth: int) -> _Formula:
        if depth > DEPTH_LIMIT:
            raise InputError(TOO_DEEP)
        match node:
            case ast.Constant(int(position)):
                return lambda x: arithmetic.number(tokens[position])
            case ast.Name(name) if name == variable:
                return lambda x: x
            case ast.Name(name) if name in CONSTANTS:
                return lambda x: arithmetic.number(+CONSTANTS[name])
            case ast.Call(ast.Name(name), [argument], []):
                function, inner = arithmetic.functions[name], build(argument, depth + 1)
                return lambda x: function(inner(x))
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                combine, inner = arithmetic.operators[type(sign)], build(operand, depth + 1)
                return lambda x: combine(0, inner(x))
            case ast.BinOp():
                return chain(node, depth)
        raise InputError("The expression is not a formula.")

    def chain(node: ast.expr, depth: int) -> _Formula:
        """A long sum is a deep tree that leans left. A loop follows it where recursion cannot."""
        steps = []
        while isinstance(node, ast.BinOp):
            right = build(node.right, depth + isinstance(node.op, ast.Pow))
            steps.append((arithmetic.operators[type(node.op)], right))
            node = node.left
        first = build(node, depth)
        steps.reverse()

        def evaluate(x: Any) -> Any:
            value = first(x)
            for combine, right in steps:
                value = arithmetic.bounded(combine(value, right(x)))
            return value

        return evaluate

    return build(tree.body, 0)
