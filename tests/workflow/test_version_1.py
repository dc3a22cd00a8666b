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
