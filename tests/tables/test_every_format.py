"""One mixed table gives the same model and predictions, whatever holds it and however often it is scored."""

from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.tables import read


def mixed_table(seed, rows=240):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(6, 1, rows).round(2),
            "count": random.poisson(4, rows),
            "region": random.choice(["north", 'the "east"', "süd, west", "a\nb"], rows),
            "postcode": random.choice(["00501", "02134", "90210"], rows),
            "owner": random.random(rows) < 0.5,
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), "s"),
        }
    )
    log_odds = np.log(frame.amount) - 7 + frame.owner + (frame.postcode == "00501") + frame["count"] / 4
    log_odds += (frame.region == "north") - (frame.opened.dt.year > 2021) * 1.5
    frame["risk"] = np.where(random.logistic(size=rows) < log_odds, "bad", "good")
    frame.loc[random.random(rows) < 0.1, "amount"] = np.nan
    frame.loc[random.random(rows) < 0.1, "region"] = None
    return frame


def save_npz(frame, path):
    text = {name: frame[name].fillna("").to_numpy(str) for name in ("region", "postcode", "risk")}
    np.savez(path, **{name: text.get(name, frame[name].to_numpy()) for name in frame})


def save_as_spark_would(frame, path):
    table = pa.Table.from_pandas(frame).replace_schema_metadata()
    amounts = [None if np.isnan(amount) else Decimal(str(amount)) for amount in frame.amount]
    table = table.set_column(0, "amount", pa.array(amounts, pa.decimal128(38, 10)))
    table = table.set_column(2, "region", table["region"].cast(pa.binary()))
    path.mkdir()
    for start in (0, 100, 200):
        pq.write_table(table[start : start + 100], path / f"{start}.parquet", flavor="spark")


FILES = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig"
    ),
    "a.parquet": lambda frame, path: frame.set_index(frame.index[::-1] ** 2).to_parquet(path),
    "spark": save_as_spark_would,
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso"),
    "a.npz": save_npz,
}
FRAMES = {
    "nullable pandas": lambda frame: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "Polars": pl.from_pandas,
    "lazy Polars": lambda frame: pl.from_pandas(frame).cast({"count": pl.Int128}).lazy(),
    "Arrow": pa.Table.from_pandas,
    "DuckDB": lambda frame: duckdb.from_arrow(pa.Table.from_pandas(frame)),
    "dict of series": dict,
    "list of dicts": lambda frame: pl.from_pandas(frame).to_dicts(),
    "record array": lambda frame: frame.to_records(index=False),
}


def fit(data):
    return oddsmith.fit(data, "risk", positive="bad", model="linear", report=False)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    frame, folder = mixed_table(seed=0), tmp_path_factory.mktemp("formats")
    (model := fit(frame)).save(folder / "model.json")
    assert set(model.inputs) == set(frame) - {"risk"}
    for name, save in FILES.items():
        save(frame, folder / name)
    return frame, folder, model, model.predict_proba(frame)


@pytest.mark.parametrize("holder", [*FILES, *FRAMES])
def test_every_holder_gives_the_same_model_and_predictions(case, holder):
    frame, folder, model, expected = case
    data = folder / holder if holder in FILES else FRAMES[holder](frame)
    assert_allclose(model.predict_proba(data), expected, atol=1e-9)
    assert_allclose(fit(data).predict_proba(frame), expected, atol=1e-6)


@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "out.parquet", "out.xlsx", "out.jsonl"])
@pytest.mark.parametrize("source", ["german.csv", "a.parquet", "spark", "a.xlsx", "a.jsonl"])
def test_what_predict_writes_is_scored_the_same_again(case, run, tmp_path, source, output):
    _, folder, model, expected = case
    assert run("predict", folder / "model.json", folder / source, "-o", tmp_path / output).code == 0
    assert_allclose(read(tmp_path / output).numbers("probability"), expected[:, 1], atol=1e-9)
    assert_allclose(model.predict_proba(tmp_path / output), expected, atol=1e-9)


@pytest.fixture(scope="module")
def clocks(tmp_path_factory):
    """Columns that each format has its own way to write: zoned times, durations and times of day."""
    random, folder = np.random.default_rng(2), tmp_path_factory.mktemp("clocks")
    seconds = random.integers(0, 400 * 86_400, (3, 400)).astype("timedelta64[s]")
    frame = pd.DataFrame(
        {
            "paid": (pd.Timestamp("2024-01-01", tz="UTC") + pd.Series(seconds[0])).dt.tz_convert(
                "US/Eastern"
            ),
            "wait": pd.Series(seconds[1]) // 100 - pd.Timedelta(hours=5),
            "called": (pd.Timestamp("2024-01-01") + pd.Series(seconds[2])).dt.time,
        }
    )
    log_odds = 2.0 * (frame.paid.dt.hour < 7) + frame.wait.dt.days - [at.hour / 8 for at in frame.called]
    frame["risk"] = np.where(random.logistic(size=400) < log_odds, "bad", "good")
    (model := fit(frame)).save(folder / "model.json")
    frame.to_parquet(folder / "a.parquet")
    assert set(model.inputs) == {"paid", "wait", "called"}
    return folder, model, model.predict_proba(frame)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx", "out.jsonl"])
def test_times_that_predict_writes_are_scored_the_same_again(clocks, run, tmp_path, output):
    folder, model, expected = clocks
    assert run("predict", folder / "model.json", folder / "a.parquet", "-o", tmp_path / output).code == 0
    assert_allclose(model.predict_proba(tmp_path / output), expected, atol=1e-6)
