import io
import json
import sys

import pytest

from polytame.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a line in an empty folder, and give its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return main(line.split()), *capsys.readouterr()

    return run


@pytest.fixture
def answer(command):
    """The JSON of a line that succeeds."""

    def run(line, stdin=""):
        status, out, err = command(f"{line} --json", stdin)
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return run


@pytest.fixture
def refusal(command):
    """The one-line message of a line that is refused."""

    def run(line, stdin=""):
        status, out, err = command(line, stdin)
        assert status and not out and err.count("\n") == 1
        return err

    return run
