"""The words and signs of a formula, checked so that an error can name the one at fault."""

import re

from polytame.errors import InputError
from polytame.series.expression.arithmetic import CONSTANTS, FUNCTIONS

LENGTH_LIMIT, DEPTH_LIMIT = 2_000, 50
TOO_DEEP = f"The expression is nested more than {DEPTH_LIMIT} deep."

_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z_]\w*|\*\*|\S", re.ASCII)
_TYPESET = str.maketrans({"−": "-", "×": "*", "·": "*", "÷": "/", "π": "pi", "\xa0": " "})
_OPERATORS = ("+", "-", "*", "/", "^", "**")


def is_number(token: str) -> bool:
    return bool(re.match(r"\.?[0-9]", token))


def checked_tokens(text: str, variable: str | None) -> list[str]:
    """Numbers, known names, operators and brackets, each of which may follow the one before."""
    if len(text) > LENGTH_LIMIT:
        raise InputError(
            f"The expression has {len(text):,} characters; the limit is {LENGTH_LIMIT:,}."
        )
    tokens, brackets = _TOKEN.findall(text.translate(_TYPESET)), 0
    for previous, token in zip(["(", *tokens], [*tokens, ""], strict=True):
        if previous in FUNCTIONS:
            _require(token == "(", token, "'('")
        elif previous in ("(", *_OPERATORS):
            _check_operand(token, variable)
        else:
            closer, name = (")", "')'") if brackets else ("", "its end")
            _require(token in (*_OPERATORS, closer), token, f"an operator (2*x, not 2x) or {name}")
        brackets += (token == "(") - (token == ")")
        if brackets > DEPTH_LIMIT:
            raise InputError(TOO_DEEP)
    return tokens


def _check_operand(token: str, variable: str | None) -> None:
    if is_number(token):
        if len(token.lower().partition("e")[2].lstrip("+-0")) > 4:
            raise InputError(f"The exponent of {token[:30]} is above the limit of 9999.")
    elif not token.isidentifier():
        _require(token in ("(", "+", "-"), token, "a number, a name or '('")
    elif token not in (names := [*filter(None, [variable]), *CONSTANTS, *FUNCTIONS]):
        raise InputError(f"The name {token[:30]!r} is not known here. Use {', '.join(names)}.")


def _require(fits: bool, token: str, needed: str) -> None:
    if not fits:
        found = f"has {token[:30]!r}" if token else "ends"
        raise InputError(f"The expression {found} where it needs {needed}.")
