"""Where outcomes drift, a fit learns from the latest rows, and reports what the next ones will show."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import oddsmith
from benchmarks.awkward_tables import KINDS


def trial(kind, **options):
    train, fresh, given = KINDS[kind](np.random.default_rng(0))
    model = oddsmith.fit(train, "y", **{"model": "linear"} | given | options)
    return model, fresh, log_loss(fresh.y, model.predict_proba(fresh))


@pytest.mark.parametrize("kind", ["drifting slopes", "drifting, time given", "drifting panel"])
def test_the_report_does_not_flatter_under_drift(kind):
    model, _, fresh_loss = trial(kind)
    assert model.audit.metrics["log_loss"].value > 0.95 * fresh_loss
    assert any("learnt from the latest" in note for note in model.notes())


def test_the_latest_rows_come_close_to_the_true_risks_of_the_next_ones():
    _, fresh, recent = trial("drifting slopes", report=False)
    turn = 2 * np.linspace(1, 7 / 6, len(fresh))
    best = log_loss(fresh.y, expit(2 * (np.cos(turn) * fresh.x0 + np.sin(turn) * fresh.x1)))
    whole, _, stale = trial("drifting slopes", history="all", report=False)
    assert recent < 1.1 * best < 1.4 * best < stale
    assert whole.record.rows == 3000


@pytest.mark.parametrize("options", [{}, {"penalty": "none"}])
def test_a_steady_table_or_a_textbook_fit_keeps_every_row(options):
    model, *_ = trial("drifting, time given" if options else "steady, time given", report=False, **options)
    assert model.record.rows == 3000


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
    with pytest.raises(oddsmith.InputError, match="'auto' or 'all'"):
        oddsmith.fit({"x": [1, 2], "y": [0, 1]}, "y", history="recent")
