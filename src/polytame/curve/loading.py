"""`pt.load`."""

import functools

from polytame.curve.fit import Fit
from polytame.curve.record import curve_from
from polytame.io.atomic import PathLike
from polytame.io.model_file import read_model


def load(path: PathLike) -> Fit:
    """Read a saved model. It predicts bit for bit what the original did.

    Examples
    --------
    >>> import polytame as pt
    >>> pt.fit([0, 1, 2], [1, 3, 5], degree=1).save("line.json")
    >>> pt.load("line.json")(3)
    7.0
    """
    return read_model(path, {"curve": functools.partial(curve_from, Fit)})
