"""Estimators for scikit-learn."""

from polytame.sklearn.additive import AdditiveClassifier as AdditiveClassifier
from polytame.sklearn.additive import AdditiveRegressor as AdditiveRegressor
from polytame.sklearn.calibrated import CalibratedClassifier as CalibratedClassifier
from polytame.sklearn.calibration import Calibrator as Calibrator
from polytame.sklearn.features import BasisFeatures as BasisFeatures
from polytame.sklearn.scoring import deviance_scorer as deviance_scorer
