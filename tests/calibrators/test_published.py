"""Ferrer and Ramos (2025), Evaluating posterior probabilities: six networks before and after scaling."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.model_selection import StratifiedKFold

from oddsmith import calibrate, metrics

# The best temperature on all rows. Held out: ECE in per cent, the normalised log loss, and the normalised
# costs (0-1, abstain, uneven) under a temperature; then the normalised log loss with biases too.
NETWORKS = {
    "cifar10_resnet20": (1.6701, 0.9, 0.101, (0.082, 0.312, 0.111), 0.101),
    "cifar10_vgg19": (1.8713, 2.1, 0.104, (0.068, 0.317, 0.096), 0.103),
    "cifar100_resnet20": (1.4403, 1.7, 0.244, (0.315, 0.788, 0.329), 0.243),
    "sst2_gpt2": (1.8042, 18.9, 0.858, (0.828, 0.995, 1.000), 0.495),
    "agnews_gpt2": (1.3569, 11.5, 0.797, (0.780, 1.002, 0.939), 0.536),
    "pneumonia_resnet50": (3.7774, 2.2, 0.394, (0.278, 0.502, 0.684), 0.336),
}
pytestmark = pytest.mark.parametrize("network", NETWORKS)


@cache
def read(data, network):
    frame = pd.read_csv(data / "predictions" / f"{network}_logits.csv.gz")
    return frame.filter(like="logit_").to_numpy(), frame["label"].to_numpy()


def held_out(logits, y, method):
    prob = np.empty(logits.shape)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(logits, y):
        prob[test] = calibrate(y=y[train], logits=logits[train], method=method).predict(logits=logits[test])
    return prob


def normalised_log_loss(y, prob):
    return -np.log(prob[np.arange(len(y)), y]).mean() / entropy(np.bincount(y))


def normalised_costs(y, prob):
    errors = 1 - np.eye(prob.shape[1])
    uneven = errors * np.append(np.ones(len(errors) - 1), 10)[:, None]
    matrices = errors, np.column_stack([errors, np.full(len(errors), 0.1)]), uneven
    return [cost[y, (prob @ cost).argmin(axis=1)].mean() / cost[y].mean(axis=0).min() for cost in matrices]


def test_temperature_scaling_reproduces_the_table(data, network):
    (logits, y), (temperature, ece, log_loss, costs, _) = read(data, network), NETWORKS[network]
    assert calibrate(y=y, logits=logits, method="temperature").map.temperature == pytest.approx(
        temperature, abs=5e-5
    )
    prob = held_out(logits, y, "temperature")
    assert 100 * metrics.ece(prob.argmax(axis=1) == y, prob.max(axis=1)) == pytest.approx(ece, abs=0.05)
    assert normalised_log_loss(y, prob) == pytest.approx(log_loss, abs=5e-4)
    assert normalised_costs(y, prob) == pytest.approx(costs, abs=6e-4)


def test_a_bias_for_each_class_is_as_good_as_published(data, network):
    logits, y = read(data, network)
    found = normalised_log_loss(y, held_out(logits, y, "bias_temperature"))
    assert found == pytest.approx(NETWORKS[network][4], rel=0.01)


def test_auto_is_within_two_per_cent_of_the_better_published_method(data, network):
    logits, y = read(data, network)
    better = min(NETWORKS[network][2], NETWORKS[network][4])
    assert normalised_log_loss(y, held_out(logits, y, "auto")) <= 1.02 * better
