"""Cells come back as what they were."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from oddsmith import InputError
from oddsmith.tables import batches, read
from oddsmith.tables.writers import write


def written(data, path):
    write(path, ((table, {"p": pa.array([0.5] * len(table))}) for table in batches(data)))
    return path


def cells(data, tmp_path):
    sheet = openpyxl.load_workbook(written(data, tmp_path / "out.xlsx")).active
    return {column[0]: list(column[1:]) for column in sheet.iter_cols(values_only=True)}


def test_a_delimited_file_s_amounts_are_numbers_in_a_workbook_and_its_codes_are_text(saved, tmp_path):
    text = "amount;zip;code;card;note\n1.234,5;00501;12E3;4111111111111111;=1+1\nNA;90210;7;12;5\n"
    assert cells(saved(text), tmp_path) == {
        "amount": [1234.5, "NA"],
        "zip": ["00501", "90210"],
        "code": ["12E3", "7"],
        "card": ["4111111111111111", 12],
        "note": ["=1+1", "5"],
        "p": [0.5, 0.5],
    }


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (Decimal("12.50"), 12.5),
        (Decimal("12345678901234567890"), "12345678901234567890"),
        (date(1899, 12, 31), "1899-12-31"),
        (datetime(1900, 2, 1, 12), "1900-02-01 12:00:00"),
        (datetime(9999, 12, 31), datetime(9999, 12, 31)),
        (datetime(2024, 1, 15, 9, tzinfo=ZoneInfo("Asia/Tokyo")), "2024-01-15 09:00:00+0900"),
        (timedelta(hours=-1), "-1 days +23:00:00"),
        (time(14, 5), time(14, 5)),
        (True, True),
    ],
)
def test_a_workbook_holds_as_text_only_what_a_cell_cannot(tmp_path, value, cell):
    assert cells(pa.table({"a": [value]}), tmp_path)["a"] == [cell]


def test_delimited_text_spells_what_has_no_plain_form(tmp_path):
    table = pa.table(
        {
            "decimal": pa.array([Decimal(0)], pa.decimal128(38, 10)),
            "wait": pa.array([timedelta(days=1, hours=2)], pa.duration("ns")),
            "logits": [[0.5, -1.0]],
        }
    )
    text = written(table, tmp_path / "out.csv").read_text()
    assert text == 'decimal,wait,logits,p\n0,1 days 02:00:00,"[0.5, -1.0]",0.5\n'


def test_lists_and_records_are_whole_again(saved, tmp_path):
    row = {"user": {"age": 3}, "logits": [0.5, -1.5]}
    source = saved(json.dumps(row), "a.jsonl")
    assert json.loads(written(source, tmp_path / "out.jsonl").read_text()) == row | {"p": 0.5}
    assert list(pd.read_parquet(written(source, tmp_path / "out.parquet"))) == ["user", "logits", "p"]


def test_parquet_keeps_its_index_and_categories(tmp_path):
    frame = pd.DataFrame({"grade": pd.Categorical([1, 2])}, index=pd.Index([7, 3], name="applicant"))
    frame.to_parquet(source := tmp_path / "a.parquet")
    table = read(output := written(source, tmp_path / "out.parquet"))
    assert (table.index, table.categorical) == ({"applicant"}, {"grade"})
    assert pd.read_parquet(output).index.equals(frame.index)


@pytest.mark.parametrize("text", ['"a" "b"\n"7" 1 "x"\n', "a,a\n1,2\n"])
def test_a_header_comes_back_as_it_was(saved, tmp_path, text):
    separator = " " if '"' in text else ","
    header, row = text.splitlines()
    output = written(saved(text, "a.txt"), tmp_path / "out.txt")
    assert output.read_text() == f"{header}{separator}p\n{row}{separator}0.5\n"


@pytest.mark.parametrize("name", ["out.npy", "out.sav", "out.csv.zip", "out.xls"])
def test_a_format_that_is_not_written_is_refused(saved, tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        written(saved("a,b\n1,2\n"), tmp_path / name)
