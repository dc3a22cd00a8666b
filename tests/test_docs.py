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
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command, run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    rows = re.findall(r"^\| (`-.*?) \| (.*?) \|", (ROOT / "docs" / "reference.md").read_text(), re.MULTILINE)
    listed = {one for names, where in rows if command in where for one in re.findall(r"--[a-z-]+", names)}
    own = run(command, "--help").out.partition("Reading the table")
    options = set(re.findall(r"^│ [* ]*(--[a-z-]+)", own[0] + own[2].partition("╯")[2], re.MULTILINE))
    assert options - {"--help"} == listed
    for_reading = re.findall(r"--[a-z-]+", own[2].partition("╯")[0])
    assert [one for one in for_reading if one not in (ROOT / "docs" / "files.md").read_text()] == []


def test_every_export_is_in_the_manual():
    manual = (ROOT / "docs" / "reference.md").read_text()
    names = [*oddsmith.__all__, *oddsmith.plots.__all__, *oddsmith.metrics.__all__]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", manual)] == []
