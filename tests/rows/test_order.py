import numpy as np
import pytest

from polytame.rows import order
from polytame.rows.chunk import NO_VALUES, Chunk
from polytame.rows.rows import MemoryRows

SIZES = {
    "spread over every exponent": lambda rng, n: 10.0 ** rng.uniform(-320, 308, n),
    "normal": lambda rng, n: np.abs(rng.normal(size=n)),
    "alike but for the last bits": lambda rng, n: 1 + 2.0**-52 * rng.integers(0, 9, n),
    "zeros and ones in equal parts": lambda rng, n: np.arange(n) % 2.0,
    "constant": lambda rng, n: np.full(n, 0.3),
}


@pytest.mark.parametrize("kind", SIZES)
@pytest.mark.parametrize("count", [1, 2, 7, 1000, 1001])
@pytest.mark.parametrize("few", [1, 20, 5000])
def test_the_median_is_that_of_a_sort(kind, count, few, rng, monkeypatch):
    monkeypatch.setattr(order, "_FEW", few)
    values = SIZES[kind](rng, count)
    parts = np.array_split(values, min(count, 3))
    rows = MemoryRows([Chunk((part,), part, NO_VALUES) for part in parts])
    assert order.median(rows, lambda chunk: chunk.y) == np.median(values)
