"""How the user's x becomes the number that the polynomial takes."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import InputError, RowIndex
from polytame.inputs.columns import EXACT_INTEGERS, as_column
from polytame.kernels.passes.times import elapsed
from polytame.polynomial import exact
from polytame.polynomial.exact import Rational

UNIT_SECONDS = {"seconds": 1, "days": 86400}
_TICK_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1, "generic": 1} | {
    name: Fraction(1, 1000**power) for power, name in enumerate(["ms", "us", "ns", "ps", "fs"], 1)
}
_KINDS = {"M": "dates", "m": "durations"}
_MICROSECOND, _MILLISECOND = _TICK_SECONDS["us"], _TICK_SECONDS["ms"]
_LATEST_NANOSECOND = 9.2e9  # in seconds, either side of 1970
_EMPTY_TYPES = {"numbers": "f8", "dates": "M8[s]", "durations": "m8[s]"}


@dataclass(frozen=True)
class Axis:
    """Numbers count from `origin`. Dates count `unit`s from it, and durations from zero.

    For numbers, `origin` is 0 unless they are integers that float64 would round. For dates it is
    in seconds since 1970, UTC, which are whole unless the dates lie nanoseconds apart.
    With `log`, numbers give their natural logarithm. With `nanoseconds`, times come back that fine.

    A log scale with a control at x = 0 has a `least_dose`. Smaller x are drawn in proportion
    towards it, so that the control lies `control_gap` below that dose, whatever the units of x.
    """

    kind: str = "numbers"
    unit: str | None = None
    origin: Any = 0  # an int, or for dates a Fraction
    log: bool = False
    nanoseconds: bool = False
    least_dose: float | None = None
    control_gap: float = 1.0

    @classmethod
    def suiting(cls, x: np.ndarray, hidden: np.ndarray | None, log: bool = False) -> "Axis":
        """Dates start at the earliest one. The unit is days if x spans two or more."""
        if x.dtype.kind not in _KINDS:
            if log:
                shown = x if hidden is None else x[~hidden]
                return LOGARITHMS if shown.all() else cls.with_control(least_positive(shown))
            if x.dtype.kind == "f":
                return NUMBERS
            least = _integer_origin(x, hidden)
            return cls(origin=least) if least else NUMBERS
        if log:
            raise InputError("A log scale needs x as positive numbers, not dates or durations.")
        shown = x if hidden is None else x[~hidden]
        if not shown.size:
            return cls(_KINDS[x.dtype.kind], "seconds")
        ends = np.fmin.reduce(shown), np.fmax.reduce(shown)
        first, last = (int(end.astype(np.int64)) * _tick_seconds(x.dtype) for end in ends)
        unit = "days" if last - first >= 2 * UNIT_SECONDS["days"] else "seconds"
        fine = unit == "seconds" and _tick_seconds(x.dtype) < _MICROSECOND
        origin: int | Fraction = 0
        if x.dtype.kind == "M" and not np.isnat(ends[0]):
            # Counted from the whole second, so brief a span would lose most of its digits.
            origin = first if fine and last - first < _MILLISECOND and first % 1 else first // 1
        return cls(_KINDS[x.dtype.kind], unit, origin, nanoseconds=fine)

    @classmethod
    def with_control(cls, least_dose: float) -> "Axis":
        """Where there is no dose at all, as in a batch of controls, any will serve."""
        return cls(log=True, least_dose=least_dose if least_dose < math.inf else 1.0)

    @property
    def control_number(self) -> float:
        """The least that any x gives."""
        return -math.inf if self.least_dose is None else float(np.log(self.squeeze[0]))

    @property
    def first_dose_number(self) -> float:
        """Between the control and this, there are no rows."""
        return -math.inf if self.least_dose is None else float(np.log(self.least_dose))

    @property
    def squeeze(self) -> tuple[float, float]:
        """a and b such that an x below the least dose counts as a + b·x."""
        assert self.least_dose is not None
        return self.least_dose * math.exp(-self.control_gap), -math.expm1(-self.control_gap)

    @property
    def has_integer_origin(self) -> bool:
        return self.kind == "numbers" and self.origin != 0

    @property
    def is_time(self) -> bool:
        return self.unit is not None

    @property
    def meaning(self) -> str | None:
        """What the polynomial's variable measures, where it is not x itself."""
        if self.kind == "dates":
            return f"{self.unit} since {self.show(0.0)}"
        if self.origin:
            return f"counted from {self.origin}"
        if self.least_dose is not None:
            return f"natural logarithm, squeezed from 0 to {self.least_dose:.12g}"
        return "natural logarithm" if self.log else self.unit

    def checked(self, values: Any, name: str = "x") -> tuple[np.ndarray, np.ndarray | None]:
        """New values as an array of the kind that this axis was made for, and their mask."""
        column, hidden = as_column(values, name, self.kind == "dates", self.has_integer_origin)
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
            return frozen(self._logarithms(frozen(x)))
        if self.origin and self.unit is None:
            return frozen(_difference(x, self.origin))
        if self.unit is None or not x.size:
            return frozen(x)
        tick = _tick_seconds(x.dtype)
        origin, excess = divmod(self.origin, tick)
        seconds = UNIT_SECONDS[self.unit]
        ticks = x.astype(np.int64)
        counted = elapsed(ticks, origin >> 32, origin & 0xFFFFFFFF, float(seconds / tick))
        return frozen(counted - float(excess / seconds) if excess else counted)

    def _squeezed(self, x: Array) -> Array:
        if self.least_dose is None:
            return x
        start, rate = self.squeeze
        return np.where((x >= 0) & (x < self.least_dose), start + rate * x, x)

    def _logarithms(self, x: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log(self._squeezed(x)))

    def _exponentials(self, numbers: Array) -> Array:
        with np.errstate(over="ignore"):
            x = np.exp(numbers)
            if self.least_dose is None:
                return np.asarray(x)
            start, rate = self.squeeze
            low = start / rate * np.expm1(np.maximum(numbers - self.control_number, 0.0))
        return np.where(numbers < self.first_dose_number, low, x)

    def slopes(self, x: np.ndarray) -> Any:
        """How far the number moves at each x, as x moves by 1 or by one `unit`."""
        if not self.log:
            return 1.0
        x = frozen(x)
        rates = np.where(x < self.least_dose, self.squeeze[1], 1.0) if self.least_dose else 1.0
        return rates / self._squeezed(x)

    def lengths(self, durations: np.ndarray) -> Array:
        """In this axis's unit of time."""
        return np.asarray(durations / np.timedelta64(UNIT_SECONDS[str(self.unit)], "s"))

    def durations(self, lengths: Array) -> np.ndarray:
        """The reverse of `lengths`, with NaT for what is not finite."""
        elapsed = Axis("durations", self.unit, nanoseconds=self.nanoseconds)
        return elapsed.values(np.where(np.isfinite(lengths), lengths, np.nan))

    def is_off_scale(self, x: np.ndarray) -> Any:
        """Which x a log scale has no place for."""
        return self.log and (x <= 0 if self.least_dose is None else x < 0)

    def refuse_outside(self, x: np.ndarray, counted: Any, start: int) -> None:
        """An x that is off a log scale is a fault, and never a missing value."""
        if self.log and (wrong := counted & self.is_off_scale(x)).any():
            value = x[wrong.argmax()]
            raise InputError(
                f"A log scale needs positive x, but it is {value:g} in ",
                RowIndex(start + wrong.argmax()),
                ". Leave that out, or shift x."
                if value
                else ". Only a fit to rows that hold a control at x = 0 has a value there.",
            )

    def exact_numbers(self, times: np.ndarray) -> list[Rational | None]:
        """`numbers` of times, with no rounding."""
        tick, unit = exact.rational(_tick_seconds(times.dtype)), UNIT_SECONDS[str(self.unit)]
        origin = exact.rational(self.origin)
        ticks = zip(times.astype(np.int64).tolist(), np.isnat(times), strict=True)
        return [None if gap else (count * tick - origin) / unit for count, gap in ticks]

    def values(self, numbers: Array) -> np.ndarray:
        """The x that these numbers stand for, to the nearest microsecond, nanosecond or integer.

        Integers are Python's own, beside any NaN and infinities.
        """
        if self.has_integer_origin:
            whole = [self.origin + round(u) if math.isfinite(u) else u for u in numbers.flat]
            return np.array(whole, object).reshape(numbers.shape)
        if self.unit is None:
            return self._exponentials(numbers) if self.log else numbers
        seconds = UNIT_SECONDS[self.unit]
        too_far = np.abs(numbers) * seconds + abs(int(self.origin)) > _LATEST_NANOSECOND
        tick, per_second = (
            ("ns", 10**9) if self.nanoseconds and not too_far.any() else ("us", 10**6)
        )
        lapse = np.rint(numbers * float(seconds * per_second)).astype(f"m8[{tick}]")
        start = np.array(round(self.origin * per_second), f"M8[{tick}]")
        return start + lapse if self.kind == "dates" else lapse

    def show(self, number: float, digits: int = 12) -> str:
        value = self.values(np.array([number]))[0]
        if self.kind == "dates":
            return str(np.datetime_as_string(value, unit="auto"))
        if self.origin:
            return str(value)
        return f"{value if self.log else number:.{digits}g} {self.unit or ''}".strip()

    def show_roughly(self, number: float, room: float) -> str:
        """To four digits or, for a date, in the coarsest unit that is no longer than `room`."""
        if self.kind != "dates":
            return self.show(number, 4)
        return rounded_date(self.values(np.array([number]))[0], room * UNIT_SECONDS[str(self.unit)])

    def require_no_origin(self, purpose: str) -> None:
        """For what would mean something else if x were shifted."""
        if self.has_integer_origin:
            raise InputError(
                f"{purpose} needs x itself, but x holds integers near {self.origin:.3g}, which "
                "float64 would round. Subtract the first x, or convert x to floats."
            )


NUMBERS, LOGARITHMS = Axis(), Axis(log=True)


def least_positive(x: np.ndarray) -> float:
    """Infinite if there is none."""
    return float(x[x > 0].astype(float).min(initial=math.inf))


def rounded_date(date: np.datetime64, seconds: float) -> str:
    """As text, to the nearest day, minute, second or part of one that is no longer than this."""
    for unit in ("D", "m", "s", "ms", "us"):
        if _TICK_SECONDS[unit] <= seconds:
            half = np.timedelta64(int(_TICK_SECONDS[unit] / _tick_seconds(date.dtype)) // 2)
            date = (date + half).astype(f"M8[{unit}]")
            break
    return str(np.datetime_as_string(date, unit="auto"))


def _integer_origin(x: np.ndarray, hidden: np.ndarray | None) -> int:
    """The least of long integers, if they lie nearer to each other than to zero; or else 0."""
    if x.dtype.kind not in "iuO":
        return 0
    x = x if hidden is None else x[~hidden]
    if x.dtype.kind == "O":
        x = x[np.isfinite(x.astype(float))]
    if not x.size or abs(int(x.flat[0])) < EXACT_INTEGERS // 2:
        return 0
    first, last = int(x.min()), int(x.max())
    nearest, farthest = sorted([abs(first), abs(last)])
    return first if farthest > EXACT_INTEGERS and last - first < nearest else 0


def _difference(x: np.ndarray, origin: int) -> np.ndarray:
    """x − origin, rounded only after the subtraction."""
    if x.dtype.kind == "O":
        return np.asarray(x - origin)
    if x.dtype.kind in "iu" and x.dtype.itemsize == 8:  # in halves, since 64 bits can overflow
        high, low = (x >> 32) - float(origin >> 32), (x & 0xFFFFFFFF) - float(origin & 0xFFFFFFFF)
        return np.asarray(high * 2.0**32 + low)
    rounded = float(origin)
    return np.asarray((x.astype(float) - rounded) - float(origin - int(rounded)))


def _tick_seconds(dtype: np.dtype) -> Fraction:
    name, count = np.datetime_data(dtype)
    if name not in _TICK_SECONDS:
        raise InputError(f"Times of type {dtype} cannot be counted in seconds. Give x as numbers.")
    return Fraction(_TICK_SECONDS[name]) * count
