"""Files that the first release saved, with what that release predicted from them."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import oddsmith

FOLDER = Path(__file__).with_name("version_1")
PINNED = json.loads((FOLDER / "predictions.json").read_text())


@pytest.fixture(params=["as it was saved", "saved again"])
def opened(request, tmp_path):
    def opened(name):
        loaded = oddsmith.load(FOLDER / f"{name}.json")
        if request.param == "as it was saved":
            return loaded
        loaded.save(tmp_path / "again.json")
        return oddsmith.load(tmp_path / "again.json")

    return opened


@pytest.mark.parametrize("name", [name for name, pinned in PINNED.items() if "rows" in pinned])
def test_a_model_predicts_as_it_did(name, opened):
    model, pinned = opened(name), PINNED[name]
    assert_allclose(model.predict_proba(pinned["rows"]), pinned["probabilities"], rtol=0, atol=1e-9)
    assert model.decide(pinned["rows"]).tolist() == pinned["decisions"]


@pytest.mark.parametrize("name", [name for name, pinned in PINNED.items() if "outputs" in pinned])
def test_a_calibrator_predicts_as_it_did(name, opened):
    pinned = PINNED[name]
    assert_allclose(opened(name).predict(**pinned["outputs"]), pinned["probabilities"], rtol=0, atol=1e-9)


def test_a_formula_that_equals_the_logistic_loss_still_sets_each_class_against_the_rest(tmp_path):
    saved, rows = (FOLDER / "many_classes.json").read_text(), PINNED["many_classes"]["rows"]
    found = []
    for formula in ("log(1 + exp(-u))", "3*log(1 + exp(-u))"):
        (tmp_path / "model.json").write_text(saved.replace('"loss":"logistic"', f'"loss":"{formula}"'))
        found.append(oddsmith.load(tmp_path / "model.json").predict_proba(rows))
    assert_allclose(*found, atol=1e-12)
    assert abs(found[0] - PINNED["many_classes"]["probabilities"]).max() > 0.01
