"""How much memory a job may use."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow.compute as pc

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.table import Table

SHARE = 0.5  # of the machine's memory, where no budget is given
RESERVE = 300_000_000  # bytes, for Python, its libraries and the batches that are being read
WORKING_BYTES = 100  # that a cell takes in all the copies that a job in memory makes of it
LEVEL_BYTES, MOST_LEVELS = 24, 256  # likewise for a category's level, while they are few enough to spell out
FEWEST_ROWS = 2000  # that are held, whatever the budget

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def budget(memory: str | float | None) -> int:
    """In bytes, from a number of them or a size such as "2GB" or "512MiB"."""
    if memory is None:
        return int(SHARE * _installed())
    size = memory
    if isinstance(memory, str) and (parts := _SIZE.fullmatch(memory)):
        size = float(parts[1]) * (1024 if parts[3] else 1000) ** " kmgt".index((parts[2] or " ").lower())
    if isinstance(size, str) or not 1e5 <= size < 1e18:
        raise InputError(f"The memory budget is {memory!r}. Give a size with its unit, such as 2GB or 500MB.")
    return int(size)


def spare(memory: int) -> int:
    """The part of a budget that is left for rows."""
    return max(memory - RESERVE, memory // 2)


def rows_within(memory: int, head: Table, *, encoded: bool) -> int:
    """How many rows like those of `head` can be worked on. If `encoded`, they are to become features."""
    columns = head.columns.values()
    stored = 3 * sum(column.nbytes for column in columns) + (
        0 if head.sparse is None else WORKING_BYTES * head.sparse.nnz
    )
    row_bytes = WORKING_BYTES * (len(columns) + 1) + stored / max(len(head), 1)
    if encoded:
        levels = (len(pc.unique(column[: 8 * MOST_LEVELS])) for column in columns if arrow.is_text(column))
        row_bytes += LEVEL_BYTES * min(sum(count for count in levels if count <= MOST_LEVELS), MOST_LEVELS)
    return max(FEWEST_ROWS, int(spare(memory) / row_bytes))


def _installed() -> int:
    """A container may allow less than its machine has."""
    import psutil

    return min([int(psutil.virtual_memory().total), *cgroup_limits()])


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The memory limits of this process's control group and those above it, in either version of cgroups."""
    for line in _text_of(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, file = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        folder = Path(group.lstrip("/"))
        for level in (folder, *folder.parents):
            if (limit := _text_of(root / "sys/fs/cgroup" / mount / level / file).strip()).isdigit():
                yield int(limit)


def _text_of(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
