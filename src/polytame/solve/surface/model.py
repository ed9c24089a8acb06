"""What is asked of a surface, checked."""

from dataclasses import dataclass
from typing import Literal

from polytame.arrays import Indices
from polytame.functions.shapes import Shape
from polytame.functions.surface import graded_orders
from polytame.priors.penalties import Penalty


@dataclass(frozen=True)
class SurfaceModel:
    """`degree` has a cap for each column, and the greatest of them is the total degree."""

    degree: tuple[int, ...] | Literal["select"] | None
    penalty: Penalty | None
    shapes: tuple[tuple[Shape, ...], ...]  # of each column
    noise: Literal["learned", "even"]

    @property
    def orders(self) -> Indices | None:
        """Those of a degree that was given."""
        is_given = isinstance(self.degree, tuple)
        return graded_orders(max(self.degree), self.degree) if is_given else None  # type: ignore[arg-type]

    @property
    def method(self) -> str:
        if self.penalty is not None:
            return "penalised"
        return "automatic" if self.degree is None else "least squares"

    @property
    def is_linear(self) -> bool:
        """Whether the fitted values are linear in y, once any strength has been chosen."""
        return self.method != "automatic" and self.noise == "even" and not any(self.shapes)

    @property
    def is_plain(self) -> bool:
        return self.method == "least squares" and self.noise == "even" and not any(self.shapes)
