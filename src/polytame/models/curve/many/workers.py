"""Batches of small fits in forked processes.

Such fits spend their time in Python, so threads would only take turns. A fork starts at once, with
the rows and the kernels in place, and never runs the user's script again. Workers only save time:
a batch that fails to come back, for any reason, is done in the calling process.
"""

import contextlib
import gc
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from polytame.errors import PolytameWarning, warn
from polytame.kernels.blas import serial_blas
from polytame.kernels.threads import threads

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")
Answer = list[tuple[Any, list[Any]]]  # each item's result and warnings

# A thread that is in one of these is waiting, as those of a pool or a notebook's kernel do.
_WAITING = ("threading", "selectors", "concurrent.futures.thread", "ipykernel.", "zmq.")
_PATIENCE, _PATIENCE_IN_BATCHES = 10.0, 20  # seconds, and more, before a silent batch is done here


def may_fork() -> bool:
    """macOS's libraries do not survive a fork, and a busy thread may hold a lock for ever."""
    import multiprocessing

    if sys.platform != "linux" or multiprocessing.parent_process():  # its pool has the cores
        return False
    others = sys._current_frames()
    del others[threading.get_ident()]
    return threading.current_thread() is threading.main_thread() and all(
        frame.f_globals.get("__name__", "").startswith(_WAITING) for frame in others.values()
    )


def in_workers(
    task: Callable[[Item], Result], batches: Sequence[Sequence[Item]], count: int, seconds: float
) -> Generator[Result, None, None]:
    """`task` of each item in order, by `count` workers. A batch takes about `seconds`."""
    pool = _Pool(lambda number: _answer(task, batches[number]), len(batches))
    with serial_blas(), contextlib.closing(pool):
        with contextlib.suppress(OSError, RuntimeError):  # no more processes, or Python is exiting
            for _ in range(count):
                pool.add_worker()
        for number, batch in enumerate(batches):
            answer = pool.answer(number, _PATIENCE + _PATIENCE_IN_BATCHES * seconds)
            if answer is None:
                yield from map(task, batch)
            for result, messages in answer or ():
                for message in messages:
                    _repeat(message)
                yield result


class _Pool:
    """Unlike the standard pools, it needs no thread or semaphore, and can be stopped at once."""

    def __init__(self, work: Callable[[int], Answer], batches: int) -> None:
        self._work, self._waiting = work, deque(range(batches))
        self._processes: dict[Connection, int] = {}
        self._busy: dict[Connection, int] = {}  # with the number of its batch
        self._answers: dict[int, Answer] = {}

    def add_worker(self) -> None:
        from multiprocessing import Pipe

        ours, theirs = Pipe()
        # A worker never unblocks them, so Ctrl-C and the user's handlers act in this process alone.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            with theirs, warnings.catch_warnings(action="ignore"):  # of any fork beside threads
                if (process := os.fork()) == 0:
                    self._serve(theirs, [ours, *self._processes])
                self._processes[ours] = process
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._assign(ours)

    def answer(self, number: int, patience: float) -> Answer | None:
        """Ask in order. None if the batch's worker failed or is silent, or if none is left."""
        from multiprocessing.connection import wait

        while number in self._busy.values() and (ready := wait(list(self._busy), patience)):
            for connection in [each for each in self._busy if each in ready]:
                finished = self._busy.pop(connection)
                with contextlib.suppress(Exception):  # doing the batch here will show any fault
                    self._answers[finished] = connection.recv()
                    self._assign(connection)
        if self._waiting and self._waiting[0] == number:
            self._waiting.popleft()
        return self._answers.pop(number, None)

    def close(self) -> None:
        for connection, process in self._processes.items():
            with contextlib.suppress(OSError):  # the program may reap its children itself
                if os.waitpid(process, os.WNOHANG)[0] == 0:
                    os.kill(process, signal.SIGKILL)
                    os.waitpid(process, 0)
            connection.close()

    def _assign(self, connection: "Connection") -> None:
        if self._waiting:
            connection.send(number := self._waiting.popleft())
            self._busy[connection] = number

    def _serve(self, connection: "Connection", inherited: list["Connection"]) -> NoReturn:
        """Any error ends the worker, as does the end of its parent. It runs no exit handlers."""
        try:
            gc.freeze()  # the parent's garbage may have finalisers, which are the parent's to run
            for other in inherited:
                other.close()
            with threads(1), contextlib.redirect_stderr(None):
                while True:
                    connection.send(self._work(connection.recv()))
        finally:
            os._exit(0)


def _answer(task: Callable[[Item], Result], batch: Sequence[Item]) -> Answer:
    answer: Answer = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for item in batch:
            answer.append((task(item), [each.message for each in caught]))
            caught.clear()
    return answer


def _repeat(warning: Warning) -> None:
    if isinstance(warning, PolytameWarning):
        warn(warning.message)
    else:
        warnings.warn(warning, stacklevel=1)
