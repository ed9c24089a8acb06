"""What a report says of pieces and their joins: as plain values, and in words."""

import math
from collections import Counter
from typing import Any

import numpy as np

from polytame.functions.axis import Axis, rounded_date
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.io.reports.layout import Cells
from polytame.models.curve.pieces import variable_name
from polytame.models.curve.state import Curve
from polytame.polynomial.basis import Basis

Fields = dict[str, Any]

_MOST_SMOOTH_SHOWN, _MOST_SHOWN, _MOST_SPANS_SHOWN = 12, 100, 4
_DIGITS = 5  # of the width of the pieces beside a breakpoint
_DATES_APART = 10  # that are told apart within such a piece, at the least
_KINDS = {"jump": "jump", "corner": "corner", "smooth": "smooth join"}


def piece_fields(curve: Curve) -> list[Fields]:
    frame, axis = PiecewiseBasis.of(curve.polynomial.frame), curve.polynomial_axis
    return [
        {
            "interval": [_in_users_x(axis, end) for end in piece.interval],
            "variable": variable_name(axis, piece.warp),
            "in_logarithm": piece.warp is not None,
            "is_bridge": piece.is_bridge,
            "polynomial": _polynomial_fields(piece.basis, own.tolist()),
        }
        for piece, own in frame.split(curve.polynomial.coefficients)
    ]


def breakpoint_fields(curve: Curve) -> list[Fields]:
    frame, axis = PiecewiseBasis.of(curve.polynomial.frame), curve.axis
    if not frame.joins:
        return []
    x = frame.breakpoints
    rises = curve.polynomial(np.nextafter(x, np.inf)) - curve.polynomial(x)
    return [
        {
            "x": _in_users_x(axis, at),
            "kind": join.kind,
            "rise": rise if join.kind == "jump" else None,
            "window": join.window and [_in_users_x(axis, end) for end in join.window],
        }
        for at, rise, join in zip(x.tolist(), rises.tolist(), frame.joins, strict=True)
    ]


def facts_of_pieces(pieces: list[Fields], breakpoints: list[Fields]) -> dict[str, str]:
    counts = Counter(each["kind"] for each in breakpoints)
    joins = [_counted(counts[kind], name) for kind, name in _KINDS.items() if counts[kind]]
    gaps = [_span(piece["interval"]) for piece in pieces if piece["is_bridge"]]
    logarithms = [
        f"{piece['variable']} from {_span(piece['interval'])}"
        for piece in pieces
        if piece["in_logarithm"]
    ]
    return {
        "joins": ", ".join(joins),
        "gaps bridged": _first(gaps),
        "logarithm": _first(logarithms),
    }


def table_of(pieces: list[Fields], breakpoints: list[Fields], is_dated: bool) -> Cells:
    """Smooth joins are left to their count, unless they are few. Gaps are among the facts."""
    are_few = sum(each["kind"] == "smooth" for each in breakpoints) <= _MOST_SMOOTH_SHOWN
    rows = [["breakpoint", "join", "rise", "within"]]
    for index, each in enumerate(breakpoints):
        if each["kind"] in ("jump", "corner") or (each["kind"] == "smooth" and are_few):
            digits = _digits(each, pieces[index : index + 2])
            rise = "" if each["rise"] is None else f"{each['rise']:+.4g}"
            window = _span(each["window"] or [], digits)
            at = _rough_date(each, pieces[index : index + 2]) if is_dated else each["x"]
            rows.append([_shown(at, digits), each["kind"], rise, window])
    width = 4 if any(row[2] for row in rows[1:]) else 2
    if (extra := len(rows) - 1 - _MOST_SHOWN) > 0:
        rows[-extra:] = [[f"and {extra:,} more", "", "", ""]]
    return [row[:width] for row in rows] if rows[1:] else []


def _digits(breakpoint: Fields, neighbours: list[Fields]) -> int:
    """Enough to tell it from the breakpoints beside it, and the ends of its window apart."""
    if isinstance(x := breakpoint["x"], str):
        return 0
    steps = [np.ptp(piece["interval"]) / 10**_DIGITS for piece in neighbours]
    steps += [np.ptp(breakpoint["window"]) / 10] if breakpoint["window"] else []
    step = max(min(steps), math.ulp(x))
    return max(math.ceil(math.log10(max(abs(x) / step, 1.0))), _DIGITS)


def _rough_date(breakpoint: Fields, neighbours: list[Fields]) -> str:
    """No finer than its window, or the pieces beside it, call for."""

    def seconds(ends: list[str]) -> float:
        return float((np.datetime64(ends[1]) - np.datetime64(ends[0])) / np.timedelta64(1, "s"))

    steps = [seconds(piece["interval"]) / _DATES_APART for piece in neighbours]
    steps += [seconds(breakpoint["window"]) / 2] if breakpoint["window"] else []
    return rounded_date(np.datetime64(breakpoint["x"]), min(steps))


def _first(spans: list[str]) -> str:
    extra = len(spans) - _MOST_SPANS_SHOWN
    return "; ".join(spans[:_MOST_SPANS_SHOWN]) + f"; and {extra:,} more" * (extra > 0)


def _in_users_x(axis: Axis, number: float) -> float | str:
    """Times and long integers are text, since JSON cannot hold them."""
    if axis.is_time or axis.has_integer_origin:
        return axis.show(number)
    return float(axis.values(np.array(number)))


def _polynomial_fields(basis: Basis, coefficients: list[float]) -> Fields:
    fields = {"basis": basis.name, "domain": list(basis.domain), "coefficients": coefficients}
    return fields | ({"nodes": list(basis.nodes)} if basis.nodes else {})


def _shown(x: float | str, digits: int) -> str:
    return x if isinstance(x, str) else f"{x:.{digits}g}"


def _span(ends: list[Any], digits: int = 12) -> str:
    return " to ".join(_shown(end, digits) for end in ends)


def _counted(count: int, name: str) -> str:
    return f"{count:,} {name}{'s' * (count > 1)}"
