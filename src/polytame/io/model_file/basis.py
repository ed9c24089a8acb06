"""The record of a basis: that of one polynomial, or those of pieces and their joins."""

import itertools
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from polytame.arrays import EPSILON, Domain
from polytame.functions.factor import HIGHEST_DEGREE
from polytame.functions.pieces.basis import (
    MOST_PIECES,
    CurveBasis,
    Join,
    JoinKind,
    PieceBasis,
    PiecewiseBasis,
)
from polytame.functions.warps import Logarithm
from polytame.io.model_file.schema import Record, one_of, parsed, require
from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.checks import checked_domain


class _PieceRecord(Struct):
    interval: Domain
    basis: Basis
    warp: Record | None
    is_bridge: bool


class _JoinRecord(Struct):
    kind: JoinKind
    window: Domain | None


class _PiecewiseRecord(Struct):
    pieces: Annotated[tuple[_PieceRecord, ...], Meta(min_length=1, max_length=MOST_PIECES)]
    joins: tuple[_JoinRecord, ...]


def basis_from(values: Record) -> CurveBasis:
    if "pieces" not in values:
        return _checked(parsed(values, Basis))
    record = parsed(values, _PiecewiseRecord)
    pieces = tuple(map(_piece_from, record.pieces))
    require(len(record.joins) == len(pieces) - 1, "joins")
    for (left, right), join in zip(itertools.pairwise(pieces), record.joins, strict=True):
        require(left.interval[1] == right.interval[0], "interval")
        if join.window is not None:
            require(join.window[0] <= right.interval[0] <= join.window[1], "window")
    return PiecewiseBasis(pieces, tuple(Join(join.kind, join.window) for join in record.joins))


def _piece_from(record: _PieceRecord) -> PieceBasis:
    warp = None if record.warp is None else one_of(record.warp, [Logarithm])
    require(warp is None or warp.rises, "warp")
    piece = PieceBasis(
        checked_domain(record.interval), _checked(record.basis), warp, record.is_bridge
    )
    # Another machine's logarithm may differ in the last place.
    ends, slack = piece.variable(np.array(piece.interval)), 0.0 if warp is None else 8 * EPSILON
    require(np.allclose(ends, piece.basis.domain, rtol=slack, atol=0.0), "domain")
    return piece


def _checked(basis: Basis) -> Basis:
    nodes = basis.nodes
    require(basis.name in (*BASES, "newton") and 0 <= basis.degree <= HIGHEST_DEGREE, "basis")
    require(len(nodes) == basis.size * (basis.name == "newton"), "nodes")
    require(len(set(nodes) - {0}) == np.count_nonzero(nodes), "nodes")  # only 0 may be multiple
    checked_domain(basis.domain)
    return basis
