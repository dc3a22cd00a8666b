"""The default model of slices of real tables. `benchmarks/suites/export.py` checks the whole of each."""

from functools import cache

import pytest

import oddsmith
from tests.export.engines import PUBLIC_TABLES, assert_agrees, public_table


@cache
def fitted(folder, name):
    rows, target, options = public_table(folder, name)
    rows = rows.take(list(range(0, len(rows), len(rows) // 320)))
    return oddsmith.fit(rows[20:], target, report=False, **options), rows[:20]


@pytest.mark.parametrize("name", PUBLIC_TABLES)
def test_the_default_model(engine, name, data):
    assert_agrees(engine, *fitted(data, name))
