import math
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.tables import arrow, convert
from oddsmith.tables.cells import AmbiguousCell, Notation, label_key, parse_number
from oddsmith.tables.dates import parse_date

POINT, COMMA, OPEN = Notation("."), Notation(","), Notation()
NOTATIONS = st.builds(Notation, st.sampled_from([None, ".", ","]), st.sampled_from([None, True, False]))
NEAR_MISSES = st.text("0123456789.,-+eE%$€() '/:TZ_\N{MINUS SIGN}²٣", max_size=14)


@pytest.mark.parametrize(
    ("text", "notation", "value"),
    [
        (" 12 ", OPEN, 12),
        ("1.234", OPEN, 1.234),
        ("1,5", OPEN, 1.5),
        ("0,125", OPEN, 0.125),
        ("1,234,567", OPEN, 1234567),
        ("1,234", POINT, 1234),
        ("1,234", COMMA, 1.234),
        ("1.234,5", COMMA, 1234.5),
        ("1\N{NO-BREAK SPACE}234,5 €", COMMA, 1234.5),
        ("12,34,567.5", POINT, 1234567.5),
        ("1'234.5", POINT, 1234.5),
        ("-$1,200.75", POINT, -1200.75),
        ("($1,200.75)", POINT, -1200.75),
        ("USD 5", POINT, 5),
        ("1200.75-", POINT, -1200.75),
        ("\N{MINUS SIGN}3", POINT, -3),
        ("7.3%", POINT, 0.073),
        ("7,3 %", COMMA, 0.073),
        ("\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH DIGIT TWO}", POINT, 12),
        ("1.5E+03", POINT, 1500),
    ],
)
def test_numbers_as_people_write_them(text, notation, value):
    assert parse_number(text, notation) == value


@pytest.mark.parametrize("text", ["E909", "V57", "1,5", "1,2,3", "1_000", "12 kg", "--1", "0x10", "1" * 500])
def test_near_numbers_are_not_numbers(text):
    assert parse_number(text, POINT) is None


@pytest.mark.parametrize("text", ["", " ", "?", "N/A", "na", "NULL", "#N/A", "-"])
def test_words_for_an_empty_cell(text):
    assert math.isnan(parse_number(text, OPEN))
    assert math.isnan(parse_date(text, OPEN).clock)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-04-13", "2026/4/13", "13/04/2026", "4/13/2026", "13.04.26", "13 Apr 2026", "13-APR-26"),
        *("April 13, 2026", "Mon, 13th April 2026", "2026-04-13T02:00:00+02:00", "4/13/2026 12:00 AM"),
    ],
)
def test_spellings_of_one_date(text):
    clock, offset = parse_date(text, OPEN)
    assert clock - np.nan_to_num(offset) == (date(2026, 4, 13) - date(1970, 1, 1)).days


def test_ambiguous_cells_name_both_readings_and_the_option():
    with pytest.raises(AmbiguousCell, match=r"1234 or 1\.234.*--decimal"):
        parse_number("1,234", OPEN)
    with pytest.raises(AmbiguousCell, match=r"April or March.*--day-first"):
        parse_date("03/04/2026", OPEN)
    assert parse_date("03/04/2026", Notation(day_first=True))[0] == parse_date("2026-04-03", OPEN)[0]
    assert parse_date("03/04/2026", Notation(day_first=False))[0] == parse_date("2026-03-04", OPEN)[0]


@pytest.mark.parametrize(
    "spellings", [("Bad", " bad ", "BAD"), ("1", "1.0", "+1", "'1'", "01"), ("é", "e\u0301")]
)
def test_spellings_of_one_label(spellings):
    assert len(set(map(label_key, spellings))) == 1


def test_labels_that_differ_stay_apart():
    labels = ["1", "10", "1.5", "250.1", "250.10", "-1", "0", "1,000"]
    assert len(set(map(label_key, labels))) == len(labels)


@settings(max_examples=1500)
@given(st.one_of(NEAR_MISSES, st.text(max_size=20)), NOTATIONS)
def test_any_text_is_a_value_or_is_refused(text, notation):
    for parse in (parse_number, parse_date):
        try:
            assert isinstance(parse(text, notation), float | tuple | None)
        except AmbiguousCell as error:
            assert "--" in str(error)


@settings(max_examples=600)
@given(st.from_regex(r" ?[-$]?[0-9]{1,4}([.,][0-9]{1,3}){0,2}(e-?[0-9])? ?€?", fullmatch=True), NOTATIONS)
def test_whole_columns_are_read_as_single_cells_are(text, notation):
    column = pa.array([text])
    for values in (convert.plain_numbers(column, notation), convert.usual_numbers(column, notation)):
        assert values is None or np.isnan(values[0]) or values[0] == parse_number(text, notation)


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)))
def test_dates_agree_with_the_standard_library(moment):
    days = pytest.approx(moment.replace(tzinfo=UTC).timestamp() / 86_400, abs=1e-9)
    assert parse_date(moment.isoformat(), OPEN).clock == days
    assert convert.plain_dates(pa.array([moment.isoformat()]))[0][0] == days
    assert convert.plain_dates(pa.array([moment]))[0][0] == days


@given(st.lists(st.none() | st.integers(-9, 9), max_size=30), st.integers(0, 10))
def test_buffers_are_read_as_arrow_reads_them(values, start):
    column = pa.array(values, pa.int64())[start:]
    np.testing.assert_array_equal(arrow.to_floats(column), np.array(values[start:], float))
