"""The shapes that users ask of classes, as shapes of the differences of their predictors."""

import itertools
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from polytame.errors import InputError, Option
from polytame.functions.shapes import Contrast
from polytame.inputs.tables import label_of
from polytame.polynomial.claims import SHAPES, checked_shapes

_KINDS = {meaning: kind for kind, meaning in SHAPES.items()}


class ClassLabels(NamedTuple):
    """The labels by index, and the indices from the lowest class up, if there is such an order."""

    labels: Sequence[Any]
    order: Sequence[int] | None

    @classmethod
    def of(cls, labels: Sequence[Any], declared: Sequence[str] = ()) -> "ClassLabels":
        """Numbers are in order as they are sorted, but text only as `declared`."""
        indices = {label_of(label): index for index, label in enumerate(labels)}
        if indices.keys() <= set(declared):
            return cls(labels, [indices[label] for label in declared if label in indices])
        is_text = any(isinstance(label, str | bytes) for label in labels)
        return cls(labels, None if is_text else range(len(labels)))


def contrasts_of(given: Any, index: int, name: str, classes: ClassLabels) -> list[Contrast]:
    """For the shapes of one column, which has this index and name."""
    labels, order = classes
    if isinstance(given, Mapping):
        return [
            Contrast(
                index,
                kind,
                tuple((own, other) for other in range(len(labels)) if other != own),
                f"for class {labels[own]}",
            )
            for kind, own in _by_kind(given, name, labels).items()
        ]
    if not (kinds := checked_shapes(given)):
        return []
    if order is None:
        raise InputError(
            f"The classes {reprlib.repr(list(labels))} have no order, so it is unclear which is "
            f"{kinds[0]} in {name!r}. Name it, as with ",
            Option("shape", repr({name: {labels[0]: kinds[0]}}), quote=""),
            ", or make y an ordered categorical.",
        )
    pairs = tuple((later, earlier) for earlier, later in itertools.pairwise(order))
    scope = f"from class {labels[order[0]]} to {labels[order[-1]]}"
    return [Contrast(index, kind, pairs, scope) for kind in kinds]


def of_second_class(given: Mapping[Any, Any], name: str, labels: Sequence[Any]) -> Iterator[str]:
    """Of two classes, the first has a shape where the second has its opposite."""
    for kind, own in _by_kind(given, name, labels).items():
        yield kind if own else _opposite(kind)


def _by_kind(given: Mapping[Any, Any], name: str, labels: Sequence[Any]) -> dict[str, int]:
    """The one class that has each shape."""
    indices = {label_of(label): index for index, label in enumerate(labels)}
    found: dict[str, int] = {}
    for label, kinds in given.items():
        if (own := indices.get(label_of(label))) is None:
            raise InputError(
                Option("shape"),
                f" names the class {reprlib.repr(label)}, but y holds {list(labels)!r:.300}.",
            )
        for kind in checked_shapes(kinds):
            if found.get(_opposite(kind)) == own:
                raise InputError(
                    f"Class {labels[own]!r} cannot be {_opposite(kind)} and {kind} in {name!r}. "
                    "Drop one."
                )
            if (rival := found.setdefault(kind, own)) != own:
                raise InputError(
                    f"The classes {labels[rival]!r} and {labels[own]!r} cannot both be {kind} in "
                    f"{name!r}, since each would be so against the other. Name one. If the "
                    "classes are ordered, give the shape without naming any."
                )
    return found


def _opposite(kind: str) -> str:
    order, sign = SHAPES[kind]
    return _KINDS[order, -sign]
