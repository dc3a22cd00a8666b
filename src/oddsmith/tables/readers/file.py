"""A file that holds a table, and its bytes or text whether or not it is gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any

from oddsmith.errors import InputError
from oddsmith.files import FilePath

MAX_UNPACKED = 4_000_000_000  # bytes, of an archive that is read whole


@dataclass(frozen=True)
class File:
    """Messages call it by its `name`, which for a copy of standard input is not its path."""

    path: Path
    name: str

    def __str__(self) -> str:
        return self.name

    def __fspath__(self) -> str:
        return str(self.path)


def suffix(path: FilePath) -> str:
    """The ending of a file's name in lower case, without any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzip(file: File) -> bool:
    with file.path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    """A gzipped file is checked against its checksum when it has been read to its end."""
    try:
        with gzip.open(file.path) if is_gzip(file) else file.path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is damaged or cut off ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from error


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    """Line ends are left as they are."""
    with open_bytes(file) as stream:
        try:
            text = TextIOWrapper(stream, encoding, newline="")
        except LookupError as error:
            raise InputError(
                f"No text encoding is called {encoding!r}. Try utf-8, cp1252 or utf-16."
            ) from error
        try:
            yield text
        except UnicodeError as error:
            raise blamed(file, wrong_encoding(file, encoding)) from error


def check_intact(file: File) -> None:
    """Refuse a gzipped file whose checksum fails."""
    with open_bytes(file) as stream:
        while isinstance(stream, gzip.GzipFile) and stream.read(1 << 20):
            pass


def check_archive(file: File) -> None:
    """Refuse a zip archive, such as a workbook, whose checksums fail or that is too large to read whole."""
    import zipfile

    if not zipfile.is_zipfile(file):
        return
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            intact = size > MAX_UNPACKED or archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        size, intact = 0, False
    if not intact:
        raise InputError(f"{file} is damaged. Copy it again.")
    if size > MAX_UNPACKED:
        raise InputError(f"{file} unpacks to {size / 1e9:.1f} GB, and the limit is 4 GB. Save it as Parquet.")


def blamed(file: File, message: str) -> InputError:
    """The error for text that cannot be read, unless the cause is damage that the checksum shows."""
    check_intact(file)
    return InputError(message)


def wrong_encoding(file: File, encoding: str) -> str:
    return f"{file} is not text in {encoding}. Name its encoding with --encoding, such as cp1252 or utf-16."
