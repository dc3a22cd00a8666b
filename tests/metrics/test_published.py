"""Published tables, recomputed from the public files."""

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import metrics
from oddsmith.arrays import softmax

NIAMEY = {  # Dimitriadis, Gneiting and Jordan (2021)
    "ENS": [0.266168, 0.066072, 0.044115, 0.244211],
    "EPC": [0.234282, 0.022350, 0.032279, 0.244211],
    "EMOS": [0.232025, 0.018283, 0.030469, 0.244211],
    "Logistic": [0.205746, 0.017076, 0.055541, 0.244211],
}
FLARES = {  # Dimitriadis, Gneiting, Jordan and Vogel (2024)
    ("brier", "NOAA"): [0.144097, 0.006113, 0.073322, 0.211306],
    ("brier", "SIDC"): [0.171816, 0.013852, 0.053342, 0.211306],
    ("brier", "ASSA"): [0.183755, 0.007262, 0.034813, 0.211306],
    ("brier", "MCSTAT"): [0.192874, 0.033562, 0.051994, 0.211306],
    ("log", "NOAA"): [0.449395, 0.026510, 0.190744, 0.613629],
    ("log", "SIDC"): [0.515275, 0.036458, 0.134811, 0.613629],
    ("log", "ASSA"): [np.inf, np.inf, 0.085305, 0.613629],
    ("log", "MCSTAT"): [0.586536, 0.100522, 0.127614, 0.613629],
    ("misclassification", "NOAA"): [0.205373, 0.004333, 0.102253, 0.303293],
    ("misclassification", "SIDC"): [0.263432, 0.038128, 0.077990, 0.303293],
    ("misclassification", "ASSA"): [0.272964, 0.006066, 0.036395, 0.303293],
    ("misclassification", "MCSTAT"): [0.274697, 0.042461, 0.071057, 0.303293],
}
NETWORKS = {  # Ferrer and Ramos (2025): ECE in per cent, then log loss and three costs over a constant's
    "cifar10_resnet20": [3.896, 0.1223, 0.0822, 0.4058, 0.1209],
    "cifar10_vgg19": [4.999, 0.1528, 0.0677, 0.4864, 0.0999],
    "cifar100_resnet20": [10.339, 0.2661, 0.3148, 0.9181, 0.3308],
    "sst2_gpt2": [19.995, 0.9172, 0.8284, 0.8182, 1.0000],
    "agnews_gpt2": [18.439, 0.8138, 0.7796, 1.0093, 0.9358],
    "pneumonia_resnet50": [7.667, 0.8016, 0.2778, 0.7356, 0.4786],
}


def parts(y, prob, score="brier"):
    found = metrics.decompose(y, prob, score=score)
    return [found.score, found.miscalibration, found.discrimination, found.uncertainty]


@pytest.mark.parametrize("forecast", NIAMEY)
def test_rain_at_niamey(data, forecast):
    table = pd.read_csv(data / "predictions/niamey_2016.csv")
    assert parts(table.obs, table[forecast]) == pytest.approx(NIAMEY[forecast], abs=1e-6)


@pytest.mark.parametrize(("score", "forecast"), FLARES)
def test_solar_flares(data, score, forecast):
    table = pd.read_csv(data / "predictions/solar_flares_c1.csv")
    assert parts(table.y, table[forecast], score) == pytest.approx(FLARES[score, forecast], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "accuracy", "ece"), [("c10", 0.9356, 0.0475035), ("c100", 0.7148, 0.1848045)]
)
def test_resnet_110(data, name, accuracy, ece):
    table = pd.read_csv(data / f"predictions/resnet110_{name}_top1.csv")
    audit = oddsmith.audit(y=table.true_label == table.pred_label, prob=table.confidence).to_dict()
    assert [audit["observed"], audit["metrics"]["ece"]["value"]] == pytest.approx([accuracy, ece], abs=1e-7)


@pytest.mark.parametrize("network", NETWORKS)
def test_networks_with_their_costs(data, network):
    table = pd.read_csv(data / f"predictions/{network}_logits.csv.gz")
    y, logits = table.pop("label").to_numpy(), table.to_numpy()
    shares, prob = np.bincount(y) / len(y), softmax(logits)
    plain = 1 - np.eye(len(shares))
    abstain = np.column_stack([plain, np.full(len(shares), 0.1)])
    uneven = plain * np.append(np.ones(len(shares) - 1), 10)[:, None]
    audits = [oddsmith.audit(y=y, logits=logits, costs=costs) for costs in (plain, abstain, uneven)]
    relative = [audits[0].metrics["log_loss"].value / -(shares @ np.log(shares))]
    relative += [audit.decision.cost.value / audit.decision.baseline_cost for audit in audits]
    assert relative == pytest.approx(NETWORKS[network][1:], abs=6e-5)
    top_class_ece = metrics.ece(prob.argmax(axis=1) == y, prob.max(axis=1))
    assert 100 * top_class_ece == pytest.approx(NETWORKS[network][0], abs=6e-4)
