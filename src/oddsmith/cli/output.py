"""What every command prints with: strict JSON, labelled lines, notes, and progress on a terminal."""

import json
import math
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from oddsmith.progress import listening


def _strict(value: Any) -> Any:
    """JSON has no infinity or NaN: they become "inf", "-inf" and null."""
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def print_json(result: Any) -> None:
    print(json.dumps(_strict(result), indent=2, allow_nan=False, default=str))


def command_line() -> str:
    """The command that is running, for a report to quote."""
    return shlex.join(["oddsmith", *sys.argv[1:]])


def labelled(lines: Iterable[tuple[str, str]]) -> str:
    """Lines of "Label   text", with the texts aligned."""
    return "\n".join(f"{label:<14} {text}" for label, text in lines)


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Starting", total=None)  # it pulses until someone says how far the work is
        with listening(
            lambda text: progress.update(task, description=text),
            lambda done: progress.update(task, total=1, completed=done),
        ):
            yield


def print_note(note: str) -> None:
    print(labelled([("Note", note)]), file=sys.stderr)
