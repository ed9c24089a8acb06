"""The one type that is evaluated, proved, saved and exported."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, Indices, frozen
from polytame.errors import InputError, Option
from polytame.functions.boxes import Slope
from polytame.functions.design import Cache, Design
from polytame.functions.factor import Tangents
from polytame.functions.inputs import NumberInput, missing_x_error
from polytame.functions.links import IDENTITY, Link
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.functions.pieces.claims import certify_pieces
from polytame.functions.pieces.piecewise import CurveValue, curve_over
from polytame.functions.sections import ShapedSum, sections_along
from polytame.functions.shapes import EVERYWHERE, Contrast, Shape, claims_on
from polytame.functions.space import Space, spans
from polytame.functions.surface import is_surface, orders_in
from polytame.functions.trend import Ramp, TrendLines, chained
from polytame.inputs.tables import Values
from polytame.kernels.threads import equal_slices, map_chunks, map_parts
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.claims import SHAPES, UNBOUNDED, Claim, shape_claim

_FEWEST_ROWS_TO_SHARE = 2**11
_SHARED_ROWS = 2**16  # in each part of a long table


@dataclass(frozen=True, eq=False)
class Function:
    """The mean under `link` of a predictor: the functions of `space` times their coefficients.

    `coefficients` are outputs by functions. The predictor is kept within `bounds`, and has the
    shapes that each input names. A curve that extrapolates by "trend" has `trends` for its two
    ends, which may be worked out only when they are read. Blocks go on by `ramps`.
    On a log scale, a `control` is the predictor at x = 0, which the `bridge` joins to the domain.
    With several outputs, `contrasts` say which of their differences have the shapes.

    Inputs come as flat, checked columns. Results have a row for each of their rows and, if there
    are several outputs, a column for each.
    """

    space: Space
    coefficients: Array
    link: Link = IDENTITY
    bounds: tuple[float, float] = UNBOUNDED
    coefficient_bounds: tuple[float, float] = UNBOUNDED
    trends: Iterable[TrendLines] = ()
    ramps: tuple[Ramp, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    control: float | None = None

    def __call__(self, *columns: Values) -> Array:
        if self.space.blocks is None:
            return self.along(columns[0])
        return self.link.mean(self.predictor(*columns))

    def along(self, x: Any, shown: np.ndarray | None = None) -> Array:
        """The values in a space of one factor, by recurrence and with no design matrix.

        Points that are not `shown` are never refused.
        """
        own, factor, out = self.space.input, self.space.factor, np.empty(x.size)
        coefficients, (first, last) = self.polynomial.coefficients, factor.domain

        def fill(part: slice) -> None:
            u, values = factor.variable(own.numbers(x[part])), out[part]
            low, high, finite = factor.evaluate_into(coefficients, u, values)
            outside = low < first or high > last
            if outside and factor.has_tangents:
                finite = self.tangents.follow(u, values[None])
            if outside and self.bridge:
                finite = self.bridge.follow(u, values[None])
            if self.bounds != UNBOUNDED:
                values.clip(*self.bounds, out=values)
            if self.link.name != "identity":
                values[:] = self.link.mean(values)
            if not finite or (outside and factor.extrapolate == "raise"):
                counted = True if shown is None else shown[part]
                own.axis.refuse_outside(x[part], counted, part.start)
                self._refuse_bad_points(u, values, counted, part.start)

        map_chunks(fill, x.size)
        return out

    def predictor(self, *columns: Values, cache: Cache = None) -> Array:
        """The values on the link's scale, in a space of blocks."""
        # The constant comes last: a large one would round away the digits of every term.
        values = self.sums(columns, [slice(1, None)], cache)[:, 0] + self.coefficients[:, 0]
        if self.bounds != UNBOUNDED:
            values.clip(*self.bounds, out=values)
        return values[:, 0] if len(self.coefficients) == 1 else values

    def sums(
        self, columns: Sequence[Values], places: Sequence[slice], cache: Cache = None
    ) -> Array:
        """What the functions in each of `places` add up to: rows by places by outputs.

        `cache` is that of a chunk, whose rows are not shared out again.
        """
        rows = len(columns[0])
        out = np.empty((rows, len(places), len(self.coefficients)))
        design, positions, tables = self._evaluation
        coefficients = self.coefficients.take(positions, axis=1)
        ends = [place.indices(self.space.size)[:2] for place in places]
        runs = [slice(*positions.searchsorted(pair)) for pair in ends]

        def fill(part: slice) -> None:
            own = out[part]
            for run, batch in design.batches([each[part] for each in columns], len(own), cache):
                for index, place in enumerate(runs):
                    own[run, index] = batch.combined(coefficients[:, place], place).T

        is_whole = cache is not None or rows < _FEWEST_ROWS_TO_SHARE
        count = 1 if is_whole else 2 * -(-rows // (2 * _SHARED_ROWS))
        map_parts(fill, equal_slices(rows, count))
        for position, column, table in tables:
            codes = self.space.inputs[column].codes(columns[column]).astype(np.intp)
            for index, (start, stop) in enumerate(ends):
                if start <= position < stop:
                    out[:, index] += table[codes]
        for ramp in self.ramps:
            rises = self.rises_of(ramp, columns[ramp.column])
            for index, (start, stop) in enumerate(ends):
                if start <= self.space.terms[ramp.column,].start < stop:
                    out[:, index] += rises
        return out

    def rises_of(self, ramp: Ramp, values: Values) -> Array:
        own = self.space.inputs[ramp.column]
        assert isinstance(own, NumberInput)
        return ramp.rises(own.numbers(values))

    def with_outputs(self, change: Callable[[Array], Array]) -> "Function":
        """With other outputs, which a linear `change` along the first axis makes of these."""
        ramps = tuple(replace(ramp, slopes=change(ramp.slopes)) for ramp in self.ramps)
        return replace(self, coefficients=change(self.coefficients), ramps=ramps)

    def table_of(self, column: int) -> Array:
        """A category's own indicators, summed: its levels and then an unseen one, by outputs."""
        return next(table for _, own, table in self._evaluation[2] if own == column)

    @cached_property
    def _evaluation(self) -> tuple[Design, Indices, list[tuple[int, int, Array]]]:
        """A design and the positions of its functions. The other blocks are looked up, and each
        has a position, an input and a table of levels by outputs."""
        blocks, inputs = self.space.blocks or (), self.space.inputs
        is_designed, tables = np.ones(self.space.size, bool), []
        for block, span in zip(blocks, spans(blocks, 1), strict=True):
            if block.is_table:
                is_designed[span], (column,) = False, block.columns
                table = block.table(self.coefficients[:, span], inputs[column].shares)
                tables.append((span.start, column, table.T))
        design = Design(inputs, [block for block in blocks if not block.is_table])
        return design, np.flatnonzero(is_designed), tables

    @cached_property
    def design(self) -> Design:
        return Design(self.space.inputs, self.space.blocks or ())

    @cached_property
    def polynomial(self) -> CurveValue:
        """The predictor inside the domain, in a space of one factor."""
        return curve_over(self.space.factor.basis, self.coefficients[0])

    @cached_property
    def claims(self) -> list[Claim]:
        """What the bounds and shapes say of `polynomial`."""
        return claims_on(self.polynomial.domain, self.space.input.shapes, self.bounds)

    @cached_property
    def tangents(self) -> Tangents:
        """The lines that continue `polynomial`."""
        factor, coefficients = self.space.factor, self.polynomial.coefficients
        tangents = factor.tangents(coefficients[:, None])
        values = np.empty(2)  # rounded as they are inside, so that there is no step at the ends
        factor.evaluate_into(coefficients, frozen(tangents.domain), values)
        tangents = tangents._replace(values=values[:, None])
        return chained(tangents, tuple(self.trends), self.claims, factor.basis.domain)

    @cached_property
    def bridge(self) -> Tangents | None:
        """The line down to the control, whatever the extrapolation. It keeps a rise or a fall."""
        if self.control is None:
            return None
        (start, _), unit = self.space.factor.domain, self.tangents.unit
        first = self.tangents.values[0, 0]
        slope = (first - self.control) / self.space.input.axis.control_gap * unit
        for claim in self.claims:
            if claim.order == 1 and claim.interval[0] == start and claim.sign * slope < 0:
                slope = 0.0
        return Tangents((start, np.inf), np.c_[[first, 0.0]], np.c_[[slope, 0.0]], unit)

    @property
    def extent(self) -> Domain:
        """The domain of a space of one factor, with any bridge."""
        low, high = self.space.factor.domain
        return low if self.control is None else self.space.input.axis.control_number, high

    def bridged(self, u: Array) -> Array:
        """`polynomial` over the whole `extent`."""
        values = np.array(self.polynomial(u))
        if self.bridge:
            self.bridge.follow(u, values[None])
        return values

    def certify(self) -> Certificate:
        """Prove every shape and bound in rational arithmetic, or name one that fails.

        Warps and links rise, and the lines beyond the domain keep the shapes by construction, so
        only the polynomials need a proof.
        """
        stated = self._stated()
        if is_surface(self.space):
            return Certificate(stated, next(self._unproved_slopes(), None))
        for suffix, basis, coefficients, claims in self._proofs():
            if not (proof := certify_pieces(PiecewiseBasis.of(basis), coefficients, claims)):
                is_placed = any(claim.interval != UNBOUNDED for claim in stated)
                point = proof.point if is_placed else None
                return Certificate(stated, f"{proof.failure}{suffix}", point)
        for ramp in self.ramps:
            for shape in self.space.inputs[ramp.column].shapes:
                order, sign = SHAPES[shape.kind]
                if order > 1 or ramp.slopes.size > 1 or sign * ramp.slopes[0] < 0:
                    return Certificate(stated, shape.kind + self._suffix(ramp.column))
        low, high = self.coefficient_bounds
        if self.coefficients.min() < low or self.coefficients.max() > high:
            return Certificate(stated, "within the coefficient bounds")
        return Certificate(stated)

    def shaped_sums(self) -> Iterator[ShapedSum]:
        """What must have shapes, in a space of blocks."""
        outputs = np.eye(len(self.coefficients))
        for contrast in self.contrasts:
            sections = list(sections_along(self.space, contrast.input, [Shape(contrast.kind)]))
            for first, second in contrast.pairs:
                yield ShapedSum(self._scope(contrast), outputs[first] - outputs[second], sections)
        for index, own in enumerate(self.space.inputs):
            if own.shapes and not self.contrasts:
                sections = list(sections_along(self.space, index, own.shapes))
                yield ShapedSum(self._suffix(index), outputs[0], sections)

    def _stated(self) -> tuple[Claim, ...]:
        """The claims as users read them. Shapes with no interval hold for any input."""
        inputs, is_single = self.space.inputs, self.space.blocks is None
        if is_single and all(shape.on != EVERYWHERE for shape in inputs[0].shapes):
            return tuple(self.claims)
        named = [(contrast.kind, self._scope(contrast)) for contrast in self.contrasts] or [
            (shape.kind, self._suffix(index))
            for index, own in enumerate(inputs)
            for shape in own.shapes
        ]
        return tuple(shape_claim(kind, UNBOUNDED)._replace(name=kind + end) for kind, end in named)

    def _unproved_slopes(self) -> Iterator[str]:
        """Of a surface, whose proof bounds each slope on boxes that cover the domain."""
        for index, own in enumerate(self.space.inputs):
            for shape in own.shapes:
                (order, sign), slope = SHAPES[shape.kind], Slope(orders_in(self.space), index)
                if order > 1 or not slope.least(sign * self.coefficients[0], 0.0).bound >= 0:
                    yield shape.kind + self._suffix(index)

    def _suffix(self, index: int) -> str:
        return "" if self.space.blocks is None else f" in {self.space.inputs[index].name}"

    def _scope(self, contrast: Contrast) -> str:
        return f"{self._suffix(contrast.input)} {contrast.scope}"

    def _proofs(self) -> Iterator[tuple[str, CurveBasis, Array, list[Claim]]]:
        """Polynomials, and claims on each, from which the stated claims follow."""
        if self.space.blocks is None:
            yield "", self.space.factor.basis, self.coefficients[0], self.claims
            return
        for suffix, signs, sections in self.shaped_sums():
            coefficients = signs @ self.coefficients
            for basis, matrix, claims in sections:
                terms, orders = np.count_nonzero(matrix, axis=1), np.arange(len(matrix))
                errors = 2 * (terms + 2) * EPSILON * (np.abs(matrix) @ np.abs(coefficients))
                # Leave room for that rounding. By Markov's inequality, |Tₖ⁽ʳ⁾| ≤ k^2r.
                tightened = [
                    claim._replace(level=claim.sign * float(errors @ orders ** (2.0 * claim.order)))
                    for claim in claims
                ]
                yield suffix, basis, matrix @ coefficients, tightened

    def _refuse_bad_points(self, u: Array, values: Array, counted: Any, start: int) -> None:
        own, factor, known = self.space.input, self.space.factor, np.isfinite(u)
        values[~known], show = np.nan, own.axis.show
        if own.missing == "raise" and (bad := counted & ~known).any():
            raise missing_x_error(start + bad.argmax())
        low, high = self.extent
        is_outside = (u < low) | (u > high)
        if factor.extrapolate == "raise" and (bad := counted & known & is_outside).any():
            raise InputError(
                f"x = {show(u[bad.argmax()])} is outside the domain, {show(low)} to {show(high)}. "
                "The model was fitted to refuse that; fit again with another extrapolation rule."
            )
        if (bad := counted & known & ~np.isfinite(values)).any():
            self._refuse_past_origin(float(u[bad.argmax()]))
            raise InputError(
                f"The curve overflows float64 at x = {show(u[bad.argmax()])}. "
                f"Its domain is {show(low)} to {show(high)}."
            )

    def _refuse_past_origin(self, u: float) -> None:
        factor, show = self.space.factor, self.space.input.axis.show
        is_below = u < factor.domain[0]
        warp = PiecewiseBasis.of(factor.basis).pieces[0 if is_below else -1].warp
        if warp is not None and not factor.has_tangents and warp.side * (u - warp.origin) <= 0:
            raise InputError(
                f"The curve's {'first' if is_below else 'last'} piece is a polynomial in the "
                f"logarithm of the distance from {show(warp.origin)}, so it cannot go on to "
                f"x = {show(u)}. Fit with ",
                Option("extrapolate", "linear"),
                " to follow its tangent there.",
            )
