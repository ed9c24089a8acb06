"""The options of a fit, checked, and the way from rows to a `Fit`."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.errors import InputError, Option, warn
from polytame.functions.factor import EXTRAPOLATIONS, Extrapolation, Factor
from polytame.functions.inputs import Missing
from polytame.functions.pieces.covariance import compacted
from polytame.models.curve.fit import Fit
from polytame.models.curve.state import Statistics, unresolved_detail
from polytame.polynomial.checks import checked_choice
from polytame.polynomial.rounding import require_finite
from polytame.rows.checks import check_missing
from polytame.rows.curve import CurveRows, RowFacts, Sample
from polytame.solve.breakpoints import placed_breakpoints
from polytame.solve.constraints.stated import Through, checked_constraints, function_of, placed
from polytame.solve.counts.checks import on_link_scale
from polytame.solve.distance.covariance import Covariance
from polytame.solve.forecast.trends import Forecaster
from polytame.solve.model import Model, checked_model
from polytame.solve.solution import Solution

_AT_ORIGIN = Through(0.0, 0.0)


@dataclass(slots=True)
class Request:
    """Everything that `pt.fit` takes but the data."""

    model: Model
    domain: Any
    log_x: bool
    missing: Missing
    extrapolate: Extrapolation
    names: tuple[str, str] | None
    states_errors: bool = False  # it has `sigma_x`, or a covariance matrix for y

    def placed_on(self, rows: CurveRows) -> "Request":
        """With its constraints and breakpoints in the rows' own numbers.

        The rows' domain widens to hold each point that the curve must pass through.
        """
        if self.model.family:
            rows.drop_units()
        if (terms := self.model.terms) and len(terms) <= max(terms):
            rows.axis.require_no_origin("Leaving out powers")
        constraints, breakpoints = self.model.constraints, self.model.breakpoints
        if not (constraints or breakpoints):
            return self
        constraints, rows.domain = placed(
            constraints, rows.axis, rows.domain, self.domain is None, self.extrapolate
        )
        breakpoints = breakpoints and placed_breakpoints(breakpoints, rows.axis, rows.domain)
        model = replace(self.model, constraints=constraints, breakpoints=breakpoints)
        return replace(self, model=model)

    def without_rows_in_memory(self) -> "Request":
        if self.states_errors:
            stated = Option("sigma_x") if self.model.uncertain_x else "A covariance matrix"
            raise InputError(stated, " needs all the rows in memory. Load them, or a sample.")
        if self.model.loss == "quantile":
            raise InputError(
                "A quantile curve needs all the rows in memory. Load them, or a sample."
            )
        if self.model.loss == "minimax":
            raise InputError(
                Option("loss", "minimax"), " needs all the rows in memory. Load them, or a sample."
            )
        return self

    def _is_through_origin(self) -> bool:
        terms, constraints = self.model.terms, self.model.constraints
        passes = bool(terms and 0 not in terms) or _AT_ORIGIN in constraints
        return passes and not self.model.family

    def result(
        self,
        solution: Solution,
        rows: RowFacts,
        sample: Sample,
        names: tuple[str, str] = ("x", "y"),
    ) -> Fit:
        """The solution in the user's units. `names` serve if the user gave none."""
        unit = 1 / rows.y_scale
        if unit > 1e100:
            with np.errstate(over="ignore"):
                require_finite(solution.coefficients * unit)
        factor, (x, y) = Factor(solution.basis, self.extrapolate), self.names or names
        coefficients, constraints = solution.coefficients * unit, self.model.constraints
        function = function_of(factor, coefficients, constraints, x, rows.axis, self.missing)
        if family := self.model.count_family:
            function = replace(function, link=family.link)
        if rows.controls is not None:
            function = replace(function, control=rows.controls.level)
        statistics = Statistics.of(solution, rows, self._is_through_origin())
        if statistics.unresolved:
            warn(unresolved_detail(self.model))
        if solution.counts is not None and not solution.counts.is_settled:
            warn("The fit to the counts did not settle. Check its plot, or use a lower degree.")
        if self.extrapolate == "trend":
            noise_sd = statistics.noise_sd or 0.0
            trends = Forecaster(solution.basis, coefficients, solution.spread, noise_sd)
            function = replace(function, trends=trends)
        return Fit(
            function,
            None if solution.low_parts is None else solution.low_parts * unit,
            compacted(solution.basis, solution.spread, self.model.method != "automatic"),
            self.model,
            statistics,
            y,
            solution.rational,
            sample,
            solution.noise,
            counts=solution.counts,
        )


def checked_request(
    degree: Any = None,
    basis: Any = None,
    domain: Any = None,
    penalty: Any = None,
    terms: Any = None,
    shape: Any = None,
    bounds: Any = None,
    constraints: Any = None,
    shape_method: Any = "exact",
    loss: Any = "squared",
    log_x: Any = False,
    missing: Any = "raise",
    extrapolate: Any = None,
    names: Any = None,
    noise: Any = None,
    pieces: Any = None,
    sigma_x: Any = None,
) -> Request:
    model = checked_model(degree, basis, penalty, terms)
    model.choose_loss(loss)
    if states_errors := sigma_x is not None or isinstance(noise, Covariance):
        model.state_errors(sigma_x, noise)
    else:
        model.choose_noise(noise)
    stated, family = checked_constraints(shape, bounds, constraints), model.count_family
    model.constrain(on_link_scale(family, stated) if family else stated, shape_method)
    model.choose_pieces(pieces)
    check_missing(missing)
    learned = ("trend",) if model.method == "automatic" else ()
    if extrapolate is None:
        extrapolate = "trend" if learned else "polynomial" if model.is_unrestricted else "linear"
    checked_choice(extrapolate, "extrapolate", (*EXTRAPOLATIONS, *learned))
    if names is not None:
        if not isinstance(names, tuple | list) or [isinstance(n, str) for n in names] != [True] * 2:
            raise InputError(f"names must be two strings, for x and y, not {names!r}.")
        names = tuple(names)
    return Request(model, domain, bool(log_x), missing, extrapolate, names, states_errors)


_OPTIONS = tuple(inspect.signature(checked_request).parameters)


def request_for(function: str, degree: Any, options: dict[str, Any]) -> Request:
    """For a function that passes its keywords on."""
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise InputError(
            f"{function} has no option {unknown[0]!r}. Besides its own, it takes these of pt.fit: "
            f"{', '.join(_OPTIONS)}."
        )
    return checked_request(degree, **options)


def names_of(x: Any, y: Any) -> tuple[str, str]:
    """The names of two series, or "x" and "y"."""
    first, second = getattr(x, "name", None), getattr(y, "name", None)
    return (
        first if isinstance(first, str) and first else "x",
        second if isinstance(second, str) and second else "y",
    )
