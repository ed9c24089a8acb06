"""The noise of a new reading, from what the fit learned and what users say of the reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.errors import InputError, Message, Option, RowIndex
from polytame.inputs.columns import as_column
from polytame.inputs.weight_rules import WeightRule
from polytame.kernels.tables.lookup import cells_of, interpolated
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.noise.learned import Size
from polytame.polynomial.checks import checked_choice

KINDS = ("confidence", "prediction")


@dataclass(frozen=True, eq=False)
class NewReading:
    """New readings have the standard deviation `sd · size(x)`, in the units of y."""

    curve: Curve
    sd: Array
    is_sized: bool = True  # False where the reading's own SD was given, which holds at any x
    rule: WeightRule | None = None  # that gives its weight, from x or from the curve's value

    def size(self, x: Array, values: Array) -> Array:
        """The factor at each x, where the curve has these values; or one factor for all."""
        size, learned = np.ones(()), self.curve.learned
        if self.is_sized and learned is not None:
            size = _at(learned.size, frozen(x), self.curve.polynomial.domain)
        if self.rule is not None:
            axis = self.curve.axis
            own_x = axis.values(x) if axis.log else x + float(axis.origin)
            size = size * self.rule.relative_sd(self.rule.column(own_x, values))
        return size

    def sd_of_means(self, replicates: Array) -> Array:
        return np.ravel(self.sd / np.sqrt(self.independent(replicates)))

    def independent(self, replicates: Array) -> Array:
        """What so many readings are worth, since none averages away an error that they share."""
        shared = self.curve.learned and self.curve.learned.shared
        return 1 / (shared.share + (1 - shared.share) / replicates) if shared else replicates


def _at(size: Size, x: Array, domain: Domain) -> Array:
    if not size.varies:
        return np.asarray(size.values[0])
    knots = frozen(size.knots)
    return interpolated(knots, frozen(size.values), x, cells_of(knots, x, domain))


def require_readings(curve: Curve, kind: Any) -> None:
    """One quantile does not tell where a new reading will fall."""
    if kind == "prediction" and curve.model.quantile is not None:
        raise InputError(
            "A quantile curve has no band for a new reading. Use ",
            Option("kind", "confidence"),
            " for the curve itself, or fit two quantiles, such as 0.025 and 0.975.",
        )


def reading_of(
    curve: Curve, kind: Any, weight: Any, sigma: Any, shape: tuple[int, ...], y: Any = None
) -> NewReading:
    """For a confidence band, the curve itself is read, with no noise. `y` is what was read."""
    statistics = curve.statistics
    check_reading(kind, weight, sigma, statistics.weighting)
    if kind == "confidence":
        return NewReading(curve, np.zeros(()), is_sized=False)
    if sigma is not None:
        stated = positive(sigma, "sigma", shape)
        if statistics.weighting == "sigma" and not curve.sigma_stands:
            # Whatever the rows showed of their own sigma goes for this one too.
            return NewReading(curve, stated * (noise_sd(curve) / statistics.root_scale))
        return NewReading(curve, stated, is_sized=False)
    if weight is not None:
        root_weight = np.sqrt(positive(weight, "weight", shape)) * statistics.root_scale
        return NewReading(curve, np.asarray(noise_sd(curve) / root_weight**curve.weight_power))
    if rule := curve.model.rule:
        sd = np.asarray(noise_sd(curve) / statistics.root_scale)
        if rule.variable == "y" and y is not None:
            return NewReading(curve, sd * rule.relative_sd(y))
        return NewReading(curve, sd, rule=rule)
    if (common := common_weight(curve) if curve.weight_power else 1.0) is None:
        raise unknown_noise_error(statistics.weighting)
    return NewReading(curve, np.asarray(noise_sd(curve) / np.sqrt(common)))


def check_reading(kind: Any, weight: Any, sigma: Any, weighting: str) -> None:
    """Whether these describe a new reading of a fit whose rows had this weighting."""
    checked_choice(kind, "kind", KINDS)
    if kind == "confidence" and (weight is not None or sigma is not None):
        raise InputError(
            "weight and sigma describe a new reading. Add ", Option("kind", "prediction"), "."
        )
    if weight is not None and sigma is not None:
        raise InputError("Give the new reading's weight or its sigma, not both.")
    if weight is not None and weighting == "sigma":
        raise InputError("The fit was given sigma, so give the new reading's sigma, not weight.")


def unknown_noise_error(weighting: str) -> InputError:
    name = "sigma" if weighting == "sigma" else "weight"
    return InputError(
        f"The fitted rows differ in {name}, so the noise of a new reading is unknown. "
        f"Give its {name} with ",
        Option(name, "VALUE", quote=""),
        ".",
    )


def positive(given: Any, name: str, shape: tuple[int, ...]) -> Array:
    """One positive number, or one for each entry of an array of this shape."""
    values, hidden = as_column(given, name)
    need = Message(Option(name), " must hold positive numbers, with none missing")
    if values.dtype.kind in "Mm" or hidden is not None:
        raise InputError(need, ".")
    if (wrong := np.flatnonzero(~(values > 0))).size:
        place = Message(" at ", RowIndex(wrong[0], "position")) if values.ndim else ""
        raise InputError(need, f", but it is {values.flat[wrong[0]]:g}", place, ".")
    if not np.isfinite(values).all():
        raise InputError(f"{name} must be finite.")
    try:
        return np.broadcast_to(values.astype(float), shape if values.ndim else ())
    except ValueError:
        raise InputError(
            f"{name} has shape {values.shape}. Give one number, or an array of shape {shape}."
        ) from None
