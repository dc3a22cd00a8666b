"""What each of the learners' constants earns: the change in test log loss when it is halved or doubled."""

from importlib import import_module
from unittest.mock import patch

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.harness import on_public_data
from benchmarks.public_tables import split
from benchmarks.suites.accuracy import ours

TABLES, ROWS, TEST_ROWS = ("german", "magic", "adult", "electricity", "coupon"), 1500, 4000


def _ablate(model, constants):
    splits = [split(name) for name in TABLES]

    def loss():
        fits = ((ours(x[:ROWS], y[:ROWS], model=model), test, y_test) for x, test, y, y_test in splits)
        return np.mean(
            [np.log(log_loss(y[:TEST_ROWS], fit.predict_proba(x[:TEST_ROWS]))) for fit, x, y in fits]
        )

    usual = loss()
    print(f"\n{model:<44}{'halved':>9}{'doubled':>9}")
    for path, names in constants.items():
        module = import_module(f"oddsmith.learners.{path}")
        for name in names.split():
            value, changes = getattr(module, name), []
            for factor in (0.5, 2):
                with patch.object(module, name, type(value)(value * factor)):
                    changes.append(np.expm1(loss() - usual))
            print(f"  {path + '.' + name:<42}", *(f"{change:>+8.1%}" for change in changes), flush=True)


@on_public_data
def additive():
    learner = "FIRST_SLOPE FIRST_WAVE NEGLIGIBLE ROUNDS STEPS"
    _ablate("additive", {"additive.learner": learner, "additive.evidence": "SPREAD LONGEST_STEP"})


@on_public_data
def kernel():
    relevance = "STEPS SPREAD DRIFT FIRST_STEP FIRST_VARIANCE"
    _ablate("kernel", {"kernel.learner": "KNOTS SMOOTH_REACH ROUGH_REACH", "kernel.relevance": relevance})


@on_public_data
def trees():
    constants = {
        "trees.growing": "RATE PATIENCE",
        "trees.learner": "STRETCH",
        "trees.inputs": "MOST_LEVELS",
        "level_statistics": "SMOOTHING FOLDS",
        "key_search": "EVIDENCE",
        "trees.pair_search": "EVIDENCE",
    }
    _ablate("trees", constants)
