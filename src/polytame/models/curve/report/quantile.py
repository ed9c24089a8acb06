"""What the report of a quantile curve tells in place of sums of squares."""

from dataclasses import dataclass

from polytame.errors import Message, Option
from polytame.models.curve.state import Curve

_FEWEST_BEYOND = 5  # rows past the curve, for a band that can be trusted


@dataclass(frozen=True)
class QuantileReport:
    """The probability asked for, the share of the rows below the curve, their mean pinball loss,
    and the number of peaks that the curve passes by as a baseline."""

    q: float
    share_below: float
    mean_loss: float
    peaks: int

    @classmethod
    def of(cls, curve: Curve) -> "QuantileReport | None":
        q, facts = curve.model.quantile, curve.statistics.quantile
        return None if q is None or facts is None else cls(q, *facts)

    def facts(self) -> dict[str, str]:
        return {"rows below": f"{self.share_below:.1%}", "pinball loss": f"{self.mean_loss:.6g}"}

    def notes(self, rows: int) -> list[str]:
        notes: list[str] = []
        if self.peaks:
            name = "peaks" if self.q < 0.5 else "dips"
            notes.append(
                Message(
                    f"The rows show {self.peaks:,} {name}, which the curve passes by as a "
                    "baseline. To follow them, use ",
                    Option("pieces"),
                    " to give breakpoints between them.",
                )
            )
        if (beyond := rows * min(self.q, 1 - self.q)) < _FEWEST_BEYOND:
            notes.append(
                f"Of {rows:,} rows, only {beyond:.2g} are expected beyond this quantile. The true "
                "one may lie farther out than the curve and its band."
            )
        return notes
