"""Rank the pairs of columns by what their products would explain of the residuals."""

import functools
import itertools

import numpy as np

from polytame.functions.design import Design
from polytame.functions.space import spans
from polytame.models.additive import passes
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.options import Pair
from polytame.models.additive.search.planner import Planner
from polytame.rows.rows import added

_MOST_COLUMNS = 150
_FEW_PAIRS, _MANY_ROWS = 120, 50_000
_PROBES = 300  # functions of single columns, whose products are all tried
_STRENGTHS = np.geomspace(0.3, 1e4, 10)  # prior variance of the first product over its sampling one


def ranked_pairs(fitter: Fitter, planner: Planner, state: State, tried: set[Pair]) -> list[Pair]:
    """The pairs not yet tried, by the gain in log-evidence that they promise."""
    freedom = dict.fromkeys(planner.absorbed, np.inf)
    for block, span in zip(state.blocks, spans(state.blocks), strict=True):
        share = sum(posterior.freedom[span].sum() for posterior in state.posteriors)
        freedom[block.columns[0]] = freedom.get(block.columns[0], 0.0) + share
    indices = sorted(sorted(freedom, key=lambda index: -freedom[index])[:_MOST_COLUMNS])
    degree = min(_PROBES // len(indices), 8)
    probes = [planner.block((planner.factor(index),), degree) for index in indices]
    probes = [probe for probe in probes if probe.size]
    if len(probes) < 2:
        return []
    designs = Design(planner.columns, state.blocks), Design(planner.columns, probes)
    task = functools.partial(
        passes.screen, designs[0], fitter.family, state.coefficients, designs[1]
    )
    sums = fitter.rows_at(state).reduce(task, added)

    # Products are taken as independent, with prior variances that fall with their orders.
    noise = np.array([posterior.noise_variance for posterior in state.posteriors])[:, None, None]
    information = sums.information[:, 1:, 1:] + 1e-12 * sums.information[:, :1, :1]
    score_statistic = sums.score[:, 1:, 1:] ** 2 / (noise * information)
    decay = np.concatenate(
        [p.orders[:, 0] ** (0.0 if p.factors[0][1] == "levels" else -2.0) for p in probes]
    )
    unit_ratio = np.outer(decay, decay) * information / (0.25 * sums.information[:, :1, :1])
    starts = [span.start for span in spans(probes)]
    best = np.full((len(noise), len(probes), len(probes)), -np.inf)
    for strength in _STRENGTHS:
        ratio = strength * unit_ratio
        gains = 0.5 * (score_statistic * ratio / (1 + ratio) - np.log1p(ratio))
        best = np.maximum(best, np.add.reduceat(np.add.reduceat(gains, starts, 1), starts, 2))

    promised = best.max(axis=0).round(6).tolist()
    scores = {
        (a.columns[0], b.columns[0]): promised[i][j]
        for (i, a), (j, b) in itertools.combinations(enumerate(probes), 2)
    }
    # Correlated columns hide their pairs from the screen, so where there are few, all get a try.
    chance = np.log(len(scores) / _FEW_PAIRS) if len(scores) > _FEW_PAIRS else -np.inf
    if fitter.rows > _MANY_ROWS:  # tries are dear, and little that matters stays hidden
        chance = max(chance, 3.0)
    untried = [pair for pair, score in scores.items() if score > chance and pair not in tried]
    return sorted(filter(planner.may_pair, untried), key=lambda pair: -scores[pair])
