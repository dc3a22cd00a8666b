import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith import InputError
from oddsmith.workflow import saved

VERSION_1 = Path(__file__).with_name("model_v1.json")
NEW = {"a": [0, 1], "kind": ["x", "z"], "note": ["red fox", "hen"], "opened": ["2024-01-01", "2024-02-01"]}
JUNK = [
    None,
    True,
    -1,
    0,
    10**30,
    1e308,
    -1e308,
    5e-324,
    "",
    "__import__('os')",
    [],
    [[]],
    {},
    [1e308],
    ["a"],
]


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))


def test_a_model_is_the_same_after_saving(model, loans, tmp_path):
    model.save(tmp_path / "model.json")
    loaded, new = oddsmith.load(tmp_path / "model.json"), loans(50, seed=1)
    assert loaded.record == model.record
    assert np.array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert np.array_equal(loaded.decide(new), model.decide(new))


def test_a_file_of_version_1_still_predicts():
    """Its rows pair off so that only `a` has an effect: a quarter positive at 0, and three quarters at 1."""
    np.testing.assert_allclose(oddsmith.load(VERSION_1).predict_proba(NEW)[:, 1], [0.25, 0.75], atol=1e-5)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[" * 100_000, "Cannot load"),
        (lambda text: '{"content": ' + "[" * 100_000, "Cannot load"),
        (lambda text: '{"weights": []}', "not an Oddsmith model"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*Upgrade"),
        (lambda text: text.replace('"logistic"', "\"__import__('os').getcwd()\""), "Cannot load"),
        (lambda text: text.replace('"intercept": [', '"intercept": [0,'), "do not match"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    (tmp_path / "model.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=message):
        oddsmith.load(tmp_path / "model.json")


def test_a_file_past_the_limit_is_not_read(monkeypatch):
    monkeypatch.setattr(saved, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        oddsmith.load(VERSION_1)


@settings(max_examples=500)
@given(st.data())
def test_any_change_to_a_file_is_refused_or_gives_probabilities(tmp_path_factory, data):
    document = node = json.loads(VERSION_1.read_text())
    *parents, key = data.draw(st.sampled_from(list(places(document))[1:]))
    for parent in parents:
        node = node[parent]
    if data.draw(st.booleans()):
        node[key] = data.draw(st.sampled_from(JUNK))
    else:
        del node[key]
    (path := tmp_path_factory.getbasetemp() / "fuzz.json").write_text(json.dumps(document))
    try:
        model = oddsmith.load(path)
        prob, decisions, warnings = model.predict_proba(NEW), model.decide(NEW), model.warnings(NEW)
    except InputError:
        return
    assert 0 < prob.min() <= prob.max() < 1
    assert len(decisions) == len(warnings) == 2
