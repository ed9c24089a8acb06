import contextlib
from pathlib import Path

import databases
import numpy as np
import pytest

from polytame.kernels.deferred import IS_JIT_DISABLED, Loop

# Tests run the kernels, whatever came before them. NUMBA_DISABLE_JIT=1 runs the plain forms.
if IS_JIT_DISABLED:
    Loop.compiled = property(lambda _: pytest.skip("it calls a kernel by name"))
else:
    Loop.patience = 0.0


@pytest.fixture
def plain_forms(monkeypatch):
    """Gives a block in which every loop runs in NumPy, as those of a small job do."""

    @contextlib.contextmanager
    def block():
        with monkeypatch.context() as patch:
            plain = property(lambda loop: np.errstate(all="ignore")(loop.plain))
            patch.setattr(Loop, "compiled", plain)
            yield

    return block


@pytest.fixture(params=["compiled", "plain"])
def each_form(request, plain_forms):
    with plain_forms() if request.param == "plain" else contextlib.nullcontext():
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party reference data, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data folder ../shared is absent")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(2718)


@pytest.fixture(scope="module")
def cluster():
    """A real Dask cluster of two processes on loopback."""
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.fixture(scope="session", params=databases.NAMES)
def database(request):
    with databases.opened(request.param) as database:
        yield database
