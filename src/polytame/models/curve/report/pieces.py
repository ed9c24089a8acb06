"""What a report says of pieces and their joins: as plain values, and in words."""

from collections import Counter
from typing import Any

import numpy as np

from polytame.functions.axis import Axis
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.io.reports.layout import Cells
from polytame.models.curve.pieces import variable_name
from polytame.models.curve.state import Curve
from polytame.polynomial.basis import Basis

Fields = dict[str, Any]

_MOST_SMOOTH_SHOWN, _MOST_SHOWN, _MOST_LOGARITHMS_SHOWN = 12, 100, 3
_KINDS = {"jump": "jump", "corner": "corner", "smooth": "smooth join"}


def piece_fields(curve: Curve) -> list[Fields]:
    frame, axis = PiecewiseBasis.of(curve.polynomial.frame), curve.axis
    return [
        {
            "interval": [_in_users_x(axis, end) for end in piece.interval],
            "variable": variable_name(axis, piece.warp),
            "in_logarithm": piece.warp is not None,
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
    counts, gaps = Counter(each["kind"] for each in breakpoints), _gaps(breakpoints)
    joins = [_counted(counts[kind], name) for kind, name in _KINDS.items() if counts[kind]]
    joins += [_counted(len(gaps), "gap")] if gaps else []
    logarithms = [
        f"{piece['variable']} from {_span(piece['interval'])}"
        for piece in pieces
        if piece["in_logarithm"]
    ]
    if (extra := len(logarithms) - _MOST_LOGARITHMS_SHOWN) > 0:
        logarithms[_MOST_LOGARITHMS_SHOWN:] = [f"and {extra:,} more"]
    return {"joins": ", ".join(joins), "logarithm": "; ".join(logarithms)}


def table_of(breakpoints: list[Fields]) -> Cells:
    """Smooth joins are left to their count, unless they are few."""
    gaps = _gaps(breakpoints)
    are_few = sum(each["kind"] == "smooth" for each in breakpoints) <= _MOST_SMOOTH_SHOWN
    rows = []
    for index, each in enumerate(breakpoints):
        kind, place = each["kind"], _shown(each["x"])
        if index in gaps:
            rows.append([_span(gaps[index]), "gap with no rows"])
        elif kind == "jump":
            window = f", within {_span(each['window'])}" if each["window"] else ""
            rows.append([place, f"jump of {each['rise']:+.4g}{window}"])
        elif kind == "corner" or (kind == "smooth" and are_few):
            rows.append([place, kind])
    if len(rows) > _MOST_SHOWN:
        rows[_MOST_SHOWN:] = [["...", f"{len(rows) - _MOST_SHOWN:,} more"]]
    return [["breakpoint", "join"], *rows] if rows else []


def _gaps(breakpoints: list[Fields]) -> dict[int, list[Any]]:
    """The ends of each gap, by the position of its first breakpoint."""
    ends = [index for index, each in enumerate(breakpoints) if each["kind"] == "gap"]
    return {
        first: [breakpoints[index]["x"] for index in ends[place : place + 2]]
        for place, first in list(enumerate(ends))[::2]
    }


def _in_users_x(axis: Axis, number: float) -> float | str:
    """Times and long integers are text, since JSON cannot hold them."""
    if axis.is_time or axis.has_integer_origin:
        return axis.show(number)
    return float(axis.values(np.array(number)))


def _polynomial_fields(basis: Basis, coefficients: list[float]) -> Fields:
    fields = {"basis": basis.name, "domain": list(basis.domain), "coefficients": coefficients}
    return fields | ({"nodes": list(basis.nodes)} if basis.nodes else {})


def _shown(x: float | str) -> str:
    return x if isinstance(x, str) else f"{x:.12g}"


def _span(ends: list[Any]) -> str:
    return " to ".join(map(_shown, ends))


def _counted(count: int, name: str) -> str:
    return f"{count:,} {name}{'s' * (count > 1)}"
