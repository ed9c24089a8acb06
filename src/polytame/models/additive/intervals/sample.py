"""A bounded sample of a table's distinct rows, whatever their order or their partitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytame.inputs.tables import Labels, Values
from polytame.models.additive.sketch import bits_of
from polytame.rows.chunk import Chunk
from polytame.rows.copies import row_hashes
from polytame.rows.rows import Rows

_KEPT = 4096


class _Hashed(NamedTuple):
    hashes: np.ndarray
    rows: Chunk


def sample_of(rows: Rows) -> Chunk:
    """The rows of least hash, in its order. Each has the weight of all its repeats."""
    return rows.reduce(_sampled, _merged).rows


def _sampled(chunk: Chunk) -> _Hashed:
    hashes = row_hashes(bits_of, chunk)
    if hashes.size > 4 * _KEPT:  # most rows need never be sorted
        low = np.flatnonzero(hashes < int(2 * _KEPT / hashes.size * 2**64))
        if (sample := _least(hashes[low], chunk.taking(low))).hashes.size == _KEPT:
            return sample
    return _least(hashes, chunk)


def _merged(parts: Sequence[_Hashed]) -> _Hashed:
    hashes, chunks = zip(*parts, strict=True)
    columns, *numbers = zip(*(chunk[:4] for chunk in chunks), strict=True)
    joined = [_joined(column) for column in zip(*columns, strict=True)]
    y, weights, offset = map(np.concatenate, numbers)
    trusts = [chunk.trust for chunk in chunks if chunk.trust is not None]
    trust = np.concatenate(trusts) if trusts else None
    return _least(np.concatenate(hashes), Chunk(joined, y, weights, offset, trust=trust))


def _least(hashes: np.ndarray, chunk: Chunk) -> _Hashed:
    distinct, first, places = np.unique(hashes, return_index=True, return_inverse=True)
    weights = np.bincount(places, chunk.weights)[:_KEPT].astype(float)
    return _Hashed(distinct[:_KEPT], chunk.taking(first[:_KEPT])._replace(weights=weights))


def _joined(parts: Sequence[Values]) -> Values:
    labels = [part for part in parts if isinstance(part, Labels)]
    if not labels:
        return np.concatenate(parts)  # type: ignore[arg-type]
    positions: dict[str | None, int] = {}
    codes = []
    for part in labels:
        used, places = np.unique(part.codes, return_inverse=True)
        own = [positions.setdefault(part.levels[code], len(positions)) for code in used.tolist()]
        codes.append(np.array(own).take(places))
    return Labels(np.concatenate(codes), tuple(positions))
