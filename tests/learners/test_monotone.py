"""With --rising and --falling, the final probability obeys for every row and every value."""

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError
from oddsmith.arrays import sigmoid
from oddsmith.learners.registry import LEARNERS

ABLE = [name for name, learner in LEARNERS.items() if learner.obeys_directions]


def applicants(rows, seed=0):
    """The true risk turns with `debt`, rises in a step with `late`, and falls with `age`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"debt": random.lognormal(size=rows), "late": random.integers(12, size=rows)})
    frame = frame.assign(age=random.uniform(20, 80, rows), shop=random.choice(list("abcdefgh"), rows))
    truth = np.sin(2 * frame.debt) + 2 * (frame.late > 8) - (frame.age - 40) / 25 + (frame.shop < "c")
    frame.loc[::20, "late"] = 99999  # a code, which is no value on the scale
    return frame.assign(y=random.logistic(size=rows) < truth.where(frame.late < 99, -2)), truth


def sweep(model, column, values):
    rows = applicants(30, seed=1)[0]
    swept = rows.loc[rows.index.repeat(len(values))].assign(**{column: np.tile(values, len(rows))})
    return np.diff(model.predict_proba(swept)[:, 1].reshape(len(rows), -1))


def assert_obeys(model):
    assert sweep(model, "debt", np.geomspace(1e-3, 1e3, 200)).min() > -1e-12
    assert sweep(model, "late", [*np.arange(-1, 14, 0.5), 99998, 1e6]).min() > -1e-12
    assert sweep(model, "age", np.linspace(0, 120, 200)).max() < 1e-12


@pytest.mark.parametrize("model", [*ABLE, "auto"])
def test_every_row_obeys_at_every_value_even_once_recalibrated(model, tmp_path):
    options = {"rising": "debt,late", "falling": "age", "report": False}
    fitted = oddsmith.fit(applicants(700)[0], "y", model=model, **options)
    assert_obeys(fitted)
    assert sweep(fitted, "age", [25, 75]).max() < 0
    oddsmith.calibrate(data=applicants(500, 2)[0], y="y", using=fitted, method="spline").save(
        tmp_path / "m.json"
    )
    assert_obeys(oddsmith.load(tmp_path / "m.json"))


@pytest.mark.parametrize("loss", ["squared_hinge", "exponential"])
def test_other_losses_obey(loss):
    options = {"rising": "debt,late", "falling": "age", "report": False}
    assert_obeys(oddsmith.fit(applicants(400)[0], "y", loss=loss, **options))


def test_a_true_step_is_learnt_and_costs_nothing():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 3000)
    model = oddsmith.fit(
        {"x": x, "y": random.logistic(size=3000) < 3 * (x > 0.5) - 2},
        "y",
        rising="x",
        model="additive",
        report=False,
    )
    np.testing.assert_allclose(
        model.predict_proba({"x": [-1.5, 0, 1, 1.8]})[:, 1], sigmoid(np.array([-2, -2, 1, 1])), atol=0.05
    )


def test_the_price_of_a_false_direction_is_said():
    (note,) = oddsmith.fit(
        applicants(5000)[0], "y", rising="age", drop="late", model="linear", report=False
    ).notes()
    assert note.startswith("The probability only rises with 'age'. That changed the held-out log loss by +")
    assert 3 < float(note.split("+")[1].split("%")[0]) < 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rising": "shop"}, "no one order"),
        ({"rising": "age", "falling": "age"}, "both"),
        ({"rising": "age", "drop": "age"}, "not an input"),
        ({"rising": "age", "model": "kernel"}, "Use auto, linear, additive, trees"),
        ({"rising": "age", "target": "shop"}, "more than two classes"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        oddsmith.fit(applicants(100)[0], **{"target": "y"} | options)


@pytest.mark.parametrize("model", ABLE)
def test_a_code_keeps_an_effect_of_its_own(model):
    frame = applicants(2000)[0]
    prob = oddsmith.fit(frame, "y", model=model, rising="late", report=False).predict_proba(frame)[:, 1]
    coded = frame.late == 99999
    assert prob[coded].mean() == pytest.approx(frame.y[coded].mean(), abs=0.08)
    assert prob[frame.late == 11].mean() > prob[frame.late == 0].mean() + 0.3


def test_a_value_that_only_looks_like_a_code_is_on_the_scale():
    days = np.tile([*range(31), 90], 20)
    fitted = oddsmith.fit({"days": days, "y": days % 45 > 20}, "y", rising="days", report=False)
    assert np.diff(fitted.predict_proba({"days": np.arange(120)})[:, 1]).min() > -1e-12
