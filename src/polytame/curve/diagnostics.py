"""The figures that need rows: worked out from a fit's sample, or as they were saved."""

from polytame.curve.digits import trusted_digits
from polytame.curve.state import Curve, Diagnostics


def diagnostics_of(curve: Curve) -> Diagnostics:
    if isinstance(curve.evidence, Diagnostics):
        return curve.evidence
    return Diagnostics(trusted_digits(curve, curve.evidence))
