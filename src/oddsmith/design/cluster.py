"""Items that stay on Dask's workers. A pass is one task a part and a tree of sums; the rest is Dask's."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import chain, count
from typing import Any

from oddsmith.design.base import Sums, add_up
from oddsmith.errors import InputError
from oddsmith.progress import announce

PATIENCE = 5  # seconds to wait for a scheduler, and then for its first worker
FAN_IN = 16  # sums that one task adds
WINDOW = 64  # parts whose results are fetched together

Reader = Callable[..., Iterable[Any]]


def is_dask(values: object) -> bool:
    return "dask" in sys.modules and hasattr(values, "__dask_graph__")


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send Dask's work to the scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("A scheduler needs Dask. In Oddsmith's folder: pip install '.[dask]'") from error
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The scheduler has no workers. Start one: dask worker {address}") from error
        if not (
            client.run_on_scheduler(find_spec, "oddsmith") and all(client.run(find_spec, "oddsmith").values())
        ):
            raise InputError(
                "The scheduler and every worker need Oddsmith. In its folder: pip install '.[dask]'"
            )
        try:
            yield
        except CancelledError as error:
            raise InputError(f"The scheduler at {address} was lost. Start it, and run this again.") from error
        except KilledWorker as error:
            raise InputError(
                "The same task stopped several workers. Give them more memory, or use smaller files."
            ) from error


@dataclass(frozen=True)
class Cluster:
    parts: Sequence[tuple[Any, ...]]  # each is a Reader of items and its arguments, which may be Dask tasks
    passes: Iterator[int] = field(default_factory=lambda: count(1))

    @classmethod
    def of_chunks(cls, chunks: Iterable[Sequence[Any]], read: Reader) -> "Cluster":
        """`read` makes a part's items from its number and its chunks, which are Dask tasks."""
        return cls([(read, number, *own) for number, own in enumerate(chunks)])

    def _apply(self, task: Callable[..., Any], function: Callable[..., Any]) -> list[Any]:
        from dask import delayed

        shared, call = _shared(function), delayed(task)
        return [call(shared, *part) for part in self.parts]

    def each(self, function: Callable[[Any], Any]) -> Iterator[Any]:
        from dask import compute

        tasks = self._apply(_each, function)
        for start in range(0, len(tasks), WINDOW):
            yield from chain.from_iterable(compute(*tasks[start : start + WINDOW], optimize_graph=False))

    def total(self, function: Callable[[Any], Sums]) -> Sums:
        from dask import delayed

        announce(f"Pass {next(self.passes)} over {len(self.parts):,} parts")
        sums, add = self._apply(_total, function), delayed(_add)
        while len(sums) > 1:
            sums = [add(*sums[start : start + FAN_IN]) for start in range(0, len(sums), FAN_IN)]
        if (total := sums[0].compute(optimize_graph=False)) is None:
            raise InputError("There are no rows. Check the filter that produced them.")
        return total

    def mapped(self, transform: Callable[[Any], Any]) -> "Cluster":
        """Workers keep the results, spilling to disk at need. Dask makes again any that a worker loses."""
        from dask import persist

        tasks = self._apply(_keep, transform)
        kept = persist(*tasks, optimize_graph=False) if has_client() else tasks
        return Cluster([(iter, task) for task in kept], self.passes)

    def viewed(self, transform: Callable[[Any], Any]) -> "Cluster":
        """The items as `transform` makes them afresh in each pass, for one too cheap to be worth keeping."""
        return Cluster(
            [(partial(_transformed, transform, read), *rest) for read, *rest in self.parts], self.passes
        )


def _transformed(transform: Callable[[Any], Any], read: Reader, *arguments: Any) -> Iterator[Any]:
    return map(transform, read(*arguments))


def has_client() -> bool:
    """Without one, Dask runs in this process, whose memory the rows may not fit."""
    try:
        return "distributed" in sys.modules and sys.modules["distributed"].default_client() is not None
    except ValueError:
        return False


@dataclass(frozen=True)
class _Kept:
    items: list[Any]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __sizeof__(self) -> int:
        """By this Dask knows not to move the rows, and when to spill them. Pickle finds their arrays."""
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.items, protocol=5, buffer_callback=buffers.append)
        return len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)


def _shared(value: Any) -> Any:
    """As a task of its own, so that each worker is sent it once."""
    from dask import delayed

    return delayed([value].__getitem__)(0)


def _each(function: Callable[[Any], Any], read: Reader, *arguments: Any) -> list[Any]:
    return list(map(function, read(*arguments)))


def _keep(transform: Callable[[Any], Any], read: Reader, *arguments: Any) -> _Kept:
    return _Kept(_each(transform, read, *arguments))


def _total(function: Callable[[Any], Sums], read: Reader, *arguments: Any) -> Sums | None:
    sums = map(function, read(*arguments))
    return None if (first := next(sums, None)) is None else add_up(chain([first], sums))


def _add(*sums: Sums | None) -> Sums | None:
    """An empty part has no sum."""
    return add_up(present) if (present := [one for one in sums if one is not None]) else None
