"""The pieces and warps of an automatic fit, or the finding that one polynomial in x will do."""

import itertools

import numpy as np

from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.rows.curve import CurveRows
from polytame.solve.automatic.free import DEGREES
from polytame.solve.learning.residuals import step_of
from polytame.solve.pieces.fitted import FittedPiece
from polytame.solve.pieces.search.proposal import Proposal, proposal_for
from polytame.solve.pieces.search.segments import TERM_PRICE
from polytame.solve.pieces.search.series import Series, series_of
from polytame.solve.pieces.search.spacing import logarithms_for
from polytame.solve.pieces.search.weighing import Weigher

_FEWEST_CELLS = 5
_LOG_ODDS_OF_ONE = 4.0
_SLACK = 8.0  # for each cut, since segments of low degree cost more than pieces do


def chosen_layout(rows: CurveRows) -> PiecewiseBasis | None:
    series = series_of(rows)
    if series.x.size < _FEWEST_CELLS or not np.ptp(series.y):
        return None
    proposal = proposal_for(*_standardised(series))
    has_cuts, weigher = len(proposal.edges) > 2, Weigher(proposal, rows.domain)
    if not (has_cuts or logarithms_for(series.x, rows.domain)):
        return None
    whole = weigher.whole(DEGREES[0])
    if not _may_beat(proposal, whole):
        return None
    cuts = weigher.improved(weigher.cuts_at(proposal.edges))
    cuts = max(cuts, [cuts[0], cuts[-1]], key=weigher.log_evidence)
    needed = weigher.log_evidence(cuts) - _LOG_ODDS_OF_ONE
    degrees = sum(
        weigher.piece(*pair).posterior.effective_degrees for pair in itertools.pairwise(cuts)
    )
    for degree in DEGREES:
        if degrees < degree and weigher.whole(degree).posterior.log_evidence > needed:
            return None
    return weigher.layout(cuts)


def _standardised(series: Series) -> tuple[Series, float]:
    """An outlier may have set the units of y, so they are set again from its usual spread."""
    deviations = series.y - np.median(series.y)
    unit = float(np.median(np.abs(deviations)) or np.abs(deviations).mean())
    y = np.clip(deviations / unit, -1e50, 1e50)
    return series._replace(y=y, weights=series.weights / np.median(series.weights)), step_of(y)


def _may_beat(proposal: Proposal, whole: FittedPiece) -> bool:
    posterior = whole.posterior
    cost = whole.summary.residual_sum(posterior.mean) + TERM_PRICE * posterior.effective_degrees
    return proposal.cost - _SLACK * (len(proposal.edges) - 1) < cost
