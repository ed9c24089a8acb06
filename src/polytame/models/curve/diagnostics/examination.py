"""All the checks of a curve against its rows."""

import functools

import numpy as np

from polytame.kernels.blas import serial_blas
from polytame.kernels.threads import map_parts
from polytame.models.curve.diagnostics.contradictions import contradicted_shapes
from polytame.models.curve.diagnostics.findings import Findings, InfluentialRow
from polytame.models.curve.diagnostics.lack_of_fit import lack_of_fit
from polytame.models.curve.diagnostics.residuals import (
    HIGH_LEVERAGE,
    INFLUENTIAL,
    OUTLIER,
    RowJudge,
    has_leverages,
)
from polytame.models.curve.diagnostics.rows import PlacedRows, kept_rows
from polytame.models.curve.state import Curve, Diagnostics

_BLOCK = 2**15  # rows at a time, whose working arrays stay in the cache


@serial_blas()
def findings_of(curve: Curve, rows: PlacedRows | None = None) -> Findings:
    """From all the `rows` if they are given, or else from those kept, or as they were saved."""
    saved = curve.evidence.findings if isinstance(curve.evidence, Diagnostics) else None
    if (rows := rows or kept_rows(curve)) is None:
        return saved or Findings()
    chunk, positions, named = rows.chunk, rows.positions, None
    judge = RowJudge(curve)
    if positions is None:
        if curve.outliers.size:
            chunk = chunk.taking(judge.judged(rows).codes != OUTLIER)
    else:
        if curve.outliers.size:
            chunk = chunk.taking(~np.isin(positions, curve.outliers))
        if has_leverages(curve):
            named = _influential_rows(judge, rows)
    return Findings(
        lack_of_fit(curve, chunk, positions is None),
        named,
        saved.contradicted_shapes if saved else contradicted_shapes(curve),
    )


def _influential_rows(judge: RowJudge, rows: PlacedRows) -> list[InfluentialRow]:
    blocks = [rows.taking(slice(at, at + _BLOCK)) for at in range(0, rows.chunk.y.size, _BLOCK)]
    return [row for found in map_parts(functools.partial(_among, judge), blocks) for row in found]


def _among(judge: RowJudge, rows: PlacedRows) -> list[InfluentialRow]:
    assert rows.positions is not None
    judged = judge.judged(rows)
    return [
        InfluentialRow(
            int(rows.positions[row]),
            float(judged.leverages[row]),
            float(judged.pulls[row]) if judged.codes[row] == INFLUENTIAL else None,
        )
        for row in np.flatnonzero((judged.codes == INFLUENTIAL) | (judged.codes == HIGH_LEVERAGE))
    ]
