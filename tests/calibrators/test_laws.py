"""What every calibrator must obey. A newly registered one inherits all of it."""

import numpy as np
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


@pytest.mark.parametrize(("method", "classes"), NAMED)
@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_equal_repeated_rows(draw, method, classes, seed):
    logits, y = draw(80, classes, seed=seed)
    weight = np.random.default_rng(seed).integers(0, 4, 80)
    weighted = calibrate(y=y, logits=logits, weight=weight, method=method)
    repeated = calibrate(y=y.repeat(weight), logits=logits.repeat(weight, axis=0), method=method)
    assert_allclose(weighted.predict(logits=logits), repeated.predict(logits=logits), atol=1e-7)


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
    new = np.linspace(-12, 12, 41)
    plain, moved = (calibrate(y=y, scores=values, method=method) for values in (score, scale * score + shift))
    assert_allclose(moved.predict(scores=scale * new + shift), plain.predict(scores=new), atol=1e-7)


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
    if method != "venn_abers":  # which jumps at each fitted value, so that rounding there shows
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
def test_a_tensor_stays_a_tensor_and_gives_the_same_map(draw, monkeypatch, method):
    torch = pytest.importorskip("torch")
    logits, y = draw(300, 4)
    logits = logits.astype(np.float32)
    expected = calibrate(y=y, logits=logits, method=method).predict(logits=logits)
    tensor, fetched, fetch = torch.tensor(logits, requires_grad=True), [], torch.Tensor.cpu
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: fetched.append(self.shape) or fetch(self))
    fix = calibrate(y=torch.tensor(y), logits=tensor, method=method)
    found = fix.predict(logits=tensor)
    assert fix.comparison.gain["brier"].after > 0
    assert all(len(shape) < 2 or max(shape) == 4 for shape in fetched), "a matrix of rows left its device"
    assert isinstance(found, torch.Tensor)
    assert_allclose(found.numpy(), expected, atol=1e-7)
