import pickle
import random

import numpy as np
import pytest

from oddsmith import InputError, losses, theory
from oddsmith.theory import signs
from oddsmith.theory.summary import summarize

PROVED = [
    ("log(1 + exp(-u))**2 / log(2)", True, "differentiable at 0"),
    ("sqrt(1 + u**2) - u", True, "slope -1"),
    ("max(0, 1 - u)**1.5", True, "slope -1.5"),
    ("2**(-u)", True, "slope -0.6931"),
    ("exp(-u) + exp(u/1000003)", True, "differentiable at 0"),
    ("exp(-u) if u > 0 else 1 - u", True, "differentiable at 0"),
    ("max(0, 1e-12 - u)", True, "slope -1"),
    ("log(exp(u) + exp(-u))", False, "slope 0"),
    ("max(0, -1 - u)", False, "slope 0"),
    ("(1 + u)**2", False, "less likely class"),
    ("abs(u)", False, "every eta"),
    ("max(1 - 2*u, 1 - u, 0)", False, "0.3333 to 0.6667"),
    ("max(1 - 1.000001*u, 1 - u, 0)", False, "kink at 0"),
    ("max(1 - (1 + 1e-15)*u, 1 - u, 0)", False, "kink at 0"),
    ("min(2, exp(-u))", True, "not convex"),
    ("log(1 + max(0, 1 - u)**2)", True, "not convex"),
    ("u <= 0", True, "drops at 0"),
    ("1 + tanh(u)", False, "never costs less"),
    ("exp(-u**2)", False, "never costs less"),
]
SEARCHED = [
    ("1 - exp(-(1 - u)**2)", True),
    ("min(1, max(0, 2 - u))", True),
    ("min(2, max(1 - 2*u, 1 - u, 0))", True),  # a convex kink at 0, which the cap makes harmless
    ("min(4, max(1 - 2*u, 1 - u, 0))", False),
    ("u < 0", False),
    ("1 + 1/(1 + exp(u)) - 1.9*exp(-100*(u + 7)**2)", False),  # slope -1/4 at 0, but a dip on the wrong side
    ("max(exp(-u), 1 - 2*u)", False),  # the branches cross where no exact root is known
]


@pytest.mark.parametrize(("formula", "calibrated", "reason"), PROVED)
def test_proved_verdicts(formula, calibrated, reason):
    analysis = theory.analyze(formula)
    assert (analysis.calibrated, analysis.proved) == (calibrated, True)
    assert reason in analysis.reason


@pytest.mark.parametrize(("formula", "calibrated"), SEARCHED)
def test_a_search_is_called_evidence(formula, calibrated):
    analysis = theory.analyze(formula)
    assert (analysis.calibrated, analysis.proved) == (calibrated, False)
    assert "numerical evidence" in analysis.reason


@pytest.mark.parametrize("loss", [*losses.CATALOGUE, *(case[0] for case in PROVED + SEARCHED)])
def test_a_failing_loss_has_a_witness_and_is_refused_for_training(loss):
    analysis = theory.analyze(loss)
    if analysis.calibrated:
        assert analysis.witness is None
        assert analysis.regret_bound(0) == 0
        theory.require_calibrated(loss)
        return
    assert analysis.witness > 0.5
    risks = analysis.conditional_risk(analysis.witness, np.linspace(-30, 30, 60_001))
    assert risks[:30_001].min() <= risks.min() + 1e-15
    assert analysis.regret_bound(0) >= 2 * analysis.witness - 1
    if "1e-15" not in loss:  # a kink below rounding cannot affect training
        with pytest.raises(InputError, match="not classification-calibrated") as caught:
            theory.require_calibrated(loss)
        assert analysis.reason in str(caught.value)


def test_a_barely_kinked_function_is_caught():
    analysis = theory.analyze(lambda u: np.logaddexp(0, -u) + 1e-5 * np.maximum(0, -u))
    assert (analysis.calibrated, analysis.proved, analysis.slope_at_zero) == (False, False, None)


def test_symbolic_work_stops_at_its_limit_and_the_numbers_take_over(monkeypatch):
    assert theory.analyze("log(1 + exp(-2*u))**3").proved
    monkeypatch.setattr(signs, "MAX_EFFORT", 100)
    analysis = theory.analyze("log(1 + exp(-3*u))**3")
    assert (analysis.calibrated, analysis.proved) == (True, False)


def test_a_copy_keeps_its_proof():
    assert pickle.loads(pickle.dumps(theory.analyze("savage"))).proved


@pytest.mark.parametrize(
    "formula",
    [
        "exp(1e9*log(1.0000000001 + u**2/1e9))",
        "(((u/9 + 0.1)**60 + u/99)**60 + u/99)**60",
        "1.0000001**(1e9 - u) / 1e43",
        "exp(exp(exp(exp(-u)))) if u > -9 else 0",
        "1 + " + "abs(2*" * 60 + "u" + " - 1)" * 60,
        "abs(" + "-" * 198 + "u)",
        "1e-320",
        "(1 + exp(-u))**60 + exp(u/63)",
    ],
    ids=lambda text: text[:30],
)
def test_formulas_found_by_fuzzing_end_in_an_answer(formula):
    assert is_answered(formula)


def is_answered(formula):
    try:
        summary = summarize(theory.analyze(formula), excess=0.01)
    except InputError:
        return False
    assert 0 <= summary.bounds.regret_bound <= 1, formula
    assert summary.at_eta.minimizers or summary.at_eta.approached, formula
    return True


def random_formula(chance, depth):
    if depth == 0:
        return chance.choice(["u", "-u", "(1 - u)", "(u + 2)", "0", "0.5", "3", "99", "1e9", "1e-9", "1e300"])
    shapes = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "({})**{}", "max({}, {})", "min({}, {})"]
    shapes += ["exp({})", "abs({})", "tanh({})", "log({})", "sqrt({})", "({} if u < {} else 1)"]
    return chance.choice(shapes).format(*(random_formula(chance, chance.randrange(depth)) for _ in range(2)))


def test_random_formulas_are_analysed_or_refused():
    chance = random.Random(0)
    assert sum(is_answered(f"abs({random_formula(chance, 4)})") for _ in range(60)) > 20
