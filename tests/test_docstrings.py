"""Every example in a docstring runs, and every name in the manual's reference is explained."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib import pyplot

import oddsmith

SOURCE = Path(oddsmith.__file__).parent
REFERENCE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def public():
    """The package's own functions and classes, and those that the reference lists for each module."""
    for name in oddsmith.__all__:
        found = getattr(oddsmith, name)
        if not inspect.ismodule(found):
            yield name, found
        elif row := re.search(rf"^\| `{name}` \|(.*)", REFERENCE, re.MULTILINE):
            for own in set(re.findall(r"`(\w+)`", row[1])) & set(found.__all__):
                yield f"{name}.{own}", getattr(found, own)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_run(name, tmp_path, monkeypatch):
    if re.search(r">>> import .*torch", inspect.getsource(import_module(name))):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    failed, tried = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS)
    pyplot.close("all")
    assert tried > failed == 0


def test_every_public_name_explains_its_parameters_and_has_an_example():
    lacking = []
    for name, found in public():
        if inspect.isfunction(found):
            wanted = ["Parameters", *inspect.signature(found).parameters, ">>> "]
            wanted += ["Returns"] * (inspect.signature(found).return_annotation is not None)
        else:
            wanted = [">>> "] * (inspect.isclass(found) and not issubclass(found, Exception))
        lacking += [f"{name}: {part}" for part in wanted if part not in (found.__doc__ or "")]
    assert lacking == []
