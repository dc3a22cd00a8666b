import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from oddsmith.cli import main

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


def pytest_generate_tests(metafunc):
    """A test that takes a `device` runs on each of PyTorch's that is present."""
    if "device" in metafunc.fixturenames:
        has_cuda = pytest.importorskip("torch").cuda.is_available()
        metafunc.parametrize("device", ["cpu", "cuda"] if has_cuda else ["cpu"])


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(os.environ.get("ODDSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; point ODDSMITH_DATA at them")
    return folder


@pytest.fixture
def run(capfd):
    """Run the command in this process, giving its exit code, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run
