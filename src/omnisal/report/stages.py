"""Reading, computing and writing at the same time, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from omnisal.errors import UserError

Item = TypeVar("Item")
Read = TypeVar("Read")
Computed = TypeVar("Computed")
Written = TypeVar("Written")

# How many items may wait on either side of the computation.
WAITING = 2


def run_stages(
    items: Iterable[Item],
    read: Callable[[Item], Read],
    compute: Callable[[Read], Computed],
    write: Callable[[Item, Computed], Written],
    report: Callable[[Item, Future[Written]], None],
) -> None:
    """Each stage takes the items one at a time and in order. `report` gets an item's result, or its UserError.

    `compute` and `report` run in the calling thread, where Ctrl-C reaches them. When either is interrupted or fails,
    the write that is under way ends before this function does, and those that wait are dropped.
    """
    writes: deque[tuple[Item, Future[Written]]] = deque()
    with _worker() as reader, _worker() as writer:
        for item, reading in _ahead((item, reader.submit(read, item)) for item in items):
            try:
                outcome = writer.submit(write, item, compute(reading.result()))
            except UserError as error:
                outcome = Future()
                # As text: a traceback would keep the item's pixels until the next garbage collection.
                outcome.set_exception(UserError(str(error)))
            writes.append((item, outcome))
            while writes and (len(writes) > WAITING or writes[0][1].done()):
                report(*writes.popleft())
        while writes:
            report(*writes.popleft())


@contextmanager
def _worker() -> Iterator[ThreadPoolExecutor]:
    thread = ThreadPoolExecutor(1)
    try:
        yield thread
    finally:
        thread.shutdown(cancel_futures=True)


def _ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each drawn `WAITING` turns early."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > WAITING:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
