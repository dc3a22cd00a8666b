import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith.arrays import sigmoid


def _loans(rows, seed, shift=0.0):
    """A year of rows. `shift` is added to their true log odds, and `noise` has no part in those."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(7, 0.7, rows).round(2),
            "age": random.integers(18, 80, rows),
            "rate": random.normal(5, 0.3, rows).round(3),
            "noise": random.normal(size=rows).round(3),
            "region": random.choice(["north", "south", "east"], rows),
        }
    )
    z = frame.eval("-2.3 + amount / 1500 - (age - 45) / 20 + 2 * (rate - 5)") + 1.5 * (
        frame.region == "north"
    )
    day = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(rows) * 365 // rows, "D")
    risk = np.where(random.random(rows) < sigmoid(z + shift), "bad", "good")
    return frame.assign(p=sigmoid(z), day=day, risk=risk)


@pytest.fixture(scope="session")
def loans():
    return _loans


@pytest.fixture(scope="session")
def model():
    table = _loans(20_000, 0).drop(columns=["p", "day"])
    return oddsmith.fit(table, "risk", positive="bad", cost_miss=5, model="linear", report=False)


@pytest.fixture(scope="session")
def stale():
    """The odds double after 3,000 of 6,000 rows."""
    return _loans(6000, 1, np.log(2) * (np.arange(6000) >= 3000))


@pytest.fixture
def folder(tmp_path, monkeypatch, model, stale):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    stale.to_csv("year.csv", index=False)
    return tmp_path
