"""Write a file so that readers see the old content or the new, never a part."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from polytame.errors import InputError

PathLike = str | os.PathLike[str]


def checked_path(path: PathLike) -> str:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError(f"path must be the name of a file, not {path!r:.60}.")
    return name


def refuse_read_only(path: str) -> None:
    """Renaming over a file asks only its folder's leave, and the superuser needs none."""
    if os.path.isfile(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
        raise InputError(f"Cannot write {path}: it is read-only. Use another name.")


def write_atomically(path: PathLike, data: bytes | Iterable[bytes]) -> None:
    path, parts = checked_path(path), [data] if isinstance(data, bytes) else data
    refuse_read_only(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:  # a pipe or a device must not be replaced
                file.writelines(parts)
        else:
            _replace(Path(path).resolve(), parts)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _replace(target: Path, parts: Iterable[bytes]) -> None:
    scratch = target.with_name(f".polytame-{os.urandom(8).hex()}")
    try:
        with open(scratch, "xb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
