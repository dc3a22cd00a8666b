"""The file of a model or a calibrator: versioned JSON, checked field by field. Loading runs no code."""

from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from oddsmith.errors import InputError
from oddsmith.files import FilePath, write_whole
from oddsmith.workflow.migrations import VERSION, migrated

MAX_BYTES = 500_000_000

# The module of each kind has `restore(content: msgspec.Raw)`, whose result is a `predict.Servable`.
KINDS = {"model": "oddsmith.workflow.model", "calibrator": "oddsmith.workflow.calibrate"}

_FORMAT = "oddsmith"


class _Envelope(msgspec.Struct):
    format: str = ""
    version: int = 0
    kind: str = ""
    content: msgspec.Raw = msgspec.Raw(b"null")


def dumps(kind: str, content: msgspec.Struct) -> bytes:
    text = msgspec.json.encode(_Envelope(_FORMAT, VERSION, kind, msgspec.Raw(msgspec.json.encode(content))))
    text = msgspec.json.format(text, indent=1 if len(text) < 1_000_000 else -1) + b"\n"
    if len(text) > MAX_BYTES:
        raise InputError(f"The {kind} is past the limit of {MAX_BYTES // 10**6} MB. Leave out some columns.")
    return text


def save(path: FilePath, kind: str, content: msgspec.Struct) -> None:
    write_whole(path, dumps(kind, content))


def load(path: FilePath) -> Any:
    """The model or calibrator that was saved at `path`.

    Parameters
    ----------
    path : str or Path
        A file that `fit`, `calibrate` or `certify` wrote, or `save` did. Loading it runs no code.

    Returns
    -------
    Model or Calibration

    Examples
    --------
    >>> import oddsmith
    >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
    >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
    >>> model.save("model.json")
    >>> oddsmith.load("model.json").inputs
    ['home']
    """
    try:
        envelope = msgspec.json.decode(_contents(Path(path)), type=_Envelope)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, error) from error
    if envelope.format != _FORMAT:
        raise InputError(f"{path} is not an Oddsmith model. Give a file that fit or calibrate wrote.")
    if not 1 <= envelope.version <= VERSION or envelope.kind not in KINDS:
        raise InputError(
            f"{path} holds a {envelope.kind[:40]!r} in format version {envelope.version}, and this Oddsmith "
            f"reads models and calibrators up to version {VERSION}. Upgrade Oddsmith."
        )
    restore = import_module(KINDS[envelope.kind]).restore
    try:
        return restore(migrated(envelope.kind, envelope.version, envelope.content))
    except (ValueError, RecursionError) as error:
        raise _damaged(path, error) from error


def _contents(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is past the limit of {MAX_BYTES // 10**6} MB")
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(error.strerror) from error


def _damaged(path: FilePath, error: Exception) -> InputError:
    cause = str(error).splitlines()[0][:200].rstrip(".")
    return InputError(f"Cannot load {path}: {cause}. Give a file as fit or calibrate wrote it, or fit again.")
