"""Checks on the options that studies share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polytame.arrays import Domain
from polytame.errors import InputError, Option
from polytame.polynomial.checks import checked_choice, checked_count, checked_domain

DEGREE_LIMIT = 100
MOST_CHOICES = 500


def checked_span(domain: Any) -> Domain:
    """A domain to draw points from."""
    low, high = checked_domain(domain)
    if high - low > 1e100:
        raise InputError(f"The domain ({low:g}, {high:g}) is wider than the limit of 1e100.")
    if high - low < 1e-9 * abs(low):
        raise InputError(
            f"The domain ({low}, {high}) holds too few float64 numbers to draw from. "
            "Shift the function so that x lies nearer to 0."
        )
    return low, high


def checked_list(values: Any, name: str) -> list[Any]:
    """One value or several, as a list."""
    if isinstance(values, str) or not np.iterable(values):
        return [values]
    listed = [value for value, _ in zip(values, range(MOST_CHOICES + 1), strict=False)]
    if not 0 < len(listed) <= MOST_CHOICES:
        found = "more" if listed else "none"
        raise InputError(Option(name), f" needs from 1 to {MOST_CHOICES} values, but has {found}.")
    return listed


def checked_counts(values: Any, name: str, least: int, most: int) -> list[int]:
    return sorted({checked_count(value, name, least, most) for value in checked_list(values, name)})


def checked_choices(values: Any, name: str, choices: Sequence[str]) -> list[str]:
    listed = checked_list(values, name)
    return list(dict.fromkeys(checked_choice(value, name, choices) for value in listed))
