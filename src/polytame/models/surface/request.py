"""The options of a surface, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.errors import InputError, Message, Option
from polytame.functions.factor import EXTRAPOLATIONS, Extrapolation
from polytame.functions.inputs import Missing
from polytame.functions.shapes import Shape
from polytame.functions.surface import MOST_TERMS, term_count
from polytame.inputs.tables import index_of
from polytame.polynomial.checks import checked_choice, checked_degree
from polytame.priors.penalties import Penalty
from polytame.rows.checks import check_missing
from polytame.rows.surface.checks import SurfaceReader
from polytame.solve.surface.model import SurfaceModel

_HIGHEST_DEGREE = 100
_OPTIONS = ("degree", "domain", "penalty", "shape", "noise", "missing", "extrapolate", "names")
# What only a curve takes: the value that asks for nothing, and why no other will do.
_CURVES_ONLY: dict[str, tuple[Any, str]] = {
    "pieces": (1, "a surface is one polynomial"),
    "basis": ("chebyshev", "a surface's penalty acts on products of Chebyshev polynomials"),
    "terms": (None, Message("cap each column instead, as in ", Option("degree", [2, 3]))),
    "bounds": (None, "a surface can only be held monotone, with shape"),
    "constraints": (None, "a surface can only be held monotone, with shape"),
    "shape_method": ("exact", "a surface has one way to keep a shape"),
    "sigma_x": (None, "a surface takes its columns as exact"),
    "loss": ("squared", Message("to resist outliers, a surface has ", Option("noise", "learned"))),
    "log_x": (False, "take the logarithm of a column first"),
    "exact": (False, "a surface is fitted in floating point, refined in double length"),
}


@dataclass(frozen=True)
class SurfaceRequest:
    """Everything that `pt.fit` takes but the data."""

    model: SurfaceModel
    names: tuple[str, ...]
    labels: tuple[str, ...] | None  # what a data frame calls the columns
    target: str
    domains: tuple[Any, ...]
    missing: Missing
    extrapolate: Extrapolation

    def reader(self, third: str, sigma: float | None = None) -> SurfaceReader:
        return SurfaceReader(self.names, self.labels, third, self.missing, sigma)


def surface_request(
    width: int, labels: tuple[str, ...] | None, target: str, options: Mapping[str, Any]
) -> SurfaceRequest:
    """For `width` columns. `target` serves if the options do not name y."""
    _refuse_others(options)
    stated: list[Any] = [options.get(name) for name in _OPTIONS]
    degree, domain, penalty, shape, noise, missing, extrapolate, given = stated
    *names, target = _checked_names(given, labels or [f"x{k}" for k in range(width)], target)

    def by_column(values: Any, option: str, example: str) -> list[Any]:
        return _by_column(values, names, labels or names, option, example)

    if isinstance(degree, Mapping | list | tuple | np.ndarray):
        degree = by_column(degree, "degree", "2")
        if lacking := [name for name, cap in zip(names, degree, strict=True) if cap is None]:
            raise InputError(Option("degree"), f" has no entry for the column {lacking[0]!r}.")
    if not isinstance(penalty, Penalty | None):
        raise InputError(
            f"penalty must be pt.Ridge, pt.Difference or pt.Roughness, not {penalty!r:.60}."
        )
    if noise is None:
        noise = "learned" if degree is None and penalty is None else "even"
    if not isinstance(noise, str):
        raise InputError(
            Option("noise"),
            f' of a surface is "learned" or "even". {type(noise).__name__} is for curves.',
        )
    shapes = tuple(map(_checked_shape, by_column(shape, "shape", '"increasing"')))
    checked_choice(noise, "noise", ("learned", "even"))
    model = SurfaceModel(_checked_degree(degree, width), penalty, shapes, noise)  # type: ignore[arg-type]
    if missing is None:
        missing = "raise"
    check_missing(missing)
    if extrapolate is None:
        is_unrestricted = model.method == "least squares" and not any(shapes)
        extrapolate = "polynomial" if is_unrestricted else "constant" if any(shapes) else "linear"
    checked_choice(extrapolate, "extrapolate", EXTRAPOLATIONS)
    if any(shapes) and extrapolate not in ("constant", "raise"):
        raise InputError(
            Option("extrapolate", extrapolate),
            " could break a surface's shape outside its domain. Use ",
            Option("extrapolate", "constant"),
            ", or widen the domain.",
        )
    if penalty is not None and model.degree == "select":
        raise InputError(
            Option("degree", "select"), " chooses a plain fit, so it takes no penalty."
        )
    domains = tuple(by_column(domain, "domain", "(low, high)"))
    return SurfaceRequest(model, tuple(names), labels, target, domains, missing, extrapolate)


def _refuse_others(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name in _OPTIONS:
            continue
        if name not in _CURVES_ONLY:
            raise InputError(f"A surface has no option {name!r}. It takes {', '.join(_OPTIONS)}.")
        neutral, reason = _CURVES_ONLY[name]
        if value is not None and not (np.isscalar(value) and value == neutral):
            raise InputError(Option(name), " is for curves of one x: ", reason, ".")


def _checked_names(given: Any, names: Sequence[str], target: str) -> list[str]:
    """Those of the columns, and then that of y."""
    listed = list(given) if isinstance(given, list | tuple) else []
    if listed and isinstance(listed[0], list | tuple):
        listed = [*listed[0], *listed[1:]]
    is_text = all(isinstance(name, str) for name in listed)
    if given is not None and not (is_text and len(listed) - len(names) in (0, 1)):
        raise InputError(
            f"names must be a string for each of the {len(names)} columns and one for y, "
            f"not {given!r:.60}."
        )
    chosen = [*(listed or names), target][: len(names) + 1]
    if len(set(chosen[:-1])) < len(names):
        raise InputError(f"The columns need different names, not {', '.join(chosen[:-1])}.")
    return chosen


def _by_column(
    values: Any, names: Sequence[str], labels: Sequence[str], option: str, example: str
) -> list[Any]:
    """An option's value for each column, from a sequence or from a dict by name or position."""
    if values is None:
        return [None] * len(names)
    if isinstance(values, Mapping):
        known = {label: k for k, label in enumerate(labels) if label not in names}
        places = {index_of(known.get(key, key), names, Option(option)): key for key in values}
        return [values[places[k]] if k in places else None for k in range(len(names))]
    is_listed = isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0
    if not is_listed or len(values) != len(names):
        raise InputError(
            Option(option),
            f" of a surface needs an entry for each of its {len(names)} columns, or a dict such as "
            f"{{{names[0]!r}: {example}}}, not {values!r:.60}.",
        )
    return list(values)


def _checked_degree(degree: Any, width: int) -> Any:
    if degree is None or (isinstance(degree, str) and checked_choice(degree, "degree", ["select"])):
        return degree
    listed = degree if isinstance(degree, list) else [degree] * width
    caps = tuple(checked_degree(cap, _HIGHEST_DEGREE) for cap in listed)
    if (count := term_count(max(caps), caps)) > MOST_TERMS:
        raise InputError(
            Option("degree", list(caps) if len(set(caps)) > 1 else caps[0]),
            f" in {width} columns has {count:,} terms, above the limit of {MOST_TERMS:,}.",
        )
    return caps


def _checked_shape(kind: Any) -> tuple[Shape, ...]:
    if kind is None:
        return ()
    return (Shape(checked_choice(kind, "shape", ("increasing", "decreasing"))),)
