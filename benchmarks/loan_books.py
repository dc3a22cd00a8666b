"""Populations of loans whose costs are shares of their amounts, so that the true saving is a plain mean."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from benchmarks.harness import DATA
from oddsmith.metrics.predictions import predictions
from oddsmith.workflow.audit.acting import decision_of
from oddsmith.workflow.audit.rule import Actions, Rule

MISS, FALSE_ALARM = 0.6, 0.12
_LOANS = 500_000


class Book(NamedTuple):
    """Equally common loans, each with its true risk, its predicted risk and its amount."""

    risk: np.ndarray
    prob: np.ndarray
    amount: np.ndarray

    def truth(self):
        """The cost of the cheapest decisions by `prob`, and what they save over the best one for all."""
        leave, flag = MISS * self.amount * self.risk, FALSE_ALARM * self.amount * (1 - self.risk)
        cost = np.where(self.prob >= FALSE_ALARM / (MISS + FALSE_ALARM), flag, leave).mean()
        return cost, min(leave.mean(), flag.mean()) - cost

    def decision(self, rng, size):
        """The part of an audit that has the cost and the saving, for a fresh sample."""
        drawn = rng.integers(len(self.risk), size=size)
        rows, amount = predictions(rng.random(size) < self.risk[drawn], self.prob[drawn]), self.amount[drawn]
        rule = Rule.of(rows.names, size, None, MISS * amount, FALSE_ALARM * amount, None)
        return decision_of(Actions(rows, rule))


def _simulated(amount, centre=-1.1, spread=2.0, slope=1.0, unmodelled=0.0):
    """The model's log odds are `slope` times too bold, and leave out `unmodelled` times the log amount."""
    score = np.random.default_rng(1).normal(0, spread, _LOANS)
    return Book(expit(centre + score + unmodelled * np.log(amount)), expit(centre + slope * score), amount)


def _german():
    """Its own 1,000 loans are the population, each with its real outcome and a held-out prediction."""
    frame = pd.read_csv(DATA / "tables" / "german_credit_tidy.csv")
    bad = (frame.pop("risk") == "bad").to_numpy()
    x = scale(pd.get_dummies(frame).to_numpy(float))
    prob = cross_val_predict(LogisticRegression(C=0.03), x, bad, cv=10, method="predict_proba")[:, 1]
    return Book(bad.astype(float), prob, frame["credit_amount"].to_numpy(float))


def settings():
    """Each book, with the rows of a sample."""
    rng = np.random.default_rng(0)
    usual, wide = rng.lognormal(0, 0.8, _LOANS), rng.lognormal(0, 1.5, _LOANS)
    two_sizes = np.where(rng.random(_LOANS) < 0.05, 20.0, 1.0)
    return ({"German credit, 300 rows": (_german(), 300)} if DATA.is_dir() else {}) | {
        "lognormal amounts, 300 rows": (_simulated(usual), 300),
        "lognormal amounts, 100 rows": (_simulated(usual), 100),
        "very uneven amounts, 300 rows": (_simulated(wide), 300),
        "very uneven amounts, 3% bad, 3,000 rows": (_simulated(wide, centre=-5), 3000),
        "Pareto amounts, 300 rows": (_simulated(1 + rng.pareto(2.5, _LOANS)), 300),
        "one loan in 20 is 20 times as large, 300 rows": (_simulated(two_sizes), 300),
        "an overconfident model, 300 rows": (_simulated(usual, spread=1.2, slope=2), 300),
        "large loans are riskier than predicted, 300 rows": (_simulated(usual, unmodelled=0.7), 300),
    }
