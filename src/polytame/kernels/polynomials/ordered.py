"""A Chebyshev series rounded only once, so that a rising polynomial never steps back in floats."""

from polytame.arrays import Array
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import WIDTH, read, repeat, write


@kernel
def ordered_values(t: Array, coefficients: Array, out: Array) -> None:
    """out[i] = Σ cₖ·Tₖ(tᵢ), by Clenshaw's recurrence in double-double arithmetic."""
    for start in range(0, t.size, WIDTH):
        points = read(t, start, 0.0)
        current, carried = (repeat(0.0), repeat(0.0)), (repeat(0.0), repeat(0.0))
        for k in range(coefficients.size - 1, -1, -1):
            product = dd.multiply(current, (points * (2.0 if k else 1.0), 0.0))
            rest = dd.add(dd.scale(carried, -1.0), (coefficients[k], 0.0))
            carried, current = current, dd.two_sum(*dd.add(product, rest))
        write(out, start, current[0] + current[1])
