"""The one way in which a fit touches rows: a task on each chunk, and a merge of the results.

Tasks, merges and their results are small and can be pickled, so the rows may be anywhere.
"""

import contextlib
import functools
import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from polytame.arrays import Indices
from polytame.errors import InputError, PartIndex
from polytame.kernels.threads import map_parts
from polytame.rows.chunk import Chunk, drawn, joined, thinned

Result = TypeVar("Result")
Task = Callable[[Chunk], Result]
Merge = Callable[[Sequence[Result]], Result]
SampleChange = Callable[[Chunk, Chunk], Chunk]  # of the sample, and of a chunk


class Marked(NamedTuple):
    """Some positions among a run of the user's rows, which counts the unusable ones too."""

    positions: Indices
    given: int


class Rows(ABC):
    """`count` rows, all usable and of positive weight."""

    __slots__ = ()
    count: int

    @abstractmethod
    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        """Merge the task's results over the chunks, none of which is empty."""

    def gathered(self) -> Chunk:
        """All the rows, together in memory."""
        return self.reduce(_itself, joined)

    def sample(self, share: float) -> Chunk:
        """A copy of this share of the rows, spread among them."""
        return self.reduce(functools.partial(drawn, share), joined)

    def on_sample(self, share: float, task: Callable[["Rows"], Result]) -> Result:
        """The result of a task on this share of the very rows, together in memory."""
        return task(MemoryRows([Rows.sample(self, share)]))

    def changed_with_sample(self, change: SampleChange, size: int) -> "Rows":
        """These rows, each chunk changed in the light of a sample of `size` from all of them."""
        sample = thinned(size, Rows.sample(self, size / self.count))
        return ChangedRows(self, functools.partial(change, sample))

    def marked(self, test: Task[np.ndarray]) -> Marked:
        """The rows that pass a test."""
        return self.reduce(functools.partial(_passing, test), merge_marked)

    def without(self, test: Task[np.ndarray], count: int) -> "Rows":
        """These rows, less the `count` that pass a test."""
        return FilteredRows(self, test, self.count - count)

    def at(self, positions: Indices) -> Chunk | None:
        """The rows at rising positions that `marked` gave; None if they are not to be had."""
        return None


@dataclass
class MemoryRows(Rows):
    """Chunks that are ready, which threads share out."""

    chunks: Sequence[Chunk]

    def __post_init__(self) -> None:
        self.count = sum(chunk.y.size for chunk in self.chunks)

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        if len(self.chunks) == 1:
            return task(self.chunks[0])
        return merge(map_parts(task, self.chunks))


@dataclass
class ChangedRows(Rows):
    """Other rows, with a change made to each chunk as it is read. The sample is theirs."""

    original: Rows
    change: Callable[[Chunk], Chunk]

    def __post_init__(self) -> None:
        self.count = self.original.count

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        return self.original.reduce(functools.partial(_after, self.change, task), merge)

    def sample(self, share: float) -> Chunk:
        return self.original.sample(share)

    def on_sample(self, share: float, task: Callable[[Rows], Result]) -> Result:
        return self.original.on_sample(share, functools.partial(_on_changed, self.change, task))

    def marked(self, test: Task[np.ndarray]) -> Marked:
        return self.original.marked(functools.partial(_after, self.change, test))


@dataclass
class FilteredRows(Rows):
    """The `count` of other rows that fail a test. They keep their positions among those."""

    original: Rows
    is_left_out: Task[np.ndarray]
    count: int

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        found = self.original.reduce(
            functools.partial(_unless_empty, self.is_left_out, task),
            functools.partial(_merged_lists, merge),
        )
        return merge(found)

    def sample(self, share: float) -> Chunk:
        sample = self.original.sample(share)
        kept = _without(self.is_left_out, sample)
        return kept if kept.y.size else super().sample(share)

    def marked(self, test: Task[np.ndarray]) -> Marked:
        return self.original.marked(functools.partial(_passes_if_kept, self.is_left_out, test))


class Parts(Protocol):
    """Data as the user gave it, in batches or in partitions."""

    def reduce(self, task: Callable[[Any], Result | None], merge: Merge[Result]) -> Result | None:
        """Merge the task's results over the parts, passing over each None."""


@dataclass
class PartedRows(Rows):
    """Every pass makes the parts anew, and `open` checks each and gives its rows."""

    parts: Parts
    open: Callable[[Any], Rows]
    count: int

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        found: tuple[int, Result] | None = self.parts.reduce(
            functools.partial(_counted, self.open, task, merge), functools.partial(_totalled, merge)
        )
        if found is None or found[0] != self.count:
            raise changed_error(self.count, found[0] if found else 0)
        return found[1]

    def marked(self, test: Task[np.ndarray]) -> Marked:
        found = self.parts.reduce(functools.partial(_marked_in, self.open, test), merge_marked)
        assert found is not None
        return found


@dataclass(frozen=True)
class Batches:
    """An iterable of batches, or a function that gives one."""

    given: Any
    begun: list[Iterator[Any]] = field(default_factory=list)  # a reading that `peeked` started

    @property
    def is_repeatable(self) -> bool:
        return not isinstance(self.given, Iterator)

    def peeked(self) -> tuple[Any, "Batches"]:
        """The first batch, if any, and batches whose first reading goes on from that one."""
        waiting = self._started()
        first = list(itertools.islice(waiting, 1))
        return next(iter(first), None), Batches(self.given, [itertools.chain(first, waiting)])

    def _started(self) -> Iterator[Any]:
        if self.begun:
            return self.begun.pop()
        batches: Iterable[Any] = self.given() if callable(self.given) else self.given
        try:
            return iter(batches)
        except TypeError:
            raise InputError(
                f"batches must be an iterable of (x, y), not {batches!r:.60}."
            ) from None

    def map(self, task: Callable[[Any], Result]) -> Iterator[Result]:
        for index, batch in enumerate(self._started()):
            with naming_part("batch", index):
                result = task(batch)
            yield result

    def reduce(self, task: Callable[[Any], Result | None], merge: Merge[Result]) -> Result | None:
        whole = None
        for result in self.map(task):
            whole = merged(merge, whole, result)
        return whole


def changed_error(first: int, later: int) -> InputError:
    return InputError(
        f"The rows changed between readings: {first:,} at first, then {later:,} other ones. "
        "Give the same rows each time, and persist those of Dask."
    )


@contextlib.contextmanager
def naming_part(noun: str, index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(PartIndex(f"In {noun}", index), error.message) from None


def merged(merge: Merge[Result], *results: Result | None) -> Result | None:
    present = [result for result in results if result is not None]
    return merge(present) if len(present) > 1 else present[0] if present else None


def added(results: Sequence[Any]) -> Any:
    """The merge of sums, and of lists and named tuples of sums."""
    if not isinstance(first := results[0], list | tuple):
        return functools.reduce(operator.add, results)
    return getattr(first, "_make", list)(map(added, zip(*results, strict=True)))


def merge_marked(runs: Sequence[Marked]) -> Marked:
    starts = np.cumsum([0, *(run.given for run in runs)])
    positions = [run.positions + start for run, start in zip(runs, starts, strict=False)]
    return Marked(np.concatenate(positions), int(starts[-1]))


def _itself(chunk: Chunk) -> Chunk:
    return chunk


def _passing(test: Task[np.ndarray], chunk: Chunk) -> Marked:
    return Marked(np.flatnonzero(test(chunk)), chunk.y.size)


def _marked_in(opened: Callable[[Any], Rows], test: Task[np.ndarray], part: Any) -> Marked:
    return opened(part).marked(test)


def _after(change: Callable[[Chunk], Chunk], task: Task[Result], chunk: Chunk) -> Result:
    return task(change(chunk))


def _on_changed(change: Task[Chunk], task: Callable[[Rows], Result], rows: Rows) -> Result:
    return task(MemoryRows([change(rows.sample(1.0))]))


def _without(is_left_out: Task[np.ndarray], chunk: Chunk) -> Chunk:
    return joined([chunk.taking(~is_left_out(chunk))])  # joining freezes the columns


def _unless_empty(is_left_out: Task[np.ndarray], task: Task[Result], chunk: Chunk) -> list[Result]:
    kept = _without(is_left_out, chunk)
    return [task(kept)] if kept.y.size else []


def _merged_lists(merge: Merge[Result], lists: Sequence[list[Result]]) -> list[Result]:
    results = [result for each in lists for result in each]
    return [merge(results)] if len(results) > 1 else results


def _passes_if_kept(
    is_left_out: Task[np.ndarray], test: Task[np.ndarray], chunk: Chunk
) -> np.ndarray:
    passes = ~is_left_out(chunk)
    if passes.any():
        passes[passes] = test(_without(is_left_out, chunk))
    return passes


def _counted(
    opened: Callable[[Any], Rows], task: Task[Result], merge: Merge[Result], part: Any
) -> tuple[int, Result] | None:
    rows = opened(part)
    return (rows.count, rows.reduce(task, merge)) if rows.count else None


def _totalled(merge: Merge[Result], found: Sequence[tuple[int, Result]]) -> tuple[int, Result]:
    counts, results = zip(*found, strict=True)
    return sum(counts), merge(results)
