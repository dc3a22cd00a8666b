"""How much memory a job may use."""

import re
from contextlib import suppress
from pathlib import Path

from oddsmith.errors import InputError

SHARE = 0.5  # of the machine's memory, where no budget is given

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


def _installed() -> int:
    """A container may allow less than its machine has."""
    import psutil

    installed: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(installed, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return installed
