"""The conditions under which every study runs."""

import contextlib
import warnings
from collections.abc import Iterator

from polytame.errors import PolytameWarning
from polytame.kernels.blas import serial_blas


@contextlib.contextmanager
def study_conditions() -> Iterator[None]:
    """Hold BLAS to one thread, as its rounding depends on the count, and drop fits' warnings.

    A study makes poor fits on purpose, so advice about single ones says nothing.
    """
    with serial_blas(), warnings.catch_warnings():
        warnings.simplefilter("ignore", PolytameWarning)
        yield
