"""A surface's formula: in the user's own variables, unless their powers cannot hold it."""

from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.functions.surface import exact_interval, term_name
from polytame.io.reports.numbers import rounded_text
from polytame.models.curve.pieces import signed
from polytame.models.curve.report.formula import sum_of_terms
from polytame.models.surface import coefficients
from polytame.models.surface.state import SurfaceState
from polytame.polynomial.rounding import TOLERABLE_LOSS

_SHARE = 0.05  # of the surface's least standard error, by which all the roundings may move it
_LONGEST_SYMBOL = 16


class SurfaceFormula(NamedTuple):
    full: list[str]  # with every digit
    rounded: list[str]


def symbols_of(surface: SurfaceState) -> list[str]:
    """For the columns and y: their names, unless one cannot stand in a formula."""
    names = list(surface.names)
    is_fit = all(name.isidentifier() and len(name) <= _LONGEST_SYMBOL for name in names)
    if is_fit and len(set(names)) == len(names):
        return names
    return [*(f"x{k}" for k in range(len(names) - 1)), "y"]


def formula_of(surface: SurfaceState, powers: Array | None) -> SurfaceFormula | None:
    """`powers` are the coefficients in the user's own variables, if those hold the surface."""
    *symbols, target = symbols_of(surface)
    changes, definitions = coefficients.changes_to(surface, None), []
    if powers is None:
        changes = coefficients.changes_to(surface, "power")
        powers = coefficients.converted(surface, changes)
        if coefficients.rounding_loss(surface, changes, powers) > TOLERABLE_LOSS:
            return None
        prefix = next(p for p in ("t", "u", "v", "w_") if not any(s[:1] == p for s in symbols))
        for k, (low, high) in enumerate(map(exact_interval, surface.domain)):
            centre, width = low / 2 + high / 2, high / 2 - low / 2
            definitions.append(f"{prefix}{k} = ({symbols[k]} {signed(-centre)}) / {width!r}")
        symbols = [f"{prefix}{k}" for k in range(len(symbols))]
    terms = [term_name(exponents, symbols) for exponents in surface.exponents]
    with np.errstate(all="ignore"):
        steps = _allowance(surface) / len(terms) / coefficients.term_sizes(surface, changes)
    texts = map(repr, powers.tolist()), map(rounded_text, powers.tolist(), steps.tolist())
    return SurfaceFormula(
        *([f"{target} = {sum_of_terms(each, terms)}", *definitions] for each in texts)
    )


def _allowance(surface: SurfaceState) -> float:
    """No value is known better than the mean of all the rows is."""
    statistics = surface.statistics
    least_error = (statistics.noise_sd or 0.0) / np.sqrt(statistics.rows_used)
    rounding = 64 * EPSILON * np.abs(surface.function.coefficients).sum()
    return float(max(_SHARE * least_error, rounding))
