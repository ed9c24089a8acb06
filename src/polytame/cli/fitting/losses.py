"""--loss and --quantile, for curves and additive models."""

import argparse

import polytame as pt
from polytame.cli.parser import UsageError


def loss_of(arguments: argparse.Namespace) -> "str | pt.Quantile":
    if arguments.quantile is None:
        if arguments.loss == "quantile":
            raise UsageError("A quantile needs its probability, as in --quantile 0.9.")
        return str(arguments.loss)
    if arguments.loss not in ("squared", "quantile"):
        raise UsageError("--quantile is a loss of its own. Leave out --loss.")
    return pt.Quantile(arguments.quantile)
