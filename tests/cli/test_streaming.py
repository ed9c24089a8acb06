import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polytame as pt
from polytame.cli.fitting import streaming
from polytame.io.tables import table
from polytame.io.tables.sources import chunks, parquet, text


@pytest.fixture
def frame(command, rng, monkeypatch):
    monkeypatch.setattr(text, "LARGE_BYTES", 1000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 30_000)
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 700)
    monkeypatch.setattr(table, "_LINES_LISTED", 40)
    x, w = rng.uniform(1, 2, 3000), rng.integers(0, 9, 3000)
    y = np.where(rng.random(3000) < 0.03, np.nan, np.sin(3 * x) + rng.normal(0, 0.1, 3000))
    day = np.datetime64("2020-01-01") + (x * 900).astype(int)
    frame = pl.DataFrame({"x": x, "y": y, "w": w, "day": day}, nan_to_null=True)
    Path("csv").write_text(f"Run 7\n{frame.write_csv()}End of run\n")
    frame.write_parquet("parquet")
    return frame


@pytest.mark.parametrize("file", ["csv", "parquet"])
@pytest.mark.parametrize(
    "options",
    ["", "--degree 4 --weights w --skip 900-1800", "--x day --y y --degree 3 --shape convex"],
)
def test_streaming_gives_what_reading_whole_does(frame, answer, monkeypatch, file, options):
    whole = answer(f"fit {file} {options} --save a")
    monkeypatch.setattr(streaming, "MOST_ROWS_READ_WHOLE", 2000)
    monkeypatch.setattr(pt, "fit", None)
    streamed = answer(f"fit {file} {options} --save b")
    for key in ("rows_used", "rows_dropped", "left_out", "x", "y", "x_range", "variable"):
        assert streamed[key] == whole[key]
    assert max(len(rows["lines"]) for rows in whole["left_out"]) == 40
    x = frame[whole["x"]]
    assert pt.load("b")(x) == pytest.approx(pt.load("a")(x), abs=1e-7)


@pytest.mark.parametrize("file", ["csv", "parquet"])
@pytest.mark.parametrize("options", ["", "--degree 4 --weights w", "--degree 4 --domain 1 2"])
def test_huber_streams_only_when_asked_to(frame, answer, monkeypatch, file, options):
    frame = pl.concat([frame] * 8).with_columns(y=pl.col("y") + 9 * (pl.int_range(24_000) % 41 < 1))
    frame = frame.with_columns(x=pl.col("x") - (pl.col("x") - 1.5) * pl.int_range(24_000) * 1e-8)
    frame.write_csv("csv")
    frame.write_parquet("parquet")
    monkeypatch.setattr(streaming, "MOST_ROWS_READ_WHOLE", 2000)
    with monkeypatch.context() as patch:
        patch.setattr(pt, "fit_batches", None)
        whole = answer(f"fit {file} {options} --loss huber --save a")
    monkeypatch.setattr(pt, "fit", None)
    streamed = answer(f"fit {file} {options} --loss huber --stream --save b")
    for key in ("loss", "rows_used", "rows_dropped", "left_out"):
        assert streamed[key] == whole[key]
    x = np.linspace(1.01, 1.99, 50)
    assert pt.load("b")(x) == pytest.approx(pt.load("a")(x), abs=1e-4)
    assert pt.load("b")(x) == pytest.approx(np.sin(3 * x), abs=0.1)  # squares would be 0.22 off


def test_refusals_name_the_line(frame, refusal):
    frame[2900, "x"] = -1.0
    frame.write_csv("csv")
    assert refusal("fit csv --log-x --stream") == refusal("fit csv --log-x")
    assert "line 2902" in refusal("fit csv --log-x --stream")
    assert "line 2902" in refusal("fit csv --log-x --stream --loss huber --domain 1 2")
    assert "in memory" in refusal("fit csv --stream --loss minimax --degree 2")
    assert "No row has" in refusal("fit - --stream", "x,y\n1,\n,2\n")


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_leaves_the_old_model(command):
    Path("m").write_text("old")
    line = [sys.executable, "-m", "polytame", "fit", "-", "--stream", "--save", "m"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, **pipes) as child:
        child.stdin.write(b"1,2\n2,3\n" * 500_000)  # returns once the child is at work
        child.stdin.close()
        child.send_signal(signal.SIGINT)
        assert (child.stdout.read(), child.stderr.read()) == (b"", b"polytame: Interrupted.\n")
    assert (child.returncode, os.listdir(), Path("m").read_text()) == (130, ["m"], "old")
