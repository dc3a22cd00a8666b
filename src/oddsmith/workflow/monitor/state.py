"""The file in which a monitor carries on: versioned JSON that one run at a time replaces whole."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from oddsmith.errors import InputError
from oddsmith.files import FilePath, write_whole
from oddsmith.monitoring.baseline import Baseline
from oddsmith.monitoring.history import History
from oddsmith.workflow.monitor.subgroups import SubgroupIndex
from oddsmith.workflow.predict import Servable

VERSION = 1
LONGEST_WAIT = 600  # seconds, for another run to finish

_FORMAT = "oddsmith monitor"


class Subject(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is watched, and how. Each field is named as a message would name it."""

    model: str  # a digest of the saved model, or the names of the columns of predictions
    classes: list[str]
    costs: str
    time: str | None
    subgroups: list[str]


class State(msgspec.Struct, forbid_unknown_fields=True):
    subject: Subject
    history: History = msgspec.field(default_factory=History)
    subgroups: SubgroupIndex = msgspec.field(default_factory=SubgroupIndex)
    baseline: Baseline | None = None  # if one was given in place of the model's


class _StateEnvelope(msgspec.Struct):
    format: str = ""
    version: int = 0
    sha256: str = ""  # of the content, so that no edited sum is ever believed
    content: msgspec.Raw = msgspec.Raw(b"null")


def digest_of(model: Servable) -> str:
    """The same for a model in memory as for its file, and for the same fit on another day."""
    record = msgspec.json.decode(msgspec.json.encode(model.record), type=type(model.record))
    fields = msgspec.structs.asdict(record) | {"provenance": None}
    return hashlib.sha256(msgspec.json.encode(fields)).hexdigest()


@contextmanager
def locked(path: FilePath | None) -> Iterator[None]:
    """Wait for any other run on this state. The system frees the lock of one that dies."""
    if path is None:
        yield
        return
    from filelock import FileLock, Timeout

    lock = FileLock(f"{Path(path).resolve()}.lock", timeout=LONGEST_WAIT)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another run has held {path} for ten minutes. Try again when it ends.") from error
    except OSError as error:
        raise InputError(
            f"Cannot write beside {path}: {error.strerror}. Keep the state elsewhere."
        ) from error
    try:
        yield
    finally:
        lock.release()


def read_state(path: FilePath | None, subject: Subject) -> State:
    """A new one, if there is no file yet."""
    if path is None or not Path(path).exists():
        return State(subject)
    try:
        envelope = msgspec.json.decode(Path(path).read_bytes(), type=_StateEnvelope)
        if envelope.format != _FORMAT:
            raise ValueError("monitor did not write it")
        if envelope.version != VERSION:
            raise ValueError(f"it is in version {envelope.version}, which needs another Oddsmith")
        state = msgspec.json.decode(envelope.content, type=State, dec_hook=_as_array)
        if hashlib.sha256(_encoded(state)).hexdigest() != envelope.sha256:
            raise ValueError("it has been changed since monitor wrote it")
    except (OSError, ValueError, TypeError, RecursionError) as error:
        cause = (getattr(error, "strerror", None) or str(error))[:200]
        raise InputError(
            f"Cannot carry on from {path}: {cause}. Restore it, or name a new file with --state."
        ) from error
    for name in subject.__struct_fields__:
        if (saved := getattr(state.subject, name)) != getattr(subject, name):
            which = "another model" if name == "model" else f"a run with {name} {saved or 'not given'}"
            raise InputError(
                f"{path} is the state of {which}. Give what was given then, or name a new file with --state."
            )
    return state


def write_state(path: FilePath, state: State) -> None:
    content = _encoded(state)
    envelope = _StateEnvelope(_FORMAT, VERSION, hashlib.sha256(content).hexdigest(), msgspec.Raw(content))
    write_whole(path, msgspec.json.encode(envelope) + b"\n")


def _encoded(state: State) -> bytes:
    return msgspec.json.encode(state, enc_hook=lambda array: array.tolist())


def _as_array(_: type, values: Any) -> Any:
    return np.array(values, float)
