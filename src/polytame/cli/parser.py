"""The argument parser that every command uses."""

import argparse
import re
from typing import Any, NoReturn

from polytame.errors import InputError


class UsageError(InputError):
    """The command line itself is wrong."""


class Parser(argparse.ArgumentParser):
    """Refuses in one line, and takes -1e-3 for a value."""

    def __init__(self, prog: str, **settings: Any) -> None:
        super().__init__(prog, allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d|-inf$")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")
