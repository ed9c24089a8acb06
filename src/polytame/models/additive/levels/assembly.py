"""Give a model the terms of the absorbed columns."""

from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.inputs import CategoryInput
from polytame.functions.space import Space, spans
from polytame.models.additive.effects import Term
from polytame.models.additive.levels.columns import LevelColumns
from polytame.models.additive.levels.covariance import LevelCovariance
from polytame.models.additive.levels.evidence import freedom_of
from polytame.models.additive.levels.state import LevelState
from polytame.models.additive.levels.system import LevelSystem
from polytame.models.additive.model import AdditiveModel

_DRAWN_NUMBERS, _FEWEST_DRAWS, _MOST_DRAWS = 2**20, 50, 400
_MOST_LOADINGS, _FEWEST_DIRECTIONS = 2**17, 2
_SLIGHT = 0.01  # of a level's own variance, for a direction of the root to need no loadings


def with_levels(model: AdditiveModel, levels: LevelState) -> AdditiveModel:
    """`model` has the functions alone, which were fitted beside these levels."""
    dense, columns, family = model.function, levels.columns, model.family
    coefficients, effects = dense.coefficients.copy(), levels.effects
    if family.power > 1:
        # The mode leaves each mean too low. The intercept is balanced afterwards.
        variances = model.dispersion * levels.equations[0].system.row_variances
        effects = effects + (family.power - 1) * variances
    if len(effects) > 1:  # as the functions' coefficients do, they sum to zero over the classes
        effects = effects - effects.mean(axis=0)
    coefficients[:, 0] += effects @ columns.shares  # each indicator is less its level's share
    held = dense.space.blocks or ()
    parts = [
        (b, coefficients[:, span], model.means[span])
        for b, span in zip(held, spans(held, 1), strict=True)
    ]
    terms = {term.columns: term for term in model.terms}
    freedom = np.array([freedom_of(levels, each.system) for each in levels.equations])
    freedom = family.free_outputs * np.mean(freedom * (1 - levels.confounded), axis=0)
    for block, span, degrees in zip(columns.blocks, columns.spans, freedom.tolist(), strict=True):
        parts.insert(0, (block, effects[:, span], np.zeros(block.size)))
        name = columns.inputs[block.columns[0]].name
        smooth = terms.get(block.columns, Term(name, block.columns, 0.0, 0.0))  # along an order
        terms[block.columns] = replace(smooth, freedom=smooth.freedom + degrees)
    parts.sort(key=lambda part: part[0].columns if len(part[0].columns) == 1 else (np.inf,))
    blocks, values, means = zip(*parts, strict=True)
    space = Space(dense.space.inputs, blocks)
    joined = np.hstack([coefficients[:, :1], *values])
    root, absorbed = _covariance(levels, model.root, model.dispersion)
    model = replace(
        model,
        function=replace(dense, space=space, coefficients=np.ascontiguousarray(joined)),
        terms=tuple(terms[each] for each in space.terms),
        means=np.concatenate([model.means[:1], *means]),
        root=root,
        absorbed=absorbed,
    )
    return replace(model, terms=tuple(_measured(model, term, columns) for term in model.terms))


def _measured(model: AdditiveModel, term: Term, columns: LevelColumns) -> Term:
    """An absorbed column's term with its importance, and any other as it is."""
    if len(term.columns) > 1 or (column := columns.inputs.get(term.columns[0])) is None:
        return term
    assert isinstance(column, CategoryInput)
    effects = model.function.table_of(term.columns[0])[:-1]
    if column.factors:  # it has a curve along its order too
        effects = model.effect(term, np.array(column.levels, object)).values
    return replace(term, importance=float(np.sqrt(np.mean(column.shares @ effects**2))))


def _covariance(
    levels: LevelState, root: Array, noise: float
) -> tuple[Array, tuple[LevelCovariance, ...]]:
    """The root, turned so that the levels follow its first few columns most, and their part."""
    conditional = noise * np.array([each.system.row_variances for each in levels.equations])
    moved, own, shares = root.copy(), np.empty_like(conditional), levels.columns.shares
    overlaps = np.zeros((root.shape[2], root.shape[2]))
    for output, equations in enumerate(levels.equations):
        loadings = equations.following(-root[output])
        moved[output, 0] += shares @ loadings
        loadings = _centred(levels, loadings)
        own[output] = np.einsum("ij,ij->i", loadings, loadings)
        own[output] += noise * _centred_variances(levels, equations.system)
        loadings *= np.sqrt(shares * equations.system.diagonal / noise)[:, None]
        overlaps += loadings.T @ loadings
    sizes, turn = (each[..., ::-1] for each in np.linalg.eigh(overlaps))
    most = max(_MOST_LOADINGS // own.size, _FEWEST_DIRECTIONS)
    first = turn[:, : np.clip(np.count_nonzero(sizes > _SLIGHT), 1, most)]
    pairs = zip(levels.equations, root @ first, strict=True)
    kept = np.array([_centred(levels, each.following(-moves)) for each, moves in pairs])
    own = np.maximum(own - np.square(kept).sum(axis=2), 0.0)
    absorbed = tuple(
        LevelCovariance(
            column,
            kept[:, span].copy(),
            own[:, span].copy(),
            conditional[:, span].copy(),
            noise * variance,
        )
        for column, span, variance in zip(
            levels.columns.inputs, levels.columns.spans, levels.variances.T, strict=True
        )
    )
    return np.ascontiguousarray(moved @ turn), absorbed


def _centred_variances(levels: LevelState, system: LevelSystem) -> Array:
    """Of each effect less its column's mean, given the functions and for noise of variance 1."""
    columns, shares, independent = levels.columns, levels.columns.shares, system.undrawn_variances
    variances = independent * (1 - 2 * shares)
    variances += columns.spread(columns.totals(shares**2 * independent))
    count = int(np.clip(_DRAWN_NUMBERS // shares.size, _FEWEST_DRAWS, _MOST_DRAWS))
    for draws in system.draws(count):
        variances += np.square(_centred(levels, draws)).sum(axis=1)
    return np.asarray(variances)


def _centred(levels: LevelState, values: Array) -> Array:
    """Levels by anything, less each column's mean over the rows."""
    centred = np.empty_like(values)
    for own, span in zip(levels.columns.inputs.values(), levels.columns.spans, strict=True):
        np.subtract(values[span], own.shares @ values[span], out=centred[span])
    return centred
