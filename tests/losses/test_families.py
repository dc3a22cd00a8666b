import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from oddsmith import InputError, losses, theory
from oddsmith.losses.formula import from_formula


def lum(u, a, c):
    return 1 - u if u < c / (1 + c) else (a / ((1 + c) * u - c + a)) ** a / (1 + c)


PUBLISHED = {
    "focal(2)": lambda u: -((1 - expit(u)) ** 2) * np.log(expit(u)),
    "focal(0.5)": lambda u: -((1 - expit(u)) ** 0.5) * np.log(expit(u)),
    "gce(0.7)": lambda u: (1 - expit(u) ** 0.7) / 0.7,
    "label_smoothing(0.2)": lambda u: -0.9 * np.log(expit(u)) - 0.1 * np.log(expit(-u)),
    "lum(2, 3)": lambda u: lum(u, 2, 3),
    "lum(0.5, 0)": lambda u: lum(u, 0.5, 0),
    "dwd(1)": lambda u: 1 - u if u <= 0.5 else 1 / (4 * u),
    "dwd(2)": lambda u: 1 - u if u <= 2 / 3 else 4 / 27 / u**2,
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_family_is_the_published_loss_and_its_link_gives_the_probability_back(name):
    loss, published, u = losses.get(name), PUBLISHED[name], np.linspace(-6, 6, 49)
    assert loss.name == name
    np.testing.assert_allclose(loss.value(u), [published(at) for at in u], rtol=1e-10)
    for eta in (0.03, 0.4, 0.9):
        risk = lambda t, eta=eta: eta * published(t) + (1 - eta) * published(-t)  # noqa: E731
        best = minimize_scalar(risk, bounds=(-15, 15), options={"xatol": 1e-9}).x
        assert loss.probability(best) == pytest.approx(eta, abs=1e-6)
    np.testing.assert_allclose(loss.probability([-1e12, 0, 1e12]), [0, 0.5, 1], atol=1e-9)


@pytest.mark.parametrize("name", [*PUBLISHED, "gce(1)", "focal(5)"])
def test_what_a_family_declares_is_what_a_search_finds(name):
    declared, searched = losses.get(name), from_formula(losses.get(name).formula)
    for fact in ("convex", "decreasing", "kinks", "jumps", "has_link", "lower_bound"):
        assert getattr(declared, fact) == getattr(searched, fact), fact
    assert theory.analyze(name).calibrated and theory.analyze(name).proved


@pytest.mark.parametrize(("gamma", "shown"), [(1, 0.774), (2, 0.694), (3, 0.647)])
def test_focal_loss_is_calibrated_but_not_proper(gamma, shown):
    assert expit(theory.analyze(f"focal({gamma})").link(0.9)) == pytest.approx(shown, abs=5e-4)


@pytest.mark.parametrize("q", [0.1, 0.7, 0.9, 0.98])
def test_generalised_cross_entropy_has_a_link_by_name_and_as_a_formula(q):
    for loss in (f"gce({q})", f"(1 - (1/(1 + exp(-u)))**{q})/{q}"):
        assert theory.analyze(loss).link(0.8) == pytest.approx(logit(0.8) / (1 - q))
    assert losses.get("(1 - (1/(1 + exp(-u)))**0.7)/0.7").probability(4.621) == pytest.approx(0.8, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Focal", "focal(2)"),
        ("focal (gamma=2.0)", "focal(2)"),
        ("generalised cross-entropy(.5)", "gce(0.5)"),
        ("lum(c=3)", "lum(1, 3)"),
    ],
)
def test_a_member_has_one_name(text, name):
    assert losses.get(text).name == name


@pytest.mark.parametrize("text", ["focal(-1)", "focal(nan)", "focal(u)", "focal(1, 2)", "gce(0)", "lum(b=1)"])
def test_bad_parameters_are_refused(text):
    with pytest.raises(InputError, match=text[:3]):
        losses.get(text)
