"""What the rows showed of a curve. A model file keeps this in place of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LackOfFit:
    """`f` is the mean square of the replicates' means about the curve, over their pure error's."""

    f: float
    freedom: float
    pure_error_freedom: int
    p_value: float
    is_significant: bool  # at the level of a report's notes, and under any uneven noise too
    sample: int | None  # the number of rows tested, if the fit had more


@dataclass(frozen=True)
class InfluentialRow:
    """A row that disagrees with the others has a `pull`: how far it moves the curve at its x."""

    row: int
    leverage: float
    pull: float | None


@dataclass(frozen=True)
class ContradictedShape:
    """The rows with x from `start` to `end` depart from the shape by this `excess` of y."""

    shape: str
    start: str
    end: str
    excess: float
    p_value: float


@dataclass(frozen=True)
class Findings:
    lack_of_fit: LackOfFit | None = None
    influential_rows: list[InfluentialRow] | None = None  # None if they were not sought
    contradicted_shapes: list[ContradictedShape] | None = None  # likewise
