"""Many classes, against published figures, a convex solver and brute force."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import softmax

from oddsmith import InputError, losses, theory

FORMS = ("one_vs_rest", "pairwise", "max", "constrained")
CONVEX = {
    "hinge": lambda u: cp.pos(1 - u),
    "squared_hinge": lambda u: cp.square(cp.pos(1 - u)),
    "logistic": lambda u: cp.logistic(-u),
}


def solver(name, form, classes):
    """The least risk with each class on top, as a function of the distribution."""
    loss, t, p = CONVEX[name], cp.Variable(classes), cp.Parameter(classes, nonneg=True)

    def of_class(y):
        others = t[[k for k in range(classes) if k != y]]
        return {
            "one_vs_rest": lambda: loss(t[y]) + cp.sum(loss(-others)),
            "pairwise": lambda: cp.sum(loss(t[y] - others)),
            "max": lambda: loss(t[y] - cp.max(others)),
            "constrained": lambda: cp.sum(loss(-others)),
            "softmax": lambda: cp.log_sum_exp(t) - t[y],
        }[form]()

    risk = cp.Minimize(p @ cp.hstack([of_class(y) for y in range(classes)]))
    problem = cp.Problem(risk, [t[0] >= t, *[cp.sum(t) == 0] * (form != "one_vs_rest")])

    def least(shares):
        p.value = shares
        return problem.solve(solver=cp.CLARABEL)

    return lambda shares: np.array([least(np.roll(shares, -top)) for top in range(classes)])


@pytest.mark.parametrize(
    ("form", "scores", "risk", "gap"),
    [
        ("one_vs_rest", [-1, -1, -1], 2, 0),
        ("pairwise", [1 / 3, 1 / 3, -2 / 3], 1.75, 0),
        ("max", [0, 0, 0], 1, 0),
        ("constrained", [2, -1, -1], 1.8, 0.075),
    ],
)
def test_the_four_hinges(form, scores, risk, gap):
    analysis, p = theory.analyze("hinge", classes=3, form=form), (0.4, 0.35, 0.25)
    assert (analysis.best_risk(p), analysis.conditional_risk(p, scores)) == pytest.approx((risk, risk))
    assert analysis.gap(p) == pytest.approx(gap)
    np.testing.assert_allclose(np.diff(analysis.best_scores(p)), np.diff(scores), atol=1e-9)
    assert (analysis.calibrated, analysis.witness) == ((True, None) if gap else (False, p))
    assert analysis.proved
    assert analysis.gap((0.6, 0.3, 0.1)) > 0.1  # a majority class hides the failure


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(
    ("name", "form"), [*((n, f) for n in CONVEX for f in FORMS), ("logistic", "softmax")]
)
def test_risks_gaps_and_verdicts_agree_with_a_convex_solver(name, form, classes):
    analysis, with_each_on_top = theory.analyze(name, classes=classes, form=form), solver(name, form, classes)
    no_majority = np.arange(2 * classes, classes, -1)
    drawn = np.random.default_rng(classes).dirichlet(np.ones(classes), 2)
    gaps = []
    for p in map(np.array, [analysis.witness or no_majority / no_majority.sum(), *drawn]):
        risks = with_each_on_top(p)
        gaps.append(risks[p < p.max()].min() - risks.min())
        assert (analysis.best_risk(p), analysis.gap(p)) == pytest.approx((risks.min(), gaps[-1]), abs=1e-6)
    assert analysis.calibrated == (min(gaps) > 1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["ramp", "savage"])
def test_no_random_scores_beat_the_search_for_a_loss_that_is_not_convex(name, form):
    rng, analysis = np.random.default_rng(0), theory.analyze(name, classes=4, form=form)
    p, t = rng.dirichlet(np.ones(4), (20, 1)), rng.normal(size=(10_000, 4)) * rng.uniform(0, 3, (10_000, 1))
    risks, best = analysis.conditional_risk(p, t), analysis.best_risk(p)
    assert (risks >= best - 1e-9).all()
    assert (risks >= best + analysis.gap(p) - 1e-9)[t.argmax(axis=-1) != p.argmax(axis=-1)].all()
    np.testing.assert_allclose(analysis.conditional_risk(p, analysis.best_scores(p)), best, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "form", "classes"),
    [
        *(("hinge", form, 3) for form in FORMS),
        ("logistic", "one_vs_rest", 3),
        ("exponential", "constrained", 3),
        ("ramp", "max", 3),
        ("squared_hinge", "pairwise", 4),
        ("hinge", "constrained", 4),
        ("logistic", "softmax", 5),
    ],
)
def test_the_bound_holds_on_random_distributions(name, form, classes):
    rng, analysis = np.random.default_rng(1), theory.analyze(name, classes=classes, form=form)
    p = np.vstack([rng.dirichlet(np.full(classes, spread), 80) for spread in (0.3, 1, 8)])
    # The cheapest way to be wrong: the best scores, with the first two tied, and then the second nudged up.
    t, (second, first), rows = analysis.best_scores(p), np.argsort(p)[:, -2:].T, np.arange(len(p))
    t[rows, first] = (t[rows, first] + t[rows, second]) / 2
    t[rows, second] = t[rows, first] + 1e-9
    regret, excess = p.max(axis=1) - p[rows, t.argmax(axis=1)], analysis.excess(p, t)
    mixtures = np.vstack([np.eye(len(p)), rng.dirichlet(np.full(len(p), 0.01), 300)])
    assert (mixtures @ regret <= analysis.regret_bound(mixtures @ excess + 1e-12) + 1e-8).all()
    ordered = np.sort(p)
    assert (analysis.psi(ordered[:, -1] - ordered[:, -2]) <= analysis.gap(p) + 1e-9).all()


def test_the_bound_is_sharp_where_it_is_known():
    excess = np.array([1e-5, 1e-3, 0.1])
    for classes in (3, 4):
        constrained = theory.analyze("hinge", classes=classes, form="constrained")
        assert (constrained.regret_bound(excess) <= excess * (1 + 1e-6)).all()
    exact = np.sqrt(excess / 2)  # the best scores are 2p - 1, so pooling two classes costs 2 regret**2
    found = theory.analyze("squared", classes=3).regret_bound(excess)
    assert ((exact <= found) & (found <= 1.003 * exact)).all()


@pytest.mark.parametrize("classes", [3, 1000])
def test_softmax_has_the_two_class_psi(classes):
    analysis, theta = theory.analyze("logistic", classes=classes), np.linspace(0, 1, 11)
    assert (analysis.form, analysis.calibrated, analysis.proved) == ("softmax", True, True)
    np.testing.assert_allclose(analysis.psi(theta), theory.analyze("logistic").psi(theta))
    p = np.random.default_rng(0).dirichlet(np.ones(classes))
    np.testing.assert_allclose(softmax(analysis.best_scores(p)), p)
    assert analysis.gap([0.6, 0.4] + [0] * (classes - 2)) == pytest.approx(analysis.psi(0.2))


@pytest.mark.parametrize("name", [*losses.CATALOGUE, *losses.FAMILIES])
def test_one_against_the_rest_is_calibrated_just_when_there_is_a_link(name):
    analysis = theory.analyze(name, classes=3, form="one_vs_rest")
    assert analysis.calibrated == losses.get(name).has_link == (analysis.gap((0.4, 0.35, 0.25)) > 0)


def test_a_failure_among_three_classes_is_one_among_a_hundred():
    assert theory.analyze("hinge", classes=100).witness == (0.4, 0.35, 0.25, *[0] * 97)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: theory.analyze("hinge", classes=3).gap([0.5, 0.5]), "each of the 3 classes"),
        (lambda: theory.analyze("hinge", classes=3).gap([40, 35, 25]), "from 0 to 1"),
        (lambda: theory.analyze("hinge", classes=3).gap([0.5, 0.4, 0.3]), "sum to 1"),
        (lambda: theory.analyze("hinge", classes=3.5), "whole number"),
        (lambda: theory.analyze("1 - u", classes=3), "no lower bound"),
        (lambda: theory.analyze("savage", classes=7, form="pairwise").calibrated, "up to 6 classes"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask()
