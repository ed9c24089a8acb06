"""`fit.noise`: what a fit found or assumed of its noise, in numbers and in plain words."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Indices
from polytame.errors import Message, Option, Phrase, RowIndex
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.curve.checking import check_of
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.intervals import count_sds, new_sizes
from polytame.models.curve.counts.report import noise_description, noise_details
from polytame.models.curve.intervals.readings import reading_of
from polytame.models.curve.report import stated_errors
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve, NoiseCheck
from polytame.noise.learned import EVEN, Size

EVEN_NOISE = "even, independent and normal"
TAILS = {
    "heavy": "heavy-tailed",
    "skewed right": "skewed to the right",
    "skewed left": "skewed to the left",
}
_WEIGHTS = {0.0: "unrelated to the weights", 0.5: "less tied to the weights than they state"}
_MOST_OUTLIERS_SHOWN = 20
_PLACES = 20  # along x, that "near" tells apart


@dataclass(frozen=True, eq=False, repr=False)
class FittedNoise:
    """The noise that a fit's bands and inverse intervals allow for. Print it for plain words.

    Examples
    --------
    >>> import polytame as pt
    >>> y = [0.1, 0.9, 2.1, 3.0, 3.9, 51.0, 6.1, 6.9, 8.0, 9.1, 9.9, 11.0, 12.1, 12.9]
    >>> noise = pt.fit(range(14), y).noise
    >>> noise.outliers, noise.correlation
    (array([5]), 0.0)
    """

    _curve: Curve  # the one that intervals come from
    _check: NoiseCheck
    _rows_used: int

    @classmethod
    def of(cls, curve: Curve) -> "FittedNoise":
        curve = curve.simplification.original if curve.simplification else curve
        check = check_of(curve)
        return cls(check.refit or curve, check, curve.statistics.rows_used)

    def sd(self, x: Any, *, weight: Any = None, sigma: Any = None) -> Any:
        """The standard deviation of a reading at each x, in the units of y and the shape of x.

        `weight` or `sigma` is that of the reading. Where the fit's rows differed in it, the default
        is that of the fit's rule, or else a weight of 1 or the least sigma.
        """
        curve, statistics = self._curve, self._curve.statistics
        check_same_order(x=x, weight=weight, sigma=sigma)
        x = unwrapped(x, "x")
        points, hidden = curve.axis.checked(x)
        is_known = curve.model.rule or common_weight(curve)
        if weight is None and sigma is None and not is_known:
            is_sigma = statistics.weighting == "sigma"
            weight, sigma = (None, statistics.root_scale) if is_sigma else (1.0, None)
        # `predict` refuses the points that the fit refuses.
        values = curve.predict(points if hidden is None else np.ma.array(points, mask=hidden))
        numbers, values = curve.axis.numbers(points.reshape(-1)), np.ma.filled(values, np.nan)
        reading = reading_of(curve, "prediction", weight, sigma, points.shape)
        sds = np.ravel(reading.sd) * reading.size(numbers, values.reshape(-1))
        if curve.has_link:
            sds = count_sds(curve, values.ravel(), new_sizes(curve, weight, sigma, points.shape))
        sds = np.where(np.isnan(values.reshape(-1)), np.nan, sds).reshape(points.shape)
        if isinstance(x, np.ma.MaskedArray):
            return np.ma.array(sds, mask=np.ma.getmaskarray(x).copy())
        return sds if points.ndim else float(sds)

    @property
    def correlation(self) -> float:
        """Between the errors of neighbouring rows along x."""
        learned = self._curve.learned
        if learned is None or not learned.correlation:
            return 0.0
        return learned.tied_correlation or learned.correlation

    @property
    def shared(self) -> float:
        """The share of a reading's variance that all replicates at its x have in common."""
        learned = self._curve.learned
        return learned.shared.share if learned and learned.shared else 0.0

    @property
    def tails(self) -> str:
        """One of "normal", "heavy", "skewed right" and "skewed left"."""
        return "normal" if self._curve.learned is None else self._curve.learned.tails

    @property
    def outliers(self) -> Indices:
        """The positions of gross outliers among the rows as they were given, from 0."""
        return self._curve.outliers.copy()

    @property
    def description(self) -> str:
        """What was found, in a few words."""
        curve, check = self._curve, self._check
        if curve.counts is not None:
            return noise_description(curve)
        if stated := stated_errors.noise_description(curve):
            return stated
        if curve.model.quantile is not None:
            shown = {"uneven along x": self._size.varies, "correlated": self.correlation > 0}
            return ", ".join(["of any distribution", *filter(shown.get, shown)])
        if curve.model.noise == "even" or curve.statistics.noise_sd is None:
            is_squared = curve.model.loss == "squared"
            return f"taken as {EVEN_NOISE if is_squared else 'even and independent'}"
        if curve.model.noise is None:
            return f"taken as {EVEN_NOISE}; {self._verdict()}"
        traits = [
            "uneven along x" if self._size.varies else "",
            TAILS.get(self.tails, ""),
            "correlated" if self.correlation else "",
            "partly shared by replicates" if self.shared else "",
            _WEIGHTS.get(curve.weight_power, ""),
        ]
        found = ", ".join(filter(None, traits)) or EVEN_NOISE
        if count := self.outliers.size + check.unplaced_outliers:
            found += f", with {count:,} gross outlier{'s' * (count > 1)}"
        if self._is_sampled():
            found += f", in a sample of {check.rows:,} rows"
        if curve.statistics.weighting == "sigma" and not curve.sigma_stands:
            found += "; not as sigma states"
        return found

    @property
    def details(self) -> list[str]:
        """A sentence on each finding that has figures, and on what follows for a textbook fit."""
        sentences = [] if self._curve.counts is None else noise_details(self._curve)
        if self._size.varies:
            size, show = self._size, self._curve.axis.show_roughly
            low, high = self._curve.polynomial.domain
            room = high / _PLACES - low / _PLACES
            ends = sorted([size.values.argmin(), size.values.argmax()])
            first, last = (
                f"{self._typical_sd() * size.values[end]:.3g} "
                f"near x = {show(size.knots[end], room)}"
                for end in ends
            )
            sentences.append(f"The noise's SD{self._per_row()} goes from {first} to {last}.")
        if self.correlation and self._curve.model.quantile is None:
            sentences.append(f"Neighbours along x have a correlation of {self.correlation:.2g}.")
            if (learned := self._curve.learned) and learned.tied_correlation:
                inflation = (1 + learned.correlation) / (1 - learned.correlation)
                sentences.append(
                    "It holds among all the rows at one x and reaches those nearby, so "
                    f"{inflation:,.1f} rows tell as much as one independent row."
                )
        if self.shared:
            sentences.append(f"Replicates at one x share {self.shared:.0%} of its variance.")
        is_textbook = self._check.refit is not None
        if self.outliers.size:
            fate = "still pull the curve" if is_textbook else "were discounted"
            sentences.append(
                Message(f"Gross outliers, which {fate}: ", *listed_rows(self.outliers), ".")
            )
        if is_textbook:
            sentences.append(self._consequence())
        if self._check.lacks_fit:
            sentences.append(
                "The curve may miss structure in the data, since a more flexible one leaves "
                f"{EVEN_NOISE} noise. No band allows for a wrong form of curve."
            )
        return sentences

    def __repr__(self) -> str:
        sentences = [f"The noise is {self.description}."]
        if self._curve.statistics.noise_sd is None:
            sentences.append("No row is spare to estimate its size.")
        elif not self._size.varies and self._curve.counts is None:
            sd = self._typical_sd() * self._size.values[0]
            in_y = " in y" * self._curve.model.uncertain_x
            sentences.append(f"Its SD{in_y}{self._per_row()} is {sd:.3g}.")
        return textwrap.fill(" ".join([*sentences, *self.details]), 100)

    def _verdict(self) -> str:
        if not self._check.rows:
            return "no rows were kept to check that"
        if self._is_sampled():
            return f"a sample of {self._check.rows:,} rows shows no other"
        return "no other noise was found"

    def _consequence(self) -> Message:
        rejected = "the stated sigma" if self._curve.learned is None else f"{EVEN_NOISE} noise"
        told = Message(
            f"The residuals reject {rejected}. Bands, inverse intervals and the report's robust "
            "errors allow for the noise that was found. The curve and the other figures do not."
        )
        if self._curve.learned is None:
            return told
        gain = " and list its outliers" if self._check.unplaced_outliers else ""
        return Message(told, " Use ", Option("noise", "learned"), f" to fit under it{gain}.")

    def _is_sampled(self) -> bool:
        return 0 < self._check.rows < self._rows_used

    @property
    def _size(self) -> Size:
        return EVEN if self._curve.learned is None else self._curve.learned.size

    def _typical_sd(self) -> float:
        statistics = self._curve.statistics
        root_weight = statistics.root_scale if statistics.weighting == "weights" else 1.0
        return float(noise_sd(self._curve) / root_weight**self._curve.weight_power)

    def _per_row(self) -> str:
        if self._curve.statistics.weighting == "sigma" and common_weight(self._curve) is None:
            return " at the least sigma"
        is_weighted = self._curve.statistics.weighting == "weights" and self._curve.weight_power
        return " at weight 1" if is_weighted else ""


def listed_rows(positions: Indices) -> list[Phrase]:
    *others, last = positions[:_MOST_OUTLIERS_SHOWN].tolist()
    phrases: list[Phrase] = []
    for position in others:
        phrases += [RowIndex(position, remark=""), ", "]
    left = positions.size - _MOST_OUTLIERS_SHOWN
    return [*phrases, RowIndex(last), *([f", and {left:,} more"] if left > 0 else [])]
