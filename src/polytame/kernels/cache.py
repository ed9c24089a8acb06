"""Machine code on disk, stamped with all the source that it could have come from.

Numba's own cache looks at a kernel's file alone, so it misses a change to a callee, a constant or
an intrinsic in another. It also trusts what it reads, and damaged machine code crashes.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
import time
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

from polytame.process import LOADED_AT

# Parsing the files would take twenty times as long. The package has no relative imports.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_NAMED = re.compile(r'"([\w.]+):\w+"')  # a compiled form, as `deferred` names one
_LIBRARIES = f"numba {numba.__version__}, numpy {np.__version__}".encode()


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Keeps each compiled signature of a function in a file: a checksum, then a pickle."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(OSError):
            if path := self._path(signature, context.codegen()):
                checksum, _, payload = path.read_bytes().partition(b"\n")
                if checksum == _checksum(path, payload):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        with contextlib.suppress(OSError):
            if path := self._path(signature, result.codegen):
                _delete_stale(path.parent)
                payload = serialize.dumps(result._reduce())
                path.write_bytes(_checksum(path, payload) + b"\n" + payload)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        function, module = self._function, self._function.__module__
        stamp = None if function.__closure__ else _stamp(module)
        if not (stamp and (folder := _folder(module.partition(".")[0]))):
            return None
        target = sys.implementation.cache_tag, codegen.magic_tuple()
        variant = _digest(repr((function.__code__.co_firstlineno, signature, target)).encode())
        return folder / f"{module}-{stamp}-{function.__name__}-{variant}.nbc"


def has_entries(module: str) -> bool:
    """Whether kernels of this module, as it is now, are on disk."""
    with contextlib.suppress(OSError):
        if (stamp := _stamp(module)) and (folder := _folder(module.partition(".")[0])):
            return any(folder.glob(f"{module}-{stamp}-*.nbc"))
    return False


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _checksum(path: Path, payload: bytes) -> bytes:
    """Covers the libraries' versions too, so that entries from others are overwritten."""
    return _digest(_LIBRARIES, path.name.encode(), payload).encode()


@functools.cache
def _folder(package: str) -> Path | None:
    """One folder for a whole package, in the first of Numba's places that can be written."""
    for kind in caching.CacheImpl._locator_classes:
        if locator := kind.from_function(_digest, str(_file_of(package))):
            folder = Path(locator.get_cache_path(), "kernels")
            folder.mkdir(exist_ok=True)
            return folder
    return None


def _delete_stale(folder: Path) -> None:
    """Delete the entries of modules that have changed, moved or gone."""
    stamp_of = functools.cache(_stamp)
    for path in folder.glob("*-*.nbc"):
        module, stamp, *_ = path.name.split("-")
        if stamp != stamp_of(module):
            with contextlib.suppress(OSError):
                path.unlink()


def _stamp(module: str) -> str | None:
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
    return _digest(repr(sorted(digests.items())).encode())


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
    return _digest(source.encode()), frozenset(imported)


@functools.cache
def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    for root in getattr(sys.modules.get(package), "__path__", ()):
        place = Path(root, *parts)
        for path in (place / "__init__.py", place.with_suffix(".py")):
            if path.is_file():
                return path
    return None
