"""A surface of low degree that stays within a smooth one's own uncertainty, for its report."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.functions.function import Function
from polytame.functions.surface import graded_orders, surface_space, term_count
from polytame.models.surface import coefficients
from polytame.models.surface.formula import formula_of
from polytame.models.surface.residuals import over_numbers
from polytame.models.surface.state import SurfaceState
from polytame.polynomial.rounding import TOLERABLE_LOSS

MOST_SHORT_TERMS = 36
_POINTS = 2048
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19)
_OVERSHOOT = 1.1  # points past the domain are moved onto its faces and corners


@dataclass(frozen=True)
class ShortSurface:
    """`error` is the formula's greatest distance from the fit, at points all over the domain."""

    degree: int
    formula: list[str]
    rounded_formula: list[str]
    error: float


def short_surface_of(surface: SurfaceState) -> ShortSurface | None:
    """None if there is none, or the fit has a shape, which a shorter one might lack."""
    if surface.statistics.noise_sd is None or any(surface.model.shapes):
        return None
    function, columns = over_numbers(surface), _points_over(surface)
    design = function.design.matrix(columns)
    values = design @ function.coefficients[0]
    allowed = np.linalg.norm(design @ surface.spread, axis=1) * surface.known_noise_sd
    allowed += 1e3 * EPSILON * (np.abs(values).max() or 1.0)
    for degree in range(surface.degree + 1):
        if term_count(degree, surface.degrees) > MOST_SHORT_TERMS:
            break
        space = surface_space(graded_orders(degree, surface.degrees), surface.domain, surface.names)
        terms = Function(space, np.zeros((1, space.size))).design.matrix(columns)
        weights = allowed.min() / allowed
        found = np.linalg.lstsq(terms * weights[:, None], values * weights, rcond=None)[0]
        if ((errors := np.abs(terms @ found - values)) <= allowed).all():
            short = replace(surface, function=Function(space, found[None]), low_parts=None)
            changes = coefficients.changes_to(short, None)
            powers = coefficients.converted(short, changes)
            holds = coefficients.rounding_loss(short, changes, powers) <= TOLERABLE_LOSS
            formula = formula_of(short, powers if holds else None)
            return formula and ShortSurface(degree, *formula, float(errors.max()))
    return None


def _points_over(surface: SurfaceState) -> list[Array]:
    """A Kronecker sequence, whose steps are the roots of primes."""
    columns = []
    for prime, (low, high) in zip(_PRIMES, surface.domain, strict=False):
        t = np.clip(_OVERSHOOT * (np.arange(_POINTS) * np.sqrt(prime) % 1 * 2 - 1), -1, 1)
        columns.append(np.clip(low * (0.5 - 0.5 * t) + high * (0.5 + 0.5 * t), low, high))
    return columns
