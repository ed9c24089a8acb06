"""The words for a fit whose x is uncertain, or whose errors have a covariance matrix."""

from polytame.models.curve.state import Curve


def method_name(curve: Curve) -> str | None:
    if curve.model.uncertain_x:
        return "generalised distance"
    return "generalised least squares" if curve.model.correlated else None


def noise_description(curve: Curve) -> str | None:
    model = curve.model
    if not (model.uncertain_x or model.correlated):
        return None
    x, y = (
        "as its covariance matrix states" if name in model.correlated else "as stated, independent"
        for name in "xy"
    )
    if curve.statistics.weighting != "sigma":
        y = "independent, of a size estimated from the rows"
    return f"in x {x}; in y {y}" if model.uncertain_x else f"in y {y}"
