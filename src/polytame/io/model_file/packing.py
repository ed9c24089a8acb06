"""Large arrays as text, bit for bit. As decimals they would be larger, and far slower."""

import base64
import math
import zlib
from typing import Annotated, Any

import msgspec
import numpy as np

from polytame.arrays import Array

_MOST_DEFLATED = 2**26  # numbers, since a small file could otherwise ask for any amount of memory
_WORD_BITS, _MANTISSA_BITS = 62, 53  # of an integer's size, and of a float's


class PackedArray(msgspec.Struct):
    """It has either `float64` or `multiples`."""

    shape: tuple[Annotated[int, msgspec.Meta(ge=1, le=2**62)], ...]
    float64: bytes = b""
    deflated: bool = False
    multiples: bytes | None = None


def packed(array: Array) -> dict[str, Any]:
    return {"shape": list(array.shape), "float64": _text(array.astype("<f8").tobytes())}


def deflated(matrix: Array) -> dict[str, Any]:
    """For one with many zeros, or whose rows are small multiples of a power of two."""
    if matrix.size > _MOST_DEFLATED:
        return packed(matrix)
    shape, whole = list(matrix.shape), _as_multiples(matrix)
    if whole is None:
        return {"shape": shape, "float64": _compressed(matrix.astype("<f8")), "deflated": True}
    zigzag = (whole << 1) ^ (whole >> 63)  # small numbers of either sign have high bytes of zero
    return {"shape": shape, "multiples": _compressed(zigzag.astype("<i8"))}


def unpacked(source: PackedArray) -> Array:
    """Raises ValueError if the bytes do not suit the shape."""
    if source.multiples is None:
        data = _expanded(source.float64, source.shape) if source.deflated else source.float64
        return np.frombuffer(data, "<f8").reshape(source.shape)
    rows, columns = source.shape
    data = _expanded(source.multiples, (rows, columns + 1))
    zigzag = np.frombuffer(data, "<i8").reshape(columns + 1, rows).T
    whole = (zigzag >> 1) ^ -(zigzag & 1)
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.ldexp(whole[:, 1:], whole[:, :1].astype(np.intc)))


def _as_multiples(matrix: Array) -> np.ndarray | None:
    """Column by column: each row's exponent, and then the integers. None if they are too long."""
    fractions, exponents = np.frexp(matrix)
    mantissas = np.ldexp(fractions, _MANTISSA_BITS).astype(np.int64)
    lowest_bits = np.frexp(mantissas & -mantissas)[1] - 1 + exponents - _MANTISSA_BITS
    units = lowest_bits.min(axis=1, where=matrix != 0, initial=0, keepdims=True)
    if (exponents - units).max(where=matrix != 0, initial=0) > _WORD_BITS:
        return None
    return np.hstack([units, np.ldexp(matrix, -units).astype(np.int64)]).T


def _compressed(words: np.ndarray) -> str:
    """All first bytes come first, and so on. Short blocks let each have codes that suit it."""
    planes = words.ravel().view(np.uint8).reshape(-1, 8).T
    compressor = zlib.compressobj(memLevel=4, strategy=zlib.Z_RLE)
    return _text(compressor.compress(planes.tobytes()) + compressor.flush())


def _expanded(data: bytes, shape: tuple[int, ...]) -> bytes:
    size = 8 * min(math.prod(shape), 2 * _MOST_DEFLATED)
    try:
        data = zlib.decompressobj().decompress(data, size + 1)  # a byte too many fails below
    except zlib.error as error:
        raise ValueError(error) from None
    return np.frombuffer(data, np.uint8).reshape(8, -1).T.tobytes()


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
