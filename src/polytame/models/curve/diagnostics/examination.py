"""All the checks of a curve against its rows."""

import numpy as np

from polytame.kernels.blas import serial_blas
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
    kept = kept_rows(curve)
    if (rows := rows or kept) is None:
        return saved or Findings()
    judge, influential = RowJudge(curve), []
    is_counted = np.ones(rows.chunk.y.size, bool)
    for start in range(0, is_counted.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        judged = judge.judged(rows.taking(block))
        if curve.outliers.size and rows.positions is None:
            is_counted[block] = judged.codes != OUTLIER
        for row in np.flatnonzero(np.isin(judged.codes, (INFLUENTIAL, HIGH_LEVERAGE))).tolist():
            pull = float(judged.pulls[row]) if judged.codes[row] == INFLUENTIAL else None
            influential.append((start + row, float(judged.leverages[row]), pull))
    named = None
    if (positions := rows.positions) is not None:
        is_counted &= ~np.isin(positions, curve.outliers)
        if has_leverages(curve):
            named = [InfluentialRow(int(positions[row]), h, pull) for row, h, pull in influential]
    # Sorting many rows takes long, and is in vain if the sample has no replicates.
    may_repeat = kept is None or np.unique(kept.chunk.x).size < kept.chunk.x.size
    return Findings(
        lack_of_fit(curve, rows.chunk.taking(is_counted), positions is None)
        if may_repeat
        else None,
        named,
        saved.contradicted_shapes if saved else contradicted_shapes(curve),
    )
