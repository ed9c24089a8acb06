"""The space of a surface: Chebyshev products of all its inputs, in one block."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from polytame.arrays import Domain, Indices
from polytame.functions.axis import NUMBERS, Axis
from polytame.functions.factor import Extrapolation, Factor
from polytame.functions.inputs import Missing, NumberInput
from polytame.functions.shapes import Shape
from polytame.functions.space import Block, Space
from polytame.functions.warps import Affine
from polytame.polynomial.basis import Basis

MOST_INPUTS = 8
MOST_TERMS = 2_000
SCALE = "linear"  # the name of each input's one factor


@functools.lru_cache(maxsize=64)
def graded_orders(total: int, caps: tuple[int, ...]) -> Indices:
    """Terms by columns: all orders within the caps and the total degree, as in 1, a, b, a², ab, b².

    Those of a lower total degree are thus a leading part.
    """
    terms: list[tuple[int, ...]] = [()]
    for cap in caps:
        terms = [(*term, k) for term in terms for k in range(min(cap, total - sum(term)), -1, -1)]
    orders = np.array(sorted(terms, key=sum), np.intp)
    orders.setflags(write=False)
    return orders


def term_count(total: int, caps: Sequence[int]) -> int:
    """The length of `graded_orders`, which may be too great to list."""
    by_degree = functools.reduce(np.convolve, (np.ones(min(cap, total) + 1) for cap in caps))
    return int(by_degree[: total + 1].sum())


def exact_interval(domain: Domain) -> Domain:
    """The domain, widened by a rounding error so that its centre and half-width are floats."""
    step = 2 * math.ulp(max(-domain[0], domain[1]))
    return math.floor(domain[0] / step) * step, math.ceil(domain[1] / step) * step


def surface_space(
    orders: Indices,
    domains: Sequence[Domain],
    names: Sequence[str],
    axes: Sequence[Axis] | None = None,
    extrapolate: Extrapolation = "polynomial",
    missing: Missing = "raise",
    shapes: Sequence[tuple[Shape, ...]] | None = None,
) -> Space:
    """The first row of `orders` is the constant's. Each domain is mapped onto [-1, 1]."""
    inputs = []
    for k, (low, high) in enumerate(map(exact_interval, domains)):
        basis = Basis("chebyshev", int(orders[:, k].max()), (-1.0, 1.0))
        factor = Factor(basis, extrapolate, (Affine(low / 2 + high / 2, high / 2 - low / 2),))
        axis, own_shapes = axes[k] if axes else NUMBERS, shapes[k] if shapes else ()
        inputs.append(NumberInput(names[k], {SCALE: factor}, axis, own_shapes, missing))
    block = Block(tuple((k, SCALE) for k in range(len(inputs))), orders[1:])
    return Space(tuple(inputs), (block,) if block.size else ())


def is_surface(space: Space) -> bool:
    """Whether one block holds all the inputs' products, those of a single input among them."""
    blocks = space.blocks or ()
    return len(blocks) == 1 and len(blocks[0].factors) > 1 and not blocks[0].orders.all()


def orders_in(space: Space) -> Indices:
    """The `orders` that a surface's space was made from."""
    constant = np.zeros((1, len(space.inputs)), np.intp)
    return np.vstack([constant, *(block.orders for block in space.blocks or ())])


def term_name(exponents: Sequence[int] | Indices, names: Sequence[str]) -> str:
    """Such as "a^2*b"; the constant's is "1"."""
    powers = zip(names, exponents, strict=True)
    return "*".join(name if k == 1 else f"{name}^{k}" for name, k in powers if k) or "1"
