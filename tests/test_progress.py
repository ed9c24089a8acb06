import io
import sys

import pytest

from polytame import progress as module
from polytame.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def drawn(monkeypatch, stream, total, seconds_a_step):
    clock = [0.0]
    monkeypatch.setattr(module.time, "monotonic", lambda: clock[0])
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
