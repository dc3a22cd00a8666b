"""A rule is a struct that states its steps, and a policy runs it with no other change."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import oddsmith
from oddsmith import InputError
from oddsmith.decisions import Decisions
from oddsmith.display import policy as wording
from oddsmith.scoring.rules import DecisionRule, Threshold

X = np.linspace(-3, 3, 200)
ROWS = {"x": X, "y": X + np.random.default_rng(0).logistic(size=200) > 0}
NEW_ROWS = {"x": X, "y": X + np.random.default_rng(1).logistic(size=200) > 0}


@dataclass(frozen=True)
class AskUnlessSure:
    confidence: float

    def __call__(self, prob):
        return Decisions(("no", "yes", "ask"), np.where(prob.max(1) >= self.confidence, prob.argmax(1), 2))


class Abstain(DecisionRule, frozen=True, tag="abstain"):
    is_certified: ClassVar[bool] = True

    confidence: float

    def steps(self, prob, table, costs):
        return prob.then(AskUnlessSure(self.confidence))


@pytest.fixture(scope="module")
def model():
    return oddsmith.fit(ROWS, "y", model="linear", cost_miss=9, report=False)


def test_a_new_rule_decides_and_is_described(model):
    careful = model.with_policy(model.policy.with_rule(model.classes, Abstain(0.8)))
    risk = model.predict_proba(ROWS)[:, 1]
    assert list(careful.decide(ROWS)) == list(np.select([risk >= 0.8, risk <= 0.2], ["yes", "no"], "ask"))
    assert wording.decision(careful.policy, model.classes) == "by the rule abstain (confidence 0.8)"
    assert list(careful.decide(ROWS, cost_miss=1)) == list(risk >= 0.5)


def test_nothing_voids_a_certified_rule_unsaid(model):
    careful = model.with_policy(model.policy.with_rule(model.classes, Abstain(0.8)))
    for change in ({"capacity": 5}, {"base_rate": 0.1}):
        with pytest.raises(InputError, match="would void the rule"):
            careful.decide(ROWS, **change)
    fix = oddsmith.calibrate(data=NEW_ROWS, y="y", using=careful, method="platt")
    assert fix.model.policy.rule is None
    assert any("Certify it again" in note for note in fix.notes)


def test_a_saved_threshold_is_applied_audited_and_kept(model, tmp_path):
    model.with_policy(model.policy.with_rule(model.classes, Threshold(0.7))).save(path := tmp_path / "m.json")
    loaded = oddsmith.load(path)
    assert list(loaded.decide(ROWS)) == list(loaded.predict_proba(ROWS)[:, 1] >= 0.7)
    decision = oddsmith.audit(data=NEW_ROWS, y="y", using=path, recalibration=None).decision
    assert (decision.threshold, decision.cost_miss) == (0.7, 9)
    assert oddsmith.calibrate(
        data=NEW_ROWS, y="y", using=path, method="platt"
    ).model.policy.rule == Threshold(0.7)
    path.write_text(path.read_text().replace('"threshold": 0.7', '"threshold": 7'))
    with pytest.raises(InputError, match="Cannot load"):
        oddsmith.load(path)


def test_the_steps_run_from_raw_cells_to_the_decision(model):
    fix = oddsmith.calibrate(
        data=NEW_ROWS | {"amount": X + 4}, y="y", scores="x", cost_miss="amount", method="platt"
    )
    steps = [repr(step) for step in fix.steps()[1].in_order()]
    assert steps == ["given", "ReadOutputs", "Calibrate", "ReadAmount", "Constant", "CostThreshold", "Flag"]
    assert [repr(step) for step in model.steps()[1].in_order()][:2] == ["given", "Encode"]
