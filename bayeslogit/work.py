"""Threads and progress bars for long computations."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import batched
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

type Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class _Bar(tqdm):
    # tqdm's defaults start a monitor thread and, on some systems, a helper process for its lock.
    monitor_interval = 0
    _lock = threading.RLock()


def progress(label: str, total: int, shown: bool = True) -> tqdm:
    """A bar that appears after a second and clears itself."""
    layout = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}<{remaining}"
    return _Bar(desc=label, total=total, delay=1, leave=False, disable=not shown, bar_format=layout)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def default_cores() -> int:
    """How many threads to use when the user doesn't say."""
    return min(os.cpu_count() or 1, 4)


class _OneBlasThread:
    """BLAS's limit is for the whole process, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.RLock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _libraries().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


def one_blas_thread() -> _OneBlasThread:
    """A context for small products, on which BLAS's own threads cost far more than they save."""
    return _ONE_BLAS_THREAD


def interruptibly[R](work: Callable[[], R]) -> R:
    """Run ``work`` in a thread, so that Ctrl-C lands here and not in a callback that would swallow it."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(work).result()
    finally:
        pool.shutdown(wait=False)


@contextmanager
def workers(cores: int | None = None) -> Iterator[Mapper]:
    """An ordered ``map`` over threads. BLAS gets one thread, so results don't depend on ``cores``."""
    cores = cores or default_cores()
    pool = ThreadPoolExecutor(cores)
    try:
        with one_blas_thread():
            yield pool.map if cores > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel[T, R](work: Callable[[T], R], tasks: Sequence[T], cores: int | None) -> Iterator[R]:
    """Results in order, with progress. Only a few tasks run ahead, so results don't pile up in memory."""
    if len(tasks) < 2:
        with one_blas_thread():
            results = list(map(work, tasks))
        yield from results
        return
    with workers(cores) as mapper, progress("Computing", len(tasks)) as bar:
        for batch in batched(tasks, 8 * (cores or default_cores()), strict=False):
            for result in mapper(work, batch):
                bar.update()
                yield result
