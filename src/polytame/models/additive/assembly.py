"""From a finished fit to the model that users hold."""

import functools
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.functions.function import Function
from polytame.functions.space import Space
from polytame.models.additive import passes
from polytame.models.additive.effects import Term
from polytame.models.additive.intervals.ceiling import with_ceiling
from polytame.models.additive.intervals.learning import with_intervals
from polytame.models.additive.intervals.left_out import left_out_of_levels
from polytame.models.additive.levels.assembly import with_levels
from polytame.models.additive.model import AdditiveModel
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.output.deviance import training_of
from polytame.models.additive.scales.ordered import between_neighbours
from polytame.models.additive.softmax.covariance import joint_root
from polytame.polynomial.claims import UNBOUNDED
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added
from polytame.solve.evidence.posterior import sketched

_MOST_DRAWS = 400


def assembled(
    fitter: Fitter, state: State, bounds: tuple[float, float] = UNBOUNDED
) -> AdditiveModel:
    space = Space(tuple(fitter.columns), tuple(state.blocks))
    places = list(space.terms.values())
    means, variances = _moments(fitter, state, places)
    freedom = np.r_[1.0, np.sum([posterior.freedom for posterior in state.posteriors], axis=0)]
    freedom[1:] *= fitter.family.free_outputs / fitter.family.outputs
    inflation = 1.0
    if fitter.penalised and not fitter.family.classes:
        # Tuning the smoothness of an active term takes one more degree of freedom from the noise.
        tuned = sum(min(freedom[span].sum(), 1.0) for span in places)
        inflation += tuned / max(fitter.rows - freedom.sum(), tuned, 1.0)
    root = _root(fitter, state) * np.sqrt(inflation)
    terms = []
    for (columns, span), variance in zip(space.terms.items(), variances, strict=True):
        name = " × ".join(fitter.columns[index].name for index in columns)
        importance = float(np.sqrt(max(variance, 0.0)))
        terms.append(Term(name, columns, importance, float(freedom[span].sum())))
    dispersion = float(state.posteriors[0].noise_variance * inflation)
    model = _model(fitter, space, state.coefficients, tuple(terms), means, root, dispersion)
    model = replace(model, function=replace(model.function, bounds=bounds))
    model = with_levels(model, state.levels) if state.levels else model
    # Canonical links balance by themselves, as long as every row has its full weight.
    if fitter.penalised and (fitter.has_trust or fitter.family.power > 1):
        model = replace(model, function=_balanced(fitter, model.function))
    return _reviewed(fitter, replace(model, function=between_neighbours(model)))


def constant_model(fitter: Fitter) -> AdditiveModel:
    """The model of rows in which no column varies."""
    outputs, space = fitter.null_sums, Space(tuple(fitter.columns), ())
    noise = fitter.family.known_dispersion or outputs[0].squares / max(fitter.rows - 1, 1)
    root = np.sqrt([noise / sums.gram for sums in outputs])
    if len(outputs) > 1:  # the log of a class's count has a variance of 1/count
        counts = fitter.rows * fitter.family.link.mean(fitter.null_intercepts.T)
        root = ((np.eye(len(outputs)) - 1 / len(outputs)) / np.sqrt(counts))[:, None]
    model = _model(fitter, space, fitter.null_intercepts, (), np.ones(1), root, noise)
    return _reviewed(fitter, model)


def _root(fitter: Fitter, state: State) -> Array:
    if fitter.family.outputs > 1 and not state.levels:
        return joint_root(fitter, state, _MOST_DRAWS)
    return np.array([sketched(posterior.root, 1, _MOST_DRAWS) for posterior in state.posteriors])


def _balanced(fitter: Fitter, function: Function) -> Function:
    """With the intercept at which the predictions add up to the total of y."""
    task = functools.partial(_totals, function)
    actual, expected, weight = fitter.table.chunks.reduce(task, added)
    coefficients, link = function.coefficients.copy(), function.link
    coefficients[0, 0] += link.predictor(actual / weight) - link.predictor(expected / weight)
    return replace(function, coefficients=coefficients)


def _totals(function: Function, chunk: Chunk) -> Array:
    means = function.link.mean(function.predictor(*chunk.columns, cache=chunk.cache) + chunk.offset)
    return np.array([chunk.weights @ chunk.y, chunk.weights @ means, chunk.weights.sum()])


def _reviewed(fitter: Fitter, model: AdditiveModel) -> AdditiveModel:
    """With how well it fits the training rows, and how far they stray from it."""
    spread, null = sum(term.importance for term in model.terms), fitter.null_intercepts
    left_out = left_out_of_levels(model) if fitter.family.has_log_link else None
    training = training_of(fitter.table, fitter.family, model.function, null, spread, left_out)
    model = with_intervals(replace(model, training=training), fitter.table.chunks, fitter.penalised)
    return replace(model, function=with_ceiling(model, fitter))


def _model(
    fitter: Fitter,
    space: Space,
    coefficients: Array,
    terms: tuple[Term, ...],
    means: Array,
    root: Array,
    dispersion: float,
) -> AdditiveModel:
    # The order of a sum can depend on the layout, which a saved model must share.
    coefficients, means, root = map(np.ascontiguousarray, (coefficients, means, root))
    function = Function(space, coefficients, fitter.family.link, contrasts=fitter.contrasts)
    return AdditiveModel(
        function,
        fitter.table.named,
        fitter.family,
        terms,
        means,
        root,
        dispersion,
        fitter.rows,
        fitter.table.chunks.count,
    )


def _moments(fitter: Fitter, state: State, places: list[slice]) -> tuple[Array, list[float]]:
    """The mean of each function over the rows, and the variance of each term."""
    if (
        state.gram is not None and not fitter.has_trust
    ):  # a Gaussian fit's has the rows' own weights
        means, coefficients = state.gram[0] / fitter.rows, state.coefficients[0]
        parts = [(coefficients[span], state.gram[span, span], means[span]) for span in places]
        return means, [
            float(c @ gram @ c / fitter.rows - (c @ mean) ** 2) for c, gram, mean in parts
        ]
    design = Design(fitter.columns, state.blocks)
    task = functools.partial(passes.moments, design, state.coefficients, places)
    sums = fitter.table.chunks.reduce(task, added)
    means = sums.functions / fitter.rows
    centres = np.array([state.coefficients[:, span] @ means[span] for span in places])
    centres = centres.reshape(sums.squares.shape)
    return means, (sums.squares / fitter.rows - centres**2).mean(axis=1).tolist()
