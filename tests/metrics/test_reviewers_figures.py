import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import calibration
from sklearn import metrics as peer

import oddsmith
from oddsmith.arrays import logit, sigmoid
from oddsmith.metrics.predictions import predictions
from oddsmith.metrics.ranking import auc_contributions
from oddsmith.metrics.variance import variance


@pytest.fixture(scope="module", params=[(900, 2), (900, 15), (70_000, 15)])
def case(request):
    (rows, digits), rng = request.param, np.random.default_rng(0)
    score = rng.normal(-1, 1.2, rows)
    y, prob = (
        (rng.random(rows) < sigmoid(0.7 * score + 0.2)).astype(int),
        sigmoid(score).round(digits).clip(0.01),
    )
    return y, prob, oddsmith.audit(y=y, prob=prob, threshold=0.25)


def test_single_figures_agree_with_scikit_learn_scipy_and_statsmodels(case):
    y, prob, audit = case
    expected = {
        "gini": 2 * peer.roc_auc_score(y, prob) - 1,
        "ks": stats.ks_2samp(prob[y == 0], prob[y == 1]).statistic,
        "average_precision": peer.average_precision_score(y, prob),
        "scaled_brier": peer.r2_score(y, prob),
        "calibration_in_the_large": sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=logit(prob))
        .fit()
        .params[0],
    }
    assert {name: audit.metrics[name].value for name in expected} == pytest.approx(expected, abs=1e-6)


def test_ici_and_e90_agree_with_statsmodels_lowess(case):
    y, prob, audit = case
    gaps = np.abs(sm.nonparametric.lowess(y, prob, it=0, delta=0.005, return_sorted=False) - prob)
    assert audit.metrics["ici"].value == pytest.approx(gaps.mean(), rel=2e-3)
    assert audit.metrics["e90"].value == pytest.approx(np.quantile(gaps, 0.9), rel=5e-3)


def test_each_threshold_has_its_confusion_matrix_and_exact_limits(case):
    y, prob, audit = case
    for found in (audit.decision.confusion, *audit.thresholds):
        cells = tn, fp, fn, tp = peer.confusion_matrix(y, prob >= found.threshold).ravel().tolist()
        assert [
            found.true_negatives,
            found.false_positives,
            found.false_negatives,
            found.true_positives,
        ] == pytest.approx(cells)
        rates = [
            (found.sensitivity, tp, fn),
            (found.specificity, tn, fp),
            (found.ppv, tp, fp),
            (found.npv, tn, fn),
        ]
        for figure, right, wrong in rates:
            limits = stats.binomtest(right, right + wrong).proportion_ci()
            assert (figure.value, figure.low, figure.high) == pytest.approx(
                (right / (right + wrong), *limits), abs=1e-8
            )


def test_deciles_are_scikit_learns_quantile_bins(case):
    y, prob, audit = case
    observed, predicted = calibration.calibration_curve(y, prob, n_bins=10, strategy="quantile")
    rising = audit.deciles[::-1]
    assert [part.observed.value for part in rising] == pytest.approx(observed)
    assert [part.predicted for part in rising] == pytest.approx(predicted)
    assert [part.lift.value for part in rising] == pytest.approx(observed / y.mean())
    assert rising[0].caught.value == 1


def test_paired_contributions_give_delongs_variance():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    one, other = (sigmoid(y + rng.normal(size=400)).round(2) for _ in range(2))
    wins = [(np.sign(prob[y == 1, None] - prob[y == 0]) + 1) / 2 for prob in (one, other)]
    delong = sum(
        means.var(ddof=1) / len(means) for means in ((wins[0] - wins[1]).mean(axis) for axis in (0, 1))
    )
    rows = [predictions(y, prob) for prob in (one, other)]
    found = variance(rows[0], auc_contributions(rows[0]) - auc_contributions(rows[1]))
    assert found.value == pytest.approx(delong, rel=0.005)
