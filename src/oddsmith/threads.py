"""Work on blocks of rows in a pool of threads, with BLAS held to one thread in each."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Rows are cut into blocks by this and not by `thread_count`, so that a limit on threads changes no rounding.
CORES = os.cpu_count() or 1


class _Hold(NamedTuple):
    threads: int  # that BLAS had before
    limit: Any


_thread = threading.local()
_lock = threading.Lock()
_holders: list[_Hold] = []


@cache
def _find_blas(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas() -> Any:
    return _find_blas("scipy.linalg" in sys.modules)  # SciPy brings a BLAS of its own, so look again then


def thread_count() -> int:
    """As many as BLAS would use now, so that OMP_NUM_THREADS and threadpoolctl govern Oddsmith too."""
    with _lock:
        return _holders[0].threads if _holders else _blas_threads()


def _blas_threads() -> int:
    return max((library.num_threads for library in _blas().lib_controllers), default=CORES)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "oddsmith", lambda: setattr(_thread, "pooled", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool without its threads


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last holder to leave lifts it."""
    with _lock:
        _holders.append(_holders[0] if _holders else _Hold(_blas_threads(), _blas().limit(limits=1)))
    try:
        yield
    finally:
        with _lock:
            hold = _holders.pop()
            if not _holders:
                hold.limit.restore_original_limits()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. A call from within the pool shares its items with idle threads."""
    if len(items) < 2 or (threads := thread_count()) == 1:
        return [function(item) for item in items]
    # Each job has the caller's context, so that its progress is still heard.
    jobs: list[Callable[..., Result]] = [partial(copy_context().run, function, item) for item in items]
    with serial_blas():
        futures = [_pool(threads).submit(lambda at: jobs[at](), at) for at in range(len(jobs))]
        try:
            # A pooled thread does whatever no other has begun, since it could wait for ever for a free one.
            places = reversed(range(len(jobs))) if getattr(_thread, "pooled", False) else ()
            own = {at: jobs[at]() for at in places if futures[at].cancel()}
            return [own[at] if at in own else future.result() for at, future in enumerate(futures)]
        finally:
            for future in futures:
                future.cancel()
            jobs.clear()  # a cancelled job stays in the pool's queue, and would keep its arrays alive


def run_behind(action: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do `action` to each item in order, in a second thread, while this one makes the next item."""
    with ThreadPoolExecutor(1, "oddsmith") as worker:
        pending = worker.submit(lambda: None)
        for item in items:
            pending.result()
            pending = worker.submit(action, item)  # type: ignore[arg-type]
        pending.result()


def run_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, none of which is None. A second thread makes each while this one works on the last."""
    with ThreadPoolExecutor(1, "oddsmith") as worker:
        context = copy_context()  # so that notes still reach their listener

        def advance() -> Item | None:
            return context.run(lambda: next(items, None))

        pending = worker.submit(advance)
        while (item := pending.result()) is not None:
            pending = worker.submit(advance)
            yield item


def row_blocks(rows: int, size: int) -> list[slice]:
    """Consecutive slices of nearly equal length, none longer than `size`."""
    count = max(1, -(-rows // max(size, 1)))
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]
