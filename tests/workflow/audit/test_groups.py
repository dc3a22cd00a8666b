"""Rows that belong together are one piece of evidence, and columns are matched by their index."""

import numpy as np
import pandas as pd
import pytest

from oddsmith import InputError, audit, decisions, metrics, regret
from oddsmith.arrays import sigmoid


def people(size, seed):
    rng = np.random.default_rng(seed)
    prob = sigmoid(rng.normal(-0.5, 1.5, size))
    return (rng.random(size) < prob).astype(int), prob


def test_a_calibrated_score_on_repeated_people_is_seldom_a_problem_and_its_slope_is_covered():
    found = [
        audit(y=y.repeat(10), prob=prob.repeat(10), groups=np.arange(1000) // 10)
        for y, prob in (people(100, seed) for seed in range(40))
    ]
    assert sum(one.verdict == "problem" for one in found) <= 2
    assert sum(one.metrics["slope"].low <= 1 <= one.metrics["slope"].high for one in found) >= 36


def test_copies_within_a_group_narrow_no_interval():
    (y, prob), sex = people(1500, 0), np.arange(1500) % 2
    columns = {"y": y, "prob": prob, "challenger": prob**2, "protected": sex, "time": np.arange(1500) // 500}
    copied = {name: values.repeat(8) for name, values in columns.items()}
    once, copies = (
        {tuple(row.values())[:4]: row for row in audit(**given, cost_miss=3).to_table()}
        for given in (columns, copied | {"groups": np.arange(1500).repeat(8)})
    )
    ratios = []
    for one, other in ((once[place], copies[place]) for place in once.keys() & copies.keys()):
        if one["low"] is not None and one["high"] > one["low"] and one["section"] != "checks":
            assert other["value"] == pytest.approx(one["value"], abs=1e-3), one
            ratios.append((other["high"] - other["low"]) / (one["high"] - one["low"]))
    assert len(ratios) > 120 and min(ratios) > 0.9 and np.median(ratios) < 1.05


def test_groups_of_one_change_no_interval():
    y, prob = people(400, 1)
    plain, grouped = (audit(y=y, prob=prob, groups=groups) for groups in (None, np.arange(400)))
    for name, figure in plain.metrics.items():
        assert (grouped.metrics[name].low, grouped.metrics[name].high) == pytest.approx(
            (figure.low, figure.high)
        )


@pytest.fixture
def frame():
    (y, prob), rng = people(300, 2), np.random.default_rng(0)
    amounts = {
        name: rng.integers(1, 9, 300) for name in ("weight", "count", "cost_miss", "groups", "time", "by")
    }
    return pd.DataFrame({"y": y, "prob": prob, "challenger": prob**2, "decision": prob > 0.4, **amounts})


@pytest.mark.parametrize(
    "name", ["prob", "challenger", "decision", "weight", "count", "cost_miss", "groups", "time", "by"]
)
def test_every_column_is_matched_by_its_index(frame, name):
    columns = dict(frame.items())
    assert audit(**columns | {name: frame[name][::-1]}).to_dict() == audit(**columns).to_dict()
    with pytest.raises(InputError, match="different indexes"):
        audit(**columns | {name: frame[name].set_axis(frame.index + 1)})


def test_metrics_costs_and_bounds_match_by_index_too(frame):
    def figures(prob, weight):
        return [
            metrics.auc(frame.y, prob, weight=weight),
            metrics.brier(frame.y, prob, weight=weight),
            decisions.best_threshold(frame.y, prob, cost_miss=weight).cost,
            regret.expected_cost(frame.y, prob > 0.5, cost_miss=weight).value,
            regret.exact(frame.prob, prob > 0.3, weight=weight).value,
        ]

    assert figures(frame.prob[::-1], frame.weight.sample(frac=1, random_state=0)) == figures(
        frame.prob, frame.weight
    )


def test_columns_of_a_shuffled_dask_frame_stay_in_line():
    dask_frames = pytest.importorskip("dask.dataframe")
    y, prob = people(4000, 3)
    left, right = (
        dask_frames.from_pandas(pd.DataFrame({"id": np.arange(4000), **column}), npartitions=4)
        for column in ({"y": y, "weight": 1 + y}, {"prob": prob})
    )
    merged = left.merge(right, on="id", shuffle_method="disk")
    assert metrics.auc(merged.y, merged.prob) == pytest.approx(metrics.auc(y, prob))
    assert metrics.brier(merged.y, merged.prob, weight=merged.weight) == pytest.approx(
        metrics.brier(y, prob, weight=1 + y)
    )
    assert audit(y=merged.y, prob=merged.prob).metrics["auc"].value == pytest.approx(metrics.auc(y, prob))
