"""Batches kept in a temporary file, so that a stream which is read once can serve many passes."""

import contextlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from polytame.progress import progress
from polytame.rows.rows import Batches


@contextlib.contextmanager
def spooled(batches: Batches, checked: Callable[[Any], Any]) -> Iterator[Batches]:
    """What `checked` makes of each batch. The file has no name, and is gone when this ends."""
    with tempfile.TemporaryFile() as file:
        count = 0
        with progress("Reading batches", None) as advance:
            for batch in batches.map(checked):
                pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)
                count += 1
                advance(1)

        def replay() -> Iterator[Any]:
            file.seek(0)
            return (pickle.load(file) for _ in range(count))

        yield Batches(replay)
