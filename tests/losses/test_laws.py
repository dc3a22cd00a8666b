"""Laws that every loss obeys, whether it is named, typed as a formula or given as a function."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oddsmith import InputError, losses
from oddsmith.losses.formula import from_formula

NAMED = list(losses.CATALOGUE.values())
LOSSES = (
    NAMED + [from_formula(loss.formula) for loss in NAMED] + [losses.get(name) for name in losses.FAMILIES]
)
MARGINS = np.linspace(-4, 4, 81) + 0.013
EXTREMES = np.array([-1e150, -1e6, -800, -300, -40, -1e-15, 1e-15, 40, 300, 800, 1e6, 1e150])


def facts(loss):
    return loss.convex, loss.decreasing, loss.kinks, loss.jumps, loss.has_link


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_slope_and_curvature_are_the_derivatives(loss):
    for function, derivative in ((loss.value, loss.slope), (loss.slope, loss.curvature)):
        difference = (function(MARGINS + 1e-6) - function(MARGINS - 1e-6)) / 2e-6
        np.testing.assert_allclose(derivative(MARGINS), difference, atol=1e-7)


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss.convex], ids=repr)
def test_tangents_stay_below_a_convex_loss_even_at_a_kink(loss):
    u = np.linspace(-4, 4, 81)
    at = u[:, None]
    assert np.all(loss.value(at) + loss.slope(at) * (u - at) <= loss.value(u) + 1e-12)


@pytest.mark.parametrize("loss", NAMED, ids=repr)
def test_a_formula_is_its_named_twin_to_full_precision_at_any_margin(loss):
    twin, u = from_formula(loss.formula), np.concatenate([MARGINS, EXTREMES])
    assert facts(twin) == facts(loss)
    for method in ("value", "slope", *["probability"] * loss.has_link):
        np.testing.assert_allclose(
            getattr(twin, method)(u), getattr(loss, method)(u), rtol=1e-12, atol=1e-150
        )
    np.testing.assert_allclose(twin.curvature(u), loss.curvature(u), rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("loss", NAMED, ids=repr)
def test_the_facts_of_a_function_are_found_from_its_values_alone(loss):
    twin = losses.from_function(loss.value)
    assert facts(twin) == facts(loss)
    np.testing.assert_allclose(twin.slope(MARGINS), loss.slope(MARGINS), atol=1e-8)
    np.testing.assert_allclose(twin.curvature(MARGINS), loss.curvature(MARGINS), atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_a_loss_survives_its_name_a_pickle_and_a_copy(loss):
    for twin in (losses.get(loss.name), pickle.loads(pickle.dumps(loss)), copy.deepcopy(loss)):
        assert twin.formula == loss.formula
        np.testing.assert_allclose(twin.value(MARGINS), loss.value(MARGINS), rtol=1e-14)


@pytest.mark.parametrize("loss", [*LOSSES, losses.get("1"), losses.get(np.square)], ids=repr)
def test_shapes_are_kept_and_inputs_are_left_alone(loss):
    u = MARGINS.reshape(9, 9).copy()
    u.flags.writeable = False
    for method in (loss.value, loss.slope, loss.curvature):
        assert [np.shape(method(margins)) for margins in (u, 0.5, [], [1, 2])] == [(9, 9), (), (0,), (2,)]


@pytest.mark.parametrize("loss", ["logistic", "log(1 + exp(-u))", lambda u: np.logaddexp(0, -u)], ids=type)
def test_a_tensor_gives_a_tensor(loss, device):
    torch = pytest.importorskip("torch")
    loss, u = losses.get(loss), torch.tensor(MARGINS, device=device)
    for method in (loss.value, loss.slope, loss.curvature, loss.probability):
        np.testing.assert_allclose(method(u).cpu(), method(MARGINS), atol=1e-12)
    both = torch.stack(loss.value_and_slope(u)).cpu()
    np.testing.assert_allclose(both, loss.value_and_slope(MARGINS), atol=1e-12)


@pytest.mark.parametrize("loss", [*LOSSES, losses.get("log(exp(u) + exp(-u))"), losses.get("1")], ids=repr)
def test_value_and_slope_together_are_new_arrays_of_the_same_numbers(loss):
    u = np.concatenate([MARGINS, EXTREMES])
    value, slope = loss.value_and_slope(u)
    np.testing.assert_allclose([value, slope], [loss.value(u), loss.slope(u)], rtol=1e-12)
    assert not any(np.shares_memory(*pair) for pair in ((value, slope), (value, u), (slope, u)))


def test_threads_share_a_formula():
    loss = losses.get("log(exp(u) + exp(-2*u))")
    blocks = np.random.default_rng(0).normal(scale=400, size=(16, 2000))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(loss.value, blocks))
    np.testing.assert_allclose(found, np.logaddexp(blocks, -2 * blocks), rtol=1e-11)


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if not loss.has_link], ids=repr)
def test_a_loss_without_a_link_refuses_to_give_probabilities(loss):
    with pytest.raises(InputError, match="do not determine probabilities"):
        loss.probability(0.3)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda u: max(0, 1 - u), "hinge"),
        (lambda u: math.log(1 + math.exp(-u)), "logistic"),
        (lambda u: np.log(1 + np.exp(-u)), "logistic"),
        (lambda u: 1 / (1 + np.exp(2 * u)) ** 2, "savage"),
        (lambda u: 0.5 - u if u < 0 else max(0, 1 - u) ** 2 / 2, "smoothed_hinge"),
    ],
)
def test_a_function_may_take_one_margin_at_a_time_and_may_overflow_far_out(function, name):
    loss, named = losses.get(function), losses.get(name)
    assert facts(loss) == facts(named)
    np.testing.assert_allclose(loss.value(MARGINS), named.value(MARGINS), atol=1e-14)


def test_a_function_cannot_be_got_back_from_its_name():
    with pytest.raises(InputError, match="cannot be saved"):
        losses.get(losses.from_function(np.square).name)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: -(u**3), "falls without limit"),
        (np.sqrt, "undefined"),
        (math.log, "undefined"),
        (lambda u: 1 / u**2, "undefined"),
        (lambda u: None, "one real number"),
        (lambda y, score: 1, "one real number"),
        (3, "not int"),
        (None, "not NoneType"),
    ],
)
def test_a_function_that_is_no_loss_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        losses.get(function)
