"""`--covariance-x` and `--covariance-y`: matrices in files, matched to a table's rows."""

import argparse
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polytame as pt
from polytame.cli.parser import refuse_options
from polytame.errors import InputError, RowIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from polytame.io.tables import Table

# Each option, the library's keyword for it, and the options that it stands in for.
_OPTIONS = [
    ("covariance-x", "sigma_x", "sigma-x"),
    ("covariance-y", "noise", "sigma weights noise"),
]


@dataclass(frozen=True)
class MatrixFile:
    """`lines` are those of the table's rows that the matrix's rows belong to."""

    covariance: "pt.Covariance"
    lines: "NDArray[Any]"

    def for_rows_of(self, table: "Table") -> "pt.Covariance":
        if len(table.lines) == self.lines.size:
            return self.covariance
        rows = self.lines.searchsorted(table.lines)
        return pt.Covariance(self.covariance.matrix[rows][:, rows])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("uncertain x, and covariances").add_argument
    add("--sigma-x", metavar="COL|SD", help="known standard deviation of x: a column or a number")
    for name in "xy":
        purpose = f"the covariance matrix of {name}, with a row and a column for each row of data"
        add(f"--covariance-{name}", metavar="FILE", help=purpose)


def files_of(arguments: argparse.Namespace) -> dict[str, str]:
    given = {option: vars(arguments)[option.replace("-", "_")] for option, *_ in _OPTIONS}
    return {f"--{option}": path for option, path in given.items() if path is not None}


def keywords_from(arguments: argparse.Namespace, whole: "Table") -> dict[str, MatrixFile]:
    """A matrix has a row for each of the table's, whether or not that one can be used."""
    import numpy as np

    files, keywords = files_of(arguments), {}
    for option, keyword, replaced in _OPTIONS:
        if (path := files.get(f"--{option}")) is None:
            continue
        refuse_options(arguments, replaced, f"with --{option}")
        try:
            covariance = pt.Covariance(_matrix_in(path, arguments))
            lines = _lines_for(covariance.sds.size, whole)
        except InputError as error:
            phrases = (
                f"{p.noun} {int(p.position) + 1}" if isinstance(p, RowIndex) else p
                for p in error.message.phrases
            )
            raise InputError(f"--{option} {path!r}: ", *phrases) from None
        keywords[keyword] = MatrixFile(covariance, np.asarray(lines))
    return keywords


def _lines_for(size: int, whole: "Table") -> Any:
    for table in (whole, whole.complete_rows()):
        if len(table.lines) == size:
            return table.lines
    raise InputError(
        f"The matrix is {size:,} by {size:,}, but the table has {len(whole.lines):,} rows. "
        "It needs a row and a column for each, in the same order."
    )


def _matrix_in(path: str, arguments: argparse.Namespace) -> "NDArray[Any]":
    from polytame.io.tables import ReadOptions
    from polytame.io.tables.matrix import read_matrix

    # The other options for reading are about the lines and sheets of the table's own file.
    return read_matrix(path, ReadOptions(decimal=arguments.decimal, encoding=arguments.encoding))
