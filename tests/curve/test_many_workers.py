"""A loop of fits in other processes gives what it gives in this one, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from contextlib import closing

import numpy as np
import pytest

import polytame as pt
from polytame.errors import warn
from polytame.models.curve.many import loop, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")

PARENT, ITEMS = os.getpid(), range(40)


@pytest.fixture(autouse=True)
def forked(monkeypatch):
    """Two workers for any loop. It gives their process numbers, and checks that they are gone."""
    processes, fork = [], os.fork
    monkeypatch.setattr(loop, "_BATCH_SECONDS", 0.0)
    monkeypatch.setattr(loop, "_LEAST_SECONDS_EACH", 1e-12)
    monkeypatch.setattr(loop, "thread_count", lambda: 2)
    monkeypatch.setattr(loop, "may_fork", lambda: True)
    monkeypatch.setattr(os, "fork", lambda: processes.append(fork()) or processes[-1])
    yield processes
    for process in processes:
        with pytest.raises(ChildProcessError):
            os.waitpid(process, os.WNOHANG)


def in_a_worker(action, items=(20,)):
    """A task that returns its item, unless it is one of these and meets this action."""
    return lambda item: action() if item in items and os.getpid() != PARENT else item


def test_results_and_warnings_come_in_order(forked):
    def task(item):
        warn(f"item {item}")
        return item, os.getpid()

    with pytest.warns(pt.PolytameWarning) as caught:
        items, processes = zip(*loop.each_result(task, ITEMS), strict=True)
    assert items == tuple(ITEMS)
    assert [str(each.message) for each in caught] == [f"item {item}" for item in items]
    assert {each.filename for each in caught} == {__file__}
    assert set(processes) == {PARENT, *forked} and len(forked) == 2


@pytest.mark.parametrize("items", [(20,), ITEMS], ids=["one", "all"])
@pytest.mark.parametrize(
    "action",
    [lambda: os._exit(1), lambda: time.sleep(600), lambda: threading.Lock(), lambda: 1 / 0],
    ids=["lost", "silent", "cannot be pickled", "error"],
)
def test_work_that_does_not_come_back_is_done_here(action, items, monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 0.1)
    assert list(loop.each_result(in_a_worker(action, items), ITEMS)) == list(ITEMS)


def test_a_refused_fork_leaves_a_plain_loop(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert list(loop.each_result(abs, ITEMS)) == list(ITEMS)


def test_errors_and_fatal_warnings_are_raised_in_their_turn():
    for fault, kind in [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: warn("!"), pt.PolytameWarning),
    ]:
        seen = []
        with pytest.raises(kind), warnings.catch_warnings(action="error"):
            seen.extend(loop.each_result(lambda k, f=fault: f() if k == 20 else k, ITEMS))
        assert seen == list(range(20))


def test_ctrl_c_stops_busy_workers_at_once():
    def interrupt():
        for process in (os.getpid(), PARENT):  # as a terminal does
            os.kill(process, signal.SIGINT)
        time.sleep(600)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    results = closing(loop.each_result(in_a_worker(interrupt), ITEMS))
    with pytest.raises(KeyboardInterrupt), results as each:
        list(each)
    signal.signal(signal.SIGINT, handler)


def test_curves_do_not_depend_on_the_cores(rng, forked, monkeypatch):
    x = np.linspace(0, 5, 60)
    y = np.sin(x)[:, None] + rng.normal(0, 0.1, (60, 40))
    y[3, 30] = np.nan
    with pytest.raises(pt.InputError, match=r"Column 30 .* NaN in row 3") as caught:
        pt.fit_many(x, y)
    assert (caught.value.part, caught.value.row) == (30, 3)
    fits = pt.fit_many(x, y, failed="skip")
    monkeypatch.setattr(loop, "thread_count", lambda: 1)
    serial = pt.fit_many(x, y, failed="skip")
    assert fits[30] is None and len(forked) == 4
    assert np.array_equal(fits(x + 1), serial(x + 1), equal_nan=True)
    assert np.array_equal(fits[-1].band(x), serial[-1].band(x))


SCRIPT = """
import atexit, multiprocessing, os, sys, threading
from polytame.models.curve.many import loop, workers
loop._BATCH_SECONDS, loop._LEAST_SECONDS_EACH, loop.thread_count = 0.0, 1e-12, lambda: 2

def processes():
    return len(set(loop.each_result(lambda _: os.getpid(), range(40))))

def beside(activity):
    done, begun = threading.Event(), threading.Event()
    thread = threading.Thread(target=activity, args=(begun, done), daemon=True)
    thread.start()
    begun.wait()
    print(processes(), end=" ")
    done.set()
    thread.join()

def spin(begun, done):
    begun.set()
    stop = vars(done)
    while not stop["_flag"]:
        pass

sys.setswitchinterval(0.05)
atexit.register(print, "end")
print("start", end=" ")
print(processes(), end=" ")
beside(lambda begun, done: (begun.set(), done.wait()))
beside(spin)
thread = threading.Thread(target=lambda: print(processes(), end=" "))
thread.start()
thread.join()
sys.platform = "darwin"
print(processes(), multiprocessing.get_start_method(allow_none=True), end=" ")
"""


def test_a_script_with_no_main_guard_runs_once_and_forks_only_where_that_is_safe(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("start 3 3 1 1 1 None end\n", "")
