import subprocess
import sys

import pytest

SMALL_USES = """
for basis in ("power", "chebyshev", "legendre", "bernstein"):
    p = pt.random_polynomial("increasing", 7, (2, 5), seed=1).convert(basis)
    assert pt.vander([2, 3, 5], 7, basis) @ p.coefficients == approx(p([2, 3, 5]))
    assert (p * p).integral().derivative()(3) == approx(p(3) ** 2)
    assert (p - p(3)).roots() == approx([3])
    assert p.extrema().maximum == (5, p(5))
    assert p.certify("increasing") and not p.certify("decreasing")
"""


def loads_numba(work):
    script = f"import sys, numpy as np, polytame as pt\nfrom pytest import approx\n{work}\n"
    script += "print('numba' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-W", "error", "-c", script], text=True)
    return {"True": True, "False": False}[output.strip()]


def test_small_uses_never_load_numba():
    assert not loads_numba(SMALL_USES)


@pytest.mark.parametrize(
    "work",
    [
        "pt.Polynomial(np.ones(1000), 'chebyshev')(np.zeros(100_000))",
        "p, x = pt.Polynomial([0.3, 0.1, 0.7], 'chebyshev', (0, 3)), 1.1\n"
        "assert len({p(x) for _ in range(20_000)}) == 1",
    ],
    ids=["one large job", "many small ones"],
)
def test_enough_work_loads_it(work):
    assert loads_numba(work)


def test_compiled_loops_serve_small_jobs_once_loaded():
    assert loads_numba(
        "pt.fit([0, 1, 2], [1, 3, 4], degree=1)\n"
        "from polytame.kernels.polynomials import bases\n"
        "bases.recurrence_values.plain = None\n"
        "assert pt.Polynomial([1, 2])(3) == 7"
    )
