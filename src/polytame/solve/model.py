"""What the user asked for, checked, and the solver that it leads to."""

from dataclasses import dataclass, replace
from typing import Any

from polytame.errors import InputError
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_basis, checked_degree
from polytame.solve.automatic import solve_automatic
from polytame.solve.penalised import penalised
from polytame.solve.penalties import Penalty, Roughness
from polytame.solve.plain import solve_plain
from polytame.solve.problem import Problem
from polytame.solve.solution import Solution
from polytame.solve.terms import POWER_LIMIT, floats, solve_terms, span_of
from polytame.summary.passes import summarise
from polytame.summary.rows import Rows

METHODS = ("plain", "selected", "penalised", "automatic")
DEGREE_LIMIT = 1_000
_PENALISED_DEGREE = 30


@dataclass(slots=True)
class Model:
    """`method` is one of `METHODS`. `degree` is the one given, if the method takes one."""

    method: str
    degree: int = 0
    basis: str = "bernstein"
    penalty: Penalty | None = None
    terms: tuple[int, ...] | None = None

    @property
    def is_plain(self) -> bool:
        return self.method in ("plain", "selected")


def checked_model(degree: Any, basis: Any, penalty: Any, terms: Any) -> Model:
    basis = "bernstein" if basis is None else checked_basis(basis)
    if penalty is not None and not isinstance(penalty, Penalty):
        raise InputError(
            f"penalty must be pt.Ridge(), pt.Difference() or pt.Roughness(), not {penalty!r}."
        )
    if isinstance(degree, str):
        if degree != "select":
            raise InputError(f'degree must be an integer or "select", not {degree!r}.')
        if penalty is not None or terms is not None:
            raise InputError(
                'degree="select" chooses a plain fit, so it takes no penalty or terms.'
            )
        return Model("selected", basis=basis)
    if terms is not None:
        terms = _checked_terms(terms)
        degree = terms[-1] if degree is None else checked_degree(degree, POWER_LIMIT)
        if degree < terms[-1]:
            raise InputError(f"terms={list(terms)} goes past degree={degree}. Leave degree out.")
        terms = None if len(terms) == degree + 1 else terms
    if degree is None and penalty is None:
        return Model("automatic", basis=basis)
    degree = _PENALISED_DEGREE if degree is None else checked_degree(degree, DEGREE_LIMIT)
    if penalty is None or penalty.alpha == 0:
        return Model("plain", degree, basis, None, terms)
    return Model("penalised", degree, basis, penalty, terms)


def _checked_terms(terms: Any) -> tuple[int, ...]:
    if isinstance(terms, str) or not hasattr(terms, "__len__") or not len(terms):
        raise InputError(f"terms must list at least one power, such as [0, 2, 4], not {terms!r}.")
    return tuple(sorted({checked_degree(power, POWER_LIMIT, "terms") for power in terms}))


def solve(model: Model, rows: Rows) -> Solution:
    constant = model.degree == 0 and model.method in ("plain", "penalised")
    if not (rows.varies or constant or (model.terms and model.method == "plain")):
        raise InputError(
            "x does not vary, and a curve needs at least 2 distinct x values. "
            "Use degree=0 for the mean of y."
        )
    if model.method == "automatic":
        solution = solve_automatic(
            lambda degree: summarise(rows, degree, smoothed=True), rows.count, rows.known_variance
        )
        return solution.shifted(rows.offset)
    if model.method == "selected":
        from polytame.solve.selection import select_degree  # scipy.special is slow to load

        degree, candidates = select_degree(rows)
        return replace(solve_plain(rows, degree), candidates=candidates)
    if model.penalty is not None:
        return penalised(_problem(model, rows), model.penalty, rows.root_scale).solve()
    if model.terms:
        return solve_terms(rows, model.degree, model.terms)
    return solve_plain(rows, model.degree)


def _problem(model: Model, rows: Rows) -> Problem:
    name = "chebyshev" if isinstance(model.penalty, Roughness) else model.basis
    basis = Basis(name, model.degree, rows.domain)
    subspace = floats(span_of(model.terms, basis)) if model.terms else None
    return Problem.of(summarise(rows, model.degree), basis, rows.known_variance, subspace)
