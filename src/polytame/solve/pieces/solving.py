"""The automatic fit on given pieces: each is fitted alone, under one noise, and then joined."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from polytame.functions.pieces.basis import Join, PiecewiseBasis
from polytame.kernels.threads import map_parts
from polytame.solve.automatic.free import (
    DEGREES,
    Degrees,
    is_resolved,
    significant_terms,
    unresolved_squares,
)
from polytame.solve.automatic.prior import rounding_variance
from polytame.solve.automatic.scales import Scales
from polytame.solve.evidence.posterior import Posterior, narrowed
from polytame.solve.pieces.fitted import FittedPiece, fitted_piece
from polytame.solve.pieces.joining import allows, joined, meeting_of
from polytame.solve.solution import Solution
from polytame.summary.summary import CurveSummary

_FEW_PIECES = 4  # more were chosen to suit the first degree, and would be slow at the last
_NO_NOISE = 1e-12
_TERM_PRICE = 3.0
_OUTLYING = 3.0  # times the usual variance: a short piece may have no rows to spare

Layout = PiecewiseBasis | Degrees  # or those to try for one polynomial in x
Summariser = Callable[[PiecewiseBasis], list[CurveSummary]]


def fitted_pieces(
    layout: PiecewiseBasis, summarise: Summariser, scales: Scales, is_given: bool
) -> tuple[list[FittedPiece], list[Join], float]:
    """With their joins and the log evidence.

    If the user has given the pieces, the kinds of their joins are found here.
    """
    summaries = summarise(layout)
    variance = scales.known_variance or _pooled_variance(summaries)
    y_variance = scales.y_variance or _total_sum(summaries) / _weights(summaries).sum()
    # In a table of a function, a short piece must not take its own detail for noise.
    is_table = variance < _NO_NOISE * y_variance
    whole = Scales(variance, scales.total_weight, y_variance + 1e-30 * variance, is_table)
    pairs = list(zip(layout.pieces, summaries, strict=True))
    fitted = map_parts(lambda pair: fitted_piece(*pair, whole), pairs)
    for degree in DEGREES[1:] if is_given or len(fitted) <= _FEW_PIECES else DEGREES[1:2]:
        pieces = [
            each.piece
            if each.is_bridge or is_resolved(each.summary, each.posterior)
            else replace(each.piece, basis=each.piece.basis.resized(degree))
            for each in fitted
        ]
        if pieces == [each.piece for each in fitted]:
            break
        finer = zip(fitted, pieces, summarise(replace(layout, pieces=tuple(pieces))), strict=True)
        fitted = [
            old if old.piece == new else fitted_piece(new, own, whole) for old, new, own in finer
        ]
    meetings = [meeting_of(*pair) for pair in itertools.pairwise(fitted)]
    joins = [
        planned if not is_given and allows(meeting, planned) else Join(meeting.kind)
        for planned, meeting in zip(layout.joins, meetings, strict=True)
    ]
    evidence = sum(each.posterior.log_evidence for each in fitted)
    return fitted, joins, evidence + sum(meeting.log_factor for meeting in meetings)


def free_pieces(
    fitted: Sequence[FittedPiece], joins: Sequence[Join], known: float | None
) -> Solution:
    """The curve with no constraint but its joins. `known` is the noise's variance, if stated."""
    summaries = [each.summary for each in fitted]
    posteriors = joined(fitted, [join.kind for join in joins])
    sizes, total_sum = [significant_terms(each) for each in posteriors], _total_sum(summaries)
    degrees = sum(map(min, map(_effective_degrees, fitted, posteriors), sizes))
    unresolved = sum(unresolved_squares(each.summary, each.posterior) for each in fitted)
    residual_sum = sum(s.residual_sum(p.mean) for s, p in zip(summaries, posteriors, strict=True))
    rows = np.array([summary.rows for summary in summaries])
    assumed = np.average([each.noise_variance for each in posteriors], weights=rows)
    spare = rows.sum() - degrees
    least = max(rounding_variance(summary) for summary in summaries if summary.rows)
    variance = known or (residual_sum / spare + least if spare >= 1 else assumed)

    roots = [narrowed(each.root[:size]) for each, size in zip(posteriors, sizes, strict=True)]
    spread = np.vstack([np.pad(root, [(0, 0), (0, max(sizes) - root.shape[1])]) for root in roots])
    pieces = (
        replace(each.piece, basis=each.piece.basis.truncated(size - 1))
        for each, size in zip(fitted, sizes, strict=True)
    )
    return Solution(
        PiecewiseBasis(tuple(pieces), tuple(joins)),
        np.concatenate([each.mean[:size] for each, size in zip(posteriors, sizes, strict=True)]),
        spread / np.sqrt(known or assumed),
        float(variance),
        degrees,
        residual_sum,
        total_sum,
        unresolved=math.sqrt(unresolved / (total_sum or 1.0)),
    ).shifted(summaries[0].offset)


def _effective_degrees(fitted: FittedPiece, joined: Posterior) -> float:
    """The piece's own, less the share that its joins hold."""
    before, after = (
        np.square(fitted.summary.factor @ p.root).sum() for p in (fitted.posterior, joined)
    )
    return float(fitted.posterior.effective_degrees * after / before) if before else 0.0


def _weights(summaries: Sequence[CurveSummary]) -> np.ndarray:
    return np.array([summary.factor[0, 0] ** 2 for summary in summaries])


def _total_sum(summaries: Sequence[CurveSummary]) -> float:
    """Of squares about the mean of all the pieces."""
    filled = [summary for summary in summaries if summary.rows]
    means = np.array([summary.projection[0] / summary.factor[0, 0] for summary in filled])
    weights = _weights(filled)
    between = weights @ (means - np.average(means, weights=weights)) ** 2
    return float(between + sum(summary.total_sum for summary in filled))


def _pooled_variance(summaries: Sequence[CurveSummary]) -> float:
    """From each piece's residuals about the plain polynomial that suits it."""
    found = [_plain_variance(summary) for summary in summaries if summary.rows >= 2]
    variances, spare = np.array(sorted(found or [(0.0, 1.0)])).T
    usual = variances[np.cumsum(spare).searchsorted(spare.sum() / 2)]
    least = max(rounding_variance(summary) for summary in summaries if summary.rows)
    return float(np.average(np.minimum(variances, _OUTLYING * usual), weights=spare) + least)


def _plain_variance(summary: CurveSummary) -> tuple[float, float]:
    """With the rows that are spare."""
    terms = np.arange(1, min(len(summary.factor), int(2 * summary.rows / 3)) + 1)
    left = np.append(np.cumsum(summary.projection[:0:-1] ** 2)[::-1], 0.0) + summary.remainder
    variances = left[terms - 1] / (summary.rows - terms)
    best = np.argmin(summary.rows * np.log(variances + 1e-300) + _TERM_PRICE * terms)
    return float(variances[best]), float(summary.rows - terms[best])
