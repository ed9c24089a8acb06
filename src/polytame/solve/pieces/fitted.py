"""A piece's own fit, before it is joined to its neighbours."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.chebyshev import poly2cheb

from polytame.functions.pieces.basis import PieceBasis
from polytame.priors.bank import Bank
from polytame.priors.families import curve_bank, wave_bank
from polytame.solve.automatic.free import distinct_x
from polytame.solve.automatic.prior import CurvePrior, rounding_variance
from polytame.solve.automatic.scales import Scales
from polytame.solve.evidence.posterior import Posterior, averaged, log_marginal_likelihood
from polytame.summary.summary import CurveSummary

_CHANCE_OF_A_LEVEL = 0.3
_NEGLIGIBLE = 8.0  # log odds
_LOOSE = 1e3  # standard deviations of y, within which a bridge's ends may lie
_BULGES = 6


@dataclass(frozen=True, eq=False)
class FittedPiece:
    """`summary` is of the piece's rows, in its variable, and `posterior` rests on those alone.

    Both are for y less the summary's offset, which all pieces share. A bridge has rows at one x at
    most, and a posterior so wide that its neighbours set its ends.
    """

    piece: PieceBasis
    summary: CurveSummary
    scales: Scales
    posterior: Posterior
    is_bridge: bool = False


def fitted_piece(piece: PieceBasis, summary: CurveSummary, whole: Scales) -> FittedPiece:
    """`whole` has the noise's variance and y's, over all the pieces.

    The evidence prices every coefficient, so that it can be added up and compared between layouts.
    """
    weight = min(float(summary.factor[0, 0] ** 2), whole.total_weight or math.inf)
    scales, size = replace(whole, total_weight=weight), piece.basis.degree + 1
    distinct = distinct_x(summary, scales) if summary.rows else 0
    if distinct < 2:
        evidence = _plain(summary, 1, scales).log_evidence if distinct else 0.0
        bridge = replace(_bridge(summary, whole), log_evidence=evidence)
        return FittedPiece(replace(piece, is_bridge=True), summary, scales, bridge, True)
    varying = _plain(summary, 2, scales) if distinct == 2 else _flexible(summary, scales)
    if piece.waves and distinct > 2:
        cycles = np.multiply(piece.waves, piece.interval[1] - piece.interval[0])
        wavy = _under(wave_bank(piece.basis.degree, cycles.tolist()), summary, scales)
        varying = averaged([varying, wavy])
    parts = [
        replace(part, log_evidence=part.log_evidence + math.log(chance)).resized(size)
        for part, chance in (
            (_plain(summary, 1, scales), _CHANCE_OF_A_LEVEL),
            (varying, 1 - _CHANCE_OF_A_LEVEL),
        )
    ]
    is_open = parts[0].log_evidence > parts[1].log_evidence - _NEGLIGIBLE
    return FittedPiece(piece, summary, scales, averaged(parts) if is_open else parts[1])


def _price(summary: CurveSummary, scales: Scales, variance: float) -> float:
    """Of a free coefficient, which may be as large as y's variation."""
    return math.log1p(scales.squares(summary) / variance) / 2


def _plain(summary: CurveSummary, terms: int, scales: Scales) -> Posterior:
    line = summary.truncated(terms - 1)
    variance = max(scales.known_variance or 0.0, rounding_variance(summary))
    spread = np.asarray(np.linalg.inv(line.factor), np.float64)
    likelihood = float(log_marginal_likelihood(line.remainder, 0.0, line.rows, variance))
    evidence = likelihood - terms * _price(summary, scales, variance)
    return Posterior(
        spread @ line.projection, math.sqrt(variance) * spread, variance, terms, evidence
    )


def _flexible(summary: CurveSummary, scales: Scales) -> Posterior:
    return _under(curve_bank(summary.basis.degree), summary, scales)


def _under(bank: Bank, summary: CurveSummary, scales: Scales) -> Posterior:
    prior = CurvePrior(bank, scales)
    posterior = prior.condition(summary)
    left_out = _left_out(prior, summary, posterior.noise_variance)
    return replace(posterior, log_evidence=posterior.log_evidence - left_out)


def unpriced(fitted: FittedPiece) -> Posterior:
    """With its evidence as a `CurvePrior` gives it, so that more families can compete."""
    posterior = fitted.posterior
    prior = CurvePrior(curve_bank(fitted.summary.basis.degree), fitted.scales)
    left_out = _left_out(prior, fitted.summary, posterior.noise_variance)
    return replace(posterior, log_evidence=posterior.log_evidence + left_out)


def _left_out(prior: CurvePrior, summary: CurveSummary, variance: float) -> float:
    """The restricted likelihood leaves out two rows, and the prior has priced only the slope."""
    return math.log(variance) + _price(summary, prior.scales, variance) + prior.log_total_odds


def _bridge(summary: CurveSummary, whole: Scales) -> Posterior:
    """A straight line, from which the curve may stray by as much as y varies.

    Bulge k is √(k + 1)·tᵏ·(1 − t²). Their squares are the first terms of a series whose sum is 1,
    so the variance rises from each end to a level middle with no ripple.
    """
    variance, swing = whole.known_variance or 0.0, math.sqrt(whole.y_variance or 0.0)
    root = np.zeros((len(summary.factor), 2 + _BULGES))
    root[[0, 1], [0, 1]] = _LOOSE * swing
    for k in range(_BULGES):
        root[: k + 3, 2 + k] = swing * math.sqrt(k + 1) * poly2cheb([0] * k + [1, 0, -1])
    prior = Posterior(np.zeros(len(root)), root, variance, 0.0)
    if not summary.rows:
        return prior
    row, noise = summary.factor[:1], np.full((1, 1), math.sqrt(variance))
    return replace(prior.given(row, summary.projection[:1], noise), effective_degrees=1.0)
