"""The limits of a new y, or of a probability, at checked rows."""

from collections.abc import Sequence

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.functions.links import LOGIT
from polytame.inputs.tables import Values
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.laws import FARTHEST_SCORE, CensoredLaw, Support
from polytame.models.additive.intervals.spread import Predictions
from polytame.noise.learned import SCORES

_BLOCK_ROWS = 2**13
_WIDEST_LOG = 2.0  # the most that unfamiliar values add to the SD of a log mean
_CUT_ERRORS = 1.5  # how many SDs of a log mean it takes to reach what a ceiling cut off
_INWARDS = 1e-9  # so that rounding does not carry a probability across a whole number's step


def predictions_at(model: Effects, values: Sequence[Values], offset: Array) -> Predictions:
    variance = np.empty(offset.size)
    for part, draws, further in model.predictor_draws(values):
        variance[part] = np.einsum("ij,ij->i", draws[0], draws[0]) + further[0]
    return Predictions(values, model.function.predictor(*values) + offset, offset, variance)


def mean_and_variance(model: Effects, rows: Predictions) -> tuple[Array, Array]:
    """Of a new y, by the family's own noise and the doubt in the fit."""
    mean = model.family.link.mean(rows.predictor)
    variance = rows.noise_variance(model.family, model.dispersion) + rows.variance
    return mean, variance * mean**2 if model.family.has_log_link else variance


def prediction_limits(
    model: Effects, values: Sequence[Values], offset: Array, level: float
) -> tuple[Array, Array]:
    rows, unfamiliar = predictions_at(model, values, offset), _unfamiliar_variances(model, values)
    limits = np.empty((2, offset.size))
    for start in range(0, offset.size, _BLOCK_ROWS):
        part = slice(start, start + _BLOCK_ROWS)
        limits[:, part] = _limits(model, rows.taking(part), unfamiliar[part, 0], 1 - level)
    return limits[0], limits[1]


def probability_limits(
    model: Effects, values: Sequence[Values], chances: Array, level: float
) -> tuple[Array, Array]:
    """Of `chances`, rows by classes, by a normal law for each one's log-odds against the rest."""
    from scipy.special import ndtri

    family, variances = model.family, _unfamiliar_variances(model, values)
    # An output of the softmax is a distance from the mean of all, its own included.
    stretch = family.outputs / family.free_outputs
    variances *= stretch**2
    for part, draws, further in model.predictor_draws(values):
        are_joint = stretch > 1 and not model.absorbed
        draws = _against_rest(draws, chances[part]) if are_joint else stretch * draws
        variances[part] += (np.square(draws).sum(axis=2) + stretch**2 * further).T
    factors = np.exp(np.minimum(ndtri(0.5 + level / 2) * np.sqrt(variances), LOGIT.limit))
    lower, upper = (chances / (chances + (1 - chances) * f) for f in (factors, 1 / factors))
    return np.minimum(lower, chances), np.maximum(upper, chances)


def _against_rest(draws: Array, chances: Array) -> Array:
    """From draws of the classes' predictors to those of each one's log-odds against the rest."""
    # Measured from the likeliest class, nothing cancels where its probability is nearly 1.
    likeliest, rows = chances.argmax(axis=1), np.arange(len(chances))
    draws = draws - draws[likeliest, rows]
    rest, others = 1 - chances, chances + EPSILON**2
    others[rows, likeliest] = 0.0
    rest[rows, likeliest] = others.sum(axis=1)
    return np.asarray((draws - np.einsum("ik,kij->ij", others, draws)) / rest.T[..., None])


def _unfamiliar_variances(model: Effects, values: Sequence[Values]) -> Array:
    """What values unlike any in training add to the predictor's variance: rows by outputs."""
    variances = np.zeros((len(values[0]), model.family.outputs))
    unknown = [column.unknown(own) for column, own in zip(model.columns, values, strict=True)]
    for term in model.terms:  # such a row could have any of the term's values
        variances[np.any([unknown[k] for k in term.columns], axis=0)] += model.unknown_variance(
            term
        )
    for end in model.ends:
        rows, added = end.variances(model.function, values[end.column])
        variances[rows] += added
    if model.family.has_log_link:  # past the ceiling, the effects may yet multiply
        products = model.function.sums(values, [slice(None)])[:, 0]
        variances += (np.maximum(products - model.function.bounds[1], 0.0) / _CUT_ERRORS) ** 2
    return variances


def _limits(model: Effects, rows: Predictions, unfamiliar: Array, risk: float) -> list[Array]:
    """The limits of a familiar row, moved apart as far as a normal error of the predictor would."""
    family, spread = model.family, model.spread
    mean, variance = mean_and_variance(model, rows)
    quantiles, support = (
        np.broadcast_to(SCORES, (mean.size, SCORES.size)),
        Support.implied_by(family),
    )
    if spread is not None:
        noise = rows.noise_variance(family, model.dispersion)
        variance = variance * spread.scales(model.columns, rows, noise) ** 2
        quantiles, support = spread.quantiles_at(rows.predictor), spread.support
    freedom = max(model.rows - 1 - sum(term.freedom for term in model.terms), 1.0)
    shape, law = _Calibration(quantiles, freedom), support.law(family, mean, variance)
    lower, upper = _central(law, shape, risk, support.is_continuous)
    # A new mix of values may truly pass what was a floor or a cap.
    lower, upper = np.where(mean < law.floor, mean, lower), np.where(mean > law.cap, mean, upper)

    def margin(own: Array, added: Array) -> Array:
        return np.asarray(shape.student(risk / 2) * (np.sqrt(own) - np.sqrt(own + added)))

    if not family.has_log_link:
        width = margin(variance, unfamiliar)
        return [lower - width, upper + width]
    unfamiliar = np.minimum(unfamiliar, _WIDEST_LOG**2)
    factor = family.link.mean(margin(np.log1p(variance / mean**2), unfamiliar))
    # A limit of zero could not be moved by any factor.
    limits = [lower / factor, upper + np.maximum(upper, mean) * (factor - 1)]
    return list(np.abs(np.rint(limits))) if support.is_whole else limits


def _central(
    law: CensoredLaw, shape: "_Calibration", risk: float, is_continuous: bool
) -> list[Array]:
    """The narrowest pair of opposite quantiles that leaves out no more than `risk`.

    Where one limit is a value of some mass, as zero is, the other takes the risk that it spares.
    """

    def opposite(tail: Array | float) -> list[Array]:
        score = shape.student(tail)
        return [law.quantile(shape.scores(side * score)) for side in (1, -1)]

    lower, upper = opposite(risk / 2)
    if is_continuous:
        return [lower, upper]
    below, through = map(shape.chances, law.scores(lower))
    onward, above = (1 - shape.chances(scores) for scores in law.scores(upper))
    spared = np.where(through >= onward, below, above)
    tail = np.minimum(np.maximum(through, onward) * (1 - _INWARDS), risk - spared)
    return opposite(tail.clip(risk / 2, 0.5))


class _Calibration:
    """Each row's `quantiles` at the normal `SCORES`. Its errors' size has some `freedom`."""

    def __init__(self, quantiles: Array, freedom: float) -> None:
        self._quantiles, self._freedom, self._rows = quantiles, freedom, np.arange(len(quantiles))

    def student(self, chances: Array | float) -> Array:
        from scipy.special import stdtrit

        return np.asarray(stdtrit(self._freedom, chances))

    def scores(self, nominal: Array) -> Array:
        """Straight between the quantiles, and beyond them."""
        below = (SCORES.searchsorted(nominal) - 1).clip(0, SCORES.size - 2)
        low, high = (self._quantiles[self._rows, below + k] for k in (0, 1))
        return np.asarray(low + (high - low) * (nominal - SCORES[below]) / np.diff(SCORES)[below])

    def chances(self, scores: Array) -> Array:
        """The reverse of `student` and `scores`."""
        from scipy.special import stdtr

        below = ((self._quantiles < scores[:, None]).sum(axis=1) - 1).clip(0, SCORES.size - 2)
        low, high = (self._quantiles[self._rows, below + k] for k in (0, 1))
        steps = (scores - low) / np.maximum(high - low, 1e-12)
        chances = stdtr(self._freedom, SCORES[below] + steps * np.diff(SCORES)[below])
        return np.where(np.abs(scores) < FARTHEST_SCORE, chances, scores > 0)
