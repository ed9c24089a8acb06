"""Formulas in x, parsed as mathematics and evaluated by mpmath. No text is run as Python."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import mpmath
import numpy as np

from polytame.errors import InputError
from polytame.series.expression.arithmetic import ARRAYS, CONSTANTS, FUNCTIONS, PRECISE, Arithmetic

LENGTH_LIMIT, DEPTH_LIMIT = 2_000, 50

_Formula = Callable[[Any], Any]
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z_]\w*|\*\*|\S", re.ASCII)
_TYPESET = str.maketrans({"−": "-", "×": "*", "·": "*", "÷": "/", "π": "pi", "\xa0": " "})
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS = {"*": operator.mul, "/": operator.truediv}


def parse(text: str) -> _Formula:
    """Turn a formula into a function of x, which works at mpmath's current precision.

    Examples
    --------
    >>> float(parse("-x^2 + 2^-1")(3))
    -8.5
    """
    formula = _Parser(text, variable="x").whole()
    return lambda x: formula(mpmath.mpmathify(x))


def parse_for_arrays(text: str) -> _Formula:
    """Like `parse`, but an array is evaluated at once in float64, and raises where that fails.

    Examples
    --------
    >>> parse_for_arrays("-x^2 + 2^-1")(np.array([1.0, 3.0]))
    array([-0.5, -8.5])
    """
    precise, quick = parse(text), _Parser(text, "x", ARRAYS).whole()

    def evaluate(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return precise(x)
        with np.errstate(all="raise"):
            return np.broadcast_to(quick(x), x.shape)

    return evaluate


@dataclass(frozen=True, repr=False)
class Constant:
    """A formula without x, such as pi/4, that mpmath evaluates anew at each precision."""

    text: str

    def __post_init__(self) -> None:
        _Parser(self.text, variable=None).whole()

    def _mpmath_(self, precision: int, rounding: str) -> Any:
        return _Parser(self.text, variable=None).whole()(None)

    def __repr__(self) -> str:
        return self.text


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str, variable: str | None, arithmetic: Arithmetic = PRECISE) -> None:
        if len(text) > LENGTH_LIMIT:
            raise InputError(
                f"The expression has {len(text):,} characters; the limit is {LENGTH_LIMIT:,}."
            )
        self._tokens = ["", *reversed(_TOKEN.findall(text.translate(_TYPESET)))]
        self._variable, self._arithmetic, self._depth = variable, arithmetic, 0

    def whole(self) -> _Formula:
        formula = self._sum()
        self._expect("")
        return formula

    def _sum(self) -> _Formula:
        return self._chain(_SUMS, lambda: self._chain(_PRODUCTS, self._signed))

    def _chain(self, operators: dict[str, Any], operand: Callable[[], _Formula]) -> _Formula:
        first, rest = operand(), []
        while self._tokens[-1] in operators:
            rest.append((operators[self._tokens.pop()], operand()))

        def evaluate(x: Any) -> Any:
            value = first(x)
            for combine, other in rest:
                value = self._arithmetic.bounded(combine(value, other(x)))
            return value

        return evaluate if rest else first

    def _signed(self) -> _Formula:
        self._depth += 1
        if self._depth > DEPTH_LIMIT:
            raise InputError(f"The expression is nested more than {DEPTH_LIMIT} deep.")
        if self._tokens[-1] in _SUMS:
            sign, operand = _SUMS[self._tokens.pop()], self._signed()
            self._depth -= 1
            return lambda x: sign(0, operand(x))
        formula = self._power()
        self._depth -= 1
        return formula

    def _power(self) -> _Formula:
        base = self._atom()
        if self._tokens[-1] not in ("^", "**"):
            return base
        self._tokens.pop()
        exponent = self._signed()
        return lambda x: self._arithmetic.power(base(x), exponent(x))

    def _atom(self) -> _Formula:
        token = self._tokens[-1]
        if token == "(":
            return self._bracketed()
        if re.match(r"\.?[0-9]", token):
            if len(token.lower().partition("e")[2].lstrip("+-0")) > 4:
                raise InputError(f"The exponent of {token[:30]} is above the limit of 9999.")
            self._tokens.pop()
            return lambda x: self._arithmetic.number(token)
        if not token.isidentifier():
            self._refuse("a number, a name or '('")
        self._tokens.pop()
        if token == self._variable:
            return lambda x: x
        if token in CONSTANTS:
            return lambda x: self._arithmetic.number(+CONSTANTS[token])
        if token not in FUNCTIONS:
            names = ", ".join(filter(None, [self._variable, *CONSTANTS, *FUNCTIONS]))
            raise InputError(f"The name {token[:30]!r} is not known here. Use {names}.")
        argument = self._bracketed()
        return lambda x: self._arithmetic.functions[token](argument(x))

    def _bracketed(self) -> _Formula:
        self._expect("(")
        inside = self._sum()
        self._expect(")")
        return inside

    def _expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            closing = repr(token) if token else "its end"
            self._refuse(closing if token == "(" else f"an operator (2*x, not 2x) or {closing}")
        self._tokens.pop()

    def _refuse(self, needed: str) -> NoReturn:
        found = f"has {self._tokens[-1][:30]!r}" if self._tokens[-1] else "ends"
        raise InputError(f"The expression {found} where it needs {needed}.")
