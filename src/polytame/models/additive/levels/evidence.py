"""Each absorbed column's prior variance, by Newton steps on the evidence's average information."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.models.additive.levels.columns import LevelColumns
from polytame.models.additive.levels.state import LevelEquations, LevelState
from polytame.models.additive.levels.system import LevelSystem
from polytame.models.additive.priors import level_hyperprior, pooled_centre
from polytame.noise.families import Family
from polytame.solve.evidence.posterior import Posterior, sketched

_MOST_STEPS = 20
_LONGEST_STEP, _SHORTEST_STEP, _LEAST_GAIN = 3.0, 0.02, 0.01
_WIDEST = 1e10  # prior variance times a level's information, which multiplies the rounding
_WIDEST_LOG_ODDS = 400.0
_ROUGH_TOLERANCE = 1e-6
_DRAWS, _BIAS_ROUNDS = 8, 3


@dataclass(frozen=True)
class LevelPrior:
    """`units` are the variances of one row's estimate of each output.

    `unevenness` is the mean square of the weights of distinct rows, where those are no counts.
    The effects of a table that `is_lookup` are not shrunk.
    """

    family: Family
    units: Array
    unevenness: float
    is_lookup: bool

    def usual_variances(self, columns: int) -> Array:
        """Outputs by columns."""
        return np.outer(self.units, np.full(columns, np.exp(level_hyperprior()[0])))

    def noise(self, misfit: float, rows: float) -> float:
        return self.family.known_dispersion or misfit / max(rows - 1, 1.0)

    def misfit(self, columns: LevelColumns, equations: LevelEquations) -> float:
        """Without the bias of Pearson's statistic under a log link of power p.

        A large y raises its own level's mean, by which it is divided. To first order in the level's
        posterior variance v, that shrinks the statistic by 1 + v·p·(3 − p)/2. Dividing it by
        Σ y/mean has already undone v·(2 − p) of that.
        """
        misfit, power = equations.misfit, self.family.power
        bias = (power - 1) * (4 - power) / 2
        for _ in range(_BIAS_ROUNDS if power > 1 else 0):
            variances = self.noise(misfit, equations.dense.rows) * equations.system.row_variances
            kept = columns.totals(columns.shares / (1 + variances * bias))
            misfit = equations.misfit / kept.prod()
        return misfit

    def tuned(
        self, levels: LevelState, output: int, equations: LevelEquations, penalty: float
    ) -> tuple[Array, LevelEquations]:
        """One output's variances, with the functions held. Those add `penalty` to the misfit."""
        widest = _WIDEST / equations.system.gram.diagonal.max()
        widest = min(widest, _WIDEST_LOG_ODDS if self.family.classes else np.inf)
        variances, (mean, deviation) = levels.variances[output], level_hyperprior()
        others = np.delete(np.log(levels.variances / self.units[:, None]), output, axis=0)
        centre = np.log(self.units[output]) + pooled_centre(np.full(variances.size, mean), others)
        for _ in range(_MOST_STEPS):
            slope, curvature = self._derivatives(levels, output, equations, penalty)
            # A falling slope is itself curvature, which the average information leaves out.
            curvature += np.diag(deviation**-2 + np.maximum(-slope, slope / _LONGEST_STEP))
            slope -= (np.log(variances) - centre) / deviation**2
            step = np.linalg.solve(curvature, slope).clip(-_LONGEST_STEP, _LONGEST_STEP)
            step = np.minimum(np.inf if self.is_lookup else step, np.log(widest / variances))
            is_slight = slope @ step < 2 * _LEAST_GAIN and not self.is_lookup
            if is_slight or np.abs(step).max() < _SHORTEST_STEP:
                break
            variances = variances * np.exp(step)
            equations = equations.under(levels.columns.spread(1 / variances))
        return variances, equations

    def _derivatives(
        self, levels: LevelState, output: int, equations: LevelEquations, penalty: float
    ) -> tuple[Array, Array]:
        """The log-evidence's slope in the log-variances, and the average information."""
        columns, system = levels.columns, equations.system
        noise = self.noise(self.misfit(columns, equations) + penalty, equations.dense.rows)
        effects = (equations.start + equations.move) / np.sqrt(noise)
        power = columns.totals(system.ridge * effects**2)
        freedom = freedom_of(levels, system) * (1 - levels.confounded[output])
        excess = np.maximum(columns.totals(self._own_excess(equations, noise)), 0.0)
        pulls = np.zeros((effects.size, power.size))
        for index, span in enumerate(columns.spans):
            pulls[span, index] = (system.ridge * effects)[span]
        curvature = np.diag(power) - pulls.T @ system.solve(pulls, _ROUGH_TOLERANCE)
        if not self.family.known_dispersion:
            curvature -= np.outer(power, power) / max(equations.dense.rows - 1, 1.0)
        return (power - freedom - excess) / 2, curvature / 2

    def _own_excess(self, equations: LevelEquations, noise: float) -> Array:
        """What each level's rows add to the slope by their own sizes, and not by agreeing.

        Its mean is zero if the family and the weights have each row's variance right. If not, as
        with overdispersed counts, it would pass noise off as the effects of rare levels.
        """
        sums, system = equations.sums, equations.system
        squares = sums.own_squares / noise - sums.own_information / system.ridge
        excess = self.unevenness * squares - system.gram.diagonal
        return np.asarray(excess * system.ridge / system.diagonal**2)


def freedom_of(levels: LevelState, system: LevelSystem) -> Array:
    """Each column's effective degrees of freedom, were the functions' coefficients known."""
    drawn = sum(np.square(draws).sum(axis=1) for draws in system.draws(_DRAWS))
    freedom = levels.columns.totals(1 - system.ridge * (system.undrawn_variances + drawn))
    return np.asarray(np.maximum(freedom, 1e-9))


def confounded_shares(levels: LevelState, equations: LevelEquations, dense: Posterior) -> Array:
    """The part of that freedom which goes to the functions, as to those constant in each level."""
    moves = sketched(dense.root, 0, _DRAWS) / np.sqrt(dense.noise_variance)
    draws = equations.system.solve(equations.sums.cross @ moves, _ROUGH_TOLERANCE)
    taken = levels.columns.totals(equations.system.ridge * np.square(draws).sum(axis=1))
    return np.asarray(np.minimum(taken / freedom_of(levels, equations.system), 1.0))
