from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture
def draw():
    """Logits whose true form is `slope * logits + bias`, with labels drawn from that truth."""

    def draw(rows, classes=2, *, slope=0.5, bias=0.5, seed=0):
        random = np.random.default_rng(seed)
        if classes == 2:
            logits = random.normal(0, 3, rows)
            return logits, (random.random(rows) < expit(slope * logits + bias)).astype(int)
        logits = random.normal(0, 3, (rows, classes))
        truth = slope * logits + bias * np.linspace(-1, 1, classes)
        return logits, (truth + random.gumbel(size=truth.shape)).argmax(axis=1)

    return draw


@pytest.fixture
def two_groups():
    """One positive in four, and three in four."""
    group = np.repeat([0, 1], 4)
    return SimpleNamespace(group=group, y=np.array([0, 0, 0, 1, 0, 1, 1, 1]), score=2.0 * group - 1)
