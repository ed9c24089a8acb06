"""Excel and OpenDocument workbooks."""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from polytame.errors import InputError
from polytame.io.tables.cells.kinds import Row, quoted
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.sources.source import Source


class WorkbookSource(Source):
    """The named sheet, or else the visible one that has the first table of numbers."""

    def __init__(self, data: bytes, options: ReadOptions) -> None:
        program = [sys.executable, "-P", str(Path(__file__).with_name("sheets.py"))]
        done = subprocess.run(
            program, input=pickle.dumps((data, options.sheet)), capture_output=True
        )
        if done.returncode:
            reason = done.stderr.decode(errors="replace").partition("\n")[0].strip()
            raise InputError(
                f"The file is not a workbook that can be read ({reason or 'too many cells'}). If a "
                "stray cell lies far from the table, delete it: Ctrl+End goes there. Otherwise "
                "save the table again as xlsx or CSV, with no password."
            )
        if isinstance(answer := pickle.loads(done.stdout), list):
            sheet, listed = quoted(options.sheet or "in view"), ", ".join(map(quoted, answer))
            raise InputError(f"There is no sheet {sheet}. The sheets are {listed}.")
        self.options, (self.sheet, self._rows) = options, answer

    def rows(self) -> Iterator[Row]:
        return map(Row._make, self._rows)
