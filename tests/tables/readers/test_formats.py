"""What each format declares about its columns, and the files that belong to a table."""

import bz2
import gzip
import io
import json
import pickle
import zipfile
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import oddsmith
from oddsmith import InputError
from oddsmith.errors import InputWarning
from oddsmith.tables import ReadOptions, read
from oddsmith.tables.source import Source

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RANDOM.normal(size=200).round(3)})
FRAME["y"] = (RANDOM.logistic(size=200) < FRAME.x).astype(int)
LOGITS = RANDOM.normal(size=(200, 3)).round(3)
LABELS = (LOGITS + RANDOM.gumbel(size=(200, 3))).argmax(axis=1)


def fit(data, target="y", **options):
    return oddsmith.fit(data, target, model="linear", report=False, **options)


# Indexes, categories and other types


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(RANDOM.integers(50, size=200)),
        pd.Index(RANDOM.normal(size=200), name="applicant"),
        pd.MultiIndex.from_arrays([np.arange(200) % 3, np.arange(200) % 7], names=["branch", None]),
    ],
)
def test_a_stored_index_is_no_feature(tmp_path, index):
    FRAME.set_index(index).to_parquet(path := tmp_path / "table.parquet")
    for data in (path, pq.read_table(path)):
        assert fit(data).inputs == ["x"]
    assert "__index_level_0__" not in fit(pl.read_parquet(path)).inputs


def test_files_of_one_table_need_not_all_store_an_index(tmp_path):
    FRAME.iloc[[5, 3, 9]].to_parquet(tmp_path / "0.parquet")
    FRAME.to_parquet(tmp_path / "1.parquet")
    FRAME.iloc[[8, 1, 2]].to_parquet(tmp_path / "2.parquet")
    assert len(read(tmp_path)) == 206
    assert fit(tmp_path).inputs == ["x"]


def test_categories_of_numbers_are_declared_wherever_they_come_from(tmp_path):
    frame = pd.DataFrame({"grade": pd.Categorical([1, 2, 3]), "x": [1, 2, 3]})
    frame.to_parquet(tmp_path / "table.parquet")
    for data in (frame, dict(frame), pa.table(frame), tmp_path / "table.parquet"):
        assert read(data).categorical == {"grade"}


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        (pa.array([b"north", "süd".encode()]), ["north", "süd"]),
        (pa.array([b"no", b"so"], pa.binary(2)), ["no", "so"]),
        (np.array([b"north", b"so"]), ["north", "so"]),
        (pl.Series([b"north", None]), ["north", ""]),
        (pa.array([Decimal(0), Decimal("100.50")], pa.decimal128(38, 10)), ["0", "100.5"]),
        (np.ma.array([1.5, -9999], mask=[False, True]), ["1.5", ""]),
        (np.ma.array(["a", "b"], mask=[True, False]), ["", "b"]),
        (pl.Series([1, 2**100], dtype=pl.Int128), ["1", str(2**100)]),
        (pl.Series([1, None], dtype=pl.UInt128), ["1", ""]),
        (pl.Series(["a", 2], dtype=pl.Object), ["a", "2"]),
    ],
)
def test_cells_are_handed_over_as_what_they_mean(column, texts):
    assert read({"a": column}).texts("a") == texts
    if isinstance(column, pl.Series):
        assert read(pl.LazyFrame({"a": column, "b": [1, 2]})).texts("a") == texts


def test_a_masked_matrix_has_empty_cells():
    table = read(np.ma.masked_equal([[1, -9], [3, 4]], -9))
    assert table.block is None
    np.testing.assert_array_equal(table.numbers("column2", allow_empty=True), [np.nan, 4])


def test_a_decimal_is_the_nearest_float():
    column = pa.array([Decimal("1234.1234567891")], pa.decimal128(38, 10))
    assert read({"a": column}).numbers("a").tolist() == [1234.1234567891]


def test_int96_times_reach_past_nanoseconds(tmp_path):
    times = [datetime(9999, 12, 31), datetime(1, 1, 2), datetime(2600, 5, 4, 3, 2, 1)]
    pq.write_table(pa.table({"a": times}), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "t.parquet").columns["a"].to_pylist() == times


# Repeated headers


@pytest.mark.parametrize("kind", ["csv", "xlsx", "frame"])
def test_a_repeated_header_matters_only_where_it_is_named_and_its_columns_differ(tmp_path, kind):
    frame = FRAME.assign(p=1 / (1 + np.exp(-FRAME.x)), q=0.5, r=0.25)[["x", "y", "x", "y", "p", "q", "r"]]
    frame.columns = ["x", "y", "x", "y", "p", "q", "q"]
    data = frame if kind == "frame" else tmp_path / f"table.{kind}"
    if kind != "frame":
        (frame.to_csv if kind == "csv" else frame.to_excel)(data, index=False)
    assert read(data).names == ["x", "y", "x.1", "y.1", "p", "q", "q.1"]
    assert fit(data, drop="p,q").inputs == ["x"]
    assert oddsmith.audit(data=data, y="y", prob="p").to_dict()["rows"] == 200
    for named in ({"y": "y", "prob": "q"}, {"y": "q", "prob": "p"}):
        with pytest.raises(InputError, match="two columns called 'q', and they differ"):
            oddsmith.audit(data=data, **named)


# Folders and sheets


@pytest.mark.parametrize("scratch", ["_temporary/0", ".ipynb_checkpoints", "year=1/.spark-staging"])
def test_a_folder_s_scratch_files_are_not_rows(tmp_path, scratch):
    for place in ("_id=1", f"_id=1/{scratch}"):
        (tmp_path / "_mine" / place).mkdir(parents=True)
        FRAME.to_parquet(tmp_path / "_mine" / place / "part-0.parquet")
    (tmp_path / "_mine/_id=1/_SUCCESS").touch()
    for name in ("_mine", "_mine/**/*.parquet", "_mine/_id=1/*"):
        assert len(read(f"{tmp_path}/{name}")) == 200


def test_a_table_with_a_log_is_refused_by_name(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    FRAME.to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta Lake"):
        read(tmp_path)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, [["x", "outcome"], [1, 1]]), (book.create_sheet("old"), [["y"], [2]])):
        for row in rows:
            sheet.append(row)
    book["old"].sheet_state = state
    book.save(path := tmp_path / "book.xlsx")
    assert read(path, wanted=["y"]).names == ["x", "outcome"]
    assert read(path, ReadOptions(sheet="old")).names == ["y"]


# What people who train networks save


def _records(labels):
    return [
        {"label": label, "logits": row} for label, row in zip(labels.tolist(), LOGITS.tolist(), strict=True)
    ]


OUTPUTS = {
    "a.jsonl": lambda path, y: path.write_text("\n".join(map(json.dumps, _records(y)))),
    "a.json": lambda path, y: path.write_text("\ufeff" + json.dumps(_records(y), indent=1), "utf-8"),
    "a.parquet": lambda path, y: pd.DataFrame(_records(y)).to_parquet(path),
    "a.csv": lambda path, y: pd.DataFrame(_records(y)).to_csv(path),
    "b.csv": lambda path, y: pd.DataFrame({"label": list(y), "logits": list(LOGITS)}).to_csv(path),
    "a.npz": lambda path, y: np.savez_compressed(path, label=y, logits=LOGITS),
}


@pytest.mark.parametrize("labels", [LABELS, np.eye(3, dtype=int)[LABELS]], ids=["places", "one-hot"])
@pytest.mark.parametrize("name", OUTPUTS)
def test_a_list_of_logits_is_a_column_for_each_class(tmp_path, name, labels):
    OUTPUTS[name](tmp_path / name, labels)
    table = read(tmp_path / name, wanted=["label"])
    np.testing.assert_array_equal(table.matrix("logits"), LOGITS)
    np.testing.assert_array_equal(table.labels("label"), LABELS)
    source = Source.of(tmp_path / name, ReadOptions(batch_cells=1), ["label"], None)
    np.testing.assert_array_equal(source.read(["label", "logits_2"]).numbers("logits_2"), LOGITS[:, 2])


def test_audit_takes_the_name_of_a_column_of_lists():
    listed = oddsmith.audit(data=pd.DataFrame(_records(LABELS)), y="label", logits="logits").to_dict()
    assert listed["metrics"] == oddsmith.audit(y=LABELS, logits=LOGITS).to_dict()["metrics"]


def test_a_list_of_another_length_is_a_slip_unless_lengths_differ_as_a_rule():
    assert read({"tokens": [[1], [1, 2], [1, 2, 3]]}).names == ["tokens"]
    with pytest.raises(InputError, match=r"Row 201 of column 'logits'.* 2 numbers, and other rows 3"):
        read({"logits": [*LOGITS.tolist(), [0.0, 1.0]]})


def test_json_keeps_its_text_and_finds_keys_that_come_late(saved):
    first = '{"at": "2024-01-15T09:00:00+09:00", "zip": "00501", "user": {"age": 3}, "x": NaN}\n'
    table = read(saved(first * 30_000 + '{"late": true, "x": 2}\n', "a.jsonl"))
    assert table.names == ["at", "zip", "user.age", "x", "late"]
    assert (table.texts("at")[0], table.texts("zip")[0]) == ("2024-01-15T09:00:00+09:00", "00501")
    with pytest.raises(InputError, match=r"Line 3 of .*a\.jsonl is not a whole JSON object"):
        read(saved(first * 2 + first[:30], "a.jsonl"))


def test_numpy_files(tmp_path):
    np.save(path := tmp_path / "a.npy", LOGITS)
    np.testing.assert_array_equal(read(path, ReadOptions(batch_cells=1)).matrix("column*"), LOGITS)
    assert read(path, ReadOptions(names=["a", "b", "c"])).names == ["a", "b", "c"]
    np.save(path, np.array([{}, {}]))
    with pytest.raises(InputError, match="could run code"):
        read(path)
    np.savez(path := tmp_path / "a.npz", y=LABELS, p=LOGITS[:, 0], classes=["a", "b", "c"])
    with pytest.warns(InputWarning, match="'classes'"):
        assert read(path).names == ["y", "p"]
    sparse.save_npz(path, sparse.csr_array(LOGITS))
    np.testing.assert_array_equal(read(path).sparse.toarray(), LOGITS)


def _written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def _zipped(stream):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("table.csv", "a,b\n1,2\n")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sas7bdat", b"\0" * 12 + b"\xc2\xea\x81\x60", "SAS"),
        ("a.sav", b"$FL2@(#) IBM SPSS", "SPSS"),
        ("a.dta", _written(lambda stream: FRAME.to_stata(stream, version=118)), "Stata"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\x03"), "R data"),
        ("a.feather", _written(FRAME.to_feather), "Feather"),
        ("a.pkl", pickle.dumps([1]), "pickle"),
        ("a.csv.bz2", bz2.compress(b"a,b\n1,2\n"), "bzip2"),
        ("a.zip", _written(_zipped), "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name_whatever_the_file_is_called(saved, name, content, message):
    for called in (name, "export.csv"):
        with pytest.raises(InputError, match=message):
            read(saved(content, called))


# svmlight


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_file_and_scikit_learn_s_matrix_of_it_are_the_same_rows(tmp_path, zero_based):
    dump_svmlight_file(LOGITS, LABELS > 0, path := str(tmp_path / "a.svm"), zero_based=zero_based)
    matrix, y = load_svmlight_file(path)
    of_file, of_matrix = fit(path, None), fit(matrix, y)
    np.testing.assert_allclose(of_file.predict_proba(matrix), of_file.predict_proba(path))
    stated = read(path, ReadOptions(first_index=None if zero_based else 1))
    np.testing.assert_allclose(of_matrix.predict_proba(stated), of_matrix.predict_proba(matrix))
    if not zero_based:
        with pytest.raises(InputError, match="--first-index"):
            of_matrix.predict_proba(path)
        with pytest.raises(InputError, match="n_features=3"):
            of_file.predict_proba(matrix[:, :2])


# Fuzzing

SEEDS = {
    "csv": b'name,v,y\n-,kg,\na,"[1, 2]",1\n"b\nc","[3, 4]",0\nd,,1\ne,"[5,6]",0\n,,\nTotal,,2\n',
    "jsonl": b'{"a": 1, "v": [1, 2], "r": {"b": "x"}}\n{"a": "2", "v": [3, 4.5], "r": null}\n',
    "npy": _written(lambda stream: np.save(stream, LOGITS[:2])),
    "npz": _written(lambda stream: np.savez(stream, v=LOGITS[:2], y=LABELS[:2])),
    "parquet": _written(FRAME[:3].set_index("x").to_parquet),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SEEDS)
@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 2), st.binary(max_size=2)), max_size=3))
def test_a_mangled_file_is_a_table_or_is_refused(tmp_path_factory, kind, edits):
    content = SEEDS[kind]
    for share, removed, added in edits:
        place = int(share * len(content))
        content = content[:place] + added + content[place + removed :]
    (path := tmp_path_factory.getbasetemp() / f"mangled.{kind}").write_bytes(content)
    try:
        table = read(path, wanted=["y"])
    except InputError as error:
        assert path.name in str(error)
    else:
        assert {len(column) for column in table.columns.values()} == {len(table)}
