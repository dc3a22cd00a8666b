"""Outcomes and predictions in the forms in which people hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from oddsmith import InputError, audit, metrics
from oddsmith.arrays import softmax

PROB = [0.2, 0.7, 0.4, 0.9]
WITH_A_GAP = {
    "list": [0, 1, None, 1],
    "nan": np.array([0, 1, np.nan, 1]),
    "masked": np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]),
    "masked floats": np.ma.array([0.0, 1, 0, 1], mask=[0, 0, 1, 0]),
    "nullable": pd.array([0, 1, None, 1], "Int64"),
    "boolean": pd.Series([False, True, None, True], dtype="boolean"),
    "categorical": pd.Series([0, 1, None, 1], dtype="category"),
    "polars": pl.Series([False, True, None, True]),
    "arrow": pa.array([0, 1, None, 1]),
    "dictionary": pa.chunked_array([pa.array([0, 1, None, 1]).dictionary_encode()]),
}


@pytest.mark.parametrize("values", WITH_A_GAP.values(), ids=WITH_A_GAP)
def test_whatever_a_container_marks_as_missing_is_missing(values):
    found = audit(y=values, prob=PROB)
    assert (found.rows, found.sample.without_outcome) == (3, 1)
    assert found.metrics["brier"].value == pytest.approx((0.04 + 0.09 + 0.01) / 3)
    assert "1 row with no outcome yet" in repr(found)
    for call in (lambda: metrics.brier(values, PROB), lambda: metrics.brier([0, 1, 0, 1], values)):
        with pytest.raises(InputError, match="missing in row 3"):
            call()
    with pytest.raises(InputError, match="groups is missing in row 3"):
        audit(y=[0, 1, 0, 1], prob=PROB, groups=values)


def test_a_missing_date_is_an_empty_subgroup():
    days = np.array(["2020-01-01", "NaT"] * 10, "datetime64[D]")
    assert [group.name for group in audit(y=[0, 1] * 10, prob=[0.5] * 20, by=days).subgroups] == [
        "2020-01-01",
        "(empty)",
    ]


@pytest.mark.parametrize("options", [{}, {"memory": "2MB"}, {"memory": "2MB", "cost_miss": "loss"}])
def test_loans_with_no_outcome_yet_are_counted_and_left_out(tmp_path, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"p": rng.random(30_000).round(2), "loss": rng.random(30_000)})
    frame["y"] = np.where(rng.random(30_000) < frame.p, "bad", "good")
    frame.loc[::3, ["y", "loss"]] = None
    frame.to_csv(path := tmp_path / "loans.csv", index=False)
    found = audit(data=path, y="y", positive="bad", prob="p", **options)
    assert "Left out: 10,000 rows with no outcome yet" in repr(found)
    known = frame.dropna()
    assert (
        found.metrics["auc"].low < metrics.auc(known.y, known.p, positive="bad") < found.metrics["auc"].high
    )
    assert found.rows == 20_000 or "cost_miss" in options


def test_a_gap_leaves_numbered_classes_numbered():
    found = audit(y=np.array([0, 1, 2, np.nan]), prob=np.full((4, 3), 1 / 3))
    assert (found.rows, str(found.sample.classes)) == (3, "(0, 1, 2)")


def test_no_outcome_at_all_is_refused():
    with pytest.raises(InputError, match="No row has an outcome"):
        audit(y=[None, None], prob=[0.1, 0.2])


def test_one_hot_outcomes_are_the_same_as_labels():
    rng = np.random.default_rng(0)
    y, prob = rng.integers(3, size=90), rng.dirichlet(np.ones(3), 90)
    names, expected = np.array(["ant", "bee", "cat"]), metrics.log_loss(y, prob)
    assert metrics.log_loss(np.eye(3)[y], prob) == metrics.log_loss(np.eye(3)[y].tolist(), prob) == expected
    assert metrics.log_loss(np.eye(3)[y], prob, classes=names[::-1]) == expected
    marks, outputs = (
        pd.get_dummies(names[y], prefix="y"),
        pd.DataFrame(prob, columns=[f"p_{name}" for name in names]),
    )
    assert metrics.log_loss(marks, outputs.iloc[:, ::-1]) == pytest.approx(expected)
    assert audit(data=marks.join(outputs), y="y_*", prob="p_*").metrics["log_loss"].value == pytest.approx(
        expected
    )
    with pytest.raises(InputError, match="row 1 is not a single 1"):
        metrics.log_loss(prob, prob)


def test_bfloat16_tensors_are_read_though_their_rows_sum_only_roughly_to_one():
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    y, prob = rng.integers(5, size=500), softmax(rng.normal(size=(500, 5)))
    coarse = torch.tensor(prob, dtype=torch.bfloat16, requires_grad=True)
    assert (coarse.double().sum(1) - 1).abs().max() > 1e-3
    expected = metrics.log_loss(y, prob)
    assert audit(y=torch.tensor(y), prob=coarse).metrics["log_loss"].value == pytest.approx(
        expected, rel=1e-3
    )
    assert audit(y=y, logits=coarse.log()).metrics["log_loss"].value == pytest.approx(expected, rel=1e-2)
    assert metrics.auc(y == 0, coarse[:, 0]) == pytest.approx(metrics.auc(y == 0, prob[:, 0]), abs=1e-3)
