"""How the command ends, and what it leaves behind, in a process of its own."""

import gzip
import io
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith.cli.process import ending_cleanly

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these use Linux's signals and devices")

X = np.random.default_rng(0).normal(size=200).round(3)
FRAME = pd.DataFrame({"x": X, "y": np.where(X + np.cos(np.arange(200)) > 0, "≥50K", "<50K")})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("process")
    oddsmith.fit(FRAME, "y", positive="≥50K", model="linear", report=False).save(folder / "model.json")
    FRAME.to_csv(folder / "new.csv", index=False)
    return folder


def started(folder, *arguments, **streams):
    command = [sys.executable, "-m", "oddsmith", "predict", "model.json", *arguments]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, **streams)


def test_a_closed_pipe_ends_quietly(folder):
    with started(folder, "new.csv", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_full_standard_output_is_an_error(folder):
    with open("/dev/full", "wb") as full, started(folder, "new.csv", "--json", stdout=full) as process:  # noqa: PTH123
        assert process.stderr.read() == b"Error: Cannot use standard output: No space left on device.\n"
        assert process.wait() == 2


def test_sigterm_leaves_no_rows_behind(folder, tmp_path):
    rows = FRAME.to_csv(index=False).encode() + b"0.5,a\n" * 2_000_000
    output, environment = tmp_path / "out.xlsx", os.environ | {"TMPDIR": str(tmp_path)}
    with started(folder, "-", "-o", output, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(rows)
        process.stdin.close()
        while process.poll() is None and not any(tmp_path.glob(".oddsmith-*/*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 143
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error", "code"), [(MemoryError, 2), (ZeroDivisionError, 70), (KeyboardInterrupt, 130)]
)
def test_no_failure_has_the_exit_code_of_a_verdict(error, code):
    with pytest.raises(SystemExit) as stop, ending_cleanly():
        raise error
    assert stop.value.code == code


def test_a_closed_standard_output_is_an_error(folder, run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert run("predict", folder / "model.json", folder / "new.csv").code == 2


def test_a_label_that_the_terminal_lacks_is_escaped(folder, run, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run("predict", folder / "model.json", folder / "new.csv", "-o", tmp_path / "out.csv").code == 0
    assert rb"\u226550K" in terminal.buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False).encode(),
        gzip.compress(FRAME.to_csv(index=False).encode()),
        FRAME.to_parquet(),
        FRAME.to_json(orient="records", lines=True).encode(),
    ],
    ids=["csv", "gzip", "parquet", "json lines"],
)
def test_standard_input_is_a_table_of_any_format(folder, run, monkeypatch, content):
    arguments = ("predict", folder / "model.json", "--capacity", 5, "--json")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert run(*arguments, "-").out == run(*arguments, folder / "new.csv").out != ""


def test_messages_call_standard_input_by_that_name(folder, run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"z,w\n1,2\n")))
    assert "There is no column 'x' in standard input" in run("predict", folder / "model.json", "-").err
