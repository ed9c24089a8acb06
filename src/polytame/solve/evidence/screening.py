"""Curves on one x have one design, so a bank is made diagonal once for all of them.

A product then tells which families have any chance for a curve, and the grid search weighs only
those. It leaves out the same families as it would have, so the fit is the same.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

from polytame.arrays import Array
from polytame.priors.bank import Bank
from polytame.summary.summary import Summary

_MOST_DESIGNS = 16
_BLOCK = 8  # singular vectors; each family is padded to whole blocks, so that they stack
_ROUNDING = 1e-12  # of the target's squares, in a misfit that comes by subtraction


class BankScreen:
    """`GridSearch.at` to within a known error, for any target on one design."""

    def __init__(self, design: Array, bank: Bank, ridges: Array) -> None:
        self._design, self._bank, self._ridges = design.copy(), bank, ridges

    def at(self, summary: Summary) -> tuple[Array, Array, float]:
        """The misfits, the log-determinants, and the most by which a misfit errs."""
        vectors, gains, firsts, log_determinants = self._spectra
        target = summary.projection[-len(self._design) :]
        squares, total = np.square(vectors @ target), float(target @ target)
        fitted = np.add.reduceat((squares.reshape(-1, 1, _BLOCK) @ gains)[:, 0], firsts)
        error = _ROUNDING * total
        return np.maximum(total - fitted, error) + summary.remainder, log_determinants, error

    @functools.cached_property
    def _spectra(self) -> tuple[Array, Array, np.ndarray, Array]:
        """Left singular vectors; the share of each that a ridge fits; each family's first block."""
        columns, starts = self._design @ self._bank.features.T, self._bank.starts
        blocks = np.maximum(-(-np.diff(starts) // _BLOCK), 1)
        firsts, size = np.cumsum(blocks) - blocks, _BLOCK * blocks.sum()
        vectors, values = np.zeros((size, len(columns))), np.zeros((size, 1))
        for first, (start, stop) in zip(_BLOCK * firsts, itertools.pairwise(starts), strict=True):
            left, own, _ = np.linalg.svd(columns[:, start:stop], full_matrices=False)
            vectors[first : first + own.size], values[first : first + own.size, 0] = left.T, own
        signals = (np.square(values) / self._ridges).reshape(-1, _BLOCK, self._ridges.size)
        log_determinants = np.add.reduceat(np.log1p(signals).sum(axis=1), firsts)
        return vectors, signals / (1 + signals), firsts, log_determinants


class BankScreens:
    """The designs that the first fits of a loop met, for its later fits to use.

    Later fits add none, so a curve's last bits do not depend on which process fitted it.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[int, bytes, bytes], BankScreen] = {}
        self._is_collecting = True

    @contextlib.contextmanager
    def shared(self, is_collecting: bool) -> Iterator[None]:
        self._is_collecting, token = is_collecting, _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def find(self, design: Array, bank: Bank, ridges: Array) -> BankScreen | None:
        key = id(bank), design.tobytes(), ridges.tobytes()  # a screen keeps its bank alive
        if not self._is_collecting:
            return self._known.get(key)
        if len(self._known) < _MOST_DESIGNS:
            self._known[key] = BankScreen(design, bank, ridges)
        return None


_current: ContextVar[BankScreens | None] = ContextVar("polytame_screens", default=None)


def screen_for(summary: Summary, bank: Bank, ridges: Array) -> BankScreen | None:
    """None outside a loop of fits, and for a design that its first fits did not meet."""
    if (screens := _current.get()) is None:
        return None
    size = bank.features.shape[1]
    return screens.find(summary.factor[-size:, -size:], bank, ridges)
