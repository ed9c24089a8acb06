"""What the writers of all languages share: precedence, signs, inputs, names and comments."""

import re
from collections import Counter
from collections.abc import Callable

from polytame.io.export import tree
from polytame.io.export.tree import Expression, Horner, Number, Variable, apply, minus, over, plus

COMPARISON, SUM, PRODUCT, ATOM = range(4)
Spelling = tuple[str, int]  # text, and how tightly it binds
Quote = Callable[[str], str]

_PRECEDENCE = dict.fromkeys(["<", "<=", ">"], COMPARISON)
_PRECEDENCE |= {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}
_NESTING = 48  # brackets; Excel allows 64 levels, and SQLite's parser not many more
_UNITS = {"dates": ", in seconds since 1970-01-01 UTC", "durations": ", in seconds"}
_UNITS |= {"labels": ", a category"}
# Where a backslash goes, to split a trigraph or the mark of a block comment.
_COMMENT_SYNTAX = re.compile(r"(?<=\?)(?=\?)|(?<=\*)(?=/)|(?<=/)(?=\*)")


class Writer:
    """A language gives templates for its functions, and overrides what it spells differently."""

    functions: dict[str, str]
    refusal: str
    to_float = "{}"
    numbered = "{}{}"

    def __init__(self, places: dict[Variable, str]) -> None:
        self.places = places  # the variable, column or cell that holds each input
        self._uses = Counter(places.values())

    def text(self, node: Expression, at_least: int = COMPARISON) -> str:
        """The node, in brackets unless it binds at least so tightly."""
        text, precedence = self.spell(node)
        return text if precedence >= at_least else f"({text})"

    def spell(self, node: Expression) -> Spelling:
        match node:
            case str() | None:
                return self.refusal if node is None else node, ATOM
            case Number(value) if value < 0:
                return "-" + self.text(node._replace(value=-value), ATOM), PRODUCT
            case Number(value, every_digit):
                return self.magnitude(abs(float(value)), every_digit)
            case tree.Operation(operator, operands) if operator in _PRECEDENCE:
                level, (first, *rest) = _PRECEDENCE[operator], operands
                texts = [self.text(first, level), *(self.text(item, level + 1) for item in rest)]
                return self.joint(operator).join(texts), level
            case tree.Operation(function, operands):
                return self.functions[function].format(*map(self.text, operands)), ATOM
            case tree.Cases():
                return self.spell(node.bisected())
            case Variable():
                return self.spell(self.input(node))
        assert not isinstance(node, tree.Tabular)
        return self.spell(self.compound(node))

    def magnitude(self, value: float, every_digit: bool) -> Spelling:
        return repr(value), ATOM

    def joint(self, operator: str) -> str:
        return f" {operator} "

    def input(self, x: Variable) -> Expression:
        if not x.is_integer:
            return over(minus(self.to_float.format(self.places[x]), x.origin), x.unit)
        # Two parts that float64 holds exactly, so that an x which comes as a float is right too.
        size = abs(x.origin) - (x.origin == -(2**63))  # 2⁶³ is not a 64-bit integer
        rest = abs(x.origin) - size + size % 2 ** max(size.bit_length() - 53, 0)
        parts = [str(part) for part in (abs(x.origin) - rest, rest) if part]
        difference = apply("-" if x.origin > 0 else "+", self.places[x], *parts)
        return self.to_float.format(self.text(difference))

    def compound(self, node: tree.Compound) -> Expression:
        """The node in simpler terms, for languages that have neither variables nor loops."""
        if isinstance(node, tree.Chebyshev):
            return plus(self.cosines(node), node.coefficients[0])
        return node.value if isinstance(node, tree.Named) else _nested(node)

    def cosines(self, series: tree.Chebyshev) -> Expression:
        """Σ cₖ·Tₖ(t) from k = 1, with no loop.

        Tₖ(t) = cos(k·acos s)·cosh(k·acosh max(1, |t|)), where s is t cut off at ±1.
        """
        raise NotImplementedError

    def fresh(self, name: str) -> str:
        """A name for a variable, numbered from its second use on."""
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self.numbered.format(name, self._uses[name])


def _nested(horner: Horner) -> Expression:
    """Horner's rule as one expression, in runs short enough for any parser."""
    coefficients, factors = horner
    if len(coefficients) > _NESTING:
        split = len(coefficients) % _NESTING or _NESTING  # a short head repeats few factors
        head = Horner(coefficients[:split], factors[: split - 1])
        tail = Horner(coefficients[split:], factors[split:])
        return plus(apply("*", tail, *sum(factors[:split], ())), head)
    value = coefficients[-1]
    for coefficient, step in zip(coefficients[-2::-1], factors[::-1], strict=True):
        value = plus(apply("*", value, *step), coefficient)
    return value


def _commented(label: str) -> str:
    """The user's text on one line that is safe in any comment."""
    return _COMMENT_SYNTAX.sub(r"\\", repr(label))


def prose(formula: tree.Formula, refusal: str, quote: Quote = _commented) -> list[str]:
    inputs = [f"{x.symbol} = {quote(x.label)}{_UNITS.get(x.kind, '')}" for x in formula.inputs]
    result = f"It gives {quote(formula.label)} from"
    lines = [f"{result} {' and '.join(inputs)}."]
    if len(inputs) > 2:
        lines = [f"{result}:", *(f"  {each};" for each in inputs[:-1]), f"  {inputs[-1]}."]
    return [*(each.format(refusal) for each in formula.description), *formula.remarks, *lines]
