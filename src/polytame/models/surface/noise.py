"""A surface's `noise`: what the fit found or assumed of it, in numbers and in plain words."""

import textwrap
from dataclasses import dataclass
from typing import Any

from polytame.arrays import Indices
from polytame.errors import Message
from polytame.io.reports.layout import shown_name
from polytame.models.curve.noise import EVEN_NOISE, TAILS, listed_rows
from polytame.models.surface.bands import reading_sds
from polytame.models.surface.state import SurfaceState


@dataclass(frozen=True, eq=False, repr=False)
class FittedSurfaceNoise:
    """The noise that a surface's bands allow for. Print it for plain words."""

    _surface: SurfaceState

    def sd(self, X: Any, *, weight: Any = None, sigma: Any = None) -> Any:
        """The standard deviation of a reading at each row of X, in the units of y.

        Where the fit's rows differed in `weight` or `sigma`, the default is 1 or the least sigma.
        """
        surface, statistics = self._surface, self._surface.statistics
        if weight is None and sigma is None and len(set(surface.weight_range)) > 1:
            is_sigma = statistics.weighting == "sigma"
            weight, sigma = (None, statistics.root_scale) if is_sigma else (1.0, None)
        points = surface.points(X)
        return points.shaped(reading_sds(surface, points, "prediction", weight, sigma))

    @property
    def correlation(self) -> float:
        """A surface takes its rows to be independent."""
        return 0.0

    @property
    def tails(self) -> str:
        """One of "normal", "heavy", "skewed right" and "skewed left"."""
        return "normal" if self._surface.learned is None else self._surface.learned.tails

    @property
    def outliers(self) -> Indices:
        """The positions of gross outliers among the rows as they were given, from 0."""
        return self._surface.outliers.copy()

    @property
    def description(self) -> str:
        """What was found, in a few words."""
        surface = self._surface
        if surface.model.noise == "even" or surface.statistics.noise_sd is None:
            return f"taken as {EVEN_NOISE}"
        factors = surface.learned.size.factors if surface.learned else ()
        along = [
            shown_name(n) for n, own in zip(surface.names, factors, strict=False) if own.varies
        ]
        traits = [f"uneven along {' and '.join(along)}" * bool(along), TAILS.get(self.tails, "")]
        found = ", ".join(filter(None, traits)) or "even and normal"
        if count := self.outliers.size:
            found += f", with {count:,} gross outlier{'s' * (count > 1)}"
        return found

    @property
    def details(self) -> list[str]:
        if not self.outliers.size:
            return []
        rows = listed_rows(self.outliers)
        return [Message("Gross outliers, which were discounted: ", *rows, ".")]

    def __repr__(self) -> str:
        return textwrap.fill(" ".join([f"The noise is {self.description}.", *self.details]), 100)
