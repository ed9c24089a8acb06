"""The figures that need rows: worked out from a fit's sample, or as they were saved."""

from polytame.curve.digits import trusted_digits
from polytame.curve.state import Curve, Diagnostics


def diagnostics_of(curve: Curve) -> Diagnostics:
    if isinstance(curve.evidence, Diagnostics):
        return curve.evidence
    return Diagnostics(trusted_digits(curve, curve.evidence), common_weight(curve))


def common_weight(curve: Curve) -> float | None:
    """The standard weight that every row has, or None if they differ."""
    if isinstance(curve.evidence, Diagnostics):
        return curve.evidence.common_weight
    weights = curve.evidence.weights
    if not weights.size:
        return 1.0
    return float(weights[0]) if weights.min() == weights.max() else None
