"""The automatic fit's prior: a bank of families, each at strengths measured against the rows."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.priors.bank import Bank
from polytame.solve.automatic.scales import Scales
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.posterior import Posterior, Prior, log_marginal_likelihood
from polytame.solve.evidence.screening import screen_for
from polytame.summary.summary import CurveSummary, Summary

# A strength is the features' expected sum of squares over the noise variance. The grid widens
# on its way to noiseless data. The prior falls slowly, so that a few rows are not interpolated.
_LOG_STRENGTHS = 1 + 20 * np.sinh(np.linspace(0, 2.1, 56))
_STRENGTHS = np.exp(_LOG_STRENGTHS)
_STRENGTH_FALL = 0.2
_LOG_STRENGTH_PRIOR = np.log(np.gradient(_LOG_STRENGTHS)) - _STRENGTH_FALL * _LOG_STRENGTHS

_USUAL_SWING = 4.0  # a family's variance over the whole domain, in units of the variance of y
_NEGLIGIBLE = 3e-4
_SCREEN_MARGIN = 0.5  # in log weight, for the rounding of the log-determinants
_LOG_ODDS_OF_UNDERSTATED_NOISE = -4.0
# Of a curve in standard units. An outlier may have set them, as an instrument's 9.9e37 does.
LEAST_SIZE = 1e-45


@dataclass(frozen=True)
class CurvePrior(Prior[CurveSummary]):
    """The bank leaves free either the line or only the constant."""

    bank: Bank
    scales: Scales

    def condition(self, summary: CurveSummary) -> Posterior:
        """The summary has three or more distinct x."""
        ridges = self.scales.weight(summary) / _STRENGTHS
        bank = self._contenders(summary, ridges)
        grid = GridSearch(summary, bank)
        log_weights, variances = self._log_weights(summary, bank, *grid.at(ridges))
        posterior = grid.average(ridges, log_weights, variances, _NEGLIGIBLE)
        if grid.free == 1:
            return posterior
        # The price of a free slope, which may be as large as y's variation allows.
        total_squares = self.scales.squares(summary) + _rounding_squares(summary)
        price = np.log1p(total_squares / posterior.noise_variance) / 2
        return replace(posterior, log_evidence=posterior.log_evidence - price)

    @property
    def log_total_odds(self) -> float:
        """What the evidence has in excess, since the odds are not scaled to add up to 1."""
        return float(np.log(np.exp(self.bank.log_odds).sum() * np.exp(_LOG_STRENGTH_PRIOR).sum()))

    def _contenders(self, summary: CurveSummary, ridges: Array) -> Bank:
        """The bank, less the families that a screen shows to be negligible."""
        if (screen := screen_for(summary, self.bank, ridges)) is None:
            return self.bank
        misfits, log_determinants, error = screen.at(summary)
        log_weights, variances = self._log_weights(summary, self.bank, misfits, log_determinants)
        doubt = _SCREEN_MARGIN + 2 * error / (self.scales.known_variance or variances.min())
        best = log_weights.max(axis=1)
        return self.bank.keeping(~(best < best.max() + np.log(_NEGLIGIBLE) - doubt))

    def _log_weights(
        self, summary: CurveSummary, bank: Bank, misfits: Array, log_determinants: Array
    ) -> tuple[Array, Array]:
        """Of each family at each strength, with the noise variance that each implies."""
        freedom, rounding = summary.rows - 2, _rounding_squares(summary)
        misfits = misfits + rounding
        log_likelihoods, variances = self._likelihoods(misfits, log_determinants, freedom)

        # An exponential prior on the swing keeps a curve from fitting rows by soaring between them.
        swings = _STRENGTHS * (misfits / freedom / (self.scales.squares(summary) + rounding))
        log_priors = bank.log_odds[:, None] + _LOG_STRENGTH_PRIOR - swings / _USUAL_SWING
        if len(summary.factor) - bank.features.shape[1] == 1:
            # These carry the whole rise, so a small swing is no likelier than any.
            log_priors += _STRENGTH_FALL * _LOG_STRENGTHS + np.log(swings) / 2
        return log_priors + log_likelihoods, variances

    def _likelihoods(
        self, misfits: Array, log_determinants: Array, freedom: float
    ) -> tuple[Array, Array]:
        """The log marginal likelihoods, and the noise variance that each implies.

        A known variance competes with the chance that the noise is really larger.
        """
        known = self.scales.known_variance
        if known and self.scales.is_certain:
            likelihoods = log_marginal_likelihood(misfits, log_determinants, freedom, known)
            return likelihoods, np.full(misfits.shape, known)
        estimates = np.maximum(misfits / freedom, known or 0.0)
        doubting = log_marginal_likelihood(misfits, log_determinants, freedom, estimates)
        if known is None:
            return doubting, estimates
        known = max(known, 1e-100 * estimates.min())
        trusting = log_marginal_likelihood(misfits, log_determinants, freedom, known)
        either = np.logaddexp(trusting, doubting + _LOG_ODDS_OF_UNDERSTATED_NOISE)
        trust = np.exp(trusting - either)
        return either, trust * known + (1 - trust) * estimates


def comparable_evidence(posterior: Posterior, summary: CurveSummary, scales: Scales) -> float:
    """The log marginal likelihood, with the terms that depend on the weights alone."""
    line = np.log(np.abs(summary.factor.diagonal()[:2])).sum()
    return float(posterior.log_evidence - line + np.log(scales.weight(summary)) / 2)


def _rounding_squares(summary: CurveSummary) -> float:
    return (summary.rows - 2) * rounding_variance(summary)


def rounding_variance(summary: Summary) -> float:
    """The noise variance that rounding alone puts into rows of this size."""
    squares = summary.projection @ summary.projection + summary.remainder
    least = (LEAST_SIZE * summary.factor[0, 0]) ** 2
    return float((2 * EPSILON) ** 2 * (squares + least) / summary.rows)
