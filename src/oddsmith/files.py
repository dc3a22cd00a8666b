"""Output files that are written whole or not at all, and never over an input."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oddsmith.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Name another output.")
        with _folder_beside(target) as folder:
            scratch = folder / target.name
            if target.exists():
                scratch.touch(target.stat().st_mode | stat.S_IWUSR)  # a private file is private throughout
            yield scratch
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error


@contextmanager
def _folder_beside(target: Path) -> Iterator[Path]:
    """A rename is atomic only within one file system.

    This is not `mkdtemp`, because on Windows a file keeps the owner-only rights of such a folder.
    """
    folder = target.parent / f".oddsmith-{os.urandom(6).hex()}"
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_whole(path: FilePath, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy an input."""
    sources = [Path(path) for path in inputs if path is not None and Path(path).exists()]
    taken: set[Path] = set()
    for output in (Path(path) for path in outputs if path is not None):
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input and would be overwritten. Name another output.")
        if output.resolve() in taken:
            raise InputError(f"Two outputs would both be written to {output}. Give them different names.")
        if not output.parent.is_dir():
            raise InputError(f"Cannot write {output}: there is no folder {output.parent}. Create it first.")
        taken.add(output.resolve())
