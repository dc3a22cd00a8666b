"""Losses as PyTorch modules and as objectives for LightGBM and XGBoost."""

import lightgbm
import numpy as np
import pytest
import torch
import xgboost
from scipy.special import expit

from oddsmith import InputError, losses

NAMES = [*losses.CATALOGUE, *losses.FAMILIES, "sqrt(1 + u**2) - u", "-log(erfc(-u/sqrt(2))/2)", "1 - u"]
EVERY = [*map(losses.get, NAMES), losses.per_class("focal(2)", "2*exp(-u/2)")]


def known_truth(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    truth = expit(2 * x[:, 0] - x[:, 1] - 1)
    return x, (rng.random(rows) < truth).astype(int), truth


@pytest.mark.parametrize("loss", EVERY, ids=repr)
def test_gradients_are_right(loss, device):
    smooth_at_zero = not any(0 in own.kinks for own in loss.by_class)
    scores = torch.tensor([-3.1, -0.7, 0.0 if smooth_at_zero else 0.1, 0.3, 2.2], dtype=torch.float64)
    scores = scores.to(device).requires_grad_()
    arguments = scores, torch.tensor([1, 0, 1, 1, 0], device=device)
    assert torch.autograd.gradcheck(loss.torch("none"), arguments)
    assert torch.autograd.gradgradcheck(loss.torch("none"), (scores + 0.01, arguments[1]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("loss", EVERY, ids=repr)
def test_gradients_are_finite_at_huge_margins_and_keep_their_dtype(loss, dtype, device):
    scores = torch.tensor([-1000, -50, 50, 1000] * 2, dtype=dtype, device=device, requires_grad=True)
    total = loss.torch()(scores, torch.tensor([0] * 4 + [1] * 4, device=device))
    total.backward()
    assert total.dtype == dtype and not total.isnan()
    assert scores.grad.isfinite().all()


@pytest.mark.parametrize(
    ("name", "at", "slope"), [("logistic", 0, -0.5), ("sigmoid", 50, 0), ("savage", 50, 0)]
)
def test_autograd_through_value_gives_the_slope(name, at, slope):
    u = torch.tensor([at, -at], dtype=torch.float32, requires_grad=True)
    losses.get(name).value(u).sum().backward()
    assert u.grad.tolist() == pytest.approx([slope] * 2, abs=1e-30)


def test_the_logistic_module_is_pytorchs_own(device):
    scores, labels, weight = torch.rand(3, 6, 4, generator=torch.Generator().manual_seed(0)).to(device)
    module = losses.get("logistic").torch()
    for target in (labels, labels.round()):
        own = torch.nn.functional.binary_cross_entropy_with_logits(scores, target, weight)
        torch.testing.assert_close(module(scores, target, weight), own)
    hard = labels[:, 0].round()
    torch.testing.assert_close(module(scores[:, :1], 2 * hard - 1), module(scores[:, 0], hard))


@pytest.mark.parametrize(("shape", "label", "message"), [((4, 3), 1, "one_hot"), ((4,), 2, "0 and 1")])
def test_the_module_refuses_labels_that_do_not_fit(shape, label, message):
    with pytest.raises(InputError, match=message):
        losses.get("hinge").torch()(torch.zeros(shape), torch.full((4,), label))


def test_a_network_trained_on_focal_loss_is_calibrated_only_through_the_link():
    torch.manual_seed(0)
    x, y, _ = known_truth(6000)
    network = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1)).double()
    focal, inputs, labels = losses.get("focal(2)").torch(), torch.tensor(x), torch.tensor(y)
    for _ in range(300):
        network.zero_grad()
        focal(network(inputs), labels).backward()
        for parameter in network.parameters():
            parameter.data -= 2 * parameter.grad
    fresh, _, truth = known_truth(5000, seed=1)
    scores = network(torch.tensor(fresh)).detach()[:, 0]
    assert np.abs(torch.sigmoid(scores).numpy() - truth).mean() > 0.12
    assert np.abs(focal.probability(scores).numpy() - truth).mean() < 0.025


@pytest.mark.parametrize("weighted", [False, True])
def test_lightgbm_on_our_logistic_objective_matches_its_own(weighted):
    x, y, _ = known_truth(2000)
    weight = np.random.default_rng(0).integers(1, 4, len(y)) if weighted else None
    objective, options = losses.get("logistic").lightgbm(), {"verbose": -1, "num_threads": 1}
    start = objective.init_score(y, weight)
    own = lightgbm.train(options | {"objective": "binary"}, lightgbm.Dataset(x, y, weight=weight), 20)
    rows = lightgbm.Dataset(x, y, weight=weight, init_score=np.full(len(y), start))
    ours = lightgbm.train(options | {"objective": objective}, rows, 20)
    np.testing.assert_allclose(objective.probability(start + ours.predict(x)), own.predict(x), atol=1e-6)


def test_the_boosters_estimators_take_the_objective_and_their_weights():
    x, y, _ = known_truth(1000)
    weight, loss = np.random.default_rng(0).integers(1, 4, len(y)), losses.get("logistic")
    for kind, objective, options, raw in (
        (lightgbm.LGBMClassifier, loss.lightgbm(), {"boost_from_average": False, "verbose": -1}, "raw_score"),
        (xgboost.XGBClassifier, loss.xgboost(), {"base_score": 0.5}, "output_margin"),
    ):
        own, ours = (
            kind(n_estimators=10, n_jobs=1, **options, **extra).fit(x, y, sample_weight=weight)
            for extra in ({}, {"objective": objective})
        )
        np.testing.assert_allclose(ours.predict(x, **{raw: True}), own.predict(x, **{raw: True}), atol=1e-4)


@pytest.mark.parametrize(
    "loss", [*map(losses.get, ["focal(2)", "dwd", "savage", "hinge", "sigmoid"]), EVERY[-1]], ids=repr
)
def test_boosting_learns_with_losses_that_are_straight_or_bend_down(loss):
    (x, y, _), (fresh, _, truth), objective = known_truth(8000), known_truth(3000, seed=1), loss.xgboost()
    options = {"max_depth": 2, "eta": 0.3, "base_score": 0, "nthread": 1}
    booster = xgboost.train(options, xgboost.DMatrix(x, y), 80, obj=objective)
    scores = booster.predict(xgboost.DMatrix(fresh), output_margin=True)
    if loss.has_link:
        assert np.abs(objective.probability(scores) - truth).mean() < 0.045
    else:
        assert np.mean(np.abs(2 * truth - 1) * ((scores > 0) != (truth > 0.5))) < 0.025  # a constant has 0.2


def test_an_objective_refuses_more_than_two_classes():
    with pytest.raises(InputError, match="labels 0 and 1"):
        losses.get("hinge").lightgbm()([0, 1, 2], np.zeros(3))
