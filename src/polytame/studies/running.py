"""The conditions under which every study runs."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

from polytame.errors import PolytameWarning


@functools.lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small study, and only an import can add one."""
    return ThreadpoolController()


@contextlib.contextmanager
def controlled() -> Iterator[None]:
    """Hold BLAS to one thread, as its rounding depends on the count, and drop fits' warnings.

    A study makes poor fits on purpose, so advice about single ones says nothing.
    """
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"), warnings.catch_warnings():
        warnings.simplefilter("ignore", PolytameWarning)
        yield
