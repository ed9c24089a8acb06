"""Objects as plain JSON values, and back by their type annotations, which msgspec checks."""

import dataclasses
from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from polytame.arrays import Array, Indices
from polytame.errors import InputError
from polytame.functions.warps import Warp
from polytame.io.model_file.packing import PackedArray, unpacked

Schema = TypeVar("Schema")

Record = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=1, le=2**62)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Ratio = Annotated[str, msgspec.Meta(pattern=r"\A-?[0-9]+(/[1-9][0-9]*)?\Z")]  # such as "-6/101"


def plain(value: Any) -> Any:
    """The JSON values of arrays, dataclasses, named tuples and containers."""
    if isinstance(value, str | float | int | None):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if dataclasses.is_dataclass(value):
        fields = {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields} if isinstance(value, Warp) else fields
    return plain(value._asdict()) if hasattr(value, "_asdict") else list(map(plain, value))


def tagged(value: Any) -> Record:
    """For a field that may hold one of several classes."""
    return {"type": type(value).__name__, **plain(value)}


def parsed(values: Any, schema: type[Schema]) -> Schema:
    """Arrays come back finite and not empty, but of any shape."""
    try:
        return msgspec.convert(values, schema, dec_hook=_custom)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}.".replace(". - at", " - at")) from None


def one_of(values: Any, classes: Iterable[type[Any]]) -> Any:
    """The object that was `tagged`."""
    tag = values.get("type") if isinstance(values, dict) else None
    named = [each for each in classes if each.__name__ == tag]
    require(bool(named), "type")
    return parsed(values, named[0])


def require(condition: Any, name: str) -> None:
    if not condition:
        raise InputError(f"its field {name!r} is missing or has an impossible value.")


def array_from(values: Any) -> Array:
    """From nested lists, or from what was `packed` or `deflated`."""
    try:
        if isinstance(values, dict):
            values = unpacked(parsed(values, PackedArray))
        array = np.array(values, np.float64)
    except (ValueError, TypeError, OverflowError):
        array = np.empty(0)
    if not (array.ndim and array.size and np.isfinite(array).all()):
        raise InputError("Expected an array of finite numbers")
    return array


def _custom(kind: Any, values: Any) -> Any:
    if kind is Warp:
        return one_of(values, Warp.__subclasses__())
    array = array_from(values)
    if kind != Indices:
        return array
    if (array % 1).any() or np.abs(array).max() > 2**31:
        raise InputError("Expected an array of indices")
    return array.astype(np.intp)
