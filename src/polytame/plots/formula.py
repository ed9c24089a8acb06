"""A formula above a plot."""

import re
from collections.abc import Sequence

from matplotlib.figure import Figure

from polytame.io.reports.text import wrapped_formula
from polytame.plots.figures import INK

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SIZE, _LINE_WIDTH, _MOST_LINES = 9, 92, 6


def add_formula(figure: Figure, lines: Sequence[str]) -> None:
    """The figure grows to hold it. One that would crowd out the curve is left to the report."""
    if sum(map(len, lines)) < _LINE_WIDTH - 2 * len(lines):
        lines = [", ".join(lines)] if lines else []
    rows = [row for line in lines for row in wrapped_formula(_typeset(line), _LINE_WIDTH)]
    if 0 < len(rows) <= _MOST_LINES:
        figure.set_figheight(figure.get_figheight() + len(rows) * 1.4 * _SIZE / 72)
        style = {"size": _SIZE, "color": INK, "linespacing": 1.4, "parse_math": False}
        figure.suptitle("\n".join(rows), x=0.02, ha="left", **style)


def _typeset(line: str) -> str:
    line = re.sub(r"\^(\d+)", lambda power: power[1].translate(_SUPERSCRIPTS), line)
    return line.replace("*", "·").replace(" -", " −")
