import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from oddsmith import InputError, decisions
from oddsmith.decisions import best_threshold, cost_matrix, decide, shift_prior
from oddsmith.tables import read_costs

REVIEW = {
    "good": {"approve": 0, "review": 1, "decline": 4},
    "bad": {"approve": 10, "review": 1, "decline": 0},
}
CLASSES = ["good", "bad"]


def test_a_row_at_the_threshold_is_flagged():
    assert decisions.threshold(cost_miss=5) == 1 / 6
    assert decide([np.nextafter(1 / 6, 0), 1 / 6], cost_miss=5).tolist() == [False, True]
    assert decide([0.49, 0.5], classes=CLASSES).tolist() == CLASSES


def test_costs_may_differ_by_row():
    assert decide([0.1] * 3, cost_miss=[100, 5, 0], cost_false_alarm=[1, 1, 0]).tolist() == [
        True,
        False,
        False,
    ]


@given(st.integers(0, 10**6))
def test_no_other_choice_within_the_capacity_is_cheaper(seed):
    rng = np.random.default_rng(seed)
    prob, miss, day = rng.random(8), rng.exponential(3, 8), rng.integers(2, size=8)

    def cost(flagged):
        return np.where(flagged, 1 - prob, prob * miss).sum()

    def allowed(flagged):
        return np.bincount(day, flagged).max() <= 2

    chosen = decide(prob, cost_miss=miss, capacity=2, per=day)
    assert allowed(chosen)
    assert cost(chosen) == pytest.approx(min(map(cost, filter(allowed, itertools.product([0, 1], repeat=8)))))


def test_a_capacity_limits_one_action_of_a_matrix():
    prob = [0.05, 0.15, 0.3, 0.7, 0.9]
    assert decide(prob, costs=REVIEW, classes=CLASSES).tolist() == ["approve", *["review"] * 3, "decline"]
    limited = decide(prob, costs=REVIEW, classes=CLASSES, capacity=1, limited="review")
    assert limited.tolist() == ["approve", "approve", "review", "decline", "decline"]
    with pytest.raises(InputError, match="Which action"):
        decide(prob, costs=REVIEW, classes=CLASSES, capacity=1)


def test_every_form_of_a_matrix_reads_alike(tmp_path):
    frame = pd.DataFrame(REVIEW).T.iloc[::-1]
    frame.to_csv(tmp_path / "plain.csv")
    frame.astype(float).to_csv(tmp_path / "excel.csv", sep=";", decimal=",", encoding="utf-8-sig")
    frame.to_excel(tmp_path / "book.xlsx")
    (tmp_path / "typed.csv").write_text(
        "Costs in dollars\n\n" + frame.map("${:.2f}".format).to_csv(lineterminator=",\r\n")
    )
    by_column = frame.reset_index()
    forms = [REVIEW, frame, by_column, pl.DataFrame(by_column.to_dict("list")), *tmp_path.iterdir()]
    for form in forms:
        assert cost_matrix(read_costs(form), CLASSES).to_dict() == REVIEW


def test_a_two_by_two_matrix_is_a_miss_and_a_false_alarm():
    assert decide([0.16, 1 / 6], costs=[[0, 1], [5, 0]], classes=CLASSES).tolist() == CLASSES


def test_many_classes_default_to_the_likeliest():
    assert decide([[0.2, 0.5, 0.3], [0.4, 0.4, 0.2]], classes=list("abc")).tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost_miss": -1}, "cost_miss is -1"),
        ({"cost_miss": np.nan}, "cost_miss is nan"),
        ({"cost_false_alarm": [1, -1]}, "negative in row 2"),
        ({"cost_miss": [1, 2, 3]}, "3 rows"),
        ({"cost_miss": 0, "cost_false_alarm": 0}, "Both costs are zero"),
        ({"cost_miss": 2, "costs": [[0, 1], [1, 0]]}, "not both"),
        ({"costs": [[0, 1], [-1, 0]]}, "row 2"),
        ({"costs": REVIEW}, "one row for each of the classes"),
        ({"costs": pd.DataFrame({"truth": [0, 1], "no": [0, 5], "yes": [1, 0]})}, "true class or an action"),
        ({"costs": "absent.csv"}, "read_costs"),
        ({"capacity": -1}, "whole number"),
        ({"capacity": 1.5}, "whole number"),
        ({"capacity": "110%"}, "a share"),
        ({"capacity": "nan"}, "a share"),
        ({"threshold": 10}, "between 0 and 1"),
        ({"costs": {0: {"a": 0, "b": "fee"}, 1: {"a": 1, "b": 0}}}, "column's values"),
        ({"costs": {0: {"a": 0, "b": [1, 2, 3]}, 1: {"a": 1, "b": 0}}}, "3 rows"),
        ({"per": ["a", "b"]}, "Give capacity"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        decide([0.2, 0.8], **options)


CELLS = st.sampled_from(
    ["good", "bad", "0", "1", "2.5", "-1", "nan", "1e999", "", '"', "x", "\0", "9" * 5000, "²"]
)
GRIDS = st.lists(st.lists(CELLS, max_size=4), max_size=4)
FILES = st.binary(max_size=60) | st.builds(
    lambda grid, mark: "\n".join(map(mark.join, grid)).encode(), GRIDS, st.sampled_from(",;\t")
)


@settings(max_examples=400)
@given(FILES)
@example(b"truth,a,b\ngood,0,1\nbad,1,0")
@example(b"truth,a,b\ngood,0,1\ngood,1,0")
@example(b"truth,a,b")
def test_any_cost_file_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "costs.csv"
    path.write_bytes(content)
    try:
        values = cost_matrix(read_costs(path), CLASSES).values
    except InputError as error:
        assert "costs.csv" in str(error) and len(str(error)) < 1000
    else:
        assert len(values) == 2 and np.all((values >= 0) & np.isfinite(values))


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(0, 4)), min_size=1, max_size=15))
def test_the_best_threshold_beats_every_cut(rows):
    score, y, miss = np.array(rows).T
    costs = {cut: np.where(score >= cut, 1 - y, miss * y).mean() for cut in [*score, np.inf]}
    best = best_threshold(y, score, cost_miss=miss)
    assert best.cost == pytest.approx(min(costs.values())) == costs[best.threshold]
    assert best_threshold(y, 100.0 * score + 7, cost_miss=miss).cost == best.cost


@pytest.mark.parametrize(("prob", "y"), [([0.2, 0.5, 0.9], [1, 0, 0]), ([0.3] * 4, [1, 0, 0, 0])])
def test_flagging_nobody_is_a_candidate(prob, y):
    best = best_threshold(y, prob)
    assert (best.threshold, best.cost) == (np.inf, pytest.approx(1 / len(y)))


def test_curves_follow_their_definitions():
    rng = np.random.default_rng(0)
    prob = rng.random(3000)
    y = rng.random(3000) < prob
    curve = decisions.cost_curve(y, prob, cost_miss=3)
    assert curve.cost == pytest.approx([np.where(prob >= cut, ~y, 3 * y).mean() for cut in curve.threshold])
    assert (curve.flag_all, curve.flag_none) == pytest.approx((1 - y.mean(), 3 * y.mean()))
    benefit = decisions.net_benefit(y, prob)
    expected = [((prob >= cut) * np.where(y, 1, -cut / (1 - cut))).mean() for cut in benefit.threshold]
    assert benefit.model == pytest.approx(expected)


def test_similar_thresholds_are_near_the_true_best_and_mostly_include_it():
    rng = np.random.default_rng(0)
    ranges = [
        decisions.cost_curve(rng.random(3000) < prob, prob, cost_miss=3).similar
        for prob in rng.random((200, 3000))
    ]
    low, high = np.transpose(ranges)
    assert np.mean((low <= 0.25) & (high >= 0.25)) >= 0.9
    assert np.median(high - low) < 0.2


def test_a_prior_shift_follows_bayes_rule_and_can_be_undone():
    assert shift_prior([0.5, 0.8, 0, 1], old=0.5, new=0.1) == pytest.approx([0.1, 4 / 13, 0, 1], abs=1e-12)
    old, new = [0.2, 0.3, 0.5], [0.6, 0.3, 0.1]
    assert shift_prior([old], old=old, new=new)[0] == pytest.approx(new)
    prob = np.random.default_rng(0).dirichlet(np.ones(3), 9)
    assert shift_prior(shift_prior(prob, old=old, new=new), old=new, new=old) == pytest.approx(prob)


@pytest.mark.parametrize("new", [0, 1, 5, np.nan, [0.5, 0.6], [0.2, 0.3, 0.5]])
def test_an_impossible_base_rate_is_refused(new):
    with pytest.raises(InputError, match="new is"):
        shift_prior([0.5], old=0.5, new=new)


def test_deciding_needs_only_numpy():
    code = "import sys, oddsmith; oddsmith.decisions.decide([0]); print({'scipy', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("capacity", "flagged"), [("29%", 29), (0.29, 29), ("0.5 %", 0), ("100%", 100), (1, 1)]
)
def test_a_capacity_may_be_a_share(capacity, flagged):
    assert decide(np.linspace(0.5, 1, 100), capacity=capacity).sum() == flagged


def test_a_matrix_with_a_column_is_a_miss_that_differs_by_row():
    prob, amount = np.full(3, 0.1), np.array([5.0, 9, 20])
    costs = {0: {"lend": 0, "refuse": 1}, 1: {"lend": amount, "refuse": 0}}
    assert decide(prob, costs=costs, classes=[0, 1]).tolist() == ["lend", "refuse", "refuse"]
