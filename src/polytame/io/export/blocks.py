"""Blocks of products as an expression tree.

A block is summed one factor at a time: a series in its first factor, whose coefficients are blocks
of the other factors. The text thus holds about one number for each coefficient.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.factor import Factor
from polytame.functions.function import Function
from polytame.functions.inputs import CategoryInput, Input, NumberInput, OrderedInput
from polytame.functions.space import Block, FactorKey, spans
from polytame.functions.trend import Ramp
from polytame.io.export import forms, inputs, tree
from polytame.io.export.tree import Expression, Named, Number, apply, clipped, minus, over

# What the other factors add up to, if each member of this one has the given value.
Rest = Callable[[Array], Expression]


class _Indicators(NamedTuple):
    """Members are constant on each level, so their sum is a table."""

    position: Expression
    shares: Array
    has_unseen: bool

    def series(self, top: int, rest: Rest, in_powers: bool) -> Expression:
        # The last row serves all the levels that have no member of their own.
        count = min(top + 1, len(self.shares)) if self.has_unseen else 2
        levels = np.eye(count, top) - self.shares[:top]
        rows = np.vstack([np.zeros((int(self.has_unseen), top)), levels])
        return tree.Lookup(self.position, tuple(rest(np.r_[1.0, row]) for row in rows))


class _Polynomials:
    def __init__(self, factor: Factor, u: Expression) -> None:
        for warp in factor.warps:
            u = inputs.warped(warp, u)
        self.factor, self.u = factor, u

    @cached_property
    def t(self) -> Expression:
        """What the Chebyshev polynomials take."""
        factor = self.factor
        if factor.stretch:
            return Named("t", inputs.warped(factor.stretch, self.u))
        inside = clipped(self.u, *factor.domain) if factor.has_tangents else self.u
        t = forms.mapped(inside, factor.single_basis)
        return t if isinstance(t, Named) else Named("t", t)

    def series(self, top: int, rest: Rest, in_powers: bool) -> Expression:
        if in_powers:
            inside: Expression = tree.Horner(
                tuple(map(rest, forms.chebyshev_powers(top))), ((self.t,),) * top
            )
        else:
            confined = self.factor.extrapolate != "polynomial"
            inside = tree.Chebyshev(tuple(map(rest, np.eye(top + 1))), self.t, confined)
        if self.factor.extrapolate != "linear":
            return inside
        tangents, terms = self.factor.member_tangents(top), [inside]
        for side, end, slopes in zip("<>", tangents.domain, tangents.slopes, strict=True):
            distance = over(minus(self.u, end), tangents.unit)
            beyond = apply("if", apply(side, self.u, Number(end)), distance, Number(0.0))
            terms.append(apply("*", beyond, rest(slopes)))
        return tree.total(terms)


_Members = _Indicators | _Polynomials


def predictors(function: Function, xs: Sequence[tree.Variable]) -> list[Expression]:
    """One for each output. The constant comes last, as it does in `Function`."""
    space, blocks = function.space, function.space.blocks
    if blocks is None:
        (scale,) = space.input.factors
        blocks = (Block(((0, scale),), np.arange(1, space.size)[:, None]),)
    keys = {key for block in blocks for key in block.factors}
    members = {key: _members(space.inputs[key[0]], xs[key[0]], key[1]) for key in keys}
    places = list(zip(blocks, spans(blocks, 1), strict=True))
    sums = []
    for output, row in enumerate(function.coefficients):
        terms = [_block(block, row[span], members) for block, span in places]
        ramps = [ramp for ramp in function.ramps if ramp.slopes[output]]
        terms += [_ramp(ramp, space.inputs[ramp.column], xs[ramp.column], output) for ramp in ramps]
        sums.append(tree.plus(tree.total(terms), Number(float(row[0]))))
    return sums


def _ramp(ramp: Ramp, own: Input, x: tree.Variable, output: int) -> Expression:
    assert isinstance(own, NumberInput)
    run = minus(clipped(inputs.number_of(own, x), *sorted((ramp.start, ramp.stop))), ramp.start)
    return apply("*", run, Number(float(ramp.slopes[output])))


def _members(own: Input, x: tree.Variable, scale: str) -> _Members:
    if isinstance(own, OrderedInput) and scale in own.factors:
        return _Polynomials(own.factors[scale], inputs.position_of(own, x))
    if isinstance(own, CategoryInput):
        return _Indicators(inputs.level_of(own, x), own.shares, has_unseen=True)
    if scale == own.indicator_scale:
        is_known = Named("level", tree.Level(x, ((None, 0),), otherwise=1))
        return _Indicators(is_known, own.shares, has_unseen=False)
    return _Polynomials(own.factors[scale], inputs.number_of(own, x))


def _block(block: Block, coefficients: Array, members: dict[FactorKey, _Members]) -> Expression:
    factors = [members[key] for key in block.factors]
    if block.is_table and isinstance(only := factors[0], _Indicators):
        sums = np.roll(block.table(coefficients, only.shares), 1).tolist()
        return tree.Lookup(only.position, tuple(Number(each, every_digit=False) for each in sums))
    is_smooth = np.array([isinstance(factor, _Polynomials) for factor in factors])
    in_powers = forms.powers_are_safe(block.orders[:, is_smooth], coefficients)
    order = np.argsort(is_smooth, kind="stable")  # tables first, so that one row is worked out
    return _summed([factors[k] for k in order], block.orders[:, order], coefficients, in_powers)


def _summed(
    factors: list[_Members], orders: Indices, coefficients: Array, in_powers: bool
) -> Expression:
    if not factors or not coefficients.any():
        return Number(float(coefficients.sum()), every_digit=False)

    def rest(values: Array) -> Expression:
        weighted = coefficients * values[orders[:, 0]]
        kept = weighted != 0
        return _summed(factors[1:], orders[kept, 1:], weighted[kept], in_powers)

    top = int(orders[:, 0].max())
    return factors[0].series(top, rest, in_powers) if top else rest(np.ones(1))
