"""Work on blocks of rows in a pool of threads, with BLAS held to one thread in each."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()
_lock = threading.Lock()
_holders: list[Any] = []


@cache
def _find_blas(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas() -> Any:
    return _find_blas("scipy.linalg" in sys.modules)  # SciPy brings a BLAS of its own, so look again then


@cache
def thread_count() -> int:
    """As many as BLAS would use, so that OMP_NUM_THREADS and joblib's limits govern Oddsmith too."""
    return max((library["num_threads"] for library in _blas().info()), default=os.cpu_count() or 1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), "oddsmith", lambda: setattr(_thread, "pooled", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool without its threads


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last holder to leave lifts it."""
    thread_count()
    with _lock:
        _holders.append(None if _holders else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if limit := _holders.pop():
                limit.restore_original_limits()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. Called from within the pool, it runs in the caller's thread."""
    if len(items) < 2 or thread_count() == 1 or getattr(_thread, "pooled", False):
        return [function(item) for item in items]
    with serial_blas():
        return list(_pool().map(function, items))


def row_blocks(rows: int, size: int) -> list[slice]:
    """Consecutive slices of nearly equal length, none longer than `size`."""
    count = max(1, -(-rows // max(size, 1)))
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]
