"""The days between two dates keep their effect after the training period."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

import oddsmith


def orders(first, last, rows=1500):
    random = np.random.default_rng(first)
    ordered, wait = (
        np.datetime64("2020-01-01") + random.integers(first, last, rows),
        random.integers(60, size=rows),
    )
    never = random.random(rows) < 0.1
    truth = np.where(never, 0.9, expit((wait - 30) / 10))
    sent = np.where(never, "9999-12-31", (ordered + wait).astype(str))
    born = np.datetime64("1950-01-01") + random.integers(15_000, size=rows)
    frame = pd.DataFrame({"sent": sent, "ordered": ordered.astype(str), "born": born.astype(str)})
    return frame.assign(y=random.random(rows) < truth), truth


@pytest.mark.parametrize("model", ["linear", "trees", "auto"])
def test_later_rows_are_predicted_as_well_as_the_truth_allows(model, tmp_path):
    oddsmith.fit(orders(0, 600)[0], "y", model=model, report=False).save(tmp_path / "model.json")
    fitted, (later, truth) = oddsmith.load(tmp_path / "model.json"), orders(700, 800)
    assert log_loss(later.y, fitted.predict_proba(later)) < 1.06 * log_loss(later.y, truth)
    assert fitted.record.encoder.schema.since == {"sent": "ordered"}
    assert "'sent' as the days after 'ordered'" in fitted.notes()[0] and "9999-12-31" in fitted.notes()[1]


def test_an_export_and_the_equation_count_the_same_days():
    model = oddsmith.fit(orders(0, 600)[0], "y", coefficients=True, report=False)
    later = orders(700, 800, rows=50)[0]
    later.loc[0, "sent"] = later.loc[1, "ordered"] = None
    scored = (
        duckdb.connect().register("later", later).sql(model.export("sql", dialect="duckdb", table="later"))
    )
    assert_allclose(scored.df().probability, model.predict_proba(later)[:, 1], atol=1e-9)
    assert "sent (days after ordered)" in str(model.coefficients)


def test_a_new_account_is_still_new_after_the_training_period():
    random = np.random.default_rng(0)
    paid, age = np.datetime64("2020-01-01") + random.integers(365, size=2000), random.geometric(1 / 400, 2000)
    table = {"paid": paid, "opened": paid - age, "y": random.random(2000) < np.where(age < 60, 0.8, 0.05)}
    model = oddsmith.fit(table, "y", model="additive", report=False)
    prob = model.predict_proba({"paid": paid + 400, "opened": paid + 400 - age})[:, 1]
    assert prob[age < 40].mean() > 0.65 and prob[(age > 90) & (age < 400)].mean() < 0.1
