"""The dispersion of counts and amounts of which some are zero.

Pearson's statistic over the rows fails there. It divides each event by a mean that the event has
raised, so a fit finds too little noise, smooths less, and finds less still. And zeros that X
explains count as rows, though they show no noise. Dividing by Σ y/mean in place of the rows mends
both, after Fletcher. In both sums a row that expects λ events has a say of λ/(1 + λ), which is the
most efficient weight for a sum of events of uneven size.
"""

from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.noise.likelihood import Expansion
from polytame.summary.summary import NormalEquations


def noise_sums(expansion: Expansion, weights: Array, event_information: float) -> Array:
    """Of the squared Pearson residuals and of y/mean. Their ratio is the dispersion.

    A row of unit weight that expects one event has the `event_information`.
    """
    score, information = expansion.score[0], expansion.information[0]
    says = 1 / (information / weights + event_information)  # over the information of unit weight
    return np.asarray([score**2 / weights, information + score] @ says)


def with_dispersion(
    sums: NormalEquations, noise: Array, event_information: float
) -> NormalEquations:
    """With the number of rows at which the squares give that dispersion.

    The prior is one more event, of the dispersion at which chance alone would make all the zeros.
    So a fit that passes through a few events does not take them for exact.
    """
    dispersion = (noise[0] + event_information) / (noise[1] + 1)
    squares = sums.squares + event_information
    return replace(sums, squares=squares, rows=float(squares / dispersion))
