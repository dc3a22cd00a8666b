"""Reference values, for the catalogue and again with each loss typed as a formula and as a function."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from oddsmith import InputError, losses, theory
from oddsmith.losses.formula import from_formula
from oddsmith.theory import logistic

ORACLE = json.loads((Path(__file__).parents[1] / "oracle.json").read_text())
FORMULAS = {name: loss.formula for name, loss in losses.CATALOGUE.items()} | {
    "kinked_hinge": "max(1 - 2*u, 1 - u, 0)",
    "staircase": "4 if u < -1 else 3 if u <= 0 else 2 if u <= 1 else 0",
}


def costs(c):
    return {"cost_miss": 1 - c, "cost_false_alarm": c}


def curvature_bound_applies(_, eta, t, B):
    try:
        logistic.curvature_bound(eta, t, B)
    except InputError:
        return False
    return True


QUANTITIES = {
    "phi": lambda a, u: a.loss.value(u),
    "phi_prime_at_0": lambda a: a.slope_at_zero,
    "is_calibrated": lambda a: a.calibrated,
    "conditional_risk": lambda a, eta, t: a.conditional_risk(eta, t),
    "conditional_risk_slope": lambda a, eta, t: a.conditional_risk_slope(eta, t),
    "conditional_excess": lambda a, eta, t: a.excess(eta, t),
    "H": lambda a, eta: a.best_risk(eta),
    "H_minus": lambda a, eta: a.wrong_sign_risk(eta),
    "gap": lambda a, eta: a.gap(eta),
    "minimiser_set": lambda a, eta: a.minimizers(eta),
    "calibration_function": lambda a, theta: a.calibration_function(theta),
    "psi": lambda a, theta: a.psi(theta),
    "psi_inverse": lambda a, eps: a.psi_inverse(eps),
    "psi_bound_at_score": lambda a, eta, t: a.regret_bound(a.excess(eta, t)),
    "link": lambda a, eta: a.link(eta),
    "probability": lambda a, t: a.probability(t),
    "conjugate": lambda a, v: a.conjugate(v),
    "psi_weighted": lambda a, c, r: a.least_excess(r, **costs(c), route="weighted"),
    "psi_weighted_inverse": lambda a, c, eps: a.regret_bound(eps, **costs(c), route="weighted"),
    "psi_threshold": lambda a, c, r: a.least_excess(r, **costs(c)),
    "psi_threshold_inverse": lambda a, c, eps: a.regret_bound(eps, **costs(c)),
    "massart_bound": lambda a, h, eps: a.regret_bound(eps, massart=h),
    "tsybakov_bound": lambda a, A, beta, eps: a.regret_bound(eps, tsybakov=(A, beta)),
    "pinsker_bound_at_score": lambda a, eta, t: logistic.square_root_bound(a.excess(eta, t)),
    "log_ratios_pos_neg": lambda _, eta, t: logistic.log_ratios(eta, t),
    "curvature": lambda a, t: a.loss.curvature(t),
    "curvature_constant": lambda _, B: logistic.least_curvature(B),
    "curvature_lower_bound": lambda _, eta, t, B: logistic.curvature_bound(eta, t, B),
    "curvature_bound_applies": curvature_bound_applies,
    "clipping_loss_change": lambda _, u, B: logistic.Clipping(B).loss_change(u),
    "clipped_loss_max": lambda _, B: logistic.Clipping(B).largest_loss,
}
ENTRIES = [entry for entry in ORACLE if entry["loss"]]


@cache
def analysis(name, form):
    if form == "function":
        return theory.analyze(losses.from_function(losses.get(FORMULAS[name]).value))
    return theory.analyze(name if form == "name" else from_formula(FORMULAS[name]))


@pytest.mark.parametrize(
    ("form", "entry"),
    [
        pytest.param(form, entry, id=f"{form}-{entry['loss']}-{entry['quantity']}-{entry['args']}")
        for form in ("name", "formula", "function")
        for entry in ENTRIES
        if form != "name" or entry["loss"] in losses.CATALOGUE
    ],
)
def test_reference_value(form, entry):
    found = QUANTITIES[entry["quantity"]](analysis(entry["loss"], form), **entry["args"])
    if entry["value"] is None or isinstance(entry["value"], bool):
        assert found is entry["value"]
    else:
        expected = np.array(entry["value"], dtype=float)
        assert np.shape(found) == expected.shape
        tolerance = 1e-7 if form == "function" else 1e-9  # a function's slopes are finite differences
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", FORMULAS)
def test_every_formula_has_its_verdict_proved_and_no_function_does(name):
    assert analysis(name, "formula").proved
    assert not analysis(name, "function").proved
    assert "evidence" in analysis(name, "function").reason
