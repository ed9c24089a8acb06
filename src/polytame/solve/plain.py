"""Plain least squares, to the last digit wherever rounding could matter."""

import math

from polytame.errors import InputError, Option
from polytame.kernels.solvers.dense import invert
from polytame.rows.curve import CurveRows
from polytame.solve.solution import Solution, noise_variance
from polytame.summary import passes

QUICK_REFINING_WORK = 2**16  # so little that every fit of this size is refined


def solve_plain(rows: CurveRows, degree: int) -> Solution:
    streamed = passes.from_stream(rows, degree)
    if streamed and streamed.amplification > passes.BEYOND_FLOAT64:
        raise InputError(
            "One pass cannot determine ",
            Option("degree", degree),
            ": the x values are too few, or fill too little of the domain. "
            "Lower the degree, or leave domain out so that they are reread.",
        )
    reduction = streamed or _reduced(rows, degree)
    coefficients, residual_sum = reduction.least_squares(), reduction.summary.remainder
    # Working rows are themselves rounded, so their last digits are not worth a pass.
    is_quick = rows.count * (degree + 1) <= QUICK_REFINING_WORK and rows.weighting != "working"
    refined = passes.can_reread(rows) and (is_quick or not reduction.noisy)
    if refined:
        residual_sum = passes.refine(rows, reduction, coefficients)
    elif passes.can_reread(rows) and reduction.amplification > passes.AS_GOOD_AS_QR:
        residual_sum = passes.correct_once(rows, reduction, coefficients)
    return Solution(
        reduction.summary.basis,
        coefficients[0],
        reduction.inverse,
        noise_variance(residual_sum, rows.count - degree - 1, rows.known_variance),
        degree + 1,
        residual_sum,
        reduction.summary.total_sum,
        coefficients[1] if refined else None,
    )


def _reduced(rows: CurveRows, degree: int) -> passes.Reduction:
    reduction = passes.by_moments(rows, passes.chebyshev_sums(rows, degree))
    if reduction.amplification > passes.mendable(rows.count):
        summary = passes.by_qr(rows, passes.newton_basis(rows, degree))
        reduction = passes.Reduction(summary, *invert(summary.factor), noisy=False)
        if not math.isfinite(reduction.amplification):
            raise InputError(
                "x or the weights span too many orders of magnitude for ",
                Option("degree", degree),
                " in float64. Use a lower degree, narrower weights, or the logarithm of x.",
            )
    return reduction
