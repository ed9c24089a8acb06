"""Fit, then drop idle pairs, try new ones and regrow the blocks, for a few rounds."""

import math

from polytame.functions.space import Block, size_of
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.options import Options, Pair
from polytame.models.additive.search.influence import with_bounded_influence
from polytame.models.additive.search.planner import Planner
from polytame.models.additive.search.pruning import needed_blocks
from polytame.models.additive.search.screening import ranked_pairs
from polytame.models.additive.shapes import can_be_shaped

_LEAST_GAIN = 1.0  # in log-evidence, for another round
_SEARCHES = ((0.7, 0.7), (0.8, 0.3))  # the share of the budget, and of that for new pairs
_TRIED_PER_ROW = 0.35  # functions of new pairs
_MOST_REGROWTHS = 4  # they go on while each halves the noise variance


def explored(
    fitter: Fitter, planner: Planner, state: State, options: Options
) -> tuple[Fitter, State]:
    find_pairs = options.pairs is None
    paired = find_pairs or any(len(block.factors) == 2 for block in state.blocks)
    rounds = [*(_SEARCHES if paired else ()), *[(1.0, 0.0)] * _MOST_REGROWTHS]
    tried: set[Pair] = set()
    noise = math.inf  # before the last regrowth at the full budget
    for number, (share, for_pairs) in enumerate(rounds):
        state = state if state.posteriors else fitter.fit(state, final=False)
        if state.posteriors[0].noise_variance > 0.5 * noise:
            break
        noise = state.posteriors[0].noise_variance if share == 1 else math.inf
        kept = needed_blocks(fitter, state, options.most_pairs) if tried else state.blocks
        if not (number or fitter.family.classes or options.quantile):
            fitter, state = with_bounded_influence(fitter, state)
        budget, new = int(share * planner.budget(paired)), list[Block]()
        # If none of the likeliest pairs was needed, the others are not worth a fit.
        is_promising = not tried or any(len(block.columns) == 2 for block in kept)
        if find_pairs and for_pairs and is_promising:
            for pair in ranked_pairs(fitter, planner, state, tried):
                if size_of(new) >= min(for_pairs * budget, _TRIED_PER_ROW * fitter.rows):
                    break
                wanted = planner.pair_blocks(pair)
                if can_be_shaped(planner.columns, [*kept, *new, *wanted], planner.outputs):
                    new += wanted
                tried.add(pair)
        blocks, gain = planner.regrown(kept, state.settings, budget - size_of(new))
        if not new and gain < _LEAST_GAIN:
            is_fitted = len(kept) == len(state.blocks) and (number or not fitter.has_trust)
            return fitter, state if is_fitted else state.moved_to(kept)
        state = state.moved_to(blocks + new)
        if share == 1 and fitter.family.classes:
            break  # the noise is known, so it cannot fall
    return fitter, state
