"""The file around a model's record: its format, kind, checksum and size limit."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from polytame.errors import InputError
from polytame.io.atomic import PathLike, checked_path, write_atomically
from polytame.io.model_file.format_1 import migrated
from polytame.io.model_file.schema import Record, require

Model = TypeVar("Model")

VERSION = 2
SIZE_LIMIT = 100 * 2**20  # so that a file of another kind is refused quickly
_LARGE = b'{"large": true, '  # how a model that is past the limit begins


def write_model(path: PathLike, kind: str, record: Record) -> None:
    """A model of any size is written, since it may have been long in the making."""
    header = {"format": "polytame", "version": VERSION, "kind": kind, "sha256": checksum(record)}
    data = (json.dumps(header | {"model": record}) + "\n").encode()
    write_atomically(path, data if len(data) <= SIZE_LIMIT else _LARGE + data[1:])


def read_model(path: PathLike, builders: Mapping[str, Callable[[Record], Model]]) -> Model:
    """Build the model in a file with the builder for its kind."""
    name = checked_path(path)
    document = _document(name)
    version, kind, record = map(document.get, ("version", "kind", "model"))
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} has model format {version}, newer than the format {VERSION} that this "
            "release reads. Upgrade polytame."
        )
    try:
        require(type(version) is int and version >= 1, "version")
        require(isinstance(kind, str) and kind in builders, "kind")
        require(isinstance(record, dict), "model")
        if document.get("sha256") != checksum(record):
            raise InputError("its numbers do not match its checksum.")
        return builders[kind](migrated(kind, record) if version == 1 else record)
    except (InputError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error} Restore it, or fit again.") from None


def checksum(record: Record) -> str:
    """Of the values, not their spelling, so that a JSON formatter does the file no harm."""
    values = json.loads(json.dumps(record), parse_int=float, parse_float=lambda s: float(s) + 0.0)
    try:
        text = json.dumps(values, sort_keys=True, allow_nan=False)
    except ValueError:
        raise InputError("the model holds a number that is not finite.") from None
    return hashlib.sha256(text.encode()).hexdigest()


def _document(name: str) -> Any:
    try:
        with open(name, "rb") as file:
            data = file.read(SIZE_LIMIT + 1)
            if is_large := data.startswith(_LARGE):
                data += file.read()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    if len(data) > SIZE_LIMIT and not is_large:
        raise InputError(f"{name} is over the {SIZE_LIMIT >> 20} MB limit for a model file.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise InputError(f"{name} is damaged, or is not a model file: it is not JSON.") from None
    if not isinstance(document, dict) or document.get("format") != "polytame":
        raise InputError(f"{name} is not a polytame model file.")
    return document
