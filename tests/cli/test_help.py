import re
import shlex

import numpy as np
import pandas as pd
import pytest

from oddsmith.cli import COMMANDS


@pytest.fixture
def help_of(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    return lambda *command: run(*command, "--help").out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_an_example_and_groups_every_option(command, help_of):
    text = help_of(command)
    assert text.index("Example:") < text.index("╭")
    assert "─ Options ─" not in text
    assert "<bool>" not in text + help_of()


def test_the_examples_in_the_help_make_a_models_life(help_of, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for name in ("loans", "applicants", "recent"):
        amount = random.normal(size=150)
        risk = np.where(random.logistic(size=150) < 2 * amount, "bad", "good")
        rows = pd.DataFrame({"amount": amount, "risk": risk})
        rows.assign(**{"applied": range(150)} if name == "recent" else {}).to_csv(f"{name}.csv", index=False)
    printed = {}
    for command in COMMANDS[1:]:  # the demo has a test of its own
        example = re.search(r"Example:\s+oddsmith (.*?)\n *\n", help_of(command), re.DOTALL)[1]
        result = run(*shlex.split(example.replace("\\", " ")))
        assert result.code == 0, result.err
        printed[command] = result.out
    assert 'reads the table "applicants"' in printed["export"]
