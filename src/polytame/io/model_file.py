"""Model files: versioned JSON with a checksum. Reading one never runs code from it."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.io.atomic import PathLike, checked_path, write_atomically

Value = TypeVar("Value")

VERSION = 2
SIZE_LIMIT = 100 * 2**20
_FRACTION = re.compile(r"-?[0-9]+(/[1-9][0-9]*)?")


def write_model(path: PathLike, kind: str, record: dict[str, Any], version: int = 1) -> None:
    """`version` is the oldest format that holds the record, so that most releases can read it."""
    header = {"format": "polytame", "version": version, "kind": kind, "sha256": _checksum(record)}
    text = json.dumps(header | {"model": record}, allow_nan=False)
    if len(text) >= SIZE_LIMIT:
        raise InputError(
            f"The model is over the {SIZE_LIMIT >> 20} MB limit for its file. Pickle it instead."
        )
    write_atomically(path, (text + "\n").encode())


def read_model(path: PathLike, builders: Mapping[str, Callable[["Fields"], Value]]) -> Value:
    """Build the model in a file with the builder for its kind."""
    name = checked_path(path)
    document = _document(name)
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} has model format {version}, newer than the format {VERSION} that this "
            "release reads. Upgrade polytame."
        )
    try:
        fields = Fields(document)
        fields.integer("version", 1, VERSION)
        record = fields.part("model")
        if document.get("sha256") != _checksum(record.values):
            raise InputError("its numbers do not match its checksum.")
        return builders[fields.choice("kind", builders)](record)
    except (InputError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error} Restore it, or fit again.") from None


def _document(name: str) -> dict[str, Any]:
    try:
        with open(name, "rb") as file:
            data = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    if len(data) > SIZE_LIMIT:
        raise InputError(f"{name} is over the {SIZE_LIMIT >> 20} MB limit for a model file.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise InputError(f"{name} is damaged, or is not a model file: it is not JSON.") from None
    if not isinstance(document, dict) or document.get("format") != "polytame":
        raise InputError(f"{name} is not a polytame model file.")
    return document


def _checksum(record: Any) -> str:
    """Of the values, not their spelling, so that a JSON formatter does the file no harm."""
    values = json.loads(json.dumps(record), parse_int=float, parse_float=lambda s: float(s) + 0.0)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Fields:
    """A JSON object from a file, whose fields are checked as they are taken."""

    values: dict[str, Any]

    def has(self, name: str) -> bool:
        return self.values.get(name) is not None

    def part(self, name: str) -> "Fields":
        return Fields(self._take(name, dict))

    def parts(self, name: str) -> list["Fields"]:
        return [Fields({name: item}).part(name) for item in self._take(name, list)]

    def text(self, name: str) -> str:
        return self._take(name, str)

    def flag(self, name: str) -> bool:
        return self._take(name, bool)

    def choice(self, name: str, choices: Collection[str]) -> str:
        self.require(self.text(name) in choices, name)
        return self.text(name)

    def integer(self, name: str, least: int = 0, most: int = 2**62) -> int:
        value = self._take(name, int)
        self.require(least <= value <= most, name)
        return value

    def number(self, name: str, least: float = -math.inf) -> float:
        value = float(self.array(name))
        self.require(value >= least, name)
        return value

    def optional_number(self, name: str, least: float = -math.inf) -> float | None:
        return self.number(name, least) if self.has(name) else None

    def array(self, name: str, *shape: int | None) -> Array:
        """Finite numbers of this shape, in which None stands for any length but zero."""
        try:
            array = np.array(self.values.get(name), dtype=np.float64)
        except (ValueError, TypeError, OverflowError):
            array = np.array(np.nan)
        self.require(array.ndim == len(shape) and array.size > 0, name)
        self.require(
            all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), name
        )
        self.require(bool(np.isfinite(array).all()), name)
        return array

    def fractions(self, name: str) -> tuple[Any, ...]:
        """A list of texts such as "-6/101", as flint's rationals."""
        import flint

        texts = self._take(name, list)
        self.require(all(isinstance(t, str) and _FRACTION.fullmatch(t) for t in texts), name)
        return tuple(map(flint.fmpq, texts))

    def require(self, condition: bool, name: str) -> None:
        if not condition:
            raise InputError(f"its field {name!r} is missing or has an impossible value.")

    def _take(self, name: str, kind: type[Value]) -> Value:
        self.require(type(self.values.get(name)) is kind, name)
        value: Value = self.values[name]
        return value
