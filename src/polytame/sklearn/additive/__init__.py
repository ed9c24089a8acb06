"""Additive models as scikit-learn estimators."""

from polytame.sklearn.additive.classifier import AdditiveClassifier as AdditiveClassifier
from polytame.sklearn.additive.regressor import AdditiveRegressor as AdditiveRegressor
