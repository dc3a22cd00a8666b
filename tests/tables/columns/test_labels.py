"""Codes stay codes, declared types are believed, and spellings merge only where they are one thing."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.tables import ReadOptions, read

SHARES = (0.1, 0.9, 0.5)


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        (("NA", "EU", None), list),
        (("NA", "Europe", None), list),
        (("Na", "K", ""), list),
        (("N/A", "done", None), pd.Categorical),
        (("kTpw", "KtPw", "mmZa"), list),
        (("kTpw", "KtPw", "mmZa"), pd.Categorical),
        (("AA", "Aa", "aa"), list),
        (("a", "A", "b"), pd.Categorical),
        (("021xx", "480xx", "941xx"), list),
        (("100xx", "480xx", "941xx"), list),
        (("10**", "48**", "94**"), list),
        (("12B", "14B", "21B"), list),
        (("1E2", "2E1", "10E1"), list),
        (("08", "8", "9"), list),
        (("250.0", "250.00", "251"), pd.Categorical),
        ((1, 2, 3), pd.Categorical),
        ((1, 2, 3), lambda cells: pa.array(cells).dictionary_encode()),
        ((1.5, 2.5, None), pd.Categorical),
    ],
)
def test_each_code_gets_its_own_share(shares, cells, column):
    assert_allclose(shares(dict(zip(cells, SHARES, strict=True)), column), SHARES, atol=0.01)


def test_north_america_is_not_empty_among_other_regions_unless_the_user_says_so(learnt):
    columns = {"x": ["NA", "EU", "AS"] * 10}
    assert learnt(columns).schema.levels == [["AS", "EU", "NA"]]
    assert learnt(columns, ReadOptions(missing="NA")).schema.levels == [["", "AS", "EU"]]
    assert learnt({"x": ["NA", "north", "?", "south"] * 10}).schema.levels == [["", "north", "south"]]


@pytest.mark.parametrize(
    "spellings",
    [
        ("New York", "new york", "NEW YORK ", "New york"),
        ("iPhone", "iphone", "IPHONE", "Iphone"),
        ("O'Neil Jr.", "o'neil jr", "O'neil jr."),
        ("Self-emp-inc", "Self-Emp-Inc", "SELF-EMP-INC"),
        ("Made in USA", "made in USA", "Made In Usa"),
        ("yes", "TRUE", "Yes"),
    ],
)
def test_habits_of_typing_are_one_label(learnt, spellings):
    assert len(learnt({"x": [*spellings, "other"] * 10}).schema.levels[0]) == 2


def test_an_unseen_code_is_not_taken_for_one_that_differs_in_case(fitted):
    model = fitted(["kTpw", "KtPw", "mmZa"] * 20, [0, 1] * 30)
    assert [bool(warning) for warning in model.warnings({"x": ["mmZa", "MMZA"]})] == [False, True]


def test_labels_are_spelt_as_people_would():
    table = read({"b": pa.array([b"north"]), "d": pa.array([Decimal("0E-10")]), "e": [Decimal("1.50")]})
    assert [table.texts(name) for name in table.names] == [["north"], ["0"], ["1.5"]]


@pytest.mark.parametrize("classes", [["AA", "Aa", "aa"], ["KtPw", "kTpw", "mmZa"], ["BB", "Bb", "bb"]])
def test_outcomes_that_differ_in_case_alone_can_be_classes(classes):
    table = {"x": np.linspace(0, 1, 90), "y": classes * 30}
    assert oddsmith.fit(table, "y", model="linear", report=False).classes == classes
    model = oddsmith.fit(
        table, "y", model="linear", positive=classes[1], test={"x": [0, 1] * 9, "y": classes[:2] * 9}
    )
    assert model.classes[1] == classes[1] and model.audit.to_dict()["observed"] == 0.5


def test_outcomes_are_never_merged_unsaid(fitted):
    model = fitted(np.linspace(0, 1, 60), ["good", "bad", "Bad"] * 20, positive="bad")
    assert "In 'y', spellings such as 'Bad', 'bad' count as one outcome." in model.notes()
