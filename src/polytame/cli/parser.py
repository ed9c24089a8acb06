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
        self.set_defaults(default_of=self.get_default)
        self._negative_number_matcher = re.compile(r"-\.?\d|-inf$")

    def take_formulas(self) -> None:
        """Let -x^2 and -pi/2 be values too, and not options."""
        self._negative_number_matcher = re.compile("-[^-]")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def refuse_options(arguments: argparse.Namespace, names: str, setting: str) -> None:
    """Refuse the first of these options, parted by blanks, that the user gave."""
    for name in names.split():
        key = name.replace("-", "_")
        if getattr(arguments, key) != arguments.default_of(key):
            raise UsageError(f"--{name} cannot be used {setting}. Leave it out.")
