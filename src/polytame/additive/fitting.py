"""Fit an additive model: learn the columns, then alternate fitting with choosing the functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polytame.additive import passes
from polytame.additive.assembly import assembled
from polytame.additive.design import Block, Design
from polytame.additive.families import Family
from polytame.additive.model import AdditiveModel
from polytame.additive.newton import Fitter, State
from polytame.additive.options import Options, checked_family, checked_options
from polytame.additive.screening import promising_pairs
from polytame.additive.sketch import Quantiles, column_of, merge_sketches, sketch_columns
from polytame.additive.structure import Planner, refuse_too_many
from polytame.additive.table import Table, memory_table
from polytame.errors import InputError, PolytameError
from polytame.progress import progress

_PAIR_DEGREE = 5  # at first
_ROUNDS = ((0.6, True), (0.8, True), (1.0, False))  # the share of the budget; whether to screen


def fit_additive(
    X: Any,
    y: Any,
    *,
    family: str | Family = "gaussian",
    power: float = 1.5,
    shape: Any = None,
    interactions: Any = "auto",
    categorical: Any = None,
    degree: int | None = None,
    penalty: str | None = "auto",
    weights: Any = None,
    exposure: Any = None,
) -> AdditiveModel:
    """Fit y to an array, a data frame or a mapping from names to columns.

    The options are those of `polytame.sklearn.AdditiveRegressor`. For classes, y holds their
    indices and `family` is ``Family("binomial", classes=count)``.

    Examples
    --------
    >>> model = fit_additive({"a": [0, 1, 2, 3]}, [1, 3, 5, 7], degree=1, penalty=None)
    >>> model.predict({"a": [10]}).round(9)
    array([21.])
    """
    family = family if isinstance(family, Family) else checked_family(family, power)
    if exposure is not None and not family.has_log_link:
        raise InputError("exposure needs the Poisson, Gamma or Tweedie family.")
    table = memory_table(X, y, weights, exposure, categorical)
    options = checked_options(table.names, family, shape, interactions, degree, penalty)
    return fit_table(table, options)


def fit_table(table: Table, options: Options) -> AdditiveModel:
    """Fit the rows of any table."""
    # Our own threads share out the rows; those of BLAS would only get in their way.
    with _blas().limit(limits=1), progress("Fitting: passes over the rows") as advance:
        fitter, planner, state = _prepared(table, options, advance)
        blocks = planner.single_blocks()
        for pair in options.pairs or ():
            blocks += planner.pair_blocks(pair, _PAIR_DEGREE)
        if not blocks:
            return _constant(fitter, state)
        refuse_too_many(blocks)
        state = state.moved_to(blocks)
        if options.degree is None:
            state = _explored(fitter, planner, state, options.pairs is None)
        model = assembled(fitter, fitter.fit(state, final=True))
    if not (proof := model.certify()):
        raise PolytameError(f"The model could not be proved {proof.failure}. Use fewer pairs.")
    return model


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _prepared(
    table: Table, options: Options, advance: Callable[[float], None]
) -> tuple[Fitter, Planner, State]:
    family = options.family
    totals = table.reduce(functools.partial(passes.totals, family), passes.added)
    sketches = table.reduce(functools.partial(sketch_columns, table.names), merge_sketches)
    columns = [
        column_of(sketch, name, shapes, straight=options.degree is not None)
        for sketch, name, shapes in zip(sketches, table.names, options.shapes, strict=True)
    ]
    distinct = [max(len(s.values if isinstance(s, Quantiles) else s), 1) for s in sketches]
    typical = totals.targets / totals.weight
    units = 1 / family.local(typical, family.link(typical))[2]
    return (
        Fitter(table, columns, family, totals.weight, units, options.penalised, advance),
        Planner(columns, distinct, totals.weight, options.degree, family.outputs),
        State([], family.link(totals.targets / totals.exposure)[:, None]),
    )


def _explored(fitter: Fitter, planner: Planner, state: State, find_pairs: bool) -> State:
    """Fit, regrow the blocks and add pairs, until little changes."""
    for share, screens in _ROUNDS:
        state = fitter.fit(state, final=False)
        pairs = promising_pairs(fitter, planner, state) if find_pairs and screens else []
        budget, added = int(share * planner.budget), list[Block]()
        for pair in pairs:
            if _size(added) < budget / 2:
                added += planner.pair_blocks(pair, _PAIR_DEGREE)
        blocks = planner.regrown(state.blocks, state.settings, budget - _size(added)) + added
        if not added and _novelty(state.blocks, blocks) < 0.1:
            break
        state = state.moved_to(blocks)
    return state


def _size(blocks: Sequence[Block]) -> int:
    return sum(block.size for block in blocks)


def _novelty(old: Sequence[Block], new: Sequence[Block]) -> float:
    return sum(max(b.size - a.size, 0) for a, b in zip(old, new, strict=True)) / _size(old)


def _constant(fitter: Fitter, state: State) -> AdditiveModel:
    """The model of rows in which no column varies."""
    task = functools.partial(passes.expansion, Design([], []), fitter.family, state.coefficients)
    sums = fitter.table.reduce(task, passes.added)
    noise = 1.0 if fitter.family.classes else float(sums.pearson[0]) / max(fitter.rows - 1, 1)
    return AdditiveModel(
        tuple(fitter.columns),
        fitter.table.named,
        fitter.family,
        terms=(),
        intercept=state.coefficients[:, 0],
        intercept_root=np.sqrt(noise / sums.gram[:, 0]),
        dispersion=noise,
        rows=fitter.rows,
    )
