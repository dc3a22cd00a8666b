"""Estimators and functions on Dask collections, on a cluster of our own."""

import socket
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import oddsmith
from oddsmith import DecisionClassifier, InputError, KernelClassifier, LinearClassifier
from oddsmith.design.cluster import Cluster

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")


def assert_same_fit(fitted, expected):
    assert fitted.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-6)
    assert fitted.classes_.tolist() == expected.classes_.tolist()


@pytest.mark.parametrize(
    "estimator",
    [
        LinearClassifier(),
        LinearClassifier(loss="log(1 + exp(-2 * u))", l1_ratio=0.5),
        LinearClassifier(C="auto"),
    ],
    ids=["ridge", "formula", "auto"],
)
def test_arrays_sorted_by_class_on_a_cluster(client, rows, estimator):
    order = np.argsort(rows[1])
    x, y, weight = rows[0][order], rows[1][order], rows[3][order]
    chunked = da.from_array(x, ((2500, 0, 3500), (4, 2))), da.from_array(y, 1700), weight
    fitted = clone(estimator).fit(*chunked)
    assert_same_fit(fitted, clone(estimator).set_params(C=fitted.C_).fit(x, y, weight))
    assert 0.3 < fitted.C_ / clone(estimator).fit(x, y, weight).C_ < 3


def test_frames_with_text_labels_and_lazy_answers(rows, tmp_path):
    frame = pd.DataFrame(rows[0], columns=list("abcdef")).assign(y=np.array(["low", "mid", "high"])[rows[2]])
    dd.from_pandas(frame, npartitions=20).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    x, y = frame.drop(columns="y"), frame["y"]
    fitted = LinearClassifier().fit(lazy.drop(columns="y"), lazy["y"])
    assert_same_fit(fitted, LinearClassifier().fit(x, y))
    assert list(fitted.feature_names_in_) == list("abcdef")
    for method in (fitted.predict_proba, fitted.decision_function):
        answer = method(lazy[list("fedcba")])
        assert isinstance(answer, da.Array)
        np.testing.assert_allclose(answer.compute(), method(x))
    assert fitted.predict(lazy[list("abcdef")]).compute().tolist() == fitted.predict(x).tolist()


def test_kernels_and_decisions(client, rows):
    x, y = rows[0][:300], rows[1][:300]
    chunked = da.from_array(x, (110, -1))
    assert_same_fit(KernelClassifier().fit(chunked, y), KernelClassifier().fit(x, y))
    deciding = DecisionClassifier(LinearClassifier(), cost_miss=5)
    expected = clone(deciding).fit(x, y).predict(x)
    np.testing.assert_array_equal(deciding.fit(chunked, y).predict(chunked).compute(), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, y[:-1]), "6,000 rows but y has 5,999"),
        (lambda x, y: (x, y * 0), "only one class"),
        (lambda x, y: (x, x[:, 0]), "measurements"),
        (lambda x, y: (da.where(x == x[-1, 2], np.nan, x), y), "Column 2 of X contains NaN"),
    ],
)
def test_bad_rows_are_refused(rows, change, message):
    with pytest.raises(InputError, match=message):
        LinearClassifier().fit(*change(da.from_array(rows[0], (2000, -1)), da.from_array(rows[1], 2000)))


def test_a_worker_that_stops_in_mid_fit_changes_nothing(start_cluster, rows, monkeypatch):
    x, y = da.from_array(rows[0], (500, -1)), da.from_array(rows[1], 500)
    with start_cluster() as own, own.get_client() as client:
        expected, total, passes, lost = LinearClassifier().fit(x, y), Cluster.total, [], []

        def interrupted(self, function):
            passes.append(function)
            if len(passes) == 5:
                held = client.has_what()
                worker = max(own.workers.values(), key=lambda worker: len(held[worker.address]))
                lost.extend(held[worker.address])
                own.sync(worker.close)  # with no handing over of its rows
            return total(self, function)

        monkeypatch.setattr(Cluster, "total", interrupted)
        fitted = LinearClassifier().fit(x, y)
        assert lost and len(passes) > 5 and len(client.nthreads()) == 1
    np.testing.assert_allclose(fitted.coef_, expected.coef_, rtol=1e-12)


def test_audit_and_calibrate_take_dask_collections(client, rows):
    prob, y = 1 / (1 + np.exp(-rows[0][:, 0])), rows[1]
    frame = pd.DataFrame({"y": y, "risk": prob, "side": np.where(rows[0][:, 1] > 0, "east", "west")})
    lazy = dd.from_pandas(frame, npartitions=3)
    expected = oddsmith.audit(y=frame["y"], prob=prob, by=frame[["side"]], cost_miss=3).to_dict()
    by_values = oddsmith.audit(y=lazy["y"], prob=da.from_array(prob, 2500), by=lazy[["side"]], cost_miss=3)
    by_names = oddsmith.audit(data=lazy, y="y", prob="risk", by="side", cost_miss=3)
    assert by_values.to_dict() == by_names.to_dict() == expected

    logits = rows[0][:, :3] + np.eye(3)[rows[2]] * 10
    fix = oddsmith.calibrate(y=rows[2], logits=da.from_array(logits, (2500, -1)), method="vector")
    same = oddsmith.calibrate(y=rows[2], logits=logits, method="vector")
    lazily = fix.predict(logits=da.from_array(logits, (2500, -1)))
    np.testing.assert_allclose(lazily.compute(), same.predict(logits=logits))
    fix = oddsmith.calibrate(y=lazy["y"], prob=lazy["risk"], method="platt")
    for values in (lazy["risk"], da.from_array(prob, 2500)):
        np.testing.assert_allclose(fix.predict(prob=values).compute(), fix.predict(prob=prob))


@pytest.fixture
def scores(tmp_path):
    (path := tmp_path / "scores.csv").write_text("y,p\n1,0.9\n0,0.2\n")
    return ["audit", path, "--target", "y", "--prob", "p", "--scheduler"]


def test_an_unreachable_scheduler_is_reported_with_the_remedy(run, scores, monkeypatch):
    monkeypatch.setattr("oddsmith.design.cluster.PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        result = run(*scores, address := f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert result.code == 2
    assert f"No Dask scheduler answers at {address}" in result.err


def test_a_missing_extra_is_reported_with_the_remedy(run, scores, cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run(*scores, cluster.scheduler_address)
    assert result.code == 2
    assert "pip install '.[dask]'" in result.err


def test_a_cluster_with_no_workers_is_reported_with_the_remedy(run, scores, start_cluster, monkeypatch):
    monkeypatch.setattr("oddsmith.design.cluster.PATIENCE", 1)
    with start_cluster(n_workers=0) as empty:
        result = run(*scores, empty.scheduler_address)
    assert result.code == 2
    assert "no workers. Start one: dask worker tcp://127.0.0.1" in result.err
