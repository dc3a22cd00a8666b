"""A table that comes through standard input or another pipe."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from oddsmith.errors import InputError
from oddsmith.tables.readers.file import File


@contextmanager
def rereadable(name: str | None) -> Iterator[str | File | None]:
    """`name` itself, or for a pipe a copy of what comes through it, since a table may need several passes."""
    if name is None or not (name == "-" or _is_pipe(name)):
        yield name
        return
    if name == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("A table called - is read from standard input. Pipe one in, or name a file.")
    with TemporaryDirectory(prefix="oddsmith-") as folder:
        copy = File(Path(folder, Path(name).name), "standard input" if name == "-" else name)
        try:
            with (
                nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as pipe,
                copy.path.open("wb") as out,
            ):
                shutil.copyfileobj(pipe, out)
        except OSError as error:
            raise InputError(
                f"Cannot copy {copy} into {Path(folder).parent}: {error.strerror}. "
                "Make room there, or name another folder in TMPDIR."
            ) from error
        yield copy


def _is_pipe(name: str) -> bool:
    return os.path.exists(name) and stat.S_ISFIFO(Path(name).stat().st_mode)  # noqa: PTH110
