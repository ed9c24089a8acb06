"""The conditions under which every study runs."""

import contextlib
import warnings
from collections.abc import Iterator

from threadpoolctl import threadpool_limits

from polytame.errors import PolytameWarning


@contextlib.contextmanager
def controlled() -> Iterator[None]:
    """Hold BLAS to one thread, as its rounding depends on the count, and drop fits' warnings.

    A study makes poor fits on purpose, so advice about single ones says nothing.
    """
    with threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.simplefilter("ignore", PolytameWarning)
        yield
