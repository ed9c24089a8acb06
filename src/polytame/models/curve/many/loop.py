"""A loop of fits that shares what the fits share, and the cores."""

import time
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from polytame.kernels.deferred import repeated
from polytame.kernels.threads import thread_count
from polytame.models.curve.many.workers import in_workers, may_fork
from polytame.solve.evidence.screening import BankScreens

Item = TypeVar("Item")
Result = TypeVar("Result")

_FIRST = 3  # fits that show what the rest will need, even if one has a gap
_FEWEST_TO_SHARE = 16  # fits that repay a screen
_BATCH_SECONDS = 0.03
_LEAST_SECONDS_EACH = 0.15  # of work that repays a worker


def each_result(
    task: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """`task` of each item in order, with its warnings. Close it to abandon the rest."""
    if len(items) < _FEWEST_TO_SHARE:
        yield from map(task, items)
        return
    screens = BankScreens()

    def first(item: Item) -> Result:
        # If the whole loop repays Numba, it loads now, and not once in each worker.
        with screens.shared(is_collecting=True), repeated(len(items) / _FIRST):
            return task(item)

    def later(item: Item) -> Result:
        with screens.shared(is_collecting=False):
            return task(item)

    yield from map(first, items[:_FIRST])
    yield from _on_every_core(later, items[_FIRST:])


def _on_every_core(
    task: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """It times a first batch here, to see how many workers the rest is worth."""
    yield task(items[0])  # which makes the screens
    done, spent = 1, 0.0
    while done < len(items) and spent <= _BATCH_SECONDS:
        started = time.perf_counter()
        result = task(items[done])
        done, spent = done + 1, spent + time.perf_counter() - started
        yield result
    size, rest = done - 1, items[done:]
    batches = [rest[start : start + size] for start in range(0, len(rest), size)]
    count = min(thread_count(), len(batches), int(len(batches) * spent / _LEAST_SECONDS_EACH))
    if count > 1 and may_fork():
        yield from in_workers(task, batches, count, spent)
    else:
        yield from map(task, rest)
