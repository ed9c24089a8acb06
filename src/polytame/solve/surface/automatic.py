"""The automatic surface: an average over kinds of surface, on as many terms as the rows resolve."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.lower_sets import HIGHEST_ORDER, closed, extended, graded, places_of
from polytame.functions.surface import graded_orders, term_count
from polytame.priors.surface.families import (
    SERIES,
    ProductSeries,
    fading_features,
    polynomial_bank,
    settings_prior,
)
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.automatic.prior import rounding_variance
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.hierarchical import HierarchicalPrior
from polytame.solve.evidence.posterior import Posterior, averaged, log_marginal_likelihood, narrowed
from polytame.solve.surface import rank
from polytame.solve.surface.solution import SurfaceSolution
from polytame.solve.surface.values import with_sums
from polytame.summary.summary import NormalEquations, Summary
from polytame.summary.surface import normal_equations, summarise

MOST_TERMS = 800
_FIRST_TERMS, _ROWS_A_FIRST_TERM = (60, 300), 8
_FIRST_ORDER = 6  # of each column alone
_MOST_STAGES, _MOST_GROWTH, _LEAST_GROWTH = 7, 3.0, 0.15  # growth is in the number of terms
_LATER_STAGES = 3  # of a call that goes on from another
_TERMS_A_ROW, _TERMS_FOR_FEW_ROWS = 1.5, 100
_REACH = 8  # orders that a column may gain in a stage
_VISIBLE = math.log(0.1)  # a term's prior variance times its information, if it is worth having
_HOPELESS = 5.0  # log odds against a kind of surface
_STEPS, _LEAST_GAIN, _WIDEST = 12, 0.3, 1e11
_LOG_STRENGTHS = np.arange(-2.0, 76.0, 1.0)  # a polynomial's sum of squares over the noise variance
_LOG_STRENGTH_PRIOR = math.log(0.1) - 0.1 * (_LOG_STRENGTHS - _LOG_STRENGTHS[0])


class _Contender:
    """A series, the terms of its own that it uses, and its settings so far."""

    def __init__(self, series: ProductSeries, own: Indices, settings: Array) -> None:
        self.series, self.own, self.settings = series, own, settings
        self.log_evidence = -math.inf

    def tune(self, prior: HierarchicalPrior, equations: NormalEquations, orders: Indices) -> None:
        """Move the settings on. The equations are in the Chebyshev products of `orders`."""
        self._functions = functions = self.series.in_chebyshev(self.own, orders)
        gram, score = functions.T @ equations.gram @ functions, equations.score @ functions
        prior = replace(prior, features=fading_features(self.own[1:]), settings=self.settings)
        own_equations = replace(equations, centre=0 * score, gram=gram, score=score)
        self._marginal = found = prior.marginalised(own_equations)
        self.settings, self.log_evidence = found.settings, found.log_evidence

    def posterior(self) -> Posterior:
        """In the products that it was last tuned on."""
        found, functions = self._marginal.posterior(), self._functions
        return replace(found, mean=functions @ found.mean, root=functions @ found.root)


Rival = TypeVar("Rival", _Contender, Posterior)


class AutomaticSurface:
    """Solves in stages, each on the terms that the last one's prior gave a visible size.

    A later call, for the same rows at other weights, goes on from the terms and settings reached.
    Each row comes in so many `copies`, which are no new evidence.
    """

    def __init__(self, rows: SurfaceRows, copies: float) -> None:
        rank.require_rows(rows, graded_orders(1, (1,) * len(rows.names)))
        self._copies, levels = copies, np.array(rows.distinct(HIGHEST_ORDER))
        # Orders past a column's distinct values add only the doubt that lies between those.
        self._tops = np.clip((levels - 1) * np.minimum(levels - 1, 3), 1, HIGHEST_ORDER)
        self._first = self._orders = _first_orders(self._tops, rows.count / copies)
        self._contenders: list[_Contender] = []
        self._count = 0

    def __call__(self, rows: SurfaceRows) -> SurfaceSolution:
        if rows.count < self._count:  # slips have gone, and with them the need for their terms
            self._orders, self._contenders = self._first, []
        self._count = rows.count
        first = summarise(rows, self._first).discounted(self._copies)
        rank.require_independent_columns(rows, self._first, first.factor)
        least = max(rows.known_variance or 0.0, rounding_variance(first))
        polynomials = _polynomial_posterior(first, self._first, least)
        level = math.log(max(first.total_sum / first.rows / polynomials.noise_variance, 1.0))
        centre, precision = settings_prior(self._tops.size, level)
        unit = first.rows / first.factor[0, 0] ** 2
        prior = HierarchicalPrior(
            np.empty(0), centre, precision, centre, _STEPS, unit, None, least, _LEAST_GAIN, _WIDEST
        )
        stages = _LATER_STAGES if self._contenders else _MOST_STAGES
        kept = {each.series: each for each in self._contenders}
        self._contenders = [kept.get(s, _Contender(s, self._first, centre)) for s in SERIES]
        # The constant is free, so it is taken out before the squares can lose digits to it.
        mean = float(first.projection[0] / first.factor[0, 0])
        for stages_left in reversed(range(stages)):
            equations = self._equations(rows, first, mean)
            for each in self._contenders:
                each.tune(prior, equations, self._orders)
            self._contenders = _contending(self._contenders)
            best = self._contenders[0].log_evidence
            is_polynomial = best < polynomials.log_evidence - 2 * _HOPELESS
            if is_polynomial or not stages_left or not self._grow(first.rows):
                break
        found = [each.posterior() for each in self._contenders]
        for posterior in found:
            posterior.mean[0] += mean
        places = places_of(self._first, self._orders)
        parts = _contending([polynomials.placed(places, len(self._orders)), *found])
        return self._solution(rows, averaged(parts))

    def _equations(self, rows: SurfaceRows, first: Summary, mean: float) -> NormalEquations:
        """Of the independent rows, in the present terms, for y less its mean."""
        if self._orders is self._first:
            return first.squared(mean)
        found, share = normal_equations(rows, self._orders, mean), 1 / self._copies
        gram, score = share * found.gram, share * found.score
        return replace(found, gram=gram, score=score, squares=first.total_sum, rows=first.rows)

    def _solution(self, rows: SurfaceRows, found: Posterior) -> SurfaceSolution:
        """On the terms that the contending priors use."""
        is_used = found.root.any(axis=1) | (self._orders.sum(axis=1) <= 1)
        orders = closed(self._orders[is_used])
        used, variance = (
            places_of(orders, self._orders),
            rows.known_variance or found.noise_variance,
        )
        coefficients, spread = found.mean[used], narrowed(found.root[used]) / math.sqrt(variance)
        coefficients[0] += rows.offset
        facts = variance, found.effective_degrees, math.nan, math.nan
        return with_sums(rows, SurfaceSolution(orders, coefficients, spread, *facts))

    def _grow(self, rows: float) -> bool:
        """Move on to the terms that the priors now call for, if many of them are new."""
        room = min(_MOST_GROWTH * len(self._orders), _TERMS_A_ROW * rows + _TERMS_FOR_FEW_ROWS)
        most = int(min(room, MOST_TERMS))
        near = extended(self._orders, _REACH, self._tops)[1:]
        worth = np.max([_log_worth(near / c.series.stretch, c, rows) for c in self._contenders], 0)
        ranked = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth > _VISIBLE)]
        count = min(ranked.size, most)
        while (
            len(orders := closed(np.vstack([self._first, near[ranked[:count]]]))) > most and count
        ):
            count = count * 7 // 8
        new = len(graded(np.vstack([orders, self._orders]))) - len(self._orders)
        if new < _LEAST_GROWTH * len(self._orders):
            return False
        self._orders = orders
        for each in self._contenders:
            is_used = np.append(True, _log_worth(orders[1:], each, rows) > _VISIBLE)
            each.own = graded(np.vstack([self._first, orders[is_used]]))
        return True


def _first_orders(tops: Indices, rows: float) -> Indices:
    """A total degree that grows with the rows, so that fine waves are not taken for noise."""
    most, caps = np.clip(rows / _ROWS_A_FIRST_TERM, *_FIRST_TERMS), tuple(tops.tolist())
    total = next((k for k in range(3, sum(caps)) if term_count(k + 1, caps) > most), sum(caps))
    return closed(np.vstack([graded_orders(total, caps), np.diag(np.minimum(tops, _FIRST_ORDER))]))


def _polynomial_posterior(summary: Summary, orders: Indices, least_variance: float) -> Posterior:
    bank, ridges = polynomial_bank(orders), summary.factor[0, 0] ** 2 * np.exp(-_LOG_STRENGTHS)
    search, freedom = GridSearch(summary, bank), max(summary.rows - 1, 1.0)
    misfits, log_determinants = search.at(ridges)
    variances = np.maximum(misfits / freedom, least_variance)
    log_weights = log_marginal_likelihood(misfits, log_determinants, freedom, variances)
    log_weights += bank.log_odds[:, None] + _LOG_STRENGTH_PRIOR
    return search.average(ridges, log_weights, variances, math.exp(-_HOPELESS))


def _log_worth(orders: Array | Indices, contender: _Contender, rows: float) -> Array:
    """A term's prior variance times its information, if its orders are of the favoured parity."""
    fading, parities = (
        contender.settings[: -orders.shape[1]],
        contender.settings[-orders.shape[1] :],
    )
    log_variances = fading_features(orders)[:, : fading.size] @ fading - parities.sum() / 2
    # A column that is present may be odd, and halves the information.
    return np.asarray(
        log_variances + (orders > 0) @ (parities.clip(0) - math.log(2)) + math.log(rows)
    )


def _contending(rivals: list[Rival]) -> list[Rival]:
    ranked = sorted(rivals, key=lambda each: -each.log_evidence)
    return [each for each in ranked if not each.log_evidence < ranked[0].log_evidence - _HOPELESS]
