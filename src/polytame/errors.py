"""The errors and warnings that polytame raises."""

import sys
import warnings
from pathlib import Path

_PACKAGE_FOLDER = str(Path(__file__).parent)


class PolytameError(Exception):
    """Base of every error that polytame raises on purpose."""


class InputError(PolytameError, ValueError):
    """The data, the options or a file cannot be used as given."""


class PolytameWarning(UserWarning):
    """Base of every warning that polytame gives."""


def warn(message: str) -> None:
    """Warn at the caller's own line, however deep inside the package the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PolytameWarning, stacklevel=level)
