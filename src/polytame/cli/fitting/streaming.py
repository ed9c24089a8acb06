"""`polytame fit` on large files: in chunks, or whole while the library loads."""

import argparse
import contextlib
import importlib
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polytame as pt
from polytame.cli import messages
from polytame.cli.fitting import complete_cases, covariances
from polytame.cli.parser import UsageError, refuse_options
from polytame.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from polytame.arrays import Indices
    from polytame.io.tables import Reader, Table
    from polytame.io.tables.table import Lines

    # How many lines hold rows, their span, and a bit for each line in it unless they all do.
    _PackedLines = tuple[int, range, NDArray[Any] | None]

# Up to here the rows take under 400 MB, and one reading is quicker than streaming's two.
MOST_ROWS_READ_WHOLE = 15_000_000
NEEDS_ROWS = "with --stream, as it needs all the rows in memory"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("large files").add_argument(
        "--stream",
        action=argparse.BooleanOptionalAction,
        help=f"fit in memory that does not grow (default: above {MOST_ROWS_READ_WHOLE:,} rows)",
    )


def is_chosen(arguments: argparse.Namespace, reader: "Reader") -> bool:
    if arguments.stream:
        refuse_options(arguments, "quantile exact sigma-x covariance-x covariance-y", NEEDS_ROWS)
        if arguments.loss == "minimax":
            raise UsageError(f"--loss minimax cannot be used {NEEDS_ROWS}. Leave it out.")
    if arguments.stream is not None:
        return bool(arguments.stream)
    # Huber's loss would read the file again at every step, which is slower than holding it.
    is_suited = not arguments.exact and arguments.loss == "squared" and arguments.quantile is None
    is_suited &= arguments.sigma_x is None and not covariances.files_of(arguments)
    return is_suited and reader.source.expected_rows > MOST_ROWS_READ_WHOLE


def fit_in_chunks(
    reader: "Reader", given: dict[str, Any]
) -> tuple["pt.Fit", "Table", dict[int, int]]:
    """The fit, the last chunk with the account of all rows left out, and the lines of the rows
    that a report may name.
    """
    from polytame.io.tables.table import merged
    from polytame.rows.spool import new_spool

    latest: list[Table] = []

    def batches() -> Iterator[tuple[Any, ...]]:
        left_out, filled, used = merged([]), Counter[str](), 0
        is_first_pass = not latest
        for chunk in passes.enter_context(contextlib.closing(reader.chunks())):
            table = complete_cases.in_chunk(chunk)
            left_out = merged([*left_out, *table.left_out])
            latest[:] = [replace(table, left_out=left_out)]
            if len(table.lines):
                used += len(table.lines)
                if is_first_pass:
                    places.add(_packed(table.lines))
                values = [column.values for column in table.columns.values()]
                x = dict(zip(inputs, values, strict=False)) if inputs[1:] else values[0]
                yield x, *values[len(inputs) :]
            elif not used:
                filled.update(complete_cases.filled_counts(chunk))
        if not used:
            complete_cases.refuse_no_rows(latest[0], filled)

    inputs = [reader.fields[key].name for key in reader.wanted if key.split()[0] == "x"]
    names = (*inputs, reader.fields["y"].name)
    third = "sigma" if "sigma" in reader.wanted else "weights"
    # A pass that is cut short must stop its threads and wipe its bar before any message.
    with contextlib.ExitStack() as passes:
        places = passes.enter_context(new_spool())
        try:
            fit = pt.fit_batches(batches, third=third, names=names, **given)
        except InputError as error:
            if error.part is None:
                raise
            raise messages.with_lines(error, latest[0].unit, latest[0].lines) from None
        if inputs[1:]:
            return fit, latest[0], _lines_at(fit.outliers, places)
        kept = fit.sample and fit.sample.places(fit.statistics.rows_given)
        return fit, latest[0], _lines_at(fit.noise.outliers if kept is None else kept, places)


def tables_of(reader: "Reader") -> Iterator["Table"]:
    """One more pass over the complete cases."""
    with contextlib.closing(reader.chunks()) as chunks:
        yield from (table for table in map(complete_cases.in_chunk, chunks) if len(table.lines))


def _packed(lines: "Lines") -> "_PackedLines":
    import numpy as np

    span = range(lines[0], lines[-1] + 1)
    if len(span) == len(lines):
        return len(lines), span, None
    return len(lines), span, np.packbits(np.bincount(np.subtract(lines, span.start)) > 0)


def _lines_at(positions: "Indices", chunks: Iterable["_PackedLines"]) -> dict[int, int]:
    """The line of each of these rising positions among the rows of all the chunks."""
    import numpy as np

    found: dict[int, int] = {}
    start = 0
    for count, span, bits in chunks:
        own = positions[slice(*positions.searchsorted([start, start + count]))]
        if own.size:
            steps = np.arange(count) if bits is None else np.flatnonzero(np.unpackbits(bits))
            found.update(zip(own.tolist(), (span.start + steps[own - start]).tolist(), strict=True))
        start += count
    return found


@contextlib.contextmanager
def loading_the_library(reader: "Reader") -> Iterator[None]:
    """Load the library on another thread while Polars, which needs no interpreter, reads."""
    if not reader.source.is_large:
        yield
        return
    from concurrent.futures import ThreadPoolExecutor

    importlib.import_module(
        "polytame.io.tables.sources.bulk"
    )  # so that one thread at a time imports
    usual = sys.getswitchinterval()
    sys.setswitchinterval(2e-4)  # or the reader would wait 5 ms for the interpreter at every step
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(_rehearse, reader.source.expected_rows)
            yield
    finally:
        sys.setswitchinterval(usual)


def _rehearse(rows: int) -> None:
    """Fit a line to enough rows to load Numba, if and only if the file's rows would."""
    import numpy as np

    from polytame.kernels.deferred import MANY_ROWS

    x = np.arange(MANY_ROWS if rows >= MANY_ROWS else 100, dtype=np.float64)
    pt.fit(x, x % 2, 1)
