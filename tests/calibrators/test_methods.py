"""Each method against a closed form or an independent solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.isotonic import IsotonicRegression

from oddsmith import calibrate
from oddsmith.calibrators import methods_for


def likeliest(log_odds, y, size, weight=1):
    def loss(coef):
        return -np.sum(weight * (y * log_expit(log_odds(coef)) + (1 - y) * log_expit(-log_odds(coef))))

    return expit(log_odds(minimize(loss, np.zeros(size), jac="3-point", tol=1e-10).x))


@pytest.mark.parametrize(
    ("method", "size", "form"),
    [
        ("intercept", 1, lambda c, z: z + c[0]),
        ("temperature", 1, lambda c, z: c[0] * z),
        ("logistic", 2, lambda c, z: c[0] * z + c[1]),
        ("beta", 3, lambda c, z: c[0] * log_expit(z) - c[1] * log_expit(-z) + c[2]),
        ("quadratic", 3, lambda c, z: c[0] * z**2 + c[1] * z + c[2]),
    ],
)
def test_smooth_maps_are_maximum_likelihood(draw, method, size, form):
    logits, y = draw(2000)
    weight = np.linspace(0.5, 2, 2000)
    found = calibrate(y=y, logits=logits, weight=weight, method=method).predict(logits=logits)
    assert_allclose(found, likeliest(lambda coef: form(coef, logits), y, size, weight), atol=1e-6)


@pytest.mark.parametrize("tails", ["normal", "wild", "far off", "tied"])
def test_pooling_many_rows_leaves_the_likeliest_line(tails):
    import statsmodels.api as sm

    random = np.random.default_rng(0)
    truth = random.normal(-4, 2, 110_000)
    if tails == "wild":
        truth -= 1000 * random.random(len(truth)) * (random.random(len(truth)) < 0.7)
    truth = truth.round() if tails == "tied" else truth
    y, offset = random.random(len(truth)) < expit(truth), 1e7 * (tails == "far off")
    with np.errstate(over="ignore"):
        intercept, slope = sm.Logit(y, sm.add_constant(truth)).fit(start_params=[0, 1], disp=0).params
    found = calibrate(y=y, scores=truth + offset, method="logistic").predict(scores=truth + offset)
    assert_allclose(found, expit(slope * truth + intercept), atol=1e-6)


def test_a_spline_follows_a_bend_that_a_line_misses():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, 50_000)
    truth = expit(2 * np.tanh(logits / 2))
    y = random.random(len(truth)) < truth
    line, spline = (
        calibrate(y=y, logits=logits, method=m).predict(logits=logits) for m in ("logistic", "spline")
    )
    assert np.abs(spline - truth).mean() < 0.008 < 0.03 < np.abs(line - truth).mean()


@pytest.mark.parametrize(
    "method", ["logistic", "isotonic", "centered_isotonic", "beta", "quadratic", "temperature"]
)
def test_two_groups_get_their_own_rates(two_groups, method):
    fix = calibrate(y=two_groups.y, scores=two_groups.score.astype("f4"), weight=np.ones(8), method=method)
    assert_allclose(fix.predict(scores=[-1, 1]), [1 / 4, 3 / 4], atol=1e-9)


def test_platts_targets_go_by_the_counts():
    fix = calibrate(y=[0, 1, 0, 1], scores=[-1, -1, 1, 1], count=[3, 1, 1, 3], method="platt")
    assert_allclose(fix.predict(scores=[-1, 1]), [1 / 3, 2 / 3], atol=1e-9)


@pytest.mark.parametrize("method", [*methods_for(2), "auto"])
def test_calibrated_probabilities_are_not_spoilt(method):
    prob, y = np.repeat([0.01, 0.1, 0.5], 2), np.tile([0, 1], 3)
    fix = calibrate(y=y, prob=prob, count=1e6 * np.where(y, prob, 1 - prob), method=method)
    assert_allclose(fix.predict(prob=[0.01, 0.1, 0.5]), [0.01, 0.1, 0.5], atol=1e-5)


@pytest.mark.parametrize(
    ("score", "y", "weight", "at", "expected"),
    [
        ([1, 2, 2, 2, 3, 4], [0, 1, 1, 0, 0, 1], None, [1, 2, 3, 4], [0, 0.5, 0.5, 1]),
        ([1, 2, 3, 4], [0, 1, 0, 1], [1, 0, 1, 1], [1, 2, 3, 4], [0, 0, 0, 1]),
        ([0.2, 0.4, 0.6, 0.8], [0, 1, 0, 1], None, [0.1, 0.9], [0, 1]),
    ],
    ids=["ties", "zero weight", "outside the range"],
)
def test_isotonic_by_hand(score, y, weight, at, expected):
    fix = calibrate(y=y, scores=score, weight=weight, method="isotonic")
    assert_allclose(fix.predict(scores=at), expected, atol=1e-12)


def test_isotonic_is_scikit_learns_between_the_rows_too(draw):
    logits, y = draw(500)
    prob, at = expit(logits).round(2), np.linspace(0, 1, 333)
    expected = IsotonicRegression(out_of_bounds="clip").fit(prob, y).predict(at)
    assert_allclose(calibrate(y=y, prob=prob, method="isotonic").predict(prob=at), expected, atol=1e-12)


def test_centered_isotonic_joins_the_centres_of_the_steps():
    fix = calibrate(y=[0, 1, 0, 1], scores=[1, 2, 4, 7], method="centered_isotonic")
    assert_allclose(fix.predict(scores=[0, 1, 2, 3, 5, 9]), [0, 0, 0.25, 0.5, 0.75, 1], atol=1e-12)


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), (1, 2), (False, True), ("ok", "fraud")])
def test_venn_abers_by_hand_whatever_the_labels(no, yes):
    y, at = [no, yes, no, yes, yes, yes], [0.1, 0.2, 0.35, 0.5, 0.8, 0.9]
    fix = calibrate(y=y, scores=[0.2, 0.2, 0.5, 0.5, 0.5, 0.8], positive=yes, method="venn_abers")
    p0, p1 = fix.interval(scores=at)
    assert_allclose(p0, [0, 1 / 3, 1 / 3, 1 / 2, 3 / 5, 3 / 5], atol=1e-12)
    assert_allclose(p1, [2 / 3, 2 / 3, 3 / 4, 3 / 4, 1, 1], atol=1e-12)
    assert_allclose(fix.predict(scores=at), p1 / (1 - p0 + p1))


@pytest.mark.parametrize("seed", range(4))
def test_venn_abers_is_isotonic_refitted_with_each_outcome(draw, seed):
    score, y = draw(120, slope=0.2 * seed + 0.1, seed=seed)
    score = score.round(1)
    seen = np.unique(score)
    at = np.r_[-99, seen[::4], (seen[:-1] + seen[1:])[1::4] / 2, 99]
    count = np.random.default_rng(seed).integers(1, 4, 120)

    def refitted(new, outcome):
        return IsotonicRegression().fit([*score, new], [*y, outcome], [*count, 1]).predict([new])[0]

    found = calibrate(y=y, scores=score, count=count, method="venn_abers").interval(scores=at)
    assert_allclose(found, [[refitted(new, outcome) for new in at] for outcome in (0, 1)], atol=1e-12)


@pytest.mark.parametrize("scale", [1, 1e3, 1e6, 1e-6])
@pytest.mark.parametrize("columns", [1, 2])
def test_the_temperature_is_the_optimum_at_any_scale(two_groups, scale, columns):
    logits = scale * two_groups.score
    logits = logits if columns == 1 else np.column_stack([np.zeros(8), logits])
    fix = calibrate(y=two_groups.y, logits=logits, method="temperature")
    assert fix.map.temperature == pytest.approx(scale / np.log(3), rel=1e-8)
    assert_allclose(fix.predict(logits=logits).reshape(8, -1)[[0, -1], -1], [1 / 4, 3 / 4])


def test_logits_that_look_like_probabilities_are_still_logits():
    y = [0, 0, 1, 2, 1, 1, 2, 0, 2, 2, 0, 1]
    fix = calibrate(y=y, logits=np.repeat(2 * np.eye(3), 4, axis=0), method="temperature")
    assert fix.map.temperature == pytest.approx(2 / np.log(2), rel=1e-8)
    for batch in ([[0.7, 0.2, 0.1]], [[0.7, 0.2, 0.1], [2, 0, -1]]):
        assert_allclose(fix.predict(logits=batch)[0], [0.3769106, 0.3169428, 0.3061466], atol=1e-7)


@pytest.mark.parametrize(
    ("rows", "classes", "dtype"), [(6000, 400, "f4"), (6000, 400, "f8"), (700_000, 3, "f4")]
)
def test_a_large_temperature_fit_is_at_the_optimum(draw, rows, classes, dtype):
    logits, y = draw(rows, classes, slope=0.7, bias=0)
    slope = calibrate(y=y, logits=logits.astype(dtype), method="temperature").map.slope
    prob = softmax(slope * logits, axis=1)
    mean = (prob * logits).sum(axis=1)
    newton_step = np.sum(mean - logits[np.arange(rows), y]) / np.sum((prob * logits**2).sum(axis=1) - mean**2)
    assert abs(newton_step) < 2e-4 * slope


def softmax_optimum(scores, y, size, penalty=lambda coef: 0):
    def loss(coef):
        return penalty(coef) - log_softmax(scores(coef), axis=1)[np.arange(len(y)), y].sum()

    return softmax(scores(minimize(loss, np.zeros(size), jac="3-point", tol=1e-10).x), axis=1)


def test_bias_temperature_is_maximum_likelihood(draw):
    logits, y = draw(400, 3)
    found = calibrate(y=y, logits=logits, method="bias_temperature").predict(logits=logits)
    assert_allclose(found, softmax_optimum(lambda coef: coef[0] * logits + coef[1:], y, 4), atol=1e-6)


@pytest.mark.parametrize("method", ["vector", "matrix"])
def test_structured_scaling_minimises_the_papers_objective(draw, method):
    logits, y = draw(400, 3)
    slope = minimize_scalar(lambda s: -log_softmax(s * logits, axis=1)[np.arange(400), y].sum(), tol=1e-12).x
    x, off_diagonal = log_softmax(slope * logits, axis=1), (1 - np.eye(3)) * (method == "matrix")
    expected = softmax_optimum(
        lambda coef: x + coef[:3] + coef[3:6] * x + x @ (coef[6:].reshape(3, 3) * off_diagonal),
        y,
        15,
        penalty=lambda coef: 3 * coef[:6] @ coef[:6] + 3 * 2 * coef[6:] @ coef[6:],
    )
    assert_allclose(calibrate(y=y, logits=logits, method=method).predict(logits=logits), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("method", "equation"),
    [
        ("logistic", "logit(p) = 0.79248 * logit(prob) + 0"),
        ("temperature", "calibrated logit = logit(prob) / 1.2619"),
        ("isotonic", "p rises from 0.25 at 0.2 to 0.75 at 0.8, through 2 levels"),
    ],
)
def test_a_map_prints_its_equation(two_groups, method, equation):
    assert logit(0.75) / logit(0.8) == pytest.approx(0.79248, abs=1e-5)
    assert calibrate(y=two_groups.y, prob=0.2 + 0.6 * two_groups.group, method=method).equation == equation
