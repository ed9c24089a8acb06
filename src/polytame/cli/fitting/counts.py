"""`polytame fit` on counts against one x: a binomial or Poisson curve."""

import argparse
from typing import TYPE_CHECKING, Any

import polytame as pt
from polytame.cli import reading
from polytame.cli.fitting import additive
from polytame.cli.parser import UsageError, refuse_options

if TYPE_CHECKING:
    from polytame.io.tables import Wanted

_SIZES = {"binomial": "trials", "poisson": "exposure"}


def is_asked_for(arguments: argparse.Namespace) -> bool:
    """Without --trials, the binomial family is a classifier, unless only a curve would do."""
    if arguments.trials is not None:
        return True
    if arguments.family not in _SIZES or additive.has_own_options(arguments):
        return False
    if arguments.family == "poisson" and arguments.weights is None:
        return True
    return additive.has_options_of_curves(arguments) or not (arguments.x and arguments.y)


def request_of(arguments: argparse.Namespace) -> tuple[dict[str, "Wanted"], dict[str, Any]]:
    """Any column of sizes to read, and the noise, which `with_sizes` then completes."""
    if not is_asked_for(arguments):
        return {}, {}
    if arguments.trials is not None:
        if arguments.family not in (None, "binomial"):
            raise UsageError(f"--trials is for --family binomial, not {arguments.family}.")
        if additive.has_own_options(arguments):
            raise UsageError("--trials is for a curve, which has one --x that holds numbers.")
    family = arguments.family or "binomial"
    others = "weights sigma noise" + " exposure" * (family == "binomial")
    refuse_options(arguments, others, f"with {family} counts")
    numbers, wanted = reading.numbers_and_columns(arguments, _SIZES[family])
    return wanted, {"noise": (pt.Binomial if family == "binomial" else pt.Poisson)(**numbers)}


def with_sizes(keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `pt.fit`, from those that have a column of trials or exposure."""
    sizes = {key: keywords[key] for key in _SIZES.values() if key in keywords}
    others = {key: value for key, value in keywords.items() if key not in sizes}
    return others | {"noise": type(keywords["noise"])(**sizes)} if sizes else others
