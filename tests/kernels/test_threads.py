import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import polytame as pt
from polytame.kernels.threads import map_chunks

X = np.random.default_rng(0).random(700_001)
Y = np.sin(9 * X) + np.random.default_rng(1).normal(size=X.size)


def fingerprint(_=None):
    return pt.fit(X, Y, degree=12)(X).tobytes()


def test_results_do_not_depend_on_threads():
    with pt.threads(1):
        alone = fingerprint()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fingerprint, range(8))) == {alone}


def test_the_cap_is_kept(monkeypatch):
    def threads_used():
        return set(map_chunks(lambda part: (np.sort(X), threading.get_ident())[1], X.size))

    with pt.threads(1):
        assert threads_used() == {threading.get_ident()}
    monkeypatch.setenv("POLYTAME_THREADS", "1")
    assert threads_used() == {threading.get_ident()}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_fit():
    expected = fingerprint()
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: exit(fingerprint() != expected))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_inputs_are_not_copied_whole():
    x = np.tile(X.astype("f4"), 10)
    x[5] = np.nan
    with pt.threads(1):
        pt.fit(x[:100], x[:100], degree=1, missing="drop")
        tracemalloc.start()
        pt.fit(x, x, degree=1, missing="drop")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes
