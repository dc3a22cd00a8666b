"""`fit` and `predict` on files that are past their memory budget, or on a cluster or a device."""

import errno
import json
import os
import re
import signal
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError, progress
from oddsmith.data.dataset import Dataset
from oddsmith.learners.fitting import fit_design
from oddsmith.tables import read
from oddsmith.tables.sampling import count_outcomes, draw
from oddsmith.tables.source import Source
from tests.learners.tables import regression_of

ROWS, SMALL = 30_000, "1MB"


@pytest.fixture(scope="module")
def frame():
    """Sorted by class. Only its last rows have the shop "new", an empty age, a vast amount or a coupon."""
    random = np.random.default_rng(0)
    age, amount = random.normal(40, 10, ROWS), random.lognormal(3, 1, ROWS)
    shop = random.choice(["north", "south", "east"], ROWS)
    score = ((age - 40) / 12) ** 2 + np.log(amount) / 2 + (shop == "east") - 4 + random.logistic(size=ROWS)
    columns = {"age": age, "amount": amount, "shop": shop, "coupon": 0, "y": (score > 0).astype(int)}
    frame = pd.DataFrame(columns | {"w": random.integers(3, size=ROWS)}).sort_values("y", ignore_index=True)
    frame.loc[ROWS - 4 :, "w"] = 1
    for row, (name, cell) in enumerate({"shop": "new", "age": np.nan, "amount": 1e6, "coupon": 1}.items()):
        frame.loc[ROWS - 1 - row, name] = cell
    return frame.assign(line=np.arange(ROWS))


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    frame.to_parquet(folder / "all.parquet", row_group_size=7000)
    frame.to_csv(folder / "all.csv", index=False)
    (folder / "parts").mkdir()
    for number, start in enumerate(range(0, ROWS, 11_000)):
        frame[start : start + 11_000].iloc[:, :: (-1) ** number].to_parquet(
            folder / f"parts/{number}.parquet"
        )
    return folder


def excess(model, frame, weight=None):
    """How far the objective is above that of the same columns and penalty fitted in memory, relatively."""
    weight = None if weight is None else frame[weight].to_numpy(float)
    rows = Dataset(model.record.encoder.encode(read(frame)), frame["y"].to_numpy(), 2, weight)
    component = max(model.record.predictor.members, key=lambda member: member.share).component
    columns, coef = regression_of(model.record.predictor.basis, component)
    design = rows.design(columns)
    scores = design.whole.scores(np.append(coef, component.intercept))
    ours = coef @ coef / 2 + component.C * rows.evidence @ np.logaddexp(0, (1 - 2 * rows.labels) * scores)
    return ours / fit_design(design, C=component.C, tolerance=1e-10).solution.objective - 1


@pytest.mark.parametrize(
    ("name", "memory", "weight"),
    [("all.parquet", SMALL, None), ("all.csv", "6MB", "w"), ("parts", "3MB", None)],
)
def test_a_streamed_fit_has_the_encoding_and_the_optimum_of_all_rows(frame, folder, name, memory, weight):
    options = {"model": "linear", "report": False, "weight": weight}
    model = oddsmith.fit(folder / name, "y", memory=memory, **options)
    whole = oddsmith.fit(frame, "y", **options)
    assert "a random sample of" in model.notes()[-1] and model.record.rows == whole.record.rows
    assert abs(excess(model, frame, weight)) < 1e-6
    assert model.policy.shares == pytest.approx(whole.policy.shares)

    def facts(encoder):
        numbers = [(one.name, one.low, one.high, one.empty > 0) for one in encoder.numbers]
        return numbers, [one.levels for one in encoder.categories]

    streamed, held = facts(model.record.encoder), facts(whole.record.encoder)
    assert streamed == (held[0][: len(streamed[0])], held[1])
    assert model.inputs == [
        "age",
        "amount",
        "coupon",
        *["w"] * (not weight),
        "shop",
    ]
    assert model.record.encoder.categories[0].rare == 1
    assert model.warnings(frame[-1:]) == ["rare, unseen or empty category in shop"]


def test_the_model_agrees_with_an_independent_solver(frame, tmp_path):
    statsmodels = pytest.importorskip("statsmodels.api")
    tame = frame[["age", "shop", "y"]][:-4]
    tame.to_parquet(path := tmp_path / "tame.parquet")
    columns = statsmodels.add_constant(pd.get_dummies(tame[["age", "shop"]], drop_first=True, dtype=float))
    expected = statsmodels.Logit(tame["y"], columns).fit(disp=False).predict(columns)
    model = oddsmith.fit(path, "y", model="linear", C=1e6, memory=SMALL, report=False)
    np.testing.assert_allclose(model.predict_proba(path)[:, 1], expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["additive", "kernel"])
def test_curves_and_kernels_are_fitted_to_every_row(frame, folder, kind):
    options = {"drop": "w", "memory": SMALL, "report": False}
    model = oddsmith.fit(folder / "all.parquet", "y", model=kind, **options)
    linear = oddsmith.fit(folder / "all.parquet", "y", model="linear", **options)
    assert abs(excess(model, frame)) < 1e-6
    prob = model.predict_proba(frame)
    log_loss = oddsmith.metrics.log_loss
    assert log_loss(frame["y"], prob[:, 1]) < log_loss(frame["y"], linear.predict_proba(frame)[:, 1]) - 0.03


def test_the_report_says_which_rows_it_is_of_and_progress_is_announced(folder, run, tmp_path):
    command = ["fit", folder / "all.parquet", "--target", "y", "--model", "linear", "-o", tmp_path / "m.json"]
    with progress.listening((heard := []).append):
        result = json.loads(run(*command, "--memory", SMALL, "--by", "shop", "--json").out)
    assert result["model"]["rows"] == ROWS and result["rows"] < ROWS / 5
    assert "fitted and judged a sample" in " ".join(result["notes"])
    assert "of the 30,000 rows" in (tmp_path / "m.html").read_text()
    assert f"Pass 2 over the table: {ROWS:,} rows" in heard
    tested = json.loads(run(*command, "--memory", SMALL, "--test", folder / "all.csv", "--json").out)
    assert "The test rows are a random sample" in " ".join(tested["notes"])


def test_a_partitioned_folder_with_a_rare_outcome_and_many_categories(tmp_path):
    """In a small sample the 4,000 codes mostly differ, as ids do, and 60 events would be four."""
    random = np.random.default_rng(1)
    columns = {
        "year": random.choice(["this", "last"], ROWS),
        "code": [f"k{code}" for code in random.integers(4000, size=ROWS)],
        "visit": [f"v{row}" for row in range(ROWS)],
        "y": (random.permutation(ROWS) < 60).astype(int),
    }
    (frame := pd.DataFrame(columns)).to_parquet(tmp_path, partition_cols=["year"])
    model = oddsmith.fit(tmp_path, "y", model="linear", memory=SMALL)
    common = (frame["code"].value_counts() >= 5).sum()
    assert model.dropped == {"visit": "an id"}
    assert [len(one.levels) for one in model.record.encoder.categories] == [common + 1, 2]
    assert abs(excess(model, frame)) < 1e-6
    assert model.audit.sample.events == 60
    assert model.audit.to_dict()["observed"] == pytest.approx(60 / ROWS, rel=0.1)


def test_outcomes_given_as_values_need_a_table_that_can_be_held(frame, folder):
    options = {"model": "linear", "report": False}
    assert oddsmith.fit(folder / "all.csv", frame["y"], memory="80MB", **options).record.rows == ROWS
    with pytest.raises(InputError, match="target must name one of its columns"):
        oddsmith.fit(folder / "all.csv", frame["y"], memory=SMALL, **options)


def test_a_file_within_the_budget_is_not_sampled(folder):
    options = {"model": "linear", "report": False}
    assert oddsmith.fit(folder / "all.csv", "y", memory="80MB", **options).record == (
        oddsmith.fit(folder / "all.csv", "y", **options).record
    )


def test_a_cluster_fits_and_predicts_as_one_machine_does(frame, folder, cluster, run, tmp_path):
    outputs = []
    for where in ([], ["--scheduler", cluster.scheduler_address]):
        model, options = tmp_path / f"{len(where)}.json", ["--memory", "3MB", *where]
        fitting = ["--target", "y", "--model", "linear", "--no-report", "-o", model]
        assert run("fit", folder / "parts", *fitting, *options).code == 0
        assert run("predict", model, folder / "parts", "-o", tmp_path / "out.parquet", *options).code == 0
        outputs.append(pd.read_parquet(tmp_path / "out.parquet"))
    pd.testing.assert_frame_equal(*outputs, rtol=1e-6)
    assert outputs[1]["line"].tolist() == list(range(ROWS))


def test_a_dask_frame_is_fitted_and_scored_where_it_is(frame, client):
    lazy = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=4)
    model = oddsmith.fit(lazy.drop(columns="y"), lazy["y"], model="linear", memory=SMALL, report=False)
    assert model.record.target == "y" and abs(excess(model, frame)) < 1e-6
    np.testing.assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(frame))


@pytest.mark.parametrize("memory", [SMALL, None])
def test_a_device_reaches_the_same_optimum(frame, folder, memory, device):
    model = oddsmith.fit(
        folder / "all.parquet", "y", model="linear", device=device, memory=memory, report=False
    )
    assert abs(excess(model, frame)) < 1e-6


def test_an_absent_device_or_extra_is_reported(frame, monkeypatch):
    pytest.importorskip("torch")
    with pytest.raises(InputError, match="cannot use the device 'cuda:99'"):
        oddsmith.fit(frame, "y", device="cuda:99")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install '\.\[torch\]'"):
        oddsmith.fit(frame, "y", device="cpu")


@pytest.fixture(scope="module")
def saved(frame, folder):
    oddsmith.fit(frame[::10], "y", model="linear", report=False).save(path := folder / "model.json")
    return path


@pytest.fixture(params=["fit", "predict"])
def failing(request, saved, run, tmp_path, monkeypatch):
    """Runs a command that must fail, and checks that it leaves no output and no temporary file."""
    (work := tmp_path / "work").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(work))

    def failing(data, *options):
        fit = ["fit", data, "--target", "y", "--model", "linear", "--no-report", "-o", work / "out.json"]
        predict = ["predict", saved, data, "-o", work / "out.csv"]
        result = run(*(fit if request.param == "fit" else predict), "--memory", SMALL, *options)
        assert not list(work.iterdir()) and not result.out and "Traceback" not in result.err
        return result

    return failing


def test_a_bad_row_late_in_the_file(failing, frame, tmp_path):
    bad = frame.astype({"amount": object})
    bad.loc[ROWS - 10, "amount"] = "lots"
    bad.to_csv(path := tmp_path / "bad.csv", index=False)
    result = failing(path)
    assert result.code == 2 and f"Row 29,991 of column 'amount' in {path} is 'lots'" in result.err


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_files_whose_columns_differ(failing, frame, tmp_path, kind):
    for name, part in {"a": frame, "b": frame.drop(columns="shop")}.items():
        getattr(part, f"to_{kind}")(tmp_path / f"{name}.{kind}", index=False)
    result = failing(tmp_path / f"*.{kind}")
    assert result.code == 2 and f"b.{kind} has 'shop'" in result.err


def test_a_full_disk(failing, frame, tmp_path):
    resource = pytest.importorskip("resource")
    frame.to_csv(path := tmp_path / "all.csv", index=False)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = failing(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.code == 2 and os.strerror(errno.EFBIG) in result.err and "Cannot " in result.err


def test_an_interruption(failing, frame, tmp_path, request):
    # A shell starts a background job with this signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def interrupt(activity):
        if activity.startswith(("Pass", "Scored")):
            signal.raise_signal(signal.SIGINT)

    frame.to_csv(path := tmp_path / "all.csv", index=False, encoding="utf-16")
    with progress.listening(interrupt):
        result = failing(path, "--encoding", "utf-16")
    assert result.code == 130 and "Interrupted" in result.err


def test_an_interruption_that_duckdb_catches_is_still_one(failing, tmp_path, monkeypatch):
    def interrupted(**settings):
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr("duckdb.connect", interrupted)
    (path := tmp_path / "all.jsonl").write_text('{"y": 1}')
    assert failing(path).code == 130


def test_partitions_with_one_file_name_draw_different_rows(tmp_path):
    for month in range(6):
        (tmp_path / f"month={month}").mkdir()
        rows = {"customer": np.arange(3000), "y": np.arange(3000) % 2}
        pd.DataFrame(rows).to_parquet(tmp_path / f"month={month}" / "part-0.parquet")
    source = Source.of(tmp_path, None, ["y"], SMALL)
    sample = draw(source, "y", count_outcomes(source, "y"), 1800, 0, lambda table: table).table
    assert len(set(sample.texts("customer"))) == pytest.approx(3000 * (1 - 0.9**6), rel=0.05)


def test_counts_too_large_to_spell_out_give_their_own_rates():
    counts = {"x": list("aabb"), "y": [0, 1, 0, 1], "n": [9e9, 1e9, 6e9, 4e9]}
    model = oddsmith.fit(counts, "y", count="n", model="linear", memory="5MB", report=False)
    np.testing.assert_allclose(model.predict_proba({"x": ["a", "b"]})[:, 1], [0.1, 0.4], atol=1e-4)
    assert model.record.rows == 2e10


def test_trees_say_how_many_rows_the_budget_gave_them(folder):
    model = oddsmith.fit(folder / "all.parquet", "y", model="trees", memory=SMALL, report=False)
    assert re.fullmatch(r"The trees learnt from 2,\d+ of the 30,000 rows\..*", model.notes()[-1])
