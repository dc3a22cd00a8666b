"""The files that a name, a glob or a folder of Parquet files stands for."""

import glob
from pathlib import Path

from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.tables.readers.file import File
from oddsmith.tables.readers.registry import PARQUET, format_named

# Such a folder keeps the files of rows that were since changed or deleted, and only its log says which.
_TABLE_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


def list_files(data: FilePath) -> list[File]:
    if isinstance(data, File):
        return [data]
    path = Path(data)
    try:
        if path.is_file():
            found = [path]
        elif path.is_dir():
            found = _in_folder(path)
        elif path.exists():
            raise InputError(f"{data} is not a regular file. Save it to one first.")
        else:
            matches = map(Path, glob.glob(str(data), recursive=True))  # noqa: PTH207
            found = [file for file in matches if not _is_scratch(file, spelt_out=path)]
    except OSError as error:
        raise InputError(f"Cannot read {str(data)[:200]}: {error.strerror}.") from error
    if not (files := sorted(file for file in found if file.is_file())):
        what = "There are no Parquet files in" if path.is_dir() else "There is no file"
        raise InputError(f"{what} {data}. Check the name and the folder.")
    return [File(file, str(file)) for file in files]


def _in_folder(folder: Path) -> list[Path]:
    for log, name in _TABLE_LOGS.items():
        if any(folder.glob(log)):
            raise InputError(f"{folder} is {name} table, which Oddsmith does not read. Export it as Parquet.")
    return [
        file
        for file in folder.rglob("*")
        if format_named(file) is PARQUET and not any(map(_is_hidden, file.relative_to(folder).parts))
    ]


def _is_scratch(file: Path, spelt_out: Path) -> bool:
    """Whether a wildcard matched a hidden folder, a marker such as _SUCCESS, or Excel's lock file."""
    in_hidden = any(_is_hidden(part) and part not in spelt_out.parts for part in file.parent.parts)
    return in_hidden or (_is_hidden(file.name) and not file.suffix) or file.name.startswith("~$")


def _is_hidden(name: str) -> bool:
    """By the rule of Hive and Spark, to which _id=7 is a partition."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)
