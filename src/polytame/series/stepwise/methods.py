"""The two ways to take steps, and the rule for when to stop."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from polytame.series.stepwise.system import ZERO, Decimals, System

_STOPPING_LEVEL = 0.01


@dataclass(frozen=True)
class Path:
    """The coefficients and the residual sum after each step."""

    coefficients: Decimals
    residual_sums: list[Decimal]
    # One-pass only: each step's coefficient before it was clipped, and the rows of lows and highs.
    unclipped: list[Decimal] | None = None
    bounds: Decimals | None = None

    def until(self, step: int) -> "Path":
        taken = slice(step + 1)
        unclipped = self.unclipped and self.unclipped[taken]
        return Path(
            self.coefficients[taken, taken], self.residual_sums[taken], unclipped, self.bounds
        )


def orthogonal(system: System) -> Path:
    """Step k moves along the part of gₖ that is orthogonal on the data to those before it."""
    coefficients = np.cumsum(system.inverse * system.projection, axis=1).T
    residual_sums = system.total - np.cumsum(system.projection**2)
    return Path(coefficients, [system.settled(each) for each in residual_sums])


def one_pass(system: System, sweeps: int, bounds: Decimals) -> Path:
    """Step k adds ⟨residual, gₖ⟩/⟨gₖ, gₖ⟩ to aₖ alone, as far as its bounds allow."""
    gram, size = system.gram, len(system.factor)
    current, residual_sum = np.full(size, ZERO), system.total
    history, residual_sums, unclipped = [], [], []
    for k in list(range(size)) * sweeps:
        overlap = gram[k, -1] - gram[k, :-1] @ current
        unclipped.append(current[k] + overlap / gram[k, k])
        value = min(max(unclipped[-1], bounds[0, k]), bounds[1, k])
        change, current[k] = value - current[k], value
        residual_sum -= change * (2 * overlap - change * gram[k, k])
        history.append(current.copy())
        residual_sums.append(system.settled(residual_sum))
    return Path(np.array(history), residual_sums, unclipped, bounds)


def without_dust(system: System, path: Path) -> Decimals:
    """The path's coefficients, with zero for those that only the arithmetic made otherwise."""
    dust = system.total.sqrt().scaleb(3 - 2 * system.data_digits)
    if path.unclipped is None:
        reach = np.cumsum(abs(system.inverse), axis=1).T
    else:
        reach = 1 / np.sqrt(system.gram.diagonal()[None, :-1])
    steps, size = path.coefficients.shape
    is_dust = abs(path.coefficients) < dust * reach[:steps, :size]
    if path.bounds is not None:
        is_dust &= (path.bounds[0, :size] <= 0) & (path.bounds[1, :size] >= 0)
    return np.where(is_dust, np.array(ZERO), path.coefficients)


def stopping_step(system: System, path: Path) -> int:
    """The first step that no later one improves on by more than noise or rounding would.

    Every later step has a say, since an odd or even function gains nothing at every other one.
    """
    from scipy.special import fdtri, ndtri

    if system.known_noise or not system.spare_rows:
        critical = ndtri(_STOPPING_LEVEL / 2) ** 2
    else:
        critical = fdtri(1, system.spare_rows, 1 - _STOPPING_LEVEL)
    size, sums = len(system.factor), path.residual_sums
    rounding = system.total.scaleb(-2 * system.data_digits) / (system.spare_rows + size)
    price = Decimal(float(critical)) * max(system.noise_variance or ZERO, 4 * rounding)

    def is_enough(step: int) -> bool:
        # After the first sweep no coefficient is new and the sums only fall, so the last decides.
        later = [*range(step + 1, size), len(sums) - 1]
        return all(
            sums[step] - sums[other] <= price * max(1, min(other, size - 1) - step)
            for other in later
        )

    return next(filter(is_enough, range(len(sums))))
