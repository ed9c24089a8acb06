"""mgcv's and qgam's models of the noise, as peers."""

from dataclasses import replace

import numpy as np
from problems.noisy_curves import KINDS, NoisyProblem
from problems.problem import Problem

from peers.r import PeerFit, fit_curves


def fit_standardised(
    problems: list[Problem], model: str, most_k: int = 50, probabilities=()
) -> list[PeerFit]:
    """Fit y in standard units, which the models' floors and starting values suit.

    There are at least three rows to a coefficient, or `gaulss` could fit the noise away.
    """
    standard = [replace(each, y=(each.y - each.y.mean()) / each.y.std()) for each in problems]
    basis_sizes = [min(most_k, len(each.y) // 3) for each in problems]
    fits = fit_curves(standard, model, basis_sizes=basis_sizes, probabilities=probabilities)
    return [_in_units_of(each.y, fit) for each, fit in zip(problems, fits, strict=True)]


def _in_units_of(y: np.ndarray, fit: PeerFit) -> PeerFit:
    return replace(
        fit,
        predictions=y.mean() + y.std() * fit.predictions,
        standard_errors=y.std() * fit.standard_errors,
        quantiles=y.mean() + y.std() * fit.quantiles,
    )


def fit_told(problems: list[NoisyProblem]) -> list[PeerFit]:
    """mgcv, told the family of each problem's noise but none of its parameters."""
    fits = {}
    for model in dict.fromkeys(KINDS[each.kind].model for each in problems):
        chosen = [each for each in problems if KINDS[each.kind].model == model]
        found = fit_standardised(chosen, model)
        fits |= {each.name: fit for each, fit in zip(chosen, found, strict=True)}
    return [fits[each.name] for each in problems]
