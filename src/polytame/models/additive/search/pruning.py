"""Drop the pairs that the evidence does not miss, or that rest on a few rows."""

import functools
import math

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.functions.space import Block, spans
from polytame.models.additive import passes
from polytame.models.additive.newton import Fitter, State
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added

Columns = tuple[int, ...]

_ABSORBED_NOISE = 0.25  # the share of a pair's effect that is put back into the residuals
_DENSE_PAIRS = 5.0  # how far the threshold would fall if every pair were clear
_LEAST_SUPPORT = 0.3


def needed_blocks(fitter: Fitter, state: State, most: float) -> list[Block]:
    """Remove pairs one at a time, weakest first, since several may explain the same thing.

    No more than `most` are left.
    """
    pairs, candidates = _Pairs(state), math.comb(len(fitter.columns), 2)
    pairs.thin(candidates, most)
    while pairs.places:
        pairs.allow_for_noise(fitter)
        if not pairs.thin(candidates, most):
            break
    return [b for b in state.blocks if len(b.columns) == 1 or b.columns in pairs.places]


def _threshold(candidates: int, clear: int) -> float:
    """The log Bayes factor that a pair needs.

    It rises with the number of `candidates`, as the best of them does by chance, and falls with
    the share of them that are `clear`.
    """
    chance = max(1.0 + 0.3 * math.log(candidates), 2.2 * math.log(candidates / 30))
    return max(chance - _DENSE_PAIRS * max(clear - 1, 0) / candidates, _LEAST_SUPPORT)


class _Pairs:
    """Each output's posterior, given that the pairs no longer in `places` are zero.

    The pairs' coefficients come last, in units of their priors' standard deviations, as the
    Savage–Dickey ratio needs. `_covariances` are of all coefficients with those.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self.places: dict[Columns, list[int]] = {}
        singles, held = [0], list[int]()
        for block, span in zip(state.blocks, spans(state.blocks, 1), strict=True):
            if len(block.columns) == 2:
                own = self.places.setdefault(block.columns, [])
                own.extend(range(len(held), len(held) + block.size))
            (singles if len(block.columns) == 1 else held).extend(range(span.start, span.stop))
        self._order, self._first = np.array(singles + held), len(singles)
        self._units = np.ones((len(state.posteriors), self._order.size))
        covariances = []
        for posterior, units in zip(state.posteriors, self._units, strict=True):
            prior_sds = np.r_[1.0, posterior.deviations] * np.sqrt(posterior.noise_variance)
            units[self._first :] = prior_sds[held]
            others, paired = np.split(posterior.root[self._order] / units[:, None], [self._first])
            covariances.append(np.vstack([others @ paired.T, paired @ paired.T]))
        self._covariances = np.array(covariances)
        self._means = state.coefficients[:, self._order] / self._units
        self._inflations = {pair: np.ones(len(covariances)) for pair in self.places}

    def thin(self, candidates: int, most: float) -> bool:
        """Whether any pair went. A removal seldom moves the others, so they are weighed lazily."""
        count, strict = len(self.places), _threshold(candidates, 0)
        support, stale = dict.fromkeys(self.places, -math.inf), set(self.places)
        while support:
            weakest = min(support, key=support.__getitem__)
            clear = sum(each > strict for each in support.values())
            is_needed = support[weakest] > _threshold(candidates, clear) and len(support) <= most
            if weakest in stale or (is_needed and stale):
                stale.remove(pair := weakest if weakest in stale else min(stale))
                support[pair] = self._log_bayes_factor(pair)
            elif is_needed:
                break
            else:
                self._remove(weakest)
                del support[weakest]
                stale = set(support)
        return len(self.places) < count

    def allow_for_noise(self, fitter: Fitter) -> None:
        """Judge each pair by the noise of the rows that it moves, as a sandwich estimator does.

        One that was built for a few wild rows then has little evidence left.
        """
        state = self._state
        noise = np.array([posterior.noise_variance for posterior in state.posteriors])[:, None]
        whitened = [self._whitened(pair) for pair in self.places]
        distances = np.array([distance for _, distance, _ in whitened]).T
        moves = [
            (self._covariances[:, :, own] @ solved[..., None])[..., 0] * self._units
            for own, (solved, _, _) in zip(self.places.values(), whitened, strict=True)
        ]
        design = Design(fitter.columns, state.blocks, self._order)
        fit = fitter.family, self._means * self._units, np.stack(moves, axis=1), noise
        task = functools.partial(_sandwich_sums, design, *fit, fitter.copies)
        information, squares = fitter.rows_at(state).reduce(task, added)
        expected = information * (1 + _ABSORBED_NOISE**2 * distances / fitter.rows)
        inflations = np.maximum(squares / (expected + 1e-300), 1.0)
        self._inflations = dict(zip(self.places, inflations.T, strict=True))

    def _log_bayes_factor(self, pair: Columns) -> float:
        """Against zero, averaged over the outputs."""
        _, distances, log_determinants = self._whitened(pair)
        log_factors = 0.5 * (distances / self._inflations[pair] + log_determinants)
        return float(np.logaddexp.reduce(log_factors) - np.log(len(log_factors)))

    def _own_covariances(self, pair: Columns) -> Array:
        own = np.array(self.places[pair])
        return self._covariances[:, self._first + own[:, None], own]

    def _whitened(self, pair: Columns) -> tuple[Array, Array, Array]:
        """For each output: the pair's precision times its mean, that mean's squared distance from
        zero, and the log-determinant of its covariance."""
        means = self._means[:, self._first :][:, self.places[pair]]
        blocks = self._own_covariances(pair)
        solved = np.asarray(np.linalg.solve(blocks, means[..., None])[..., 0], float)
        return solved, (means * solved).sum(axis=1), np.linalg.slogdet(blocks)[1]

    def _remove(self, pair: Columns) -> None:
        blocks, own = self._own_covariances(pair), np.array(self.places.pop(pair))
        for mean, covariance, block in zip(self._means, self._covariances, blocks, strict=True):
            gain = covariance[:, own] @ np.linalg.inv(block)
            mean -= gain @ mean[self._first + own]
            covariance -= gain @ covariance[self._first + own]


def _sandwich_sums(
    design: Design,
    family: Family,
    coefficients: Array,
    moves: Array,
    noise: Array,
    copies: float,
    chunk: Chunk,
) -> Array:
    """The information along each of `moves`, and the squares of the rows' scores along it.

    Each sum is outputs by moves, in units of the `noise` variance. A weight above 1/`copies`
    stands for repeats.
    """
    sums, stop = np.zeros((2, *moves.shape[:2])), 0
    for batch, (_, scores, information) in passes.expansions(design, family, coefficients, chunk):
        repeats = np.maximum(chunk.weights[stop : (stop := stop + batch.count)], 1 / copies)
        falls = moves @ batch.matrix()
        pulls = (information / noise)[:, None] * falls
        sums[0] += (pulls * falls).sum(axis=2)
        restored = (scores / noise)[:, None] + _ABSORBED_NOISE * pulls
        sums[1] += (falls * restored) ** 2 @ (1 / repeats)
    return sums
