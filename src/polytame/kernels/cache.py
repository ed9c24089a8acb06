"""Machine code on disk. Numba's own cache trusts what it reads, and damaged code crashes."""

import contextlib
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

from polytame.kernels.stamps import delete_stale, digest, entry_prefix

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
                delete_stale(path.parent)
                payload = serialize.dumps(result._reduce())
                path.write_bytes(_checksum(path, payload) + b"\n" + payload)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        function = self._function
        if function.__closure__ or not (prefix := entry_prefix(function.__module__)):
            return None
        target = sys.implementation.cache_tag, codegen.magic_tuple()
        variant = digest(repr((function.__code__.co_firstlineno, signature, target)).encode())
        return Path(f"{prefix}-{function.__name__}-{variant}.nbc")


def _checksum(path: Path, payload: bytes) -> bytes:
    """Covers the libraries' versions too, so that entries from others are overwritten."""
    return digest(_LIBRARIES, path.name.encode(), payload).encode()
