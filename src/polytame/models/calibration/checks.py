"""The door for scores, labels and weights."""

import reprlib
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.inputs.containers import unwrapped
from polytame.polynomial.checks import finite_array
from polytame.rows.copies import tabulation


def checked_scores(scores: Any, bounded: bool = False) -> Array:
    """Finite scores as one number or a flat array; `bounded` ones must lie in [0, 1]."""
    values = _column(finite_array(scores, "scores"), "scores")
    if bounded and values.size and (values.min() < 0 or values.max() > 1):
        raise InputError(
            f"Probabilities must lie in [0, 1], but these run from {values.min():g} to "
            f"{values.max():g}."
        )
    return values


def checked_labels(y: Any, count: int, pos_label: Any = None) -> tuple[np.ndarray, Any]:
    """Whether each row is positive, and the positive label: by default the greater of the two."""
    y = unwrapped(y, "y")
    labels = _column(np.asarray(y), "y")
    if labels.shape != (count,) or not count:
        raise InputError(
            f"There are {count} scores and y has shape {labels.shape}. Give one label for each "
            "score, and at least one of each."
        )
    try:
        others = labels[labels != labels[0]]
        classes = sorted(labels[:1].tolist() + others[:1].tolist())
        missing = np.ma.is_masked(y) or bool((labels != labels).any())
        missing |= labels.dtype == object and None in labels.tolist()
    except TypeError:
        missing = True
    if missing:
        raise InputError("y has missing labels, or mixes text and numbers. Mend those rows.")
    if (third := others[others != others[0]] if others.size else others).size:
        raise InputError(
            f"y must have two classes, but holds {reprlib.repr(classes + third[:1].tolist())}. "
            "For more, use CalibratedClassifier."
        )
    if pos_label is None:
        if len(classes) == 1 and classes[0] not in (-1, 0, 1):
            raise InputError(
                f"y holds only {classes[0]!r}. Name the positive class in ",
                Option("pos_label"),
                ".",
            )
        pos_label = classes[1] if len(classes) == 2 else 1
    elif len(classes) == 2 and pos_label not in classes:
        raise InputError(
            Option("pos_label", repr(pos_label), quote=""), f" is not among the labels {classes}."
        )
    return np.asarray(labels == pos_label), pos_label


def checked_weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    weights = finite_array(sample_weight, "sample_weight")
    if weights.shape != (count,):
        raise InputError(
            Option("sample_weight"), f" must have shape ({count},), not {weights.shape}."
        )
    if weights.min() < 0 or not weights.any():
        raise InputError(Option("sample_weight"), " cannot be negative, nor zero in every row.")
    return weights


def tabulation_of(scores: Array, positive: np.ndarray) -> float:
    """From 0 to 1, how surely the rows are a table of counts."""
    cells = np.unique(scores, return_inverse=True)[1]
    keys, listings = np.unique(2 * cells + positive, return_counts=True)
    return tabulation(keys // 2, keys % 2, listings.astype(float))


def _column(values: np.ndarray, name: str) -> np.ndarray:
    if values.ndim > 1 and values.shape[1:] != (1,):
        raise InputError(
            f"{name} must be one column, but its shape is {values.shape}. Pass that of the "
            "positive class, such as predict_proba(X)[:, 1]."
        )
    return values[:, 0] if values.ndim > 1 else values
