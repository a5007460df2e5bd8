"""Work on many items with every core."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from typing import Any, Callable, Iterator, Sequence, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Any = None


def on_all_cores(function: Callable[[Item], Result], items: Sequence[Item], chunk: int) -> Iterator[Result]:
    """The results in order. A worker takes `chunk` items at a time, and is started for two such shares."""
    # Trees point into their syntax and cannot be pickled, so workers must inherit them through fork.
    # That is safe only on Linux, and only from the main thread.
    can_fork = sys.platform == "linux" and threading.current_thread() is threading.main_thread()
    workers = min(len(os.sched_getaffinity(0)), len(items) // (2 * chunk), 16) if can_fork else 1
    if workers < 2:
        yield from map(function, items)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    if multiprocessing.current_process().daemon:
        yield from map(function, items)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (function, items)) as pool:
        yield from pool.map(_run, range(len(items)), chunksize=chunk)


def _start(*work: Any) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    gc.freeze()


def _run(index: int) -> Any:
    function, items = _work
    return function(items[index])
