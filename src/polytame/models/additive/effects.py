"""The numbers of an additive model, and what they say of each term. It holds none of the rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.design import Design
from polytame.functions.function import Function
from polytame.functions.inputs import Input, NumberInput
from polytame.functions.space import Block, size_of
from polytame.inputs.tables import Values, index_of
from polytame.models.additive.column import checked_column, extends, grid_of, own_scale
from polytame.models.additive.intervals.ends import End, ends_of, even_grid
from polytame.models.additive.intervals.spread import Spread
from polytame.models.additive.levels.covariance import LevelCovariance, rooted
from polytame.models.additive.options import Exposure
from polytame.models.additive.output.deviance import Training
from polytame.noise.families import Family


@dataclass(frozen=True)
class Term:
    """The effect of one column or a pair, less its mean over the training rows.

    `importance` is the effect's standard deviation over those rows.
    """

    name: str
    columns: tuple[int, ...]
    importance: float
    freedom: float


class Effect(NamedTuple):
    """A term on a grid. Values have an axis for each column, then one for classes if over two."""

    name: str
    grid: tuple[np.ndarray, ...]
    values: Array
    standard_errors: Array


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """linear predictor = intercept + the sum of the terms, each of mean zero on the training rows.

    `means` are those of the basis functions over these rows. `root` is outputs by functions by
    draws, and root·rootᵀ is the covariance of the coefficients: among classes too, unless columns
    are absorbed or each class was set against the rest. `rows` is the weight, less copies.
    `named` tells whether the columns' names are the user's. `target` names y, and `classes` holds
    the labels that its indices stand for, if they are known. A model of format 1 recorded neither
    its `exposure` nor its `training`.

    The columns in `absorbed` have so many levels that their tables are left out of `root`.
    Without a `spread`, the errors are taken to be the family's own.
    """

    function: Function
    named: bool
    family: Family
    terms: tuple[Term, ...]
    means: Array
    root: Array
    dispersion: float
    rows: float
    rows_used: int
    target: str = "y"
    classes: np.ndarray | None = None
    exposure: Exposure | None = None
    training: Training | None = None
    absorbed: tuple[LevelCovariance, ...] = ()
    spread: Spread | None = None

    @property
    def columns(self) -> tuple[Input, ...]:
        return self.function.space.inputs

    @property
    def intercept(self) -> Array:
        """One for each output."""
        return self.function.coefficients @ self.means

    @property
    def class_labels(self) -> list[Any]:
        return list(range(self.family.classes) if self.classes is None else self.classes.tolist())

    def term(self, key: Any) -> Term:
        """The term of this name, of this column, or of this pair of columns."""
        for term in self.terms:
            if term is key or (isinstance(key, str) and term.name == key):
                return term
        names = [column.name for column in self.columns]
        listed = key if isinstance(key, tuple | list) else [key]
        wanted = tuple(sorted(index_of(column, names, "The term") for column in listed))
        for term in self.terms:
            if term.columns == wanted:
                return term
        held = ", ".join(term.name for term in self.terms)
        raise InputError(f"The model has no term {key!r}. Its terms are {held}.")

    def effect(self, key: Any, *grid: Any, points: int = 100) -> Effect:
        """A term and its standard error, at the values given for each of its columns.

        The default grid holds every category, or up to `points` values over the training range.
        """
        term = self.term(key)
        columns = [self.columns[index] for index in term.columns]
        if len(grid) not in (0, len(columns)):
            raise InputError(f"{term.name} needs {len(columns)} arrays of values, not {len(grid)}.")
        grid = grid or tuple(grid_of(column, points) for column in columns)
        axes = [checked_column(column, given) for column, given in zip(columns, grid, strict=True)]
        shape = tuple(map(len, axes))
        cells = np.indices(shape).reshape(len(shape), -1)
        values = {k: axis[cell] for k, axis, cell in zip(term.columns, axes, cells, strict=True)}
        result = np.array(self._term_at(term, values, cells.shape[1]))
        effect, errors = self._squeezed(result.reshape(2, *shape, self.family.outputs))
        return Effect(term.name, tuple(map(np.asarray, grid)), effect, errors)

    def _term_at(self, term: Term, values: Mapping[int, Values], rows: int) -> tuple[Array, Array]:
        """The term and its standard error, each rows by outputs."""
        effects, variances = np.zeros((2, rows, self.family.outputs))
        if covariance := self._covariance_of(term):
            codes = self.columns[covariance.column].codes(values[covariance.column]).astype(np.intp)
            effects += self.function.table_of(covariance.column)[codes]
        for part, inside, draws in self._term_draws(term, values, rows):
            if covariance:
                variances[part] = covariance.added_to(draws, codes[part], alone=True).T
            effects[part] += inside
            variances[part] += np.square(draws).sum(axis=2).T
        for ramp in (ramp for ramp in self.function.ramps if (ramp.column,) == term.columns):
            effects += self.function.rises_of(ramp, values[ramp.column])
        for end in (end for end in self.ends if (end.column,) == term.columns):
            beyond, added = end.variances(self.function, values[end.column])
            variances[beyond] += added
        return effects, np.sqrt(variances)

    def _term_draws(
        self, term: Term, values: Mapping[int, Values], rows: int
    ) -> Iterator[tuple[slice, Array, Array]]:
        """For each run of rows, the term without ramps or absorbed levels, and its draws."""
        blocks = [block for block in self._rooted if block.columns == term.columns]
        start = self._rooted[blocks[0]].start if blocks else 0
        root = self.root[:, start : start + size_of(blocks)]
        stop = self.function.space.terms[term.columns].stop  # an absorbed table comes first
        place = slice(stop - size_of(blocks), stop)
        for part, batch in Design(self.columns, blocks).batches(values, rows):
            centred = batch.matrix()[1:].T - self.means[place]
            yield part, centred @ self.function.coefficients[:, place].T, centred @ root

    @cached_property
    def _rooted(self) -> dict[Block, slice]:
        return rooted(self.function.space, self.absorbed)

    @cached_property
    def ends(self) -> list[End]:
        """Both ends of each column of numbers whose polynomials stay level beyond them."""
        ends = []
        for term in (term for term in self.terms if len(term.columns) == 1):
            column = self.columns[index := term.columns[0]]
            if isinstance(column, NumberInput) and not extends(column):
                grid = even_grid(column)
                ((_, effect, draws),) = self._term_draws(term, {index: grid}, len(grid))
                ends += ends_of(index, column, effect.T, draws)
        return ends

    def predictor_draws(self, values: Sequence[Values]) -> Iterator[tuple[slice, Array, Array]]:
        """For each run of these checked rows, a root of the predictor's covariance (outputs by
        rows by draws), and the variance (outputs by rows) that their levels add to that."""
        design = Design(self.columns, list(self._rooted))
        codes = {
            each: self.columns[each.column].codes(values[each.column]).astype(np.intp)
            for each in self.absorbed
        }
        for part, batch in design.batches(values, len(values[0])):
            draws = batch.matrix().T @ self.root
            variances = np.zeros(draws.shape[:2])
            has_unseen = np.any([own[part] < 0 for own in codes.values()], axis=0)
            for covariance, own in codes.items():
                variances += covariance.added_to(draws, own[part], alone=has_unseen)
            yield part, draws, variances

    def unknown_variance(self, term: Term) -> Array:
        """Of each output's term, at a value unlike any in training."""
        covariance = self._covariance_of(term)
        return covariance.unseen if covariance else np.full(len(self.root), term.importance**2)

    def _covariance_of(self, term: Term) -> LevelCovariance | None:
        return next((each for each in self.absorbed if (each.column,) == term.columns), None)

    def contrast(
        self, index: int, values: Values, bases: Mapping[int, Values]
    ) -> tuple[Array, Array]:
        """How the predictor changes as one column goes from its base to each value, and the
        standard error of that: rows by outputs. Every other column stays at its one base."""
        terms = [term for term in self.terms if index in term.columns]
        positions = np.zeros(len(values), np.intp)
        varied = {k: bases[k][positions] for term in terms for k in term.columns} | {index: values}
        space, column = self.function.space, self.columns[index]
        changes = np.zeros((len(values), self.family.outputs))
        for term in terms:
            changes += (
                self._term_at(term, varied, len(values))[0] - self._term_at(term, bases, 1)[0]
            )

        places = {b: p for b, p in rooted(space, self.absorbed).items() if index in b.columns}
        design, root = (
            Design(self.columns, list(places)),
            self.root[:, np.r_[(0, *places.values())]],
        )
        ((_, batch),) = design.batches(bases, 1)
        at_base, variances = batch.matrix().T, np.empty_like(changes)
        covariance = self._covariance_of(terms[0])
        if covariance:
            codes, base = column.codes(values).astype(np.intp), int(column.codes(bases[index])[0])
        for part, batch in design.batches(varied, len(values)):
            draws = (batch.matrix().T - at_base) @ root
            further = covariance.add_difference(draws, codes[part], base) if covariance else 0.0
            variances[part] = (np.square(draws).sum(axis=2) + further).T
        return changes, np.sqrt(variances)

    def column_importances(self) -> Array:
        """Each column's share of the terms' importances, of which a pair gives half to each."""
        sizes = np.zeros(len(self.columns))
        for term in self.terms:
            sizes[list(term.columns)] += term.importance / len(term.columns)
        return sizes / sizes.sum() if sizes.any() else np.full(sizes.size, 1 / sizes.size)

    def term_table(self) -> dict[str, list[Any]]:
        """Columns "term", "importance" and "degrees_of_freedom", most important term first."""
        terms = sorted(self.terms, key=lambda term: -term.importance)
        return {
            "term": [term.name for term in terms],
            "importance": [term.importance for term in terms],
            "degrees_of_freedom": [term.freedom for term in terms],
        }

    def linear_coefficients(self) -> tuple[Array, Array] | None:
        """The intercepts, and slopes (outputs by columns) in the user's units, if it is linear."""
        coefficients = self.function.coefficients
        intercept, slopes = coefficients[:, 0], np.zeros((len(coefficients), len(self.columns)))
        for place, block in enumerate(self.function.space.blocks or (), 1):
            column = self.columns[index := block.columns[0]]
            if not isinstance(column, NumberInput) or not extends(column) or column.axis.is_time:
                return None
            if block.factors != ((index, "own"),) or block.size > 1:
                return None
            scale = own_scale(column)
            slopes[:, index] = coefficients[:, place] / scale.width
            intercept = intercept - slopes[:, index] * (scale.centre + column.axis.origin)
        return intercept, slopes

    def _squeezed(self, values: Array) -> Array:
        return values[..., 0] if self.family.outputs == 1 else values
