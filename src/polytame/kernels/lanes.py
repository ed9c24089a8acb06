"""`Lanes`: 32 floats that kernels add and multiply as if they were one.

LLVM splits a value over whatever vector registers the processor has. The recurrences then stay in
registers, and every processor rounds alike because the order of operations is ours.
Arithmetic operators, `abs`, `fma`, `minimum` and `maximum` take lanes and floats in any mix.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model

from polytame.arrays import WIDTH as WIDTH
from polytame.arrays import Array
from polytame.kernels.compiled import inline

FOLDED = 8  # running sums are one register wide, which saves loads and stores

Lanes = Any  # a type that exists only inside compiled code
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic

_DOUBLE, _INT = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pick(builder: Any, vector: Any, indices: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(indices))(list(indices)))


def _broadcast(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _INT(0))
    return _pick(builder, single, [0] * WIDTH)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _elementwise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an operation that gives lanes if any operand is lanes."""
    wide = _lanes in kinds

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_broadcast(builder, v) if wide else v for v in values))

    operands = [kind if kind == _lanes else types.float64 for kind in kinds]
    return (_lanes if wide else types.float64)(*operands), generate


def _unary(emit: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(lambda context, a: _elementwise(emit, a))


def _binary(emit: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(lambda context, a, b: _elementwise(emit, a, b))


def _choose(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


sqrt = _unary(lambda builder, a: _call(builder, "sqrt", a))
minimum = _binary(lambda builder, a, b: _choose(builder, "<", a, b))
maximum = _binary(lambda builder, a, b: _choose(builder, ">", a, b))


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    return _elementwise(lambda builder, *values: _call(builder, "fma", *values), a, b, c)


def fused(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """The compiled form of `double_double.fma`."""
    return fma(a, b, c)


@intrinsic
def where_positive(context: Any, test: Any, a: Any, b: Any) -> Any:
    """a where test > 0, and b elsewhere, which includes NaN."""

    def emit(builder: Any, test: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, test.type(None)), a, b)

    return _elementwise(emit, test, a, b)


def _define_unary(symbol: Any, emit: Callable[..., Any]) -> None:
    operation = _unary(emit)
    overload(symbol)(lambda a: (lambda a: operation(a)) if a == _lanes else None)


def _define_binary(symbols: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    operation = _binary(emit)
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _lanes in (a, b) else None)


_define_unary(operator.neg, ir.IRBuilder.fneg)
_define_unary(abs, lambda builder, a: _call(builder, "fabs", a))
_define_binary((operator.add, operator.iadd), ir.IRBuilder.fadd)
_define_binary((operator.sub, operator.isub), ir.IRBuilder.fsub)
_define_binary((operator.mul, operator.imul), ir.IRBuilder.fmul)
_define_binary((operator.truediv, operator.itruediv), ir.IRBuilder.fdiv)


@intrinsic
def repeat(context: Any, value: Any) -> Any:
    """The same float in every lane."""
    return _lanes(types.float64), lambda _, builder, __, values: _broadcast(builder, values[0])


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            halves = [_pick(builder, vector, range(start, start + half)) for start in (0, half)]
            vector = combine(builder, *halves)
        return builder.extract_element(vector, _INT(0))

    return intrinsic(lambda context, a: (types.float64(_lanes), generate))


total = _reduction(ir.IRBuilder.fadd)
least = _reduction(lambda builder, a, b: _choose(builder, "<", a, b))
greatest = _reduction(lambda builder, a, b: _choose(builder, ">", a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int = WIDTH) -> Any:
    """A vector pointer to flat position `values[1]` of the contiguous array `values[0]`."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    pointer = ir.VectorType(_DOUBLE, width).as_pointer()
    return builder.bitcast(builder.gep(data, [values[1]]), pointer)


def _is_contiguous(array: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C")


@intrinsic
def load(context: Any, array: Any, start: Any) -> Any:
    """The lanes at a flat position of an array that is known to hold them all."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return (_lanes(array, types.intp), generate) if _is_contiguous(array) else None


@intrinsic
def store(context: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write lanes at a flat position of an array that is known to have room."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return (types.void(array, types.intp, _lanes), generate) if _is_contiguous(array) else None


@intrinsic
def prefetch(context: Any, array: Any, start: Any) -> Any:
    """Start to bring the lanes at a flat position into the cache. It may lie past the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lines = _address(context, builder, signature, values, FOLDED)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(WIDTH // FOLDED + 1):  # one more, as the lanes may straddle lines
            address = builder.bitcast(builder.gep(lines, [_INT(line)]), cgutils.voidptr_t)
            builder.call(function, [address, _INT(0), _INT(2), _INT(1)])  # read, level 2, data

    return (types.void(array, types.intp), generate) if _is_contiguous(array) else None


@intrinsic
def accumulate(context: Any, sums: Any, start: Any, a: Any, b: Any) -> Any:
    """Add the products a·b to the `FOLDED` running sums at a flat position."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, FOLDED)
        running = builder.load(address, align=1)
        for first in range(0, WIDTH, FOLDED):
            parts = [_pick(builder, v, range(first, first + FOLDED)) for v in values[2:]]
            running = _call(builder, "fma", *parts, running)
        builder.store(running, address, align=1)

    signature = types.void(sums, types.intp, _lanes, _lanes)
    return (signature, generate) if _is_contiguous(sums) else None


@intrinsic
def _add_floats(context: Any, array: Any, start: Any, floats: Any) -> Any:
    """Add a tuple at a flat position, as one vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, len(floats))
        vector = ir.VectorType(_DOUBLE, len(floats))(ir.Undefined)
        for index, value in enumerate(cgutils.unpack_tuple(builder, values[2])):
            vector = builder.insert_element(vector, value, _INT(index))
        builder.store(builder.fadd(builder.load(address, align=1), vector), address, align=1)

    return (types.void(array, types.intp, floats), generate) if _is_contiguous(array) else None


def add_to_row(table: Array, row: int, floats: tuple[float, ...]) -> None:
    """The compiled form of `cells.add_to_row`."""
    _add_floats(table, row * table.shape[1], floats)


@intrinsic
def _with_lane(context: Any, lanes: Any, index: Any, value: Any) -> Any:
    signature = _lanes(_lanes, types.intp, types.float64)
    return signature, lambda _, builder, __, v: builder.insert_element(v[0], v[2], v[1])


@intrinsic
def lane(context: Any, lanes: Any, index: Any) -> Any:
    """The float in one lane."""
    signature = types.float64(_lanes, types.intp)
    return signature, lambda _, builder, __, values: builder.extract_element(*values)


@inline
def read(array: Array, start: int, padding: float) -> Lanes:
    """The lanes at `start`, with `padding` in those past the array's end."""
    if start + WIDTH <= array.size:
        return load(array, start)
    lanes = repeat(padding)
    for index in range(array.size - start):
        lanes = _with_lane(lanes, index, array[start + index])
    return lanes


@inline
def write(array: Array, start: int, lanes: Lanes) -> None:
    """Write lanes at `start`, leaving out those past the array's end."""
    if start + WIDTH <= array.size:
        store(array, start, lanes)
    else:
        for index in range(array.size - start):
            array[start + index] = lane(lanes, index)


def store_in_row(columns: Array, k: int, start: int, values: Lanes) -> None:
    """The compiled form of `bases.set_column`."""
    store(columns, k * columns.shape[1] + start, values)


@inline
def aligned_zeros(size: int) -> Array:
    """Scratch space that starts on a cache line, so that no load or store straddles two."""
    storage = np.zeros(size + FOLDED)
    start = -np.int64(storage.ctypes.data // 8) % FOLDED
    return storage[start : start + size]
