"""Checks on the files that a command will write, made before any work."""

import os
import sys
from collections.abc import Mapping

from polytame.errors import InputError
from polytame.io.atomic import refuse_read_only


def check_outputs(
    source: str | None, outputs: Mapping[str, str | None], others: Mapping[str, str] | None = None
) -> None:
    """Refuse paths, keyed by their option, that can't be written or would replace another.

    `others` are further files to be read.
    """
    taken = {} if source is None else {_identity(source): "the input file"}
    taken |= {_identity(path): f"the file of {option}" for option, path in (others or {}).items()}
    for option, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-") or os.path.isdir(path):
            raise InputError(f"{option} needs the name of a file, not {path!r}.")
        folder = os.path.dirname(path) or os.curdir
        if not os.path.isdir(folder):
            raise InputError(f"Cannot write {path!r}: there is no folder {folder!r}.")
        if (identity := _identity(path)) in taken:
            raise InputError(
                f"{option} {path!r} would replace {taken[identity]}. Use another name."
            )
        refuse_read_only(path)
        is_device = os.path.exists(path) and not os.path.isfile(path)
        if not (is_device or os.access(os.path.dirname(os.path.realpath(path)), os.W_OK)):
            raise InputError(f"Cannot write {path!r}: its folder is read-only.")
        taken[identity] = f"the file of {option}"


def _identity(path: str) -> object:
    """Equal for two names of one file, and for standard input and the file behind it."""
    try:
        status = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)
    except (OSError, ValueError, AttributeError):
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
