"""The manual's examples run: each page's blocks in order, in one namespace and one empty folder."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import oddsmith
from oddsmith.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|pycon|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, run, request):
    monkeypatch.chdir(tmp_path)
    if any("data/" in code for _, code in examples(page)):
        Path("data").symlink_to(request.getfixturevalue("data").resolve())
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            assert (
                not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False).failed
            )
            names = session.globs
        else:
            for line in re.findall(r"^oddsmith (.*)", code.replace("\\\n", " "), re.MULTILINE):
                result = run(*shlex.split(line, comments=True))
                assert result.code == 0, result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command, run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    manual = (ROOT / "docs" / "reference.md").read_text() + (ROOT / "docs" / "files.md").read_text()
    options = set(re.findall(r"--[a-z-]+", run(command, "--help").out)) - {"--help"}
    assert options
    assert [option for option in options if option not in manual] == []


def test_every_export_is_in_the_manual():
    manual = (ROOT / "docs" / "reference.md").read_text()
    names = [*oddsmith.__all__, *oddsmith.plots.__all__, *oddsmith.metrics.__all__]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", manual)] == []
