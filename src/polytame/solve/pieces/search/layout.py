"""The pieces and warps of an automatic fit, or the finding that one polynomial in x will do."""

import itertools

import numpy as np

from polytame.arrays import Domain
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.noise.learned import Size
from polytame.noise.proportional import proportional_size
from polytame.rows.curve import CurveRows
from polytame.solve.automatic.free import DEGREES, Degrees
from polytame.solve.learning.residuals import step_of
from polytame.solve.pieces.fitted import FittedPiece
from polytame.solve.pieces.search.proposal import Proposal, proposal_for
from polytame.solve.pieces.search.segments import TERM_PRICE
from polytame.solve.pieces.search.series import Series, series_of
from polytame.solve.pieces.search.spacing import logarithms_for
from polytame.solve.pieces.search.weighing import Weigher
from polytame.solve.pieces.solving import Layout

_FEWEST_CELLS = 5
_LOG_ODDS_OF_ONE, _AGAINST_CORNERS, _AGAINST_A_JUMP, _LEAST_LOG_ODDS = 12.0, 6.0, 3.0, 1.5
_FOR_UNEVENNESS = 4.0
_BEARABLE = 0.5  # what one polynomial may add to the squared error of pieces, as a share
_HOPELESS = 25.0  # log odds that no higher degree makes up at a jump, or among crowded rows
_MOST_CYCLES = 25
_SLACK = 8.0  # for each cut, since segments of low degree cost more than pieces do


def chosen_layout(rows: CurveRows, size: Size, is_correlated: bool, is_skewed: bool) -> Layout:
    """The size and flags tell what a fit of one polynomial has found of the noise."""
    series = series_of(rows)
    if rows.weighting == "equal" and not size.varies and logarithms_for(series.x, rows.domain):
        # A polynomial in x cannot follow a power law closely enough to show its noise.
        size = proportional_size(series.x, series.y) or size
    variances = size(series.x) ** 2
    series = series._replace(weights=series.weights / variances, within=series.within / variances)
    if series.x.size < _FEWEST_CELLS or not np.ptp(series.y):
        return DEGREES
    series = _standardised(series)
    proposal = proposal_for(
        series, step_of(series.y[series.within == 0]), is_skewed or rows.is_discrete, is_correlated
    )
    if len(proposal.edges) == 2 and not logarithms_for(series.x, rows.domain):
        return DEGREES
    weigher = Weigher(proposal, rows.domain)
    # No one polynomial has a prior for so many cycles, and a faint wave would be lost in it.
    needs_pieces = max(proposal.waves, default=0.0) * np.ptp(series.x) > _MOST_CYCLES
    if not (needs_pieces or _may_beat(proposal, weigher.whole(DEGREES[0]))):
        return DEGREES
    cuts = weigher.improved(weigher.proposed_cuts())
    if needs_pieces:
        return weigher.layout(cuts)
    cuts = max(cuts, [cuts[0], cuts[-1]], key=weigher.log_evidence)
    layout = weigher.layout(cuts)
    return _enough_for_one(proposal, weigher, cuts, layout) or layout


def _enough_for_one(
    proposal: Proposal, weigher: Weigher, cuts: list[float], layout: PiecewiseBasis
) -> Degrees:
    """Those at which one polynomial in x has about the evidence of pieces, or errs little more."""
    pieces = [weigher.piece(*pair) for pair in itertools.pairwise(cuts)]
    degrees = sum(each.posterior.effective_degrees for each in pieces)
    kinds = {join.kind for join in layout.joins}
    is_broken = "jump" in kinds or ("corner" in kinds and "smooth" not in kinds)
    is_plain = not is_broken and _unevenness(proposal) < 1
    if_broken = _AGAINST_A_JUMP if "jump" in kinds else _AGAINST_CORNERS
    odds = (if_broken if is_broken else _LOG_ODDS_OF_ONE) - _FOR_UNEVENNESS * _unevenness(proposal)
    needed = weigher.log_evidence(cuts) - max(odds, _LEAST_LOG_ODDS)
    risk = sum(_cost(each, 2.0) for each in pieces)
    # Rows with no noise are held well by any curve that comes within the least that is assumed.
    count = proposal.series.x.size
    bearable = max(risk + _BEARABLE * degrees, count if risk < count / 2 else 0.0)
    finest = max(_degree_to_hold(each, layout.domain) for each in pieces) if is_plain else 0.0
    for degree in (degree for degree in DEGREES if degree > max(degrees, finest)):
        whole = weigher.whole(degree)
        lack = needed - whole.posterior.log_evidence
        if lack < 0 or (is_plain and _cost(whole, 2.0) < bearable):
            return DEGREES[DEGREES.index(degree) :]
        if lack > _HOPELESS and not is_plain:
            break
    return ()


def _degree_to_hold(fitted: FittedPiece, domain: Domain) -> float:
    """At least, for one polynomial. Its resolution is even in the angle arccos t."""
    shares = (np.array(fitted.piece.interval) / 2 - domain[0] / 2) / (domain[1] / 2 - domain[0] / 2)
    angle = 2 * np.ptp(np.arcsin(np.sqrt(shares.clip(0, 1)))) + 1e-300
    return float((fitted.posterior.effective_degrees - 3) / 2 * np.pi / angle)


def _standardised(series: Series) -> Series:
    """An outlier may have set the units of y, so they are set again from its usual spread."""
    deviations = series.y - np.median(series.y)
    unit = float(np.median(np.abs(deviations)) or np.abs(deviations).mean())
    y = np.clip(deviations / unit, -1e50, 1e50)
    weight = np.median(series.weights)
    within = series.within / unit / unit / weight
    return series._replace(y=y, weights=series.weights / weight, within=within)


def _unevenness(proposal: Proposal) -> float:
    """The log of the typical factor by which clusters and warps spread the rows out."""
    x, u, gain = proposal.series.x / 2, proposal.u, 0.0
    for start, stop in itertools.pairwise(proposal.clusters):
        if stop - start > 1:
            shares = np.diff(u[start:stop]) / (u[stop - 1] - u[start]) * ((stop - start) / x.size)
            gain += np.log(shares / np.diff(x[start:stop]) * (x[-1] - x[0])).sum() / x.size
    return max(gain, 0.0)


def _may_beat(proposal: Proposal, whole: FittedPiece) -> bool:
    return proposal.cost - _SLACK * (len(proposal.edges) - 1) < _cost(whole, TERM_PRICE)


def _cost(fitted: FittedPiece, price: float) -> float:
    """At a price of 2 for each effective degree, this is Mallows's estimate of the error."""
    posterior = fitted.posterior
    return fitted.summary.residual_sum(posterior.mean) + price * posterior.effective_degrees
