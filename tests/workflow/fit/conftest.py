import numpy as np
import pandas as pd
import pytest

import oddsmith


def _loans(rows, seed=0):
    random = np.random.default_rng(seed)
    amount, purpose = random.lognormal(7, 0.5, rows).round(2), random.choice(["car", "home", "study"], rows)
    age = np.where(random.random(rows) < 0.1, np.nan, random.integers(20, 70, rows))
    risk = 1 / (1 + np.exp(1.5 - (amount - 1200) / 500 - (purpose == "car")))
    outcome = np.where(random.random(rows) < risk, "bad", "good")
    return pd.DataFrame({"amount": amount, "age": age, "purpose": purpose, "risk": outcome})


@pytest.fixture(scope="session")
def loans():
    """Makes a table of loans whose log odds of being bad are linear in its columns."""
    return _loans


@pytest.fixture(scope="session")
def model(loans):
    return oddsmith.fit(loans(400), "risk", positive="bad", cost_miss=5, model="linear", report=False)


@pytest.fixture
def folder(tmp_path, monkeypatch, loans, model):
    """The working folder, holding train.csv, new.csv and model.json."""
    monkeypatch.chdir(tmp_path)
    loans(400).to_csv("train.csv", index=False)
    loans(50, seed=1).to_csv("new.csv", index=False)
    model.save("model.json")
    return tmp_path
