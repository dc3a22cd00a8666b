"""How the process ends. Exit code 1 means the verdict PROBLEM, so no failure may end with it."""

import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from oddsmith.errors import InputError

FAILED = 2
CRASHED = 70  # EX_SOFTWARE, of sysexits.h
SIGNALLED = 128  # to which a shell adds the number of the signal
BROKEN_PIPE = SIGNALLED + 13  # Windows has no SIGPIPE to take the number from

_STOPPING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """Turn whatever stops a command into a line on standard error and an exit code of its own."""
    if sys.stdout is None:
        _end(FAILED, "Error: Standard output is closed. Send it to a file, or to /dev/null.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a label that the terminal's encoding lacks
    received = [int(signal.SIGINT)]
    try:
        with _interrupted_by_signals(received):
            try:
                yield
            finally:
                sys.stdout.flush()
    except (Exception, KeyboardInterrupt, SystemExit) as stop:
        # Typer and Rich answer a closed pipe with an exit of their own.
        if isinstance(stop, BrokenPipeError) or isinstance(stop.__context__, BrokenPipeError):
            _end(BROKEN_PIPE)
        match stop:
            case KeyboardInterrupt() | SystemExit(code=130):
                _end(SIGNALLED + received[-1], "Interrupted. No file was left half written.")
            case SystemExit():
                raise
            case InputError():
                _end(FAILED, f"Error: {stop}")
            case MemoryError():
                _end(FAILED, "Error: There is not enough memory. Give --memory a size that is free.")
            case OSError(strerror=str(cause)):
                _end(FAILED, f"Error: Cannot use {stop.filename or 'standard output'}: {cause}.")
        _end(CRASHED, traceback.format_exc().rstrip())


@contextmanager
def _interrupted_by_signals(received: list[int]) -> Iterator[None]:
    """Make a request to stop unwind the stack as Ctrl-C does, so that scratch files are removed."""

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    # A signal that is ignored, as under nohup, stays ignored. Only the main thread may set a handler.
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _STOPPING if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _end(code: int, message: str = "") -> NoReturn:
    if message and sys.stderr is not None:
        with suppress(OSError):
            print(message, file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(code)
