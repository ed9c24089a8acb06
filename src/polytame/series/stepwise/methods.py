"""The two ways to take steps, and the rule for when to stop."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from polytame.series.stepwise.system import ZERO, Decimals, System

_STOPPING_LEVEL = 0.01


@dataclass(frozen=True)
class CoefficientPath:
    """The coefficients and the residual sum after each step."""

    coefficients: Decimals
    residual_sums: list[Decimal]
    # One-pass only: each step's coefficient before it was clipped, and the rows of lows and highs.
    unclipped: list[Decimal] | None = None
    bounds: Decimals | None = None

    def until(self, step: int) -> "CoefficientPath":
        taken = slice(step + 1)
        unclipped = self.unclipped and self.unclipped[taken]
        return CoefficientPath(
            self.coefficients[taken, taken], self.residual_sums[taken], unclipped, self.bounds
        )


def orthogonal(system: System) -> CoefficientPath:
    """Gram–Schmidt: step k moves along the part of gₖ that is orthogonal to those before it."""
    coefficients = np.cumsum(system.inverse * system.projection, axis=1).T
    residual_sums = system.total - np.cumsum(system.projection**2)
    return CoefficientPath(coefficients, [system.zero_if_round_off(each) for each in residual_sums])


def one_pass(system: System, sweeps: int, bounds: Decimals) -> CoefficientPath:
    """Coordinate descent: step k adds ⟨residual, gₖ⟩/⟨gₖ, gₖ⟩ to aₖ, within its bounds."""
    gram, size = system.gram, len(system.factor)
    current, residual_sum = np.full(size, ZERO), system.total
    history, residual_sums, unclipped = [], [], []
    for k in list(range(size)) * sweeps:
        inner_product = gram[k, -1] - gram[k, :-1] @ current
        unclipped.append(current[k] + inner_product / gram[k, k])
        value = min(max(unclipped[-1], bounds[0, k]), bounds[1, k])
        change, current[k] = value - current[k], value
        residual_sum -= change * (2 * inner_product - change * gram[k, k])
        history.append(current.copy())
        residual_sums.append(system.zero_if_round_off(residual_sum))
    return CoefficientPath(np.array(history), residual_sums, unclipped, bounds)


def without_round_off(system: System, path: CoefficientPath) -> Decimals:
    """The path's coefficients, with zero for those that only the arithmetic made otherwise."""
    round_off = system.total.sqrt().scaleb(3 - 2 * system.data_digits)
    if path.unclipped is None:
        sensitivity = np.cumsum(abs(system.inverse), axis=1).T
    else:
        sensitivity = 1 / np.sqrt(system.gram.diagonal()[None, :-1])
    steps, size = path.coefficients.shape
    is_round_off = abs(path.coefficients) < round_off * sensitivity[:steps, :size]
    if path.bounds is not None:
        is_round_off &= (path.bounds[0, :size] <= 0) & (path.bounds[1, :size] >= 0)
    return np.where(is_round_off, np.array(ZERO), path.coefficients)


def stopping_step(system: System, path: CoefficientPath) -> int:
    """The first step that no later one improves on by more than noise or rounding would.

    This is an F test against every later step, since an odd or even function gains nothing at
    every other one.
    """
    from scipy.special import fdtri, ndtri

    if system.known_noise or not system.spare_rows:
        critical = ndtri(_STOPPING_LEVEL / 2) ** 2
    else:
        critical = fdtri(1, system.spare_rows, 1 - _STOPPING_LEVEL)
    size, sums = len(system.factor), path.residual_sums
    rounding = system.total.scaleb(-2 * system.data_digits) / (system.spare_rows + size)
    threshold = Decimal(float(critical)) * max(system.noise_variance or ZERO, 4 * rounding)

    def is_enough(step: int) -> bool:
        # After the first sweep no coefficient is new and the sums only fall, so the last decides.
        later = [*range(step + 1, size), len(sums) - 1]
        return all(
            sums[step] - sums[other] <= threshold * max(1, min(other, size - 1) - step)
            for other in later
        )

    return next(filter(is_enough, range(len(sums))))
