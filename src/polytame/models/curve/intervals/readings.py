"""Checks of what users say about an interval, and about the noise of a new reading."""

from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Message, Option, RowIndex
from polytame.inputs.columns import as_column
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.polynomial.checks import checked_choice

KINDS = ("confidence", "prediction")


def reading_sd(curve: Curve, kind: Any, weight: Any, sigma: Any, shape: tuple[int, ...]) -> Array:
    """The standard deviation of each new reading, in the units of y; zero for the curve itself."""
    checked_choice(kind, "kind", KINDS)
    statistics = curve.statistics
    if kind == "confidence":
        if weight is not None or sigma is not None:
            raise InputError(
                "weight and sigma describe a new reading. Add ", Option("kind", "prediction"), "."
            )
        return np.zeros(())
    if sigma is not None:
        if weight is not None:
            raise InputError("Give the new reading's weight or its sigma, not both.")
        return positive(sigma, "sigma", shape)
    if weight is not None:
        if statistics.weighting == "sigma":
            raise InputError(
                "The fit was given sigma, so give the new reading's sigma, not weight."
            )
        root_weight = np.sqrt(positive(weight, "weight", shape)) * statistics.root_scale
        return np.asarray(noise_sd(curve) / root_weight)
    if (common := common_weight(curve)) is None:
        name = "sigma" if statistics.weighting == "sigma" else "weight"
        raise InputError(
            f"The fitted rows differ in {name}, so the noise of a new reading is unknown. "
            f"Give its {name} with ",
            Option(name, "VALUE", quote=""),
            ".",
        )
    return np.asarray(noise_sd(curve) / np.sqrt(common))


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
