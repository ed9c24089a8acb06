"""The words for a fit whose x is uncertain, or whose errors have a covariance matrix."""

from polytame.models.curve.state import Curve


def method_name(curve: Curve) -> str | None:
    if curve.model.uncertain_x:
        return "generalised distance"
    return "generalised least squares" if curve.model.correlated else None


def noise_description(curve: Curve) -> str | None:
    model = curve.model
    if not model.has_stated_errors:
        return None
    x, y = (
        "correlated as stated" if name in model.correlated else "independent as stated"
        for name in "xy"
    )
    if curve.statistics.weighting != "sigma":
        y = "of an estimated size"
    if not model.uncertain_x:
        return y
    return f"{x}, in x and in y" if x == y else f"{x} in x, and {y} in y"
