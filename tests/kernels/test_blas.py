import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the limit is set)
from threadpoolctl import threadpool_info, threadpool_limits

from polytame.kernels import blas
from polytame.kernels.blas import serial_blas
from polytame.models.additive.fitting import fit_additive


def counts():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def _two_threads():
    with threadpool_limits(2, user_api="blas"):
        if counts() != {2}:
            pytest.skip("needs a BLAS whose threads can be set")
        yield


@pytest.fixture
def leave():
    """Ends the block that another thread is in."""
    entered, done = threading.Event(), threading.Event()

    def hold():
        with serial_blas():
            entered.set()
            done.wait()

    thread = threading.Thread(target=hold)
    thread.start()
    entered.wait()
    yield lambda: (done.set(), thread.join())
    done.set()
    thread.join()


def test_the_last_to_leave_restores_the_count(leave):
    with serial_blas():
        leave()
        assert counts() == {1}
    assert counts() == {2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_is_not_held_by_its_parents_threads(leave):
    if not (child := os.fork()):
        os._exit(counts() != {2})
    assert os.waitpid(child, 0)[1] == 0


def test_overlapping_additive_fits_restore_the_count(rng):
    x = rng.random(300)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda k: fit_additive({"x": x}, np.sin(k * x), degree=3), range(1, 7)))
    assert counts() == {2}


def test_the_last_to_leave_need_not_be_the_first_to_enter():
    block = serial_blas()
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            other.submit(block.__enter__).result()
        assert other.submit(counts).result() == {1}
        other.submit(block.__exit__, None, None, None).result()
    assert counts() == {2}


def test_a_count_for_each_thread_is_restored_by_that_thread(monkeypatch):
    class Library(threading.local):
        num_threads = 4

        def get_num_threads(self):
            return self.num_threads

        def set_num_threads(self, count):
            self.num_threads = count

    library, block = Library(), serial_blas()
    monkeypatch.setattr(blas, "_libraries", lambda modules: [library])
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            other.submit(block.__enter__).result()
            assert library.num_threads == 1
        assert (library.num_threads, other.submit(library.get_num_threads).result()) == (4, 1)
        other.submit(block.__exit__, None, None, None).result()
        assert other.submit(library.get_num_threads).result() == 4
