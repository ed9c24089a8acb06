"""Polynomial regression that you can trust.

>>> import polytame as pt
>>> pt.fit([10, 11, 12, 13], [21, 23, 25, 27], degree=1).coefficients()
array([1., 2.])
"""

import importlib
from typing import TYPE_CHECKING, Any

import polytame.process  # noqa: F401  (it prepares for forks)
from polytame.errors import InputError as InputError
from polytame.errors import PolytameError as PolytameError
from polytame.errors import PolytameWarning as PolytameWarning
from polytame.version import VERSION

if TYPE_CHECKING:
    from polytame import studies as studies
    from polytame.functions.pieces.piecewise import Piecewise as Piecewise
    from polytame.functions.shapes import Shape as Shape
    from polytame.kernels.threads import threads as threads
    from polytame.loading import load as load
    from polytame.models.approximation.fitting import approximate as approximate
    from polytame.models.curve.fit import Fit as Fit
    from polytame.models.curve.fitting import fit as fit
    from polytame.models.curve.many.fits import Fits as Fits
    from polytame.models.curve.many.fitting import fit_many as fit_many
    from polytame.models.curve.streaming import fit_batches as fit_batches
    from polytame.models.surface.surface import Surface as Surface
    from polytame.noise.pinball import Quantile as Quantile
    from polytame.polynomial.certificate import Certificate as Certificate
    from polytame.polynomial.polynomial import Polynomial as Polynomial
    from polytame.polynomial.random import random_polynomial as random_polynomial
    from polytame.polynomial.vander import vander as vander
    from polytame.priors.penalties import Difference as Difference
    from polytame.priors.penalties import Ridge as Ridge
    from polytame.priors.penalties import Roughness as Roughness
    from polytame.series.stepwise.fitting import stepwise as stepwise
    from polytame.series.stepwise.result import Stepwise as Stepwise
    from polytame.series.taylor.fitting import taylor as taylor
    from polytame.solve.constraints.stated import CoefficientBounds as CoefficientBounds
    from polytame.solve.constraints.stated import Through as Through
    from polytame.solve.counts.families import Binomial as Binomial
    from polytame.solve.counts.families import Poisson as Poisson
    from polytame.solve.distance.covariance import Covariance as Covariance

# Names load on first use, so that `polytame --help` need not wait for NumPy and Numba.
_HOMES = {
    "Binomial": "solve.counts.families",
    "Certificate": "polynomial.certificate",
    "CoefficientBounds": "solve.constraints.stated",
    "Covariance": "solve.distance.covariance",
    "Difference": "priors.penalties",
    "Fit": "models.curve.fit",
    "Fits": "models.curve.many.fits",
    "Piecewise": "functions.pieces.piecewise",
    "Poisson": "solve.counts.families",
    "Polynomial": "polynomial.polynomial",
    "Quantile": "noise.pinball",
    "Ridge": "priors.penalties",
    "Roughness": "priors.penalties",
    "Shape": "functions.shapes",
    "Stepwise": "series.stepwise.result",
    "Surface": "models.surface.surface",
    "Through": "solve.constraints.stated",
    "approximate": "models.approximation.fitting",
    "fit": "models.curve.fitting",
    "fit_batches": "models.curve.streaming",
    "fit_many": "models.curve.many.fitting",
    "load": "loading",
    "random_polynomial": "polynomial.random",
    "stepwise": "series.stepwise.fitting",
    "taylor": "series.taylor.fitting",
    "threads": "kernels.threads",
    "vander": "polynomial.vander",
}

__version__ = VERSION
__all__ = ["InputError", "PolytameError", "PolytameWarning", "studies"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "studies":
        return importlib.import_module("polytame.studies")
    if name not in _HOMES:
        raise AttributeError(f"module 'polytame' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"polytame.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
