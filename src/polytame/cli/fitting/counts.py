"""`polytame fit` on counts against one x: a binomial or Poisson curve."""

import argparse
import os
from typing import TYPE_CHECKING, Any

import polytame as pt
from polytame.cli import reading
from polytame.cli.fitting import additive
from polytame.cli.parser import UsageError, refuse_options

if TYPE_CHECKING:
    from polytame.io.tables import Wanted

_SIZES = {"binomial": "trials", "poisson": "exposure"}
_FOR_READINGS = "weights sigma sigma-x covariance-x covariance-y noise loss quantile"


def is_asked_for(arguments: argparse.Namespace) -> bool:
    """Without --trials, the binomial family is a classifier, unless only a curve would do."""
    if arguments.trials is not None:
        return True
    if arguments.family not in _SIZES or additive.has_own_options(arguments):
        return False
    if additive.has_options_of_curves(arguments) or not (arguments.x and arguments.y):
        return True
    return arguments.family == "poisson" and arguments.weights is None


def is_x_text(arguments: argparse.Namespace) -> bool:
    """Rates for categories are an additive model's. Only a file can be read a second time."""
    from polytame.io.tables import Wanted, open_table

    is_open = arguments.family == "poisson" and not additive.has_options_of_curves(arguments)
    if not (is_open and arguments.x and os.path.isfile(arguments.file)):
        return False
    wanted = {"x": Wanted(arguments.x[0], dates=True, text=None)}
    with open_table(arguments.file, wanted, reading.options_from(arguments)) as reader:
        return reader.fields["x"].codes is not None


def request_of(arguments: argparse.Namespace) -> tuple[dict[str, "Wanted"], dict[str, Any]]:
    """Any column of sizes to read, and the noise, which `with_sizes` then completes."""
    from polytame.io.tables import Wanted

    if not is_asked_for(arguments):
        return {}, {}
    if arguments.trials is not None:
        if arguments.family not in (None, "binomial"):
            raise UsageError(f"--trials is for --family binomial, not {arguments.family}.")
        if additive.has_own_options(arguments):
            raise UsageError("--trials is for a curve, which has one --x that holds numbers.")
    family = arguments.family or "binomial"
    others = _FOR_READINGS + " exposure" * (family == "binomial")
    refuse_options(arguments, others, f"with {family} counts")
    if family == "poisson":  # a number is a column's position, as for an additive model
        exposure = {} if arguments.exposure is None else {"exposure": Wanted(arguments.exposure)}
        return exposure, {"noise": pt.Poisson()}
    numbers, wanted = reading.numbers_and_columns(arguments, "trials")
    return wanted, {"noise": pt.Binomial(**numbers)}


def with_sizes(keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `pt.fit`, from those that have a column of trials or exposure."""
    sizes = {key: keywords[key] for key in _SIZES.values() if key in keywords}
    others = {key: value for key, value in keywords.items() if key not in sizes}
    return others | {"noise": type(keywords["noise"])(**sizes)} if sizes else others
