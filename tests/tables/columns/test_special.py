"""Codes, limits and words among numbers have effects of their own, and a typing error is still reported."""

from contextlib import suppress

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oddsmith import InputError
from oddsmith.tables import ReadOptions, read
from oddsmith.tables.columns.encoder import learn_encoder

RANDOM = np.random.default_rng(0)
ROWS = 2000
INCOMES = RANDOM.lognormal(10.5, 0.5, ROWS).round()
DAYS = RANDOM.integers(0, 28, ROWS)
LEVELS = RANDOM.uniform(0.3, 9, ROWS).round(2)
DATES = (np.datetime64("2024-01-01") + DAYS).astype(str)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (INCOMES, [99999999]),
        (INCOMES, [-1]),
        (INCOMES, [-999, 9999999]),
        (INCOMES, [123456789012]),
        (DAYS, [999]),
        (300 + np.arange(ROWS) % 550, [999]),
        (45 + DAYS, [99]),
        (np.arange(ROWS) // 8, [-1]),
        (-INCOMES, [3652430]),
        (DAYS, [997, 998, 999]),
        (DAYS, [-9, -8, -7]),
        (DAYS, [">27", "<1"]),
        (DAYS, ["28+"]),
        (LEVELS, ["<0.3"]),
        (LEVELS, ["≥ 9", "haemolysed", 999]),
        (INCOMES, ["refused", "don't know"]),
        (DATES, ["9999-12-31"]),
        (DATES, ["1900-01-01", "never"]),
    ],
)
def test_each_code_limit_or_word_gets_its_own_share_and_a_note(fitted, values, cells):
    truth = [0.6, 0.05, 0.9][: len(cells)]
    x = [*values.tolist(), *(cell for cell in cells for _ in range(100))]
    order = np.argsort(np.argsort(values)) / ROWS
    y = np.concatenate([RANDOM.random(ROWS) < 0.1 + 0.5 * order, *(np.arange(100) < 100 * p for p in truth)])
    model = fitted(x, y)
    assert_allclose(model.predict_proba({"x": cells})[:, 1], truth, atol=0.015)
    low, high = model.predict_proba({"x": np.sort(values)[[100, -100]].tolist()})[:, 1]
    assert low < 0.25 and high > 0.45
    assert "effects of their own" in model.notes()[0] and not any(model.warnings({"x": cells}))


def test_a_matrix_is_read_as_its_columns_are(learnt):
    matrix = np.column_stack([np.append(DAYS, [999] * 9), np.append(LEVELS, [1] * 9)])
    encoder = learnt(matrix)
    features, by_name = (
        encoder.encode(read(data)) for data in (matrix, dict(zip(encoder.inputs, matrix.T, strict=True)))
    )
    assert features.numbers.tolist() == by_name.numbers.tolist() and features.numbers.max() == 27
    assert features.codes.sum() == 9 and matrix.max() == 999
    assert encoder.schema.sources == ["column1", "column2", "column1"]


@pytest.mark.parametrize(
    "values",
    [
        np.append(RANDOM.normal(100, 20, 500), RANDOM.uniform(20_000, 50_000, 20)),
        np.append(RANDOM.normal(100, 20, 500), [20_000, 50_000] * 10),
        np.append(RANDOM.normal(100, 20, 500), [9999] * 4),
        RANDOM.integers(0, 100, 2000),
        RANDOM.integers(-1, 9, 500),
        np.arange(2000) % 40 - 1,
        np.minimum(np.arange(2000) % 120, 99),
        RANDOM.choice([199, 499, 699, 799, 999], 500),
    ],
)
def test_real_values_are_no_codes(learnt, values):
    assert learnt({"x": values}).numbers[0].special is None


def test_the_range_is_that_of_the_real_values(fitted):
    model = fitted(np.append(DAYS, [999] * 50), np.arange(ROWS + 50) % 2)
    assert model.warnings({"x": [40]}) == ["out of range: x is outside 0 to 27, the rounded training range"]


@pytest.mark.parametrize("typos", [["12o"], ["twelve"], ["1..2", "1..2"], ["1,5"] * 9])
def test_a_typing_error_is_reported_even_beside_words(learnt, typos):
    with pytest.raises(InputError, match=r"column 'x'.*not a number"):
        learnt({"x": [*LEVELS.astype(str), *["refused"] * 20, *typos]}, ReadOptions(decimal="."))


def test_new_limits_are_read_and_new_words_refused_unless_rare_ones_were_seen(learnt):
    cells = [*LEVELS.astype(str), *["<0.3"] * 20]
    encoder, new = learnt({"x": cells}), {"x": ["< 0.30", "<0.2", None], "filler": [0] * 3}
    features = encoder.encode(read(new))
    np.testing.assert_array_equal(features.numbers[:, 0], [0.3, 0.2, np.nan])
    assert features.codes[:, 0].tolist() == [1, 0, 0]
    word = read({"x": ["lost"], "filler": [0]})
    with pytest.raises(InputError, match="'lost'"):
        encoder.encode(word)
    encoder = learnt({"x": [*cells, "clotted", "clotted"]})
    assert encoder.schema.levels == [["(a value)", "<0.3", "(rare)"]]
    assert encoder.encode(word).codes.tolist() == [[2]]


def test_limits_may_have_the_unit_of_their_column(learnt):
    (number, _) = learnt({"x": [f"{level} mg" for level in LEVELS] + ["<0.3 mg"] * 30}).numbers
    assert (number.unit, number.special.labels) == (" mg", ["<0.3"])
    (number, _) = learnt({"x": [f"${income:,.2f}" for income in INCOMES] + [">$200,000"] * 30}).numbers
    assert number.special.labels == [">200000"]


CELLS = st.lists(
    st.sampled_from(
        [*"1<>+-:/,%$e ²", "20", "3.5", "2024-03-05", "13/04/26", "Z", "h", "lost", "NA", "999", "1e400"]
    ),
    max_size=3,
).map("".join)
COLUMNS = [DAYS[:40].astype(str), DATES[:40], [f"{day % 24}:30" for day in DAYS[:40]], []]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(COLUMNS), st.lists(CELLS, min_size=1, max_size=3), st.sampled_from([1, 2, 6]))
def test_any_odd_cells_give_a_message_or_an_encoder_that_can_be_saved(usual, odd, repeats):
    table = read({"x": [*usual, *odd * repeats]})
    with suppress(InputError):
        encoder = learn_encoder(table, table.names)
        assert not np.isinf(encoder.encode(table).numbers).any()
        assert msgspec.json.decode(msgspec.json.encode(encoder), type=type(encoder)) == encoder
