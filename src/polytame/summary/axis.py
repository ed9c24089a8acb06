"""How the user's x becomes the number that the polynomial takes."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import InputError
from polytame.kernels.survey import elapsed
from polytame.polynomial import exact
from polytame.polynomial.exact import Rational
from polytame.summary.columns import as_column

UNIT_SECONDS = {"seconds": 1, "days": 86400}
_TICK_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1, "generic": 1} | {
    name: Fraction(1, 1000**power) for power, name in enumerate(["ms", "us", "ns", "ps", "fs"], 1)
}
_KINDS = {"M": "dates", "m": "durations"}
_EMPTY_TYPES = {"numbers": "f8", "dates": "M8[s]", "durations": "m8[s]"}


@dataclass(frozen=True)
class Axis:
    """Numbers stay as they are. Dates count `unit`s from `origin`, and durations from zero.

    `origin` is in whole seconds since 1970, UTC. With `log`, numbers give their natural logarithm.
    """

    kind: str = "numbers"
    unit: str | None = None
    origin: int = 0
    log: bool = False

    @classmethod
    def suiting(cls, x: np.ndarray, hidden: np.ndarray | None, log: bool = False) -> "Axis":
        """Dates start at the earliest one. The unit is days if x spans two or more."""
        if x.dtype.kind not in _KINDS:
            return LOGARITHMS if log else NUMBERS
        if log:
            raise InputError("A log scale needs x as positive numbers, not dates or durations.")
        shown = x if hidden is None else x[~hidden]
        if not shown.size:
            return cls(_KINDS[x.dtype.kind], "seconds")
        ends = np.fmin.reduce(shown), np.fmax.reduce(shown)
        first, last = (int(end.astype(np.int64)) * _tick_seconds(x.dtype) for end in ends)
        unit = "days" if last - first >= 2 * UNIT_SECONDS["days"] else "seconds"
        dated = x.dtype.kind == "M" and not np.isnat(ends[0])
        return cls(_KINDS[x.dtype.kind], unit, int(first // 1) if dated else 0)

    @property
    def is_time(self) -> bool:
        return self.unit is not None

    @property
    def meaning(self) -> str | None:
        """What the polynomial's variable measures, where it is not x itself."""
        if self.kind == "dates":
            start = np.datetime_as_string(np.datetime64(self.origin, "s"), unit="auto")
            return f"{self.unit} since {start}"
        return "natural logarithm" if self.log else self.unit

    def checked(self, values: Any, name: str = "x") -> tuple[np.ndarray, np.ndarray | None]:
        """New values as an array of the kind that this axis was made for, and their mask."""
        column, hidden = as_column(values, name, dates_as_text=self.kind == "dates")
        kind = _KINDS.get(column.dtype.kind, "numbers")
        if kind == self.kind:
            return column, hidden
        if not np.isnan(column).all():
            raise InputError(
                f"The fit is over {self.kind}, but {name} holds {kind}. Give {self.kind}."
            )
        # Missing values are of no kind.
        return np.full(column.shape, None, _EMPTY_TYPES[self.kind]), hidden

    def numbers(self, x: np.ndarray) -> Array:
        """The polynomial's variable at each point of a flat array."""
        if self.log:
            with np.errstate(divide="ignore", invalid="ignore"):
                return frozen(np.log(frozen(x)))
        if self.unit is None or not x.size:
            return frozen(x)
        tick = _tick_seconds(x.dtype)
        origin, excess = divmod(self.origin, tick)
        seconds = UNIT_SECONDS[self.unit]
        ticks = x.astype(np.int64)
        counted = elapsed(ticks, origin >> 32, origin & 0xFFFFFFFF, float(seconds / tick))
        return frozen(counted - float(excess / seconds) if excess else counted)

    def refuse_outside(self, x: np.ndarray, counted: Any, start: int) -> None:
        """On a log scale, zero and negative x are faults and never missing values."""
        if self.log and (wrong := counted & (x <= 0)).any():
            raise InputError(
                f"A log scale needs positive x, but it is {x[wrong.argmax()]:g} in row "
                f"{start + wrong.argmax()} (counting from 0). Leave that out, or shift x."
            )

    def exact_numbers(self, times: np.ndarray) -> list[Rational | None]:
        """`numbers` of times, with no rounding."""
        tick, unit = exact.rational(_tick_seconds(times.dtype)), UNIT_SECONDS[str(self.unit)]
        ticks = zip(times.astype(np.int64).tolist(), np.isnat(times), strict=True)
        return [None if gap else (count * tick - self.origin) / unit for count, gap in ticks]

    def values(self, numbers: Array) -> np.ndarray:
        """The x that these numbers stand for; times come to the nearest microsecond."""
        if self.unit is None:
            with np.errstate(over="ignore"):
                return np.exp(numbers) if self.log else numbers
        lapse = np.rint(numbers * (UNIT_SECONDS[self.unit] * 1e6)).astype("timedelta64[us]")
        return np.datetime64(self.origin, "s") + lapse if self.kind == "dates" else lapse

    def show(self, number: float) -> str:
        value = self.values(np.array([number]))[0]
        if self.kind == "dates":
            return str(np.datetime_as_string(value, unit="auto"))
        return f"{value if self.log else number:.12g} {self.unit or ''}".strip()


NUMBERS, LOGARITHMS = Axis(), Axis(log=True)


def _tick_seconds(dtype: np.dtype) -> Fraction:
    name, count = np.datetime_data(dtype)
    if name not in _TICK_SECONDS:
        raise InputError(f"Times of type {dtype} cannot be counted in seconds. Give x as numbers.")
    return Fraction(_TICK_SECONDS[name]) * count
