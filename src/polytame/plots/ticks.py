"""Keep tick labels clear of each other."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator

_POINTS_PER_INCH = 72
_LINE = 1.3  # from one line of text to the next, in the font's size
_GAP = 0.2  # between labels, in their height
_MOST_ROUNDS = 4


def text_room(texts: Iterable[str], size: str = "small") -> tuple[float, float]:
    """The width of the widest text and the height of a line, in inches."""
    font = FontProperties(size=size)
    widths = (text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts)
    line = _LINE * font.get_size_in_points()
    return max(widths, default=0.0) / _POINTS_PER_INCH, line / _POINTS_PER_INCH


def thin_ticks(figure: Figure, scales: Iterable[Any]) -> None:
    """Lay the figure out, and drop ticks from these axes until no labels meet."""
    crowded = list(scales)
    for _ in range(_MOST_ROUNDS):  # fewer ticks may change the layout, and the format of dates
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        if not [axis for axis in crowded if _thinned(axis)]:
            return


def _thinned(axis: Any) -> bool:
    """Keep every second tick, or every third and so on, with zero, if their labels need that."""
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    shown = [(at, text.get_window_extent()) for at, text in ticks if low <= at <= high]
    places, boxes = [at for at, _ in shown], [box.padded(_GAP * box.height) for _, box in shown]
    anchor = places.index(0) if 0 in places else 0
    for stride in range(1, len(boxes) + 1):
        kept = slice(anchor % stride, None, stride)
        if not any(first.overlaps(second) for first, second in pairwise(boxes[kept])):
            if stride > 1:
                axis.set_major_locator(FixedLocator(places[kept]))
            return stride > 1
    return False
