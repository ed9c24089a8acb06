"""The saved model that a command works on."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import polytame as pt
from polytame.cli import console
from polytame.cli.parser import refuse_options
from polytame.errors import InputError

if TYPE_CHECKING:
    from polytame.models.curve.fit import Fit

# By the name of the class, since importing them all would load scikit-learn.
_KINDS = {
    "Fit": "curve",
    "Approximation": "curve",
    "Surface": "surface",
    "Groups": "groups",
    "AdditiveModel": "additive",
}
_REFUSALS = {
    "groups": "a curve for each group. Choose one with --group NAME",
    "surface": "a surface, but polytame {command} needs a curve. Use polytame predict",
    "additive": "an additive model, but polytame {command} needs a curve. Use polytame predict "
    "or, for a curve through 0s and 1s, fit it again with --trials 1",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file written by polytame fit --save")
    parser.add_argument("--group", metavar="NAME", help="one curve of a model fitted with --by")


def load(arguments: argparse.Namespace, command: str, kinds: Sequence[str]) -> tuple[str, Any]:
    """The model's kind, which is one of these, and the model."""
    model = pt.load(arguments.model, estimator=False)
    kind = _KINDS.get(name := type(model).__name__, name)
    if kind != "groups":
        refuse_options(arguments, "group", "with a model that was not fitted with --by")
    elif arguments.group is not None:
        if arguments.group not in model:
            held = console.listed(list(model), 20)
            raise InputError(f"The model has no group {arguments.group!r}. It has {held}.")
        kind, model = "curve", model[arguments.group]
    if kind not in kinds:
        other = f"a {name}, which polytame {command} cannot use. Open it in Python, with pt.load"
        refusal = _REFUSALS.get(kind, other).format(command=command)
        raise InputError(f"{arguments.model} holds {refusal}.")
    return kind, model


def load_curve(arguments: argparse.Namespace, command: str) -> "Fit":
    return cast("Fit", load(arguments, command, ["curve"])[1])
