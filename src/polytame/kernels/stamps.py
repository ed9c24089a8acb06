"""Where kernels are cached, under a stamp of all the source that they could have come from.

Numba's own cache looks at a kernel's file alone, so it misses a change to a callee, a constant or
an intrinsic in another. Nothing here loads Numba, so a look into an empty cache is quick.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from polytame.process import LOADED_AT

# Parsing the files would take twenty times as long. The package has no relative imports.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_NAMED = re.compile(r'"([\w.]+):\w+"')  # a compiled form, as `deferred` names one


def entry_prefix(module: str) -> Path | None:
    """How the paths of a module's entries begin, if its kernels can be cached."""
    stamp = stamp_of(module)
    folder = _folder(module.partition(".")[0]) if stamp else None
    return folder / f"{module}-{stamp}" if folder else None


def has_entries(module: str, function: str = "*") -> bool:
    """Whether kernels of this module, as it is now, are on disk."""
    with contextlib.suppress(OSError):
        if prefix := entry_prefix(module):
            return any(prefix.parent.glob(f"{prefix.name}-{function}-*.nbc"))
    return False


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


@functools.cache
def _folder(package: str) -> Path | None:
    """One folder for a whole package, in the first place that can be written."""
    for folder in _places(Path(sys.modules[package].__path__[0])):
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _places(root: Path) -> Iterator[Path]:
    installation = f"{root.name}-{digest(os.fsencode(root))}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, installation).absolute()
    yield root / "__pycache__" / "kernels"
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(users):  # a user may have no home
        yield Path(users, "numba", installation)


def delete_stale(folder: Path) -> None:
    """Delete the entries of modules that have changed, moved or gone."""
    current = functools.cache(stamp_of)
    for path in folder.glob("*-*.nbc"):
        module, stamp, *_ = path.name.split("-")
        if stamp != current(module):
            with contextlib.suppress(OSError):
                path.unlink()


def stamp_of(module: str) -> str | None:
    """A digest of the source of a module, and of all in its package that it imports.

    There is none if a file has changed under this process, which may hold either version.
    """
    digests: dict[str, str] = {}
    waiting = {module}
    while waiting:
        name = waiting.pop()
        if not (path := _file_of(name)) or _has_changed(path):
            return None
        digests[name], imported = _read(name, path)
        waiting |= imported - digests.keys()
    return digest(repr(sorted(digests.items())).encode())


def _has_changed(path: Path) -> bool:
    try:
        status = path.stat()
    except OSError:
        return True
    return any(LOADED_AT <= moment <= time.time() for moment in (status.st_mtime, status.st_ctime))


@functools.cache
def _read(module: str, path: Path) -> tuple[str, frozenset[str]]:
    """The digest of a module's source, and the modules of its package that it imports."""
    source = path.read_text(encoding="utf-8")
    names = set(_NAMED.findall(source))
    for parent, members in _IMPORT.findall(source):
        for member in re.findall(r"[\w.]+", members):
            names |= {parent, f"{parent}.{member}"} if parent else {member}
    package = module.partition(".")[0]
    imported = (name for name in names if name.partition(".")[0] == package and _file_of(name))
    return digest(source.encode()), frozenset(imported)


@functools.cache
def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    for root in getattr(sys.modules.get(package), "__path__", ()):
        place = Path(root, *parts)
        for path in (place / "__init__.py", place.with_suffix(".py")):
            if path.is_file():
                return path
    return None
