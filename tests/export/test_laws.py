"""Every engine gives what `predict` gives. A new learner or calibrator inherits this."""

from functools import cache

import msgspec
import numpy as np
import pyarrow as pa
import pytest

import oddsmith
from oddsmith.arrays import sigmoid, softmax
from oddsmith.calibrators.registry import METHODS, methods_for
from oddsmith.learners.predictor import Member
from oddsmith.learners.registry import LEARNERS
from oddsmith.workflow.model import Model
from tests.export.engines import assert_agrees
from tests.export.tables import awkward_loans, fitted, loans, with_rows
from tests.learners.tables import debts, trees_of_a_ratio

COSTS = {
    "high": {"pay": 9, "ask": 1, "stop": 0},
    "it's low": {"pay": 0, "ask": "stake", "stop": 3},
}


def with_predictor(model, **fields):
    predictor = msgspec.structs.replace(model.record.predictor, **fields)
    return Model(msgspec.structs.replace(model.record, predictor=predictor))


@cache
def blend_of_everything(classes):
    """Each learner's component, and each kernel on the same centres, whichever of them `fit` prefers."""
    components = [one for name in LEARNERS for one in fitted(name, classes).record.predictor.components]
    kernel = next(one for one in components if hasattr(one, "centers"))
    fields = msgspec.structs.asdict(kernel)
    components += [kind(**fields) for kind in LEARNERS["kernel"].components if not isinstance(kernel, kind)]
    assert {type(one) for one in components} >= {kind for one in LEARNERS.values() for kind in one.components}
    assert next(one for one in components if hasattr(one, "forest")).inputs.statistics
    return with_predictor(fitted("linear", classes), members=[Member(one, 0.2) for one in components])


@pytest.mark.parametrize("classes", [2, 3])
def test_a_blend_of_every_learner(engine, classes):
    assert_agrees(engine, blend_of_everything(classes), awkward_loans())


def test_pairs_of_numbers(engine):
    model, rows = trees_of_a_ratio(), pa.table(debts(seed=1)[0].drop(columns="y")[:100])
    assert model.record.predictor.components[0].inputs.pairs
    assert_agrees(engine, model, with_rows(rows, debt=[None, 0.0, -1.0, 1e300], income=[None, 0.0, 1e300]))


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_alone(onnx, learner):
    assert_agrees(onnx, fitted(learner), awkward_loans())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "loss", ["squared_hinge", "smoothed_hinge", "exponential", "gce(0.5)", "label_smoothing(0.2)"]
)
def test_the_link_of_each_loss(onnx, loss, classes):
    assert_agrees(onnx, with_predictor(fitted("linear", classes), loss=loss), awkward_loans())


def test_a_loss_with_no_link_and_then_a_recalibration(engine):
    model = oddsmith.calibrate(data=loans(seed=2), y="y", using=fitted(loss="hinge"), method="spline").model
    assert_agrees(engine, model, awkward_loans())


@pytest.mark.parametrize(
    "decided",
    [
        lambda policy, classes: policy.with_sampling(base_rate=0.1).with_costs(classes, 7),
        lambda policy, classes: policy.with_costs(classes, "stake", "stake2"),
        lambda policy, classes: policy.with_costs(classes, costs=COSTS),
        lambda policy, classes: policy.deciding_by(classes, threshold=0.8),
    ],
    ids=["base rate", "cost columns", "cost matrix", "threshold"],
)
def test_each_way_to_decide(engine, decided):
    model, rows = fitted(), awkward_loans()
    stakes = np.arange(len(rows))
    rows = rows.append_column("stake", [stakes % 3]).append_column("stake2", [stakes % 2])
    assert_agrees(engine, model.with_policy(decided(model.policy, model.classes)), rows)


def outputs(kind, classes, rows, seed):
    random = np.random.default_rng(seed)
    logits = random.normal(size=(rows, classes)).round(1) * 2
    y = (logits / 2 + random.gumbel(size=logits.shape)).argmax(axis=1)
    values = logits if classes > 2 else logits[:, 1] - logits[:, 0]
    return y, {"prob": softmax if classes > 2 else sigmoid, "logits": np.array, "scores": np.negative}[kind](
        values
    )


@cache
def calibrated(method, kind, classes):
    y, values = outputs(kind, classes, 300, seed=0)
    return oddsmith.calibrate(y=y, **{kind: values}, method=method)


def awkward_outputs(fix, kind, classes):
    """New values, the extremes of their kind, and each number in the map, since some are its edges."""
    values = outputs(kind, classes, 40, seed=1)[1]
    if classes > 2:
        extremes = np.eye(3) if kind == "prob" else [[1e30, 0, -1e30], [900, -900, 0], [0, 0, 0]]
        return pa.table(dict(zip(fix.inputs, np.vstack([values, extremes]).T, strict=True)))
    saved = np.array(
        [one for part in msgspec.structs.astuple(fix.map) if type(part) is tuple for one in part]
    )
    extremes = {"prob": [0, 1, 1e-300], "logits": [-np.inf, np.inf, -800], "scores": [-1e99, 1e99]}[kind]
    edges = saved[(saved >= 0) & (saved <= 1)] if kind == "prob" else [*saved, *-saved]
    return pa.table({kind: [*values, *extremes, *edges]})


@pytest.mark.parametrize("method", METHODS)
def test_each_calibrator(engine, method):
    kinds = [(kind, 2) for kind in ("prob", "logits", "scores")] + [("prob", 3), ("logits", 3)]
    usable = [(kind, classes) for kind, classes in kinds if method in methods_for(classes, kind)]
    assert usable
    for kind, classes in usable:
        fix = calibrated(method, kind, classes)
        assert_agrees(engine, fix, awkward_outputs(fix, kind, classes))


def test_a_map_that_goes_halfway(engine):
    fix = calibrated("isotonic", "logits", 2)
    record = msgspec.structs.replace(fix.record, map=msgspec.structs.replace(fix.map, halfway=True))
    assert_agrees(engine, type(fix)(record), awkward_outputs(fix, "logits", 2))


def test_one_class_of_several_against_the_rest(engine):
    y, logits = outputs("logits", 3, 300, seed=0)
    fix = oddsmith.calibrate(y=y, logits=logits, positive=1, method="platt")
    assert_agrees(engine, fix, awkward_outputs(fix, "logits", 3))


def test_more_classes_than_a_function_has_arguments(engine):
    y, logits = outputs("logits", 130, 3000, seed=0)
    fix = oddsmith.calibrate(y=y, logits=logits, method="temperature")
    assert_agrees(engine, fix, pa.table(dict(zip(fix.inputs, logits[:5].T, strict=True))))
