"""Whether the rows determine a surface's terms and, if not, which columns are to blame."""

from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array, Indices
from polytame.errors import InputError, Option, warn
from polytame.functions.surface import term_count, term_name
from polytame.rows.surface.rows import SurfaceRows
from polytame.summary.passes import BEYOND_FLOAT64

_GREATEST_ROUNDING = 1e-4  # of a column's range; coarser values are taken to be exact
_NEARLY_COLLINEAR = 1e-2  # of a column's SD is its own: a variance inflation factor of 10,000
_NEGLIGIBLE = 1e-2  # of the largest part in a dependence


def require_rows(rows: SurfaceRows, orders: Indices) -> None:
    if rows.count >= len(orders):
        return
    total, caps = int(orders.sum(axis=1).max()), orders.max(axis=0).tolist()
    lower = max(k for k in range(total) if term_count(k, caps) <= rows.count)
    raise InputError(
        _degree_option(total, caps),
        f" in {len(caps)} columns has {len(orders):,} terms, but there are only {rows.count:,} "
        "rows. Add rows, or use ",
        _degree_option(lower, caps),
        f", which has {term_count(lower, caps):,}.",
    )


def require_independent_columns(rows: SurfaceRows, orders: Indices, factor: Array) -> None:
    """Refuse a column that is constant, or is a linear function of others. Warn if it nearly is."""
    places = np.flatnonzero(orders.sum(axis=1) == 1)
    columns = orders[places].argmax(axis=1)
    triangle = np.asarray(np.linalg.qr(factor[:, [0, *places]], mode="r"))
    half_widths = np.diff(rows.intervals)[:, 0] / 2
    rounding = min(float(np.sum((rows.roundings / half_widths)[columns])), _GREATEST_ROUNDING)
    least = (4 * rounding + 1 / BEYOND_FLOAT64) * abs(triangle[0, 0])
    for j, column in enumerate(columns, 1):
        own, spread = abs(triangle[j, j]), float(np.hypot.reduce(np.abs(triangle[1 : j + 1, j])))
        if spread <= least:
            raise InputError(
                f"Column {rows.names[column]!r} has the same value in every row, so its effect "
                "cannot be found. Leave it out."
            )
        if own > max(least, _NEARLY_COLLINEAR * spread):
            continue
        involved = [*columns[_partners(triangle[1:, 1:], j - 1)], column]
        listed = _listed([rows.names[k] for k in involved])
        relation = f"{rows.names[column]!r} is a linear function of the " + (
            "other" if len(involved) == 2 else "others"
        )
        if own <= least:
            raise InputError(
                f"Columns {listed} are collinear: {relation}, so their effects cannot be told "
                "apart. Leave one of them out."
            )
        if column in rows.doubted:
            continue
        rows.doubted.add(column)
        warn(
            f"Columns {listed} are nearly collinear: {relation} to within {own / spread:.1e} of "
            "its spread. The surface is known only near the rows. Consider leaving one out."
        )


def require_full_rank(
    rows: SurfaceRows, orders: Indices, factor: Array, amplification: float
) -> None:
    require_independent_columns(rows, orders, factor)
    if amplification <= BEYOND_FLOAT64:
        return
    total, caps = int(orders.sum(axis=1).max()), orders.max(axis=0).tolist()
    counts = rows.distinct(total + 1)
    possible = [min(cap, count - 1) for cap, count in zip(caps, counts, strict=True)]
    for name, cap, count in zip(rows.names, caps, counts, strict=True):
        if count <= cap:
            raise InputError(
                _degree_option(total, caps),
                f" needs {cap + 1} distinct values of {name!r}, but there are {count}. Use ",
                _degree_option(max(possible), possible),
                ".",
            )
    pivots = np.abs(factor.diagonal())
    lost = int(np.argmax(pivots <= max(pivots[0] / BEYOND_FLOAT64, pivots.min())))
    involved = np.flatnonzero(orders[[*_partners(factor, lost), lost]].any(axis=0))
    raise InputError(
        "The rows cannot determine ",
        _degree_option(total, caps),
        f": at them, the term {term_name(orders[lost], rows.names)} is a combination of earlier "
        f"terms in {_listed([rows.names[k] for k in involved])}. Too few of the points differ, or "
        "they lie along a curve. Spread them out, or use ",
        _degree_option(int(orders[lost].sum()) - 1, caps),
        ".",
    )


def well_determined(factor: Array) -> int:
    """How many of the leading terms keep half their digits."""
    pivots = np.abs(factor.diagonal())
    return int(np.append(pivots * BEYOND_FLOAT64**0.5 > pivots[0], False).argmin())


def _partners(triangle: Array, j: int) -> Indices:
    """The earlier terms that term j is made of."""
    weights = np.linalg.solve(triangle[:j, :j], triangle[:j, j])
    parts = np.abs(weights) * np.linalg.norm(triangle[:j, :j], axis=0)
    return np.flatnonzero(parts > _NEGLIGIBLE * parts.max(initial=0.0))


def _degree_option(total: int, caps: Sequence[int]) -> Option:
    if min(caps) >= total:
        return Option("degree", total)
    return Option("degree", [min(cap, total) for cap in caps])


def _listed(names: Sequence[str]) -> str:
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last
