"""Iteratively reweighted least squares (IRLS): the one loop for all noise that is not normal."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

# An estimate is whatever can be added and scaled: coefficients, or a `Polynomial`.
Estimate = Any
Sums = TypeVar("Sums")

_BACKTRACK = 0.4


@dataclass(frozen=True)
class Step(Generic[Sums]):
    """From an estimate, at which the rows gave `sums`, to the weighted fit of those sums."""

    start: Estimate
    sums: Sums
    end: Estimate

    def at(self, stride: float) -> Estimate:
        return self.end if stride == 1 else _between(self.start, self.end, stride)


class Reweighting(ABC, Generic[Sums]):
    """A model says how to summarise its rows and fit the summary. The steps are controlled here."""

    @abstractmethod
    def summarise(self, estimate: Estimate) -> Sums:
        """The working rows of the noise at this estimate, reduced."""

    @abstractmethod
    def solve(self, estimate: Estimate, sums: Sums) -> Estimate:
        """The least-squares fit of those rows, under the model's prior and constraints."""

    @abstractmethod
    def overlap(self, step: Step[Sums], other: Step[Sums]) -> float:
        """The inner product of two steps, in the first one's metric. Below 1 a step is too short
        to matter."""

    def overshoots(self, step: Step[Sums], estimate: Estimate, sums: Sums) -> bool:
        """Whether this estimate is worse than the step's start.

        Only a model with one objective from round to round can tell. Others rely on `swings`.
        """
        return False

    def swings(self, step: Step[Sums], last: Step[Sums]) -> bool:
        """Whether a step undoes half the last, as it can if a prior or scale moves with the fit."""
        return self.overlap(step, last) < -0.5 * self.overlap(last, last)

    def is_settled(self, step: Step[Sums], stride: float) -> bool:
        return stride**2 * self.overlap(step, step) < 1

    def run(self, estimate: Estimate, most_rounds: int) -> tuple[Estimate, bool]:
        """The estimate, and whether it settled. If not, it is the last that was accepted."""
        last: Step[Sums] | None = None
        stride = 1.0
        for _ in range(most_rounds):
            sums = self.summarise(estimate)
            if last is not None and self.overshoots(last, estimate, sums):
                estimate = _between(last.start, estimate, _BACKTRACK)
                continue
            step = Step(estimate, sums, self.solve(estimate, sums))
            settled = self.is_settled(step, stride)
            if not settled and last is not None and self.swings(step, last):
                stride /= 2
            estimate, last = step.at(stride), step
            if settled:
                return estimate, True
        return estimate if last is None else last.start, False


def _between(start: Estimate, end: Estimate, share: float) -> Estimate:
    return start + (end - start) * share
