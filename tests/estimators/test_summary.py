"""Odds ratios, their intervals, and the columns that spoil them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.exceptions import ConvergenceWarning

from oddsmith import LinearClassifier
from tests.solvers.oracle import table


def figures(summary, field):
    return np.array([getattr(effect, field) for effect in summary.effects])


def test_german_credit_agrees_with_statsmodels(data):
    credit = pd.read_csv(data / "tables" / "german_credit_tidy.csv")
    y = credit.pop("risk") == "bad"
    x = pd.get_dummies(credit, drop_first=True).astype(float)
    expected = sm.Logit(y, sm.add_constant(x, prepend=False)).fit(method="newton", tol=1e-12, disp=False)
    summary = LinearClassifier(C=np.inf).fit(x, y).summary()
    assert figures(summary, "name").tolist() == [*x.columns, "(intercept)"]
    assert figures(summary, "coefficient") == pytest.approx(expected.params.to_numpy(), rel=1e-7)
    assert figures(summary, "standard_error") == pytest.approx(expected.bse.to_numpy(), rel=1e-7)
    assert figures(summary, "high") == pytest.approx(np.exp(expected.conf_int()[1]).to_numpy(), rel=1e-6)
    assert summary.notes == []


@pytest.mark.parametrize("rows", [300, 60_000])
def test_standard_errors_survive_a_large_offset(rows):
    x, y, _ = table(0, rows, 3)
    expected = sm.Logit(y, sm.add_constant(x, prepend=False)).fit(disp=False)
    errors = figures(LinearClassifier(C=np.inf).fit(x + np.array([0, 1e6, 0]), y).summary(), "standard_error")
    assert errors[:3] == pytest.approx(expected.bse[:3], rel=1e-3)
    contrast = np.array([0, -1e6, 0, 1])
    assert errors[3] == pytest.approx(np.sqrt(contrast @ expected.cov_params() @ contrast), rel=1e-3)


def test_multinomial_errors_agree_with_statsmodels():
    x, y, _ = table(1, 400, 2, classes=3)
    expected = sm.MNLogit(y, sm.add_constant(x, prepend=False)).fit(disp=False)
    from_mean = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(3))
    errors = np.sqrt(np.diag(from_mean @ expected.cov_params() @ from_mean.T))
    assert figures(LinearClassifier(C=np.inf).fit(x, y).summary(), "standard_error") == pytest.approx(
        errors, rel=1e-5
    )


def test_a_penalty_is_said_to_make_intervals_approximate():
    assert "approximate" in str(LinearClassifier().fit(*table(0)).summary())


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
@pytest.mark.parametrize(("x", "y"), [([-2, -1, 1, 2], [0, 0, 1, 1]), ([0, 0, 1, 1], [0, 1, 1, 1])])
def test_separation_is_named(x, y, loss):
    with pytest.warns(ConvergenceWarning, match="separated.*along x0"):
        model = LinearClassifier(loss, C=np.inf).fit(np.c_[x], y)
    assert model.solution_.status == "separated"


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [200, 80_000])
def test_only_the_separating_column_is_blamed(rows, classes):
    x, y, _ = table(2, rows, 3, classes)
    frame = pd.DataFrame(x, columns=["age", "income", "debt"]).assign(deceased=0.0)
    frame.loc[np.flatnonzero(y == 0)[:3], "deceased"] = 1.0
    with pytest.warns(ConvergenceWarning, match=r"along deceased\.$"):
        summary = LinearClassifier(C=np.inf).fit(frame, y).summary()
    assert np.isnan(figures(summary, "standard_error")[:4]).tolist() == [False, False, False, True]


def test_one_overlapping_row_is_enough_for_a_finite_estimate():
    x, y = np.c_[[-9, -5, -0.01, 0.01, 5, 9]], [0, 0, 1, 0, 1, 1]
    assert LinearClassifier(C=np.inf).fit(x, y).solution_.status == "converged"


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_collinear_columns_are_named(C):
    x, y, _ = table(3, 300, 3)
    frame = pd.DataFrame(x, columns=["age", "wages", "rent"]).eval("income = wages + rent")
    notes = LinearClassifier(C=C).fit(frame, y).summary().notes
    assert notes[0].endswith(": wages, rent, income.")


@pytest.mark.parametrize(("rows", "columns"), [(5000, 60), (200_000, 12)])
def test_a_mild_penalty_on_many_rows_leaves_the_errors_of_rare_events_about_right(rows, columns):
    x, _, _ = table(4, rows, columns)
    y = x[:, 0] + np.random.default_rng(0).logistic(size=rows) > 3.5
    expected = sm.Logit(y, sm.add_constant(x, prepend=False)).fit(disp=False)
    summary = LinearClassifier(C=1e6).fit(x, y).summary()
    assert figures(summary, "standard_error") == pytest.approx(expected.bse, rel=0.05)
    assert figures(summary, "coefficient") == pytest.approx(expected.params, abs=1e-5)
