"""What every kind of noise tells the solvers: its deviance, to second order, at each row."""

from typing import NamedTuple, Protocol

from polytame.arrays import Array


class Expansion(NamedTuple):
    """After a step δ in its predictor, a row costs deviance − 2·score·δ + information·δ².

    The row's weight is in all three. The deviance leaves out any constant.
    """

    deviance: Array
    score: Array
    information: Array


class Noise(Protocol):
    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion: ...
