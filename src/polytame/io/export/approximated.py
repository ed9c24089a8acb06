"""What source text must know of a curve that stands for a function."""

from typing import NamedTuple

from polytame.polynomial.rounding import rounded_up


class Approximated(NamedTuple):
    """The curve's worst error from the function, which is a share of its value if `relative`.

    Under relative error, both may vanish like x to the `zero_order` at x = 0.
    """

    error: float
    shown: str
    relative: bool
    zero_order: int = 0

    def remarks(self, added: float = 0.0, is_share: bool = False) -> tuple[str, ...]:
        """`added` is the code's own distance from the curve, or that as a share of its value."""
        own = f"The fit approximates a function, with a worst error of {self.shown}."
        if not added:
            return (own,)
        if is_share:
            total = f"{rounded_up(self.error + added + self.error * added)!r} (relative)"
        elif self.relative:
            total = f"{rounded_up(added)!r} + {rounded_up(self.error)!r} * |y|"
        else:
            total = repr(rounded_up(self.error + added))
        return own, f"In all, this code is within {total} of the function."
