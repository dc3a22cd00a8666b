"""Where outcomes drift, a fit learns from the latest rows, and reports what the next ones will show."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import oddsmith
from benchmarks.awkward_tables import KINDS, drifting


def trial(kind, **options):
    train, fresh, given = KINDS[kind](np.random.default_rng(0))
    model = oddsmith.fit(train, "y", **{"model": "linear"} | given | options)
    return model, fresh, log_loss(fresh.y, model.predict_proba(fresh))


@pytest.mark.parametrize("kind", ["drifting, dated, shuffled", "drifting, time given", "drifting panel"])
def test_the_report_does_not_flatter_under_drift(kind):
    model, _, fresh_loss = trial(kind)
    assert model.audit.metrics["log_loss"].value > 0.95 * fresh_loss
    assert any("learnt from the latest" in note for note in model.notes())


def test_the_latest_rows_come_close_to_the_true_risks_of_the_next_ones():
    _, fresh, recent = trial("drifting slopes", history="recent", report=False)
    turn = 2 * np.linspace(1, 7 / 6, len(fresh))
    best = log_loss(fresh.y, expit(2 * (np.cos(turn) * fresh.x0 + np.sin(turn) * fresh.x1)))
    whole, _, stale = trial("drifting slopes", history="all", report=False)
    assert recent < 1.1 * best < 1.4 * best < stale
    assert whole.record.rows == 3000


@pytest.mark.parametrize("options", [{}, {"penalty": "none"}])
def test_a_steady_table_or_a_textbook_fit_keeps_every_row(options):
    model, *_ = trial("drifting, time given" if options else "steady, time given", report=False, **options)
    assert model.record.rows == 3000


@pytest.mark.parametrize("dates", [None, "signup_date", "LastPurchase"])
def test_no_row_is_left_out_on_a_guess_at_which_are_the_latest(dates):
    train = drifting(np.random.default_rng(0), dated=bool(dates))[0][::-1].rename(columns={"applied": dates})
    model = oddsmith.fit(train, "y", model="linear", report=False)
    assert model.record.rows == len(train) and "--history recent" in model.notes()[0]


@pytest.mark.parametrize("model", ["linear", "auto"])
def test_a_class_that_has_died_out_does_not_keep_every_old_row(model):
    train, fresh, _ = drifting(np.random.default_rng(0), rows=1500, dated=True)
    train = train.assign(y=np.where(np.arange(len(train)) < 30, 2, train.y))
    prob = oddsmith.fit(train, "y", model=model, time="applied", report=False).predict_proba(fresh)
    assert log_loss(fresh.y, prob, labels=[0, 1, 2]) < 0.6


def test_what_only_the_rows_left_out_had_gets_a_warning(tmp_path):
    train, fresh, _ = drifting(np.random.default_rng(0), dated=True)
    row = np.arange(len(train))
    train = train.assign(plan=np.where(row < 500, "old", np.where(row % 2, "a", "b")))
    train = train.assign(fee=row % 50 * np.where(row < 500, 10, 1))
    oddsmith.fit(train, "y", model="linear", report=False).save(tmp_path / "model.json")
    new = fresh[:4].assign(x0=0, x1=0, x2=0, x3=0, plan=["a", "old", "a", "a"], fee=[9, 9, 400, 9])
    new.loc[new.index[3], "applied"] = train.applied.min()
    usual, *others = oddsmith.load(tmp_path / "model.json").warnings(new)
    assert not usual and all(
        name in text for name, text in zip(["plan", "fee", "applied"], others, strict=True)
    )


def test_a_base_rate_says_how_the_whole_table_was_down_sampled():
    train, fresh, _ = drifting(np.random.default_rng(0), rise=2, dated=True)
    rate = train.y.sum() / (train.y.sum() + 10 * (1 - train.y).sum())
    kept, stated = (
        oddsmith.fit(train, "y", model="linear", time="applied", **sampling)
        for sampling in ({"negatives_kept": 0.1}, {"base_rate": rate})
    )
    assert stated.record.rows < len(train)
    np.testing.assert_allclose(stated.predict_proba(fresh), kept.predict_proba(fresh))


def test_the_last_period_of_a_down_sampled_table_keeps_its_own_base_rate():
    train, *_ = drifting(np.random.default_rng(0), turn=0, rise=3, dated=True)
    model = oddsmith.fit(train, "y", model="linear", negatives_kept=0.1)
    last = train.y[-500:]
    rate = last.sum() / (last.sum() + 10 * (1 - last).sum())
    assert model.audit.sample.base_rate == pytest.approx(rate, rel=0.1)


def test_periods_of_a_date_that_was_found_follow_the_calendar():
    model, *_ = trial("drifting rate, dated")
    assert all("2022" in period.name for period in model.audit.periods)


@pytest.mark.parametrize("one_class_each", [False, True])
def test_two_groups_are_enough_to_fit(one_class_each):
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = (x[:, 0] > 0).astype(int)
    model = oddsmith.fit(x, y, group=y if one_class_each else np.arange(200) % 2, report=False)
    assert log_loss(y, model.predict_proba(x)) <= np.log(2) + 0.01


def test_an_unknown_history_is_refused():
    with pytest.raises(oddsmith.InputError, match="'auto', 'recent' or 'all'"):
        oddsmith.fit({"x": [1, 2], "y": [0, 1]}, "y", history="latest")
