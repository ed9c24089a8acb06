"""A fitted additive model: plain values and arrays, and none of the rows."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.inputs.containers import check_same_order
from polytame.inputs.tables import Values, common_length, index_of, split_columns
from polytame.io.atomic import PathLike
from polytame.kernels.threads import map_parts
from polytame.models.additive.column import Column, NumberColumn
from polytame.models.additive.design import Block, Design, spans
from polytame.models.additive.shapes import certificate_of
from polytame.noise.families import Family
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.checks import checked_level
from polytame.rows.cluster import is_dask
from polytame.rows.lazy import lazily
from polytame.rows.table import offset_of, pieces

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from polytame.models.additive.report import AdditiveReport


@dataclass(frozen=True, eq=False)
class Term:
    """The effect of one column or a pair: coefficients·(functions − means), for each output.

    `coefficients` are outputs by functions. `root` is outputs by functions by draws, and
    root·rootᵀ is their covariance; all terms share the draws, which gives it between terms too.
    `importance` is the effect's standard deviation over the training rows.
    """

    name: str
    blocks: tuple[Block, ...]
    coefficients: Array
    means: Array
    root: Array
    importance: float
    freedom: float

    def __post_init__(self) -> None:
        # The order of a sum can depend on the layout, which a saved model must share.
        for name in ("coefficients", "means", "root"):
            object.__setattr__(self, name, np.array(getattr(self, name), order="C"))

    @property
    def columns(self) -> tuple[int, ...]:
        return self.blocks[0].columns


class Effect(NamedTuple):
    """A term on a grid. Values have an axis for each column, then one for classes if over two."""

    name: str
    grid: tuple[np.ndarray, ...]
    values: Array
    standard_errors: Array


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveModel:
    """linear predictor = intercept + the sum of the terms, each of mean zero on the training rows.

    `named` tells whether the columns' names are the user's. `intercept` has an entry, and
    `intercept_root` a row of draws, for each output. `rows` is the weight, less copies.
    `target` names y, and `classes` holds the labels that its indices stand for, if they are known.
    """

    columns: tuple[Column, ...]
    named: bool
    family: Family
    terms: tuple[Term, ...]
    intercept: Array
    intercept_root: Array
    dispersion: float
    rows: float
    rows_used: int
    target: str = "y"
    classes: np.ndarray | None = None

    @property
    def class_labels(self) -> list[Any]:
        return list(range(self.family.classes) if self.classes is None else self.classes.tolist())

    def __repr__(self) -> str:
        return f"<AdditiveModel: {self.family.name}, {len(self.terms)} terms, {self.rows:g} rows>"

    def linear_predictor(self, X: Any) -> Array:
        """The prediction on the link's scale, for unit exposure: rows, by classes if over two."""
        if is_dask(X):
            return cast(Array, lazily(self.linear_predictor, X))
        return self._squeezed(self._sums(X, [self.terms])[:, 0] + self.intercept)

    def contributions(self, X: Any) -> Array:
        """Rows by terms (by classes if over two). With `intercept` they sum to the predictor."""
        if is_dask(X):
            return cast(Array, lazily(self.contributions, X))
        return self._squeezed(self._sums(X, [(term,) for term in self.terms]))

    def predict(self, X: Any, exposure: Any = None) -> Array:
        """The mean of y, or for classes their probabilities, rows by classes."""
        if exposure is not None and not self.family.has_log_link:
            raise InputError("exposure needs the Poisson, Gamma or Tweedie family.")
        check_same_order(X=X, exposure=exposure)
        if is_dask(X):
            return cast(Array, lazily(self.predict, X, exposure=exposure))
        predictor = self.linear_predictor(X)
        if not self.family.classes:
            return self.family.link.mean(predictor + offset_of(exposure, len(predictor)))
        odds = self.family.link.mean(
            predictor if predictor.ndim == 2 else np.c_[-predictor, predictor]
        )
        return np.asarray(np.minimum(odds / odds.sum(axis=1, keepdims=True), np.nextafter(1, 0)))

    def prediction_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper limits for a new y of unit weight, in a Gaussian model."""
        from scipy.special import stdtrit

        if self.family.name != "gaussian":
            raise InputError(f"Prediction intervals need a Gaussian model, not {self.family.name}.")
        level = checked_level(level)
        if is_dask(X):
            lower, upper = lazily(partial(self.prediction_interval, level=level), X)
            return lower, upper
        values, rows = self._checked(X)
        constant = self.intercept_root - sum(term.means @ term.root for term in self.terms)
        root = np.hstack([constant[:, None], *(term.root for term in self.terms)])[0]
        variance = np.empty(rows)
        for part, batch in Design(self.columns, _blocks(self.terms)).batches(values, rows):
            variance[part] = ((root.T @ batch.matrix()) ** 2).sum(axis=0)
        unknown = [column.unknown(v) for column, v in zip(self.columns, values, strict=True)]
        for term in self.terms:  # such a row could have any of the term's values
            variance[np.any([unknown[k] for k in term.columns], axis=0)] += term.importance**2
        spare = max(self.rows - 1 - sum(term.freedom for term in self.terms), 1.0)
        reach = stdtrit(spare, 0.5 + level / 2) * np.sqrt(self.dispersion + variance)
        centre = self.linear_predictor(X)
        return centre - reach, centre + reach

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
        grid = grid or tuple(column.grid(points) for column in columns)
        axes = [column.checked(given) for column, given in zip(columns, grid, strict=True)]
        shape = tuple(map(len, axes))
        cells = np.indices(shape).reshape(len(shape), -1)
        values = {k: axis[cell] for k, axis, cell in zip(term.columns, axes, cells, strict=True)}
        result = np.empty((2, cells.shape[1], self.family.outputs))
        for part, batch in Design(self.columns, term.blocks).batches(values, cells.shape[1]):
            centred = batch.matrix()[1:].T - term.means
            result[0, part] = centred @ term.coefficients.T
            result[1, part] = np.linalg.norm(centred @ term.root, axis=2).T
        effect, errors = self._squeezed(result.reshape(2, *shape, self.family.outputs))
        return Effect(term.name, tuple(map(np.asarray, grid)), effect, errors)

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
        intercept, slopes = self.intercept, np.zeros((self.family.outputs, len(self.columns)))
        for term in self.terms:
            column = self.columns[index := term.columns[0]]
            if not isinstance(column, NumberColumn) or not column.extends or term.means.size > 1:
                return None
            if column.axis.is_time or term.blocks[0].factors != ((index, "own"),):
                return None
            slopes[:, index] = term.coefficients[:, 0] / column.half_width
            centre = column.centre + column.axis.origin
            intercept = intercept - slopes[:, index] * centre - term.coefficients @ term.means
        return intercept, slopes

    def certify(self) -> Certificate:
        """True if every shape is proved for the linear predictor, whatever the inputs are."""
        coefficients = np.concatenate([[], *(term.coefficients[0] for term in self.terms)])
        return certificate_of(self.columns, _blocks(self.terms), coefficients)

    def summary(self) -> "AdditiveReport":
        """A report to print, with `as_dict()` for its plain values."""
        from polytame.models.additive.report import report_of

        return report_of(self)

    def plot(
        self, *terms: Any, path: PathLike | None = None, level: float | None = 0.95
    ) -> "Figure":
        """Draw these terms, or else the most important; with `path`, write the picture there.

        A term is a column, or a tuple of two. ``level=None`` leaves out the bands.
        """
        from polytame.models.additive.picture import plot_of

        return plot_of(self, terms, path, level)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON that `pt.load` reads back exactly."""
        from polytame.models.additive.record import save_model

        save_model(self, path)

    def _checked(self, X: Any) -> tuple[list[Values], int]:
        names, given = split_columns(X)
        if self.named and names is not None:
            if absent := [column.name for column in self.columns if column.name not in names]:
                raise InputError(f"X lacks the columns {', '.join(absent)}, which the model needs.")
            given = [given[names.index(column.name)] for column in self.columns]
        if len(given) != len(self.columns):
            raise InputError(f"X has {len(given)} columns, but the model has {len(self.columns)}.")
        values = [column.checked(cells) for column, cells in zip(self.columns, given, strict=True)]
        return values, common_length(values)

    def _sums(self, X: Any, groups: list[tuple[Term, ...]]) -> Array:
        """Rows by groups by outputs. The groups hold all terms, in order."""
        values, rows = self._checked(X)
        design = Design(self.columns, _blocks(self.terms))
        out = np.zeros((rows, len(groups), self.family.outputs))
        if not self.terms:
            return out
        weights = [np.hstack([term.coefficients for term in group]) for group in groups]
        centres = [sum(term.coefficients @ term.means for term in group) for group in groups]
        places = term_spans([_blocks(group) for group in groups])

        def fill(piece: slice) -> None:
            own = out[piece]
            for part, batch in design.batches([v[piece] for v in values], len(own)):
                for index, place in enumerate(places):
                    own[part, index] = batch.combined(weights[index], place).T - centres[index]

        map_parts(fill, pieces(rows))
        return out

    def _squeezed(self, values: Array) -> Array:
        return values[..., 0] if self.family.outputs == 1 else values


def _blocks(terms: tuple[Term, ...]) -> list[Block]:
    return [block for term in terms for block in term.blocks]


def term_spans(groups: list[list[Block]]) -> list[slice]:
    """Where each group of blocks lies in their design."""
    places = iter(spans([block for group in groups for block in group], 1))
    held = [[next(places) for _ in group] for group in groups]
    return [slice(own[0].start, own[-1].stop) for own in held]
