"""Measure how the basis, the degree and the arithmetic change a fit.

Each study returns a result with a tidy `.table` and a `.plot()`.
"""

from polytame.studies.conditions import conditioning
from polytame.studies.functions import kinked
from polytame.studies.gap import representation_gap
from polytame.studies.table import StudyTable
from polytame.studies.taylor.digits import precision
from polytame.studies.trade_off import bias_variance
from polytame.studies.validation import cross_validation

__all__ = [
    "StudyTable",
    "bias_variance",
    "conditioning",
    "cross_validation",
    "kinked",
    "precision",
    "representation_gap",
]
