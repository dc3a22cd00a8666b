"""An OK needs the rows that matter to be right, and a saving is announced only where it is shown."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.loan_books import Book
from oddsmith import audit, regret
from oddsmith.arrays import sigmoid


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    truth = sigmoid(rng.normal(-6.3, 1.5, 400_000))
    return rng.random(len(truth)) < truth, truth


@pytest.mark.parametrize(("costs", "where"), [({"cost_miss": 9}, "the flagged rows"), ({}, "the highest")])
def test_a_fault_in_the_highest_risks_alone_is_a_problem(rare, costs, where):
    y, truth = rare
    found = audit(
        y=y, prob=np.where(truth > np.quantile(truth, 0.995), np.minimum(2 * truth, 0.99), truth), **costs
    )
    assert found.checks["shape"].verdict == "ok"
    assert found.verdict == "problem"
    assert f"too high among {where}" in repr(found)
    assert audit(y=y, prob=truth, **costs).verdict == "ok"


def test_it_is_found_whichever_outcome_is_called_positive(rare):
    y, truth = rare
    found = audit(
        y=~y, prob=1 - np.where(truth > np.quantile(truth, 0.995), np.minimum(2 * truth, 0.99), truth)
    )
    assert found.verdict == "problem"
    assert found.checks["extremes"].where.startswith("the lowest")


def test_too_few_flagged_rows_hold_back_an_ok(rare):
    y, truth = rare
    found = audit(y=y, prob=truth, threshold=0.4)
    assert 0 < found.decision.confusion.true_positives < 40
    assert found.verdict == "too_few"
    assert "still in doubt: the rows acted on" in repr(found)


@pytest.mark.parametrize("kind", ["dates", "zoned", "text", "numbers"])
def test_one_wrong_month_is_a_problem_though_the_average_is_right(kind):
    rng = np.random.default_rng(0)
    day = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1096, size=40_000), "D"))
    prob = sigmoid(rng.normal(-2.5, 1, len(day)))
    wrong, luck = (day.dt.strftime("%Y-%m") == "2021-03").to_numpy(), rng.random(len(day))
    time = {
        "dates": day,
        "zoned": day.dt.tz_localize("Asia/Tokyo"),
        "text": day.dt.strftime("%Y-%m-%d"),
        "numbers": (day - day.min()).dt.days,
    }[kind]
    found = audit(y=luck < np.where(wrong, 2.5 * prob, prob), prob=prob, time=time)
    assert found.checks["level"].verdict == "ok"
    assert (found.verdict, found.checks["periods"].verdict) == ("problem", "problem")
    assert kind == "numbers" or "in the period 2021-03 " in repr(found)
    assert audit(y=luck < prob, prob=prob, time=time).verdict == "ok"


def test_a_subgroup_that_is_shown_wrong_but_not_by_how_much_holds_back_an_ok():
    prob = np.tile([0.2, 0.2, 0.6, 0.6], 2)
    count = [16_000, 4_000, 8_000, 12_000, 288, 112, 128, 272]
    found = audit(y=[0, 1] * 4, prob=prob, count=count, by=["large"] * 4 + ["small"] * 4)
    assert [group.check.verdict for group in found.subgroups] == ["ok", "too_few"]
    assert found.verdict == "too_few"
    assert "still in doubt: group = small" in repr(found)


@pytest.mark.parametrize(("spread", "slope", "least_shown"), [(0.8, 1, 0.35), (1.5, 1, 0.1), (0.8, 2, 0.3)])
def test_a_saving_with_costs_by_row_is_covered_and_often_shown(spread, slope, least_shown):
    rng = np.random.default_rng(0)
    score = rng.normal(0, 1.5, 200_000)
    book = Book(sigmoid(score - 1), sigmoid(slope * score - 1), rng.lognormal(0, spread, len(score)))
    truth, savings = book.truth()[1], [book.decision(rng, 300).saving for _ in range(300)]
    assert np.mean([saving.low <= truth <= saving.high for saving in savings]) >= 0.93
    assert np.mean([saving.low > 0 for saving in savings]) >= least_shown


def test_a_dear_error_that_the_model_rules_out_and_no_row_shows_still_widens_the_interval():
    found = audit(y=[0, 0, 1], prob=[0.0, 1.0, 1.0], count=[200, 50, 50], cost_miss=100).decision
    # A true rate of 1 in 100 gives no miss in 200 rows 13% of the time, and it would save nothing.
    assert found.saving.value == pytest.approx(200 / 300) and found.saving.low < 0


def test_a_challenger_that_is_no_better_is_not_said_to_save_anything_where_no_bound_holds():
    rng, said = np.random.default_rng(0), []
    for _ in range(60):
        y, ours, theirs = rng.random((3, 400)) < 0.5
        said.append(regret.challenger_lower(y, ours, theirs, weight=rng.lognormal(size=400)).value > 0)
    assert sum(said) <= 5
    assert regret.challenger_lower(y, ours, y, weight=rng.lognormal(size=400)).value > 0.25


def test_a_saving_that_may_be_zero_is_announced_nowhere():
    found = audit(y=[0, 1, 0, 1], prob=[0.4, 0.4, 0.6, 0.6], count=[26, 24, 22, 28])
    assert found.decision.saving.low < 0 < found.decision.saving.value
    assert found.headline.startswith("No clear gain") and found.to_dict()["summary"].startswith(
        "No clear gain"
    )
    page = found.to_html()
    assert "<b>Unclear</b>" in page and "Saves" not in page and "It saves" not in page


def test_the_lowest_risks_may_not_hide_many_events():
    random = np.random.default_rng(0)
    prob = sigmoid(random.normal(-2.5, 1.2, 200_000))
    truth = np.where(prob < 0.005, 10 * prob, prob)
    found = audit(y=random.random(len(prob)) < truth, prob=prob)
    assert found.checks["level"].verdict == found.checks["shape"].verdict == "ok"
    assert found.verdict == "problem"
    assert found.checks["extremes"].where.startswith("the lowest")
    assert audit(y=random.random(len(prob)) < prob, prob=prob).verdict == "ok"


def test_negatives_that_were_not_kept_may_be_among_the_flagged():
    """Twelve positives are flagged and no negative, but only one negative in ten was kept."""
    y, prob = np.repeat([1, 1, 0], [12, 88, 1000]), np.repeat([0.6, 0.01, 0.01], [12, 88, 1000])
    ppv = audit(y=y, prob=prob, negatives_kept=0.1, threshold=0.3).decision.confusion.ppv
    assert ppv.value == 1
    assert ppv.low == pytest.approx(0.025 ** (1 / 1.2))  # Clopper and Pearson's, for 12 / 10 cases
