"""What every calibrator must obey. A newly registered one inherits all of it."""

import re
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import oddsmith
from oddsmith import calibrate
from oddsmith.calibrators import methods_for

pytestmark = pytest.mark.filterwarnings("ignore:The scores point the wrong way")

NAMED = [(method, classes) for classes in (2, 4) for method in methods_for(classes)]
EVERY = [*NAMED, ("auto", 2), ("auto", 4)]
every_method = pytest.mark.parametrize(("method", "classes"), EVERY)


@every_method
def test_row_order_does_not_matter(draw, method, classes):
    logits, y = draw(300, classes)
    order = np.random.default_rng(1).permutation(300)
    one, other = (calibrate(y=y[rows], logits=logits[rows], method=method) for rows in (slice(None), order))
    assert_allclose(one.predict(logits=logits), other.predict(logits=logits), atol=1e-7)


@every_method
def test_a_count_equals_repeated_rows(draw, method, classes):
    logits, y = draw(80, classes)
    random = np.random.default_rng(0)
    count, weight = random.integers(0, 30 // classes**2 * 4, 80), random.lognormal(size=80)
    rows = random.permutation(np.arange(80).repeat(count))
    counted = calibrate(y=y, logits=logits, weight=weight, count=count, method=method)
    repeated = calibrate(y=y[rows], logits=logits[rows], weight=weight[rows], method=method)
    assert_same(counted, repeated, logits, method)
    assert counted.record.rows == repeated.record.rows


@every_method
@pytest.mark.parametrize("unit", [2, 1e-3, 7e40])
def test_the_unit_of_the_weights_changes_nothing(draw, method, classes, unit):
    logits, y = draw(150, classes)
    weight = np.random.default_rng(0).integers(1, 9, 150)
    plain, scaled = (calibrate(y=y, logits=logits, weight=weight * k, method=method) for k in (1, unit))
    assert_same(plain, scaled, logits, method)


def assert_same(one, other, logits, method):
    assert_allclose(one.predict(logits=logits), other.predict(logits=logits), atol=1e-7)
    if method == "auto":
        assert_allclose(*(astuple(fix.comparison.gain["brier"]) for fix in (one, other)), atol=1e-7)


def test_columns_are_matched_by_their_index(draw):
    logits, y = draw(300)
    frame = pd.DataFrame({"y": y, "logits": logits, "weight": np.linspace(1, 9, 300), "count": y + 1})
    mixed = {name: frame[name].sample(frac=1, random_state=seed) for seed, name in enumerate(frame)}
    assert_same(calibrate(**frame, method="platt"), calibrate(**mixed, method="platt"), logits, "platt")


@pytest.mark.parametrize("method", [*methods_for(2), "auto"])
@pytest.mark.parametrize("kind", ["prob", "logits"])
def test_a_file_holds_no_rows_exact_output(draw, tmp_path, method, kind):
    """Nor one that is doubled or mirrored in the range, as limits are."""
    logits, y = draw(300, slope=1)
    logits[:3] = -np.inf
    values = expit(logits) if kind == "prob" else logits
    calibrate(y=y, method=method, **{kind: values}).save(tmp_path / "fix.json")
    saved = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", (tmp_path / "fix.json").read_text()), float)
    low, high = logits[3:].min(), logits[3:].max()
    secrets = np.r_[values[3:], logits[3:], low - np.log(2), 2 * low - high, 2 * high - low]
    assert not np.isclose(saved[:, None], secrets, rtol=1e-7, atol=0).any()


@pytest.mark.parametrize(("method", "classes"), [one for one in EVERY if one[0] not in ("none", "intercept")])
def test_scores_may_fall_as_the_risk_rises(draw, tmp_path, recwarn, method, classes):
    score, y = draw(300, classes)
    calibrate(y=y, scores=-score, method=method).save(tmp_path / "fix.json")
    falling, rising = oddsmith.load(tmp_path / "fix.json"), calibrate(y=y, scores=score, method=method)
    assert_allclose(falling.predict(scores=-score), rising.predict(scores=score), atol=1e-7)
    assert "the map falls" in falling.notes[0]
    assert not recwarn


@every_method
def test_a_zero_weight_equals_no_row(draw, method, classes):
    logits, y = draw(200, classes)
    logits[:20] *= 1e6
    weighted = calibrate(y=y, logits=logits, weight=np.arange(200) >= 20, method=method)
    dropped = calibrate(y=y[20:], logits=logits[20:], method=method)
    assert_allclose(weighted.predict(logits=logits), dropped.predict(logits=logits), atol=1e-9)


@pytest.mark.parametrize("method", [*sorted(set(methods_for(2, "scores")) - {"temperature"}), "auto"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (86400, 1.7e9), (1, -2020)])
def test_shifting_or_rescaling_a_score_changes_nothing(draw, method, scale, shift):
    score, y = draw(300)
    # Between two rows, a step is at a round number in the score's own units.
    new = score if method.endswith(("isotonic", "venn_abers")) else np.linspace(-12, 12, 41)
    plain, moved = (calibrate(y=y, scores=values, method=method) for values in (score, scale * score + shift))
    tolerance = 1e-3 if method == "centered_isotonic" else 1e-7  # as is the centre of a step of few rows
    assert_allclose(moved.predict(scores=scale * new + shift), plain.predict(scores=new), atol=tolerance)


@pytest.mark.parametrize("method", [*methods_for(4, "scores"), "auto"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_class_scores_may_be_rescaled_and_each_row_shifted(draw, method, scale):
    scores, y = draw(300, 4)
    moved = scale * (scores + np.arange(300)[:, None])
    expected = calibrate(y=y, scores=scores, method=method).predict(scores=scores)
    assert_allclose(calibrate(y=y, scores=moved, method=method).predict(scores=moved), expected, atol=1e-7)


@every_method
def test_a_prediction_ignores_its_batch_and_leaves_the_inputs_alone(draw, method, classes):
    logits, y = draw(200, classes)
    weight = np.linspace(1, 2, 200)
    for given_array in (logits, y, weight):
        given_array.setflags(write=False)
    fix = calibrate(y=y, logits=logits, weight=weight, method=method)
    alone = np.concatenate([fix.predict(logits=logits[row : row + 1]) for row in range(10)])
    assert_allclose(alone, fix.predict(logits=logits)[:10], atol=1e-14)
    assert_allclose(fix.predict(logits=np.concatenate([logits] * 700))[-200:-190], alone, atol=1e-14)


@every_method
def test_a_saved_map_predicts_exactly_as_before(draw, tmp_path, method, classes):
    logits, y = draw(200, classes)
    fix = calibrate(y=y, logits=logits, method=method)
    fix.save(tmp_path / "fix.json")
    loaded = oddsmith.load(tmp_path / "fix.json")
    assert_array_equal(loaded.predict(logits=3 * logits), fix.predict(logits=3 * logits))
    assert loaded.equation == fix.equation
    assert loaded.map == fix.map
    with pytest.raises(AttributeError, match="immutable"):
        fix.map.floor = 0.5


@every_method
def test_probabilities_and_logits_are_the_same_outputs(draw, method, classes):
    logits, y = draw(200, classes)
    prob = expit(logits) if classes == 2 else softmax(logits, axis=1)
    from_logits, from_prob = (
        calibrate(y=y, method=method, **kind) for kind in ({"logits": logits}, {"prob": prob})
    )
    assert_allclose(from_logits.predict(prob=prob), from_logits.predict(logits=logits), atol=1e-7)
    if method != "centered_isotonic":  # whose centres are means on the input's own scale
        assert_allclose(from_prob.predict(prob=prob), from_logits.predict(logits=logits), atol=1e-7)


@pytest.mark.parametrize("method", [*methods_for(2), "auto"])
@pytest.mark.parametrize("shape", [np.negative, np.abs, np.sin])
def test_a_two_class_map_never_reverses_the_ranking(method, shape):
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, 400)
    y = random.random(400) < expit(2 * shape(logits) - 1)
    prob = calibrate(y=y, logits=logits, method=method).predict(logits=np.linspace(-60, 60, 2001))
    assert np.diff(prob).min() >= -1e-15


ODD_PROBABILITIES = st.sampled_from([0.0, 1.0, 0.5, 1e-300, 1 - 1e-16, 0.25]) | st.floats(0, 1)
ODD_LOGITS = st.sampled_from([0.0, 1e90, -1e90, 1e-300, 700.0, -np.inf]) | st.floats(-30, 30)


def assert_probabilities(prob, method):
    assert np.all((prob >= 0) & (prob <= 1))
    assert method != "auto" or np.all((prob > 0) & (prob < 1))
    if prob.ndim == 2:
        assert_allclose(prob.sum(axis=1), 1, atol=1e-9)


@pytest.mark.parametrize("method", [*methods_for(2), "auto"])
@pytest.mark.parametrize(("kind", "cells"), [("prob", ODD_PROBABILITIES), ("logits", ODD_LOGITS)])
@settings(max_examples=12)
@given(data=st.data())
def test_any_two_class_input_gives_probabilities(method, kind, cells, data):
    values, new = (data.draw(arrays(float, 8, elements=cells)) for _ in range(2))
    y = [0, 1, *data.draw(arrays(bool, 6))]
    assert_probabilities(calibrate(y=y, method=method, **{kind: values}).predict(**{kind: new}), method)


@pytest.mark.parametrize("method", [*methods_for(3), "auto"])
@settings(max_examples=12)
@given(logits=arrays(float, (2, 8, 3), elements=ODD_LOGITS), y=arrays(int, 6, elements=st.integers(0, 2)))
def test_any_class_logits_give_probabilities(method, logits, y):
    logits[np.isinf(logits).all(axis=2)] = 0
    assert_probabilities(
        calibrate(y=[0, 1, *y], logits=logits[0], method=method).predict(logits=logits[1]), method
    )


@pytest.mark.parametrize("method", [*methods_for(4), "auto"])
def test_a_tensor_stays_a_tensor_and_gives_the_same_map(draw, monkeypatch, method, device):
    torch = pytest.importorskip("torch")
    logits, y = draw(300, 4)
    logits = logits.astype(np.float32)
    expected = calibrate(y=y, logits=logits, method=method).predict(logits=logits)
    tensor, fetched, fetch = torch.tensor(logits, device=device, requires_grad=True), [], torch.Tensor.cpu
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: fetched.append(self.shape) or fetch(self))
    fix = calibrate(y=torch.tensor(y, device=device), logits=tensor, method=method)
    found = fix.predict(logits=tensor)
    assert fix.comparison.gain["brier"].after > 0
    assert all(len(shape) < 2 or max(shape) == 4 for shape in fetched), "a matrix of rows left its device"
    assert isinstance(found, torch.Tensor)
    assert_allclose(found.cpu(), expected, atol=1e-7)
