"""What the commands say about a file's columns and blocks, and where their advice leads."""

import re
from pathlib import Path

import pytest

LINE = "volts,output\n1,3\n2,5\n4,9\n"


def test_the_report_names_other_columns(command, answer):
    table = "speed,flow,pressure,T\n900,0,20,5\n900,1,18,7\n900,3,14,6\n"
    assert answer("fit - --degree 1", table)["other_columns"] == ["speed", "T"]
    assert "'speed', 'T'" in command("fit - --degree 1", table)[1]
    assert answer("fit - --degree 1 --x flow --y T", table)["other_columns"] == []


@pytest.mark.parametrize("stream", ["", "--stream"])
def test_the_advice_on_blocks_can_be_followed(answer, refusal, stream):
    table, line = LINE + "\n1,1\n2,0\n4,-2\n", f"fit - --degree 1 {stream}"
    ways = re.findall(r"--skip \S+|--pool", refusal(line, table))
    found = [answer(f"{line} {way}", table)["coefficients"] for way in ways]
    assert found == [pytest.approx(line) for line in ([1, 2], [2, -1], [1.5, 0.5])]


@pytest.mark.parametrize(
    ("verb", "name", "key", "expected"),
    [("predict", "Output (V)", "predictions", 15), ("invert", "volts", "x", 3)],
)
def test_the_other_variable_is_not_taken_unasked(answer, refusal, verb, name, key, expected):
    answer("fit - --degree 1 --save m", LINE)
    Path("new").write_text(f"{name}\n7\n")
    way = re.search(r"--[xy] \d", refusal(f"{verb} m new"))[0]
    assert answer(f"{verb} m new {way}")[key] == pytest.approx([expected])
    assert answer(f"{verb} m -", "other\n7\n")[key] == pytest.approx([expected])


def test_elapsed_times_and_long_integers_from_file_to_prediction(answer):
    answer("fit - --degree 1 --save m", "t,y\n0:00:00,1\n0:30:00,2\n25:00:00,51\n")
    assert answer("predict m 2:15:00")["predictions"] == pytest.approx([5.5])
    start = 1_700_000_000_000_000_001
    rows = "".join(f"{start + k},{2 * k}\n" for k in range(5))
    answer("fit - --degree 1 --save m", f"t,y\nNA,1\n{rows}")
    assert answer(f"predict m {start + 3}")["predictions"] == pytest.approx([6])
