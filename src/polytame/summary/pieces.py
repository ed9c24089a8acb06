"""Each piece's rows in that piece's basis, with all the pieces served by the same passes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows
from polytame.rows.rows import Merge, Task, added
from polytame.summary import passes
from polytame.summary.streamed import SummarisedRows
from polytame.summary.summary import CurveSummary

Found = dict[int, tuple[int, Array]]  # for each piece that has rows, their count and a result


def summarise_pieces(
    rows: CurveRows, basis: PiecewiseBasis, smoothed: bool = False
) -> list[CurveSummary]:
    """`passes.summarise` for each piece, in its own variable. All have the offset of the rows.

    One pass gathers moments, and a second does QR on any pieces for which they fall short.
    The summary of a piece with no rows is all zeros.
    """
    if isinstance(rows, SummarisedRows) and rows.piece_summaries is not None:
        return rows.piece_summaries(basis)
    assert passes.can_reread(rows)
    bases = {index: piece.basis for index, piece in enumerate(basis.pieces)}
    summaries: dict[int, CurveSummary] = {}
    left = bases
    if rows.count * basis.degree**2 > passes.QUICK_QR_WORK:
        tasks = {
            index: partial(passes.moments_of, rows.scaling, own.domain, own.degree)
            for index, own in bases.items()
        }
        found = _reduced(rows, basis, tasks, added)
        for index, (count, sums) in found.items():
            # The cost of QR is that of all the rows, so each piece is judged at their count.
            own = replace(rows, domain=bases[index].domain)
            if summary := passes.trusted_moments(own, sums, smoothed):
                summaries[index] = replace(summary, rows=count)
        left = {index: bases[index] for index in found if index not in summaries}
    tasks = {index: partial(passes.triangle_in, rows.scaling, own) for index, own in left.items()}
    triangles = _reduced(rows, basis, tasks, passes.merge_triangles) if tasks else {}
    for index in bases.keys() - summaries.keys():
        size = bases[index].degree + 2
        count, triangle = triangles.get(index) or (0, np.zeros((size, size)))
        summaries[index] = CurveSummary.of_triangle(triangle, count, bases[index], rows.offset)
    return [summaries[index] for index in bases]


def level_summary(summaries: Sequence[CurveSummary]) -> CurveSummary:
    """All the pieces' rows at degree 0, which gives their mean and their total sum of squares."""
    levels = [summary.truncated(0) for summary in summaries]
    triangle = np.asarray(np.linalg.qr(np.vstack([each.triangle for each in levels]), mode="r"))
    count = sum(each.rows for each in levels)
    return CurveSummary.of_triangle(triangle, count, levels[0].basis, levels[0].offset)


def _reduced(
    rows: CurveRows, basis: PiecewiseBasis, tasks: Mapping[int, Task[Array]], merge: Merge[Array]
) -> Found:
    return rows.chunks.reduce(partial(_on_pieces, basis, tasks), partial(_merged, merge))


def _on_pieces(basis: PiecewiseBasis, tasks: Mapping[int, Task[Array]], chunk: Chunk) -> Found:
    found = {}
    for index, positions in basis.shared_out(chunk.x):
        if index in tasks:
            (x,), y, weights, *_ = chunk.taking(positions)
            own = Chunk((basis.pieces[index].variable(x),), frozen(y), frozen(weights))
            found[index] = y.size, tasks[index](own)
    return found


def _merged(merge: Merge[Array], parts: Sequence[Found]) -> Found:
    gathered = defaultdict(list)
    for part in parts:
        for index, result in part.items():
            gathered[index].append(result)
    return {
        index: (sum(count for count, _ in results), merge([result for _, result in results]))
        for index, results in gathered.items()
    }
