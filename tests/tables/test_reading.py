import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith import InputError
from oddsmith.tables import ReadOptions, batches, read
from oddsmith.tables.readers import header

CLEAN = "amount,opened,risk\n1234.5,2024-01-15,bad\n,2024-03-02,good\n-7.25,2023-11-30,good\n"
COLUMNS = {
    "amount": [1234.5, None, -7.25],
    "opened": [date(2024, 1, 15), date(2024, 3, 2), date(2023, 11, 30)],
    "risk": ["bad", "good", "good"],
}
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces around quotes": CLEAN.replace(",bad", ', "bad" '),
    "row names from R": '"amount" "opened" "risk"\n"1" 1234.5 2024-01-15 "bad"\n"2" NA 2024-03-02 "good"\n'
    '"7" -7.25 2023-11-30 "good"\n',
    "the header again": CLEAN.replace("bad\n", "bad\namount,opened,risk\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "title": "Loans, by date\n\n" + CLEAN,
    "title in a spreadsheet's export": '"Loans\nof 2024",,\n,,\n' + CLEAN,
    "empty rows": CLEAN.replace("bad\n", "bad\n\n  \n,,\n") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("d\n", "d,\n"),
    "case and spaces": CLEAN.replace("amount", " Amount")
    .replace("risk", "RISK ")
    .replace("30,good", "30,good "),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-7.25", "($7.25)"),
    "words for empty": CLEAN.replace("\n,", "\nN/A,"),
    "day first": "amount,opened,risk\n1234.5,15/01/2024,bad\n?,02/03/2024,good\n-7.25,30/11/2023,good\n",
}


def assert_clean(table):
    np.testing.assert_array_equal(table.numbers("amount", allow_empty=True), [1234.5, np.nan, -7.25])
    assert table.times("opened").tolist() == [19737, 19784, 19691]
    assert table.labels("risk").tolist() == COLUMNS["risk"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(saved, form):
    assert_clean(read(saved(SAVED[form])))


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes().astype({"risk": "category"}),
        lambda columns: pl.DataFrame(columns).cast({"risk": pl.Categorical}),
        lambda columns: pl.DataFrame(columns).to_dicts(),
        lambda columns: pd.DataFrame(columns | {"amount": [1234.5, pd.NA, "-7.25"]}),
    ],
)
def test_frames_read_as_files_do(make):
    assert_clean(read(make(COLUMNS)))


def test_gzip_parquet_folders_and_globs(saved, tmp_path):
    assert_clean(read(saved(gzip.compress(CLEAN.encode()), "table.CSV.GZ")))
    (folder := tmp_path / "parts").mkdir()
    pl.DataFrame(COLUMNS)[:2].write_parquet(folder / "0.parquet")
    pl.DataFrame(COLUMNS)[2:, ::-1].write_parquet(folder / "1.parquet")
    assert_clean(read(folder))
    assert_clean(read(f"{folder}/*.parquet"))
    pl.DataFrame({"amount": [1.0]}).write_parquet(folder / "2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet has 'opened', 'risk'"):
        read(folder)


@pytest.mark.parametrize("name", ["it's; --.csv", "loans[1].csv", "loans*.csv", "risk=x.csv"])
def test_a_file_name_is_only_a_name(saved, name):
    saved("other\n1\n", "loans1.csv")
    assert_clean(read(saved(CLEAN, name)))


def test_the_sheet_is_the_one_with_the_wanted_column(tmp_path):
    rows = [["Loans"], [], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
    rows[4] = ("N/A", *rows[4][1:])
    path = workbook(tmp_path / "book.xlsx", notes=[["Read me"]], loans=rows)
    assert_clean(read(path, wanted=["risk"]))
    assert_clean(read(path, ReadOptions(sheet="Loans")))
    with pytest.raises(InputError, match=r"'notes', 'loans'.*--sheet"):
        read(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_stated_and_not_guessed(saved, encoding):
    path = saved("city,price\nKöln,5 €\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, ReadOptions(encoding=encoding)).texts("city") == ["Köln"]


def test_files_without_a_header(saved):
    path = saved(CLEAN.partition("\n")[2])
    assert_clean(read(path, ReadOptions(names=list(COLUMNS))))
    assert read(path, ReadOptions(header=False)).names == ["column1", "column2", "column3"]
    with pytest.raises(InputError, match="--no-header"):
        read(path).find("risk")


def test_ambiguous_notation_is_settled_by_other_cells_or_an_option(saved):
    for text, mark, value in [('a,b\n"1,234",x\n', ".", 1234), ("a;b\n1.234;x\n", ",", 1234)]:
        with pytest.raises(InputError, match=r"Row 1 of column 'a'.*--decimal"):
            read(saved(text)).numbers("a")
        assert read(saved(text), ReadOptions(decimal=mark)).numbers("a") == [value]
    assert read(saved("a;b\n1.234;0,5\n")).numbers("a") == [1234]
    assert read(saved("a;b\n1.234;0.5\n")).numbers("a") == [1.234]
    with pytest.raises(InputError, match="--decimal"):
        read({"a": ["1.234", "1.234,5"]}).numbers("a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "has no rows"),
        ("a,a\na,a", "has no rows"),
        ("A11,4,4\nA12,2,3\n", "has 4 twice.*--no-header"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 .* only 2 of 3 cells"),
        ("a,b\n1,2\n1,2\n3,4,5\n", "Line 4 .* more than 2 cells"),
        ('a,b\n1,"x\n2,y\n', "Line 2 .* unclosed quote"),
        ("a,b\n1,2\ninf,2\n", "Row 2 of column 'a' .* infinite"),
        ("a,b\n1,2\n1O,2\n", "Row 2 of column 'a' .* '1O', which is not a number"),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out")
def test_bad_files_are_refused_with_the_place(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content)).numbers("a")


@pytest.mark.parametrize("name", ["cut.csv.gz", "cut.parquet", "cut.xlsx", "cut.svm"])
def test_a_cut_off_file_is_refused(saved, name):
    with pytest.raises(InputError, match=name):
        read(saved(gzip.compress(CLEAN.encode())[:-12], name))


def test_rows_are_counted_across_batches(saved):
    parts = list(batches(saved("a,b\n" + "1,2\n" * 4999 + "x,2\n"), ReadOptions(batch_cells=4000)))
    assert len(parts) > 1
    with pytest.raises(InputError, match="Row 5,000 of"):
        parts[-1].numbers("a")


def test_too_many_columns_are_refused(saved):
    with pytest.raises(InputError, match="limit is 20,000"):
        read(saved(",".join(f"c{i}" for i in range(header.MAX_COLUMNS + 1)) + "\n"))


def test_patterns_select_columns_in_the_table_s_order():
    table = read({"logit_2": [1], "y": [0], "logit_10": [2], "a,b": [3]})
    assert table.select("LOGIT_*, y") == ["logit_2", "logit_10", "y"]
    assert table.select("a,b") == ["a,b"]
    assert table.matrix("logit_*").tolist() == [[1, 2]]
    with pytest.raises(InputError, match="Did you mean 'logit_2'"):
        table.select("logt_2")


def test_svmlight(saved):
    table = read(saved("# note\n+1 qid:3 1:0.5 7:-2e1 # why\n-1\n", "table.svm"))
    assert table.labels("label").tolist() == [1, -1]
    assert table.sparse.toarray().tolist() == [[0, 0.5, 0, 0, 0, 0, 0, -20], [0] * 8]
    with pytest.raises(InputError, match="Line 2"):
        read(saved("1 1:1\n1 2:\n", "table.svm"))


@settings(max_examples=80)
@given(st.text('a1,;\t" \r\n:\0é', max_size=30), st.sampled_from(["csv", "tsv", "svm"]))
def test_any_file_is_a_table_or_is_refused(tmp_path_factory, content, kind):
    (path := tmp_path_factory.getbasetemp() / f"fuzz.{kind}").write_bytes(content.encode())
    try:
        table = read(path)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert {len(column) for column in table.columns.values()} == {len(table)}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("text/sms_spam.tsv", (5574, 2)),
        ("tables/german_credit.data", (1000, 21)),
        ("tables/adult_test.csv.gz", (16281, 15)),
        ("tables/mammography.csv", (11183, 7)),
        ("tables/satimage_test.data.gz", (2000, 37)),
    ],
)
def test_untidied_public_files_have_their_published_shape(data, name, shape):
    table = read(data / name, ReadOptions(header=False))
    assert (len(table), len(table.names)) == shape
