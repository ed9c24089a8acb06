import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def _one_blas_thread():
    """On problems this small, more threads only spin."""
    with threadpool_limits(1):
        yield
