"""Dates, times and durations: hours are the local clock's, and a batch never changes a row's reading."""

import math
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oddsmith import InputError
from oddsmith.tables import ReadOptions, dates, read
from oddsmith.tables.cells import AmbiguousCell, Notation

RANDOM = np.random.default_rng(0)
CLOCKS = pd.DatetimeIndex(
    pd.Timestamp("2024-01-01")
    + pd.to_timedelta(RANDOM.integers(366, size=3000), "D")
    + pd.to_timedelta(RANDOM.integers(4 * 60, 24 * 60, 3000), "min")
)
AT_NINE = RANDOM.random(3000) < np.where(CLOCKS.hour == 9, 0.8, 0.1)
OPEN = Notation()


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


def encoded(encoder, cells, options=None):
    return encoder.encode(read({"x": cells, "filler": [0] * len(cells)}, options)).numbers[:, 0]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "Europe/London"])
@pytest.mark.parametrize("written", [pd.Series, lambda times: [one.isoformat() for one in times]])
def test_hours_are_those_of_the_local_clock_all_year(fitted, zone, written):
    model = fitted(written(CLOCKS.tz_localize(zone)), AT_NINE, C=10)
    nine = pd.DatetimeIndex(["2024-01-16 09:30", "2024-07-16 09:30"])
    zoned = nine.tz_localize(zone)
    risks = [model.predict_proba({"x": x})[:, 1] for x in (nine, zoned, zoned.astype(str).tolist())]
    assert_allclose(risks, [risks[0]] * 3)
    assert risks[0].min() > 0.65 > 0.2 > model.predict_proba({"x": nine + timedelta(hours=1)})[:, 1].max()


@pytest.mark.parametrize(
    "x", [CLOCKS.tz_localize("Asia/Tokyo"), CLOCKS.strftime("%d %b %Y %H:%M JST").tolist()]
)
def test_a_model_remembers_its_zone(learnt, x):
    cells = ["2024-03-05 09:00", "2024-03-05T00:00:00Z", "2024-03-04 19:00-05:00", "2024-03-05 09:00:00+0900"]
    assert_allclose(encoded(learnt({"x": x}), cells), days(2024, 3, 5) + 9 / 24, rtol=0, atol=1e-9)


@pytest.mark.parametrize("x", [CLOCKS, CLOCKS.tz_localize("America/New_York").astype(str).tolist()])
def test_a_zone_that_cannot_be_known_is_asked_for(learnt, x):
    encoder, cells = learnt({"x": x}), ["2024-07-16T13:00:00Z"]
    with pytest.raises(InputError, match=r"Row 1 of column 'x'.*--zone"):
        encoded(encoder, cells)
    assert encoded(encoder, cells, ReadOptions(zone="America/New_York")) % 1 == pytest.approx(9 / 24)
    with pytest.raises(InputError, match="no time zone 'Mars'"):
        encoded(encoder, cells, ReadOptions(zone="Mars"))


@pytest.mark.parametrize(("first", "last"), [(1940, 1999), (1950, 2010), (2015, 2045), (1995, 2005)])
@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y"])
def test_two_digit_years_adjoin_those_whose_century_is_plain(learnt, first, last, form):
    cells = [date(year, 4, 25).strftime(form) for year in range(first, last + 1)]
    encoder = learnt({"x": cells})
    assert encoded(encoder, cells[:1]) == days(first, 4, 25) and encoded(encoder, cells[-1:]) == days(
        last, 4, 25
    )


def test_a_century_that_cannot_be_known_is_asked_for(learnt):
    cells = [f"25/04/{year}" for year in range(50, 66)]
    with pytest.raises(InputError, match=r"1950 or 2050.*--first-year"):
        learnt({"x": cells})
    assert encoded(learnt({"x": cells}, ReadOptions(first_year=1930)), cells[:1]) == days(1950, 4, 25)
    in_full = learnt({"x": [f"19{year}-04-25" for year in range(50, 66)]})
    assert encoded(in_full, cells[:1]) == days(1950, 4, 25)


@pytest.mark.parametrize(
    ("form", "month", "stray"), [("%d/%m/%Y", 12, "04/25/2024"), ("%m.%d.%Y", 1, "25.04.2024")]
)
def test_a_batch_cannot_change_the_order_of_day_and_month(learnt, form, month, stray, tmp_path):
    encoder = learnt({"x": CLOCKS.strftime(form).tolist()})
    assert encoded(encoder, ["01/12/2024"]) == days(2024, month, 13 - month)
    (path := tmp_path / "batch.csv").write_text(f"x,filler\n01/12/2024,0\n{stray},0\n")
    for batch in (read(path), read(pd.read_csv(path))):
        with pytest.raises(InputError, match=r"Row 2 .*--(day|month)-first"):
            encoder.encode(batch)
    told = encoder.encode(read(path, ReadOptions(day_first=month == 1)))
    assert told.numbers[0, 0] == days(2024, 13 - month, month)


def test_a_later_date_is_no_anomaly_and_an_earlier_one_is(fitted):
    later, earlier = fitted(CLOCKS, AT_NINE, C=1).warnings({"x": ["2031-01-01 09:00", "2001-01-01 09:00"]})
    assert not later and earlier.startswith("out of range: x is outside 2023-12-")


@pytest.mark.parametrize(
    "x",
    [CLOCKS.strftime("%H:%M").tolist(), CLOCKS.strftime("%I:%M:%S %p").tolist(), CLOCKS.time.tolist()],
)
def test_a_time_of_day_is_a_number_and_an_hour(learnt, x):
    encoder = learnt({"x": x})
    assert len(encoder.schema.levels[0]) == 20
    assert_allclose(encoded(encoder, ["14:30", "2:30 pm", "14:30:00.0"]), 14.5)
    assert_allclose(encoded(encoder, [time(14, 30)]), 14.5)


@pytest.mark.parametrize(
    "written",
    [
        pd.Timedelta,
        lambda span: str(pd.Timedelta(span)),
        str,
        lambda span: pd.Timedelta(span).isoformat(),
        lambda span: (
            f"{'-' * (span.days < 0)}{abs(span) // timedelta(hours=1)}:{abs(span).seconds // 60 % 60:02}"
        ),
        lambda span: f"{'-' * (span.days < 0)}{abs(span).days}d {abs(span).seconds // 60}min",
    ],
)
def test_durations_as_programs_write_them(learnt, written):
    minutes = RANDOM.integers(-3000, 9000, 60)
    cells = [written(timedelta(minutes=int(each))) for each in minutes]
    assert_allclose(encoded(learnt({"x": cells}), cells), minutes / 1440)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2024-04",
            "2024/04",
            "04/2024",
            "Apr 2024",
            "April, 2024",
            "Apr-24",
            "2024 Apr",
            "2024M04",
            "2024Q2",
        ),
        *("Q2 2024", "2024-W14", "2024年4月1日", "01APR2024:00:00:00", "01-APR-24 12.00.00.000000 AM"),
        *("2024-04-01 00:00:00 CEST", "2024-04-01 00:00:00+02", "2024-04-01T00:00+02:00[Europe/Paris]"),
    ],
)
def test_spellings_of_one_month_or_day(text):
    assert dates.parse_date(text, OPEN).clock == days(2024, 4, 1)


@pytest.mark.parametrize(
    "text", ["10-20", "2024", "May", "1.2.3", "2024-13", "Mayor 12", "2024-04-01 7", "A-12"]
)
def test_what_is_not_a_date(text):
    assert not dates.is_date(text)


def test_a_database_s_intervals_are_durations(learnt):
    spans = pa.array([(0, 2, 43_200 * 10**9), (1, 0, 0), None] * 5, pa.month_day_nano_interval())
    assert_allclose(encoded(learnt({"x": spans}), spans[:3]), [2.5, 30, np.nan])


def test_eight_digits_that_all_spell_days_are_dates(learnt):
    digits = pd.date_range("2024-01-01", periods=60).strftime("%Y%m%d").astype(int).to_numpy()
    assert encoded(learnt({"x": digits}), [20240401]) == days(2024, 4, 1)
    assert learnt({"x": 20240101 + np.arange(60)}).dropped


def test_months_have_no_weekday(learnt):
    months = pd.period_range("2020-01", periods=40, freq="M").strftime("%b %Y").tolist()
    assert learnt({"x": months}).schema.categories == ["x (month)"]


PIECES = [*"0123456789", "12", "2024", "99", *"-/.:+ ,TZQWPdhms²٣", "Apr", "pm", "days", "UTC", "年", "\0"]


@settings(max_examples=500, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_read_or_refused(text):
    dates.short_years([text])
    for parse in (dates.parse_date, dates.parse_time, dates.parse_duration):
        try:
            found = parse(text, OPEN)
        except AmbiguousCell as error:
            assert "--" in str(error)
        else:
            assert found is None or not math.isinf(np.ravel(found)[0])


@given(st.datetimes(datetime(1000, 1, 1), datetime(9999, 1, 1)), st.integers(-720, 840))
def test_offsets_agree_with_the_standard_library(moment, minutes):
    text = f"{moment.isoformat()}{'-+'[minutes >= 0]}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    expected = pytest.approx(datetime.fromisoformat(text).timestamp() / 86_400, abs=1e-8)
    assert read({"x": [text]}).dates("x")[0] == expected
    assert np.subtract(*dates.parse_date(text, OPEN)) == expected
