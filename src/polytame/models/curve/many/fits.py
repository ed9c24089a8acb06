"""The result of `pt.fit_many`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import Option, warn
from polytame.functions.pieces.piecewise import Piecewise
from polytame.inputs.containers import unwrapped
from polytame.models.curve.fit import Fit
from polytame.models.curve.many.together import Answers, Together
from polytame.polynomial.checks import checked_basis


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Sequence[Fit | None]):
    """A sequence of fits. Its own methods give one column for each curve, as Y has.

    Curves of a lower degree than others are padded with zeros, and skipped ones give NaN. So do
    the coefficients of a curve in pieces, with a warning.
    """

    x_name: str
    y_names: list[str]
    together: Together | None
    apart: dict[int, Fit | None]

    def __len__(self) -> int:
        return len(self.y_names)

    def __getitem__(self, index: Any) -> Any:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"There is no curve {index} among {len(self):,}.") from None
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if self.together is None or chosen in self.apart:
            return self.apart[chosen]
        return self.together.fit(chosen, (self.x_name, self.y_names[chosen]))

    def __repr__(self) -> str:
        skipped = list(self.apart.values()).count(None)
        return f"<Fits: {len(self):,} curves" + (f", {skipped:,} skipped>" if skipped else ">")

    def predict(self, x: Any) -> Array:
        """Every curve's values at the same x, in the shape of x with a last axis of curves."""
        together, known, x = self.together, None, unwrapped(x, "x")
        if together is not None:
            points, hidden = together.axis.checked(x)
            if hidden is None:
                known = together.values(together.axis.numbers(points.ravel()))
        values = self._completed(known, lambda fit: np.ma.filled(fit(x), np.nan).ravel())
        if len(values) != np.size(x):  # every curve was skipped
            values = np.full((np.size(x), len(self)), np.nan)
        return values.reshape(*np.shape(x), len(self))

    __call__ = predict

    def coefficients(self, basis: str | None = None) -> Array:
        """`Fit.coefficients` of every curve."""
        name = None if basis is None else checked_basis(basis)
        known = None if self.together is None else self.together.coefficients(name)
        return self._of_single_sets(known, lambda fit: fit.coefficients(basis))

    def standard_errors(self, basis: str | None = None) -> Array:
        """`Fit.standard_errors` of every curve; NaN where no row is left to estimate the noise."""
        known = None
        if self.together is not None:
            values = self.together.standard_errors(None if basis is None else checked_basis(basis))
            known = values, np.asarray(np.isfinite(values).all(axis=0))

        def ask(fit: Fit) -> Array | None:
            return None if fit.statistics.noise_sd is None else fit.standard_errors(basis)

        return self._of_single_sets(known, ask)

    def _of_single_sets(self, known: Answers | None, ask: Callable[[Fit], Any]) -> Array:
        """One curve in pieces must not deny the others their coefficients."""

        def is_in_pieces(fit: Fit | None) -> bool:
            return fit is not None and isinstance(fit.polynomial, Piecewise)

        if found := [index for index, fit in self.apart.items() if is_in_pieces(fit)]:
            warn(
                f"{len(found):,} of {len(self):,} curves have no single set of coefficients in x, "
                f"and give NaN. The first is curve {min(found)}. Each one's fit.pieces holds its "
                "polynomials. For one polynomial in x, fit with ",
                Option("pieces", 1),
                ".",
            )
        return self._completed(known, lambda fit: None if is_in_pieces(fit) else ask(fit))

    def _completed(self, known: Answers | None, ask: Callable[[Fit], Any]) -> Array:
        """Ask each curve that has no usable column in what is `known`."""
        values, usable = known or (None, np.zeros(len(self), bool))
        left = sorted({*np.flatnonzero(~usable).tolist(), *self.apart})
        answers = {index: None if (fit := self[index]) is None else ask(fit) for index in left}
        if values is None:
            height = max((len(each) for each in answers.values() if each is not None), default=1)
            values = np.zeros((height, len(self)))
        for index, answer in answers.items():
            if answer is None:
                values[:, index] = np.nan
            else:
                values[: len(answer), index] = answer
        return values
