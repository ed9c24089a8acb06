import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import tqdm.std

from polytame import progress as module
from polytame.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def drawn(monkeypatch, stream, total, seconds_a_step):
    clock = [0.0]
    monkeypatch.setattr(module.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(tqdm.std, "time", lambda: clock[0])
    monkeypatch.setattr(sys, "stderr", stream)
    with progress("Outer", total) as advance, progress("Inner", 4) as inner:
        for _ in range(4):
            clock[0] += seconds_a_step
            advance(1)
            inner(1)
    return stream.getvalue()


def test_long_work_draws_one_bar_and_wipes_it(monkeypatch):
    lines = drawn(monkeypatch, Terminal(), 4, 0.6).split("\r")
    assert lines[1] == "Outer [############............]  50%"
    assert lines[3].endswith("100%")
    assert lines[4:] == [" " * len(lines[1]), ""]


def test_an_unknown_total_shows_the_count(monkeypatch):
    assert "\rOuter 4\r" in drawn(monkeypatch, Terminal(), None, 0.6)


@pytest.mark.parametrize(("stream", "seconds"), [(Terminal, 0.2), (io.StringIO, 5)])
def test_short_work_and_pipes_stay_silent(monkeypatch, stream, seconds):
    assert drawn(monkeypatch, stream(), 4, seconds) == ""


def test_work_past_the_total_stays_at_100_percent(monkeypatch):
    assert drawn(monkeypatch, Terminal(), 2.5, 0.6).split("\r")[3].endswith("100%")


def test_threads_lose_no_work(monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(module, "_DELAY", 0)
    monkeypatch.setattr(tqdm.std, "time", lambda: next(clock))
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress("Rows") as advance, ThreadPoolExecutor(4) as pool:
        list(pool.map(advance, [1] * 2000))
    assert sys.stderr.getvalue().split("\r")[-3] == "Rows 2,000"


def test_a_terminal_that_has_gone_does_not_end_the_work(monkeypatch):
    class Gone(Terminal):
        def write(self, text):
            raise OSError(5, "Input/output error")

    assert drawn(monkeypatch, Gone(), 4, 0.6) == ""


LEAVES_NO_TRACE = """
import multiprocessing, sys, threading
from polytame import progress as module
sys.stderr.isatty = lambda: True
with module.progress("Short", 1) as advance:
    advance(1)
assert "tqdm" not in sys.modules
module._DELAY = 0
with module.progress("Long", 1) as advance:
    advance(1)
assert threading.active_count() == 1
multiprocessing.set_start_method("spawn")
"""


def test_tqdm_loads_late_and_leaves_the_process_as_it_was():
    run = subprocess.run([sys.executable, "-c", LEAVES_NO_TRACE], capture_output=True, text=True)
    assert (run.returncode, run.stderr.split()[0]) == (0, "Long")
