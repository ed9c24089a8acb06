"""The user's options, checked against the names of the columns."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from polytame.errors import InputError, Option
from polytame.functions.shapes import Contrast
from polytame.inputs.tables import index_of, name_of, pairs_of
from polytame.models.additive.classes import ClassWeights
from polytame.models.additive.softmax.contrasts import ClassLabels, contrasts_of, of_second_class
from polytame.noise.families import POWERS, Family, family_of
from polytame.noise.pinball import Quantile
from polytame.polynomial.checks import checked_choice
from polytame.polynomial.claims import SHAPES, checked_shapes
from polytame.rows.table import find_column

_HIGHEST_DEGREE = 60

Pair = tuple[int, int]


@dataclass(frozen=True)
class Options:
    """`shapes` has an entry for each column. `pairs` is None where they are to be found."""

    family: Family
    shapes: tuple[tuple[str, ...], ...]
    pairs: tuple[Pair, ...] | None
    degree: int | None
    penalised: bool
    contrasts: tuple[Contrast, ...] = ()
    most_pairs: float = math.inf
    exposure_column: int | None = None
    class_weight: ClassWeights = None
    quantile: float | None = None


@dataclass(frozen=True)
class Exposure:
    """What a model was fitted with: the name if it had one, and the position if it is in X."""

    name: str | None = None
    column: int | None = None


def checked_family(name: Any, power: Any) -> Family:
    name = name.lower() if isinstance(name, str) else name
    if name == "tweedie":
        if not isinstance(power, numbers.Real) or not 1 <= float(power) <= 2:
            raise InputError(
                "The Tweedie ", Option("power"), f" must be from 1 to 2, not {power!r}."
            )
        return family_of(name, float(power), 0)
    checked_choice(name, "family", [*POWERS, "tweedie"])
    return family_of(name, POWERS[name], 0)


def checked_quantile(loss: Any, quantile: Any, family: Family) -> float | None:
    """The probability that the options `loss` and `quantile` ask for, if any."""
    if isinstance(loss, str) and loss == "quantile":
        loss = Quantile(0.5 if quantile is None else quantile)
    elif quantile is not None:
        raise InputError(Option("quantile"), " needs ", Option("loss", "quantile"), ". Add that.")
    if isinstance(loss, str) and loss == "squared":
        return None
    if not isinstance(loss, Quantile):
        raise InputError(
            Option("loss"),
            f' must be "squared", "quantile" or such as pt.Quantile(0.9), not {loss!r:.60}.',
        )
    if family.name != "gaussian":
        raise InputError(
            "A quantile needs the identity link, so leave out ",
            Option("family", family.name, quote="'"),
            ". For effects that multiply, fit log y: the exponential of its quantile is that of y.",
        )
    return loss.q


def check_exposure(exposure: Any, family: Family) -> None:
    if exposure is not None and not family.has_log_link:
        raise InputError(Option("exposure"), " needs the Poisson, Gamma or Tweedie family.")


def exposure_from(X: Any, given: Any, column: Any) -> tuple[Any, Exposure | None]:
    """The exposure that is given, or that a column of X holds, and where it came from."""
    if column is None:
        return given, None if given is None else Exposure(name_of(given))
    if given is not None:
        raise InputError(f"The exposure is the column {column!r:.60} of X. Give no other to fit.")
    if not isinstance(column, str | numbers.Integral):
        raise InputError(
            "The estimator's ", Option("exposure"), " names a column of X. Give values to fit."
        )
    index, name, values = find_column(X, column, Option("exposure"))
    return values, Exposure(name, index)


def with_exposure(options: Options, exposure: Exposure | None) -> Options:
    if exposure is None or (index := exposure.column) is None:
        return options
    if options.shapes[index] or any(index in pair for pair in options.pairs or ()):
        raise InputError(
            f"Column {exposure.name!r} is the exposure, so it has no effect to shape or to pair. "
            "For an effect as well, add a copy of the column."
        )
    return replace(options, exposure_column=index)


def checked_options(
    names: tuple[str, ...],
    family: Family,
    shape: Any,
    interactions: Any,
    degree: Any,
    penalty: Any,
    classes: ClassLabels | None = None,
) -> Options:
    whole = isinstance(degree, numbers.Integral)
    if degree is not None and not (whole and 1 <= degree <= _HIGHEST_DEGREE):
        raise InputError(
            Option("degree"),
            f" must be from 1 to {_HIGHEST_DEGREE}, not {degree!r}. Mend it, or leave it out.",
        )
    if penalty not in ("auto", None):
        raise InputError(Option("penalty"), f' must be "auto" or None, not {penalty!r}.')
    if penalty is None and degree is None:
        raise InputError(
            Option("penalty", "None", quote=""),
            " needs a degree. Use ",
            Option("degree", 1),
            " for a linear model.",
        )
    shapes, contrasts = _shapes(shape, names, classes or ClassLabels.of(range(family.classes)))
    pairs, most_pairs = _pairs(interactions, names, degree)
    degree, penalised = degree and int(degree), penalty is not None
    return Options(family, shapes, pairs, degree, penalised, contrasts, most_pairs)


def _pairs(
    given: Any, names: tuple[str, ...], degree: Any
) -> tuple[tuple[Pair, ...] | None, float]:
    """The listed pairs, or None and the most that may be found."""
    if isinstance(given, str) and given == "auto":
        return None if degree is None else (), math.inf
    if isinstance(given, bool) or not isinstance(given, numbers.Integral) or given < 0:
        return tuple(sorted(pairs_of(given, names, '"auto", a whole number'))), math.inf
    if given and degree is not None:
        raise InputError(
            "No pairs are sought with ",
            Option("degree", degree),
            ". List them in ",
            Option("interactions"),
            ", or leave the degree out.",
        )
    return None if given else (), int(given)


def _shapes(
    shape: Any, names: tuple[str, ...], classes: ClassLabels
) -> tuple[tuple[tuple[str, ...], ...], tuple[Contrast, ...]]:
    if shape is not None and not isinstance(shape, Mapping):
        raise InputError(
            Option("shape"),
            f" must map columns to shapes, such as {{{names[0]!r}: 'increasing'}}, "
            f"not {shape!r:.60}.",
        )
    shapes: list[tuple[str, ...]] = [()] * len(names)
    contrasts: list[Contrast] = []
    for column, given in (shape or {}).items():
        index = index_of(column, names, Option("shape"))
        name, is_named = names[index], isinstance(given, Mapping)
        if len(classes.labels) > 2:
            if shapes[index]:
                raise InputError(Option("shape"), f" holds column {name!r} twice. Give it once.")
            own = contrasts_of(given, index, name, classes)
            contrasts, given = contrasts + own, [contrast.kind for contrast in own]
        elif is_named and classes.labels:
            given = list(of_second_class(given, name, classes.labels))
        shapes[index] = kinds = checked_shapes(shapes[index] + checked_shapes(given))
        is_opposed = len({SHAPES[kind][0] for kind in kinds}) < len(kinds)
        if is_opposed and not (is_named and contrasts):  # two named classes can be
            raise InputError(f"Column {name!r} cannot be {' and '.join(kinds)}. Drop one.")
    return tuple(shapes), tuple(contrasts)
