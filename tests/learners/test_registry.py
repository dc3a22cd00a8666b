"""A learner in one file is compared, blended, saved, loaded, explained and reported as any other is."""

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.learners import registry
from oddsmith.learners.base import Candidate, Component, Learner
from tests.learners.tables import table


class Stripes(Component, frozen=True, tag="stripes"):
    """Scores a row by whether its first number is in an odd or an even stripe."""

    heights: list[float]

    def scores(self, basis, features, standardized):
        return features.then(lambda rows: np.array(self.heights)[stripe(rows), None])

    def suits(self, basis, outputs):
        return outputs == 1 and len(self.heights) == 2


def stripe(features):
    return (features.numbers[:, 0] * 200 // 1 % 2).astype(int)


def stripes_of(data):
    ones, zeros = (np.bincount(stripe(data.features), data.evidence * (data.labels == y)) for y in (1, 0))
    return Stripes(np.log(ones / zeros).tolist())


class StripesLearner(Learner):
    name = "stripes"
    components = (Stripes,)

    def fit(self, task):
        held_out = stripes_of(task.shaping).score(task.basis, task.judged_rows.features)
        yield Candidate("stripes", held_out, lambda: stripes_of(task.data), len(task.data))


@pytest.fixture
def registered():
    registry.register(StripesLearner())
    yield
    del registry.LEARNERS["stripes"]


def test_a_registered_learner_joins_everything(registered, tmp_path):
    frame = table("straight", 900)
    truth = 4 * (frame.a * 200 // 1 % 2) - 2 + 2 * frame.b
    frame["y"] = np.random.default_rng(1).logistic(size=900) < truth
    model = oddsmith.fit(frame[:600], "y", test=frame[600:])
    assert "stripes" in model.description and "+" in model.description
    assert "stripes" in model.audit.to_html()
    model.save(tmp_path / "model.json")
    loaded = oddsmith.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    why = loaded.explain(frame[:5])
    assert_allclose(why.base + why.contributions.sum(1), why.log_odds)
    assert oddsmith.fit(frame, "y", model="stripes", report=False).description.startswith("stripes,")


def test_a_file_of_an_unknown_learner_is_refused(registered, tmp_path):
    oddsmith.fit(table("straight"), "y", model="stripes", report=False).save(path := tmp_path / "model.json")
    path.write_text(path.read_text().replace('"kind": "stripes"', '"kind": "spots"'))
    with pytest.raises(oddsmith.InputError, match="spots"):
        oddsmith.load(path)


def test_a_blend_of_many_components_loads(tmp_path):
    frame = table("straight")
    model = oddsmith.fit(frame, "y", model="linear", report=False)
    sixth = msgspec.structs.replace(model.record.predictor.members[0], share=1 / 6)
    predictor = msgspec.structs.replace(model.record.predictor, members=[sixth] * 6)
    oddsmith.Model(msgspec.structs.replace(model.record, predictor=predictor)).save(tmp_path / "model.json")
    assert_allclose(oddsmith.load(tmp_path / "model.json").predict_proba(frame), model.predict_proba(frame))
