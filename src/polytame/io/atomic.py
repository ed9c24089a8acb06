"""Write a file so that readers see the old content or the new, never a part."""

import os
import secrets
import shutil
from pathlib import Path

from polytame.errors import InputError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, data: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # a pipe or a device must not be replaced
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error


def _replace(target: Path, data: bytes) -> None:
    scratch = target.with_name(f".polytame-{secrets.token_hex(8)}")
    try:
        with open(scratch, "xb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
