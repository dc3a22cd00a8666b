"""Contributions against Shapley's own formula, and the laws that every learner's contributions obey."""

import json
import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.inspection.kernel_shares import kernel_shares
from oddsmith.inspection.tree_shap import tree_shap
from oddsmith.kernels import Laplace, Matern
from oddsmith.learners.base import Candidate, Component, Learner
from oddsmith.learners.contributions import Contributions
from oddsmith.learners.registry import LEARNERS
from oddsmith.learners.trees.forest import Forest
from tests.learners.tables import table

NEW = table("stepped", 30, seed=1).assign(kind=["p", "q", "unseen"] * 10)
VERSION_1 = Path(__file__).parents[1] / "workflow" / "version_1"
PINNED = json.loads((VERSION_1 / "predictions.json").read_text())


def training(classes=2):
    frame = table("stepped", 300)
    return frame if classes == 2 else frame.assign(y=np.where(frame.b < -0.5, "low", frame.y.astype(str)))


@cache
def fitted(model, classes=2, **options):
    return oddsmith.fit(training(classes), "y", model=model, report=False, **options)


def log_odds(prob):
    logs = np.log(prob)
    return logs[:, 1] - logs[:, 0] if prob.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)


def assert_adds_up(model, rows):
    why = model.explain(rows)
    assert_allclose(why.base + why.contributions.sum(axis=1), why.log_odds, atol=1e-10)
    assert_allclose(why.log_odds, log_odds(model.predict_proba(rows)), atol=1e-8)
    return why


def shapley(worth, players):
    """By the formula, from the worth of every coalition."""
    worth = cache(worth)
    return np.stack(
        [
            sum(
                (worth(frozenset({*others, player})) - worth(frozenset(others)))
                / (players * math.comb(players - 1, size))
                for size in range(players)
                for others in combinations(set(range(players)) - {player}, size)
            )
            for player in range(players)
        ],
        axis=-1,
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", [*LEARNERS, "auto"])
def test_contributions_add_up_and_depend_on_no_batch_or_file(model, classes, tmp_path):
    why = assert_adds_up(fitted(model, classes), NEW)
    assert sorted(why.columns) == ["a", "b", "c", "d", "kind"]
    fitted(model, classes).save(tmp_path / "model.json")
    alone = oddsmith.load(tmp_path / "model.json").explain(NEW.iloc[[7], ::-1])
    assert_allclose(alone.contributions[0], why.contributions[7], atol=1e-8)
    assert fitted(model, classes).explain(NEW[:0]).contributions.shape[:2] == (0, 5)


@pytest.mark.parametrize("model", [*LEARNERS, "auto"])
def test_the_column_that_matters_gets_the_most(model):
    why = fitted(model).explain(NEW.iloc[[0, 0]].assign(a=0.0, b=[-1.5, 1.5]))
    change = dict(zip(why.columns, why.contributions[1] - why.contributions[0], strict=True))
    assert change.pop("b") < -2 * max(map(abs, change.values()))


@pytest.mark.parametrize(("classes", "method"), [(2, "isotonic"), (3, "matrix")])
def test_they_add_up_after_a_link_a_recalibration_and_a_base_rate(classes, method):
    model = fitted("linear", classes, loss="squared_hinge")
    prob, y = model.predict_proba(training(classes)), training(classes).y
    fix = oddsmith.calibrate(y=y, prob=prob, classes=model.classes, method=method)
    policy = model.policy.with_sampling(base_rate=0.05 if classes == 2 else [0.1, 0.1, 0.8])
    assert_adds_up(model.recalibrated(fix.record.map, policy), NEW)


def test_a_base_rate_moves_only_the_baseline():
    model = fitted("additive")
    plain, rare = model.explain(NEW), model.explain(NEW, base_rate=0.01)
    assert_allclose(rare.contributions, plain.contributions, atol=1e-9)
    share = training().y.mean()
    assert rare.base - plain.base == pytest.approx(math.log(0.01 / 0.99) - math.log(share / (1 - share)))


@pytest.mark.parametrize("function", [np.tanh, np.floor, lambda z: 3 * z - 1, lambda z: z.clip(2)])
def test_through_any_last_step_they_add_up_and_no_effect_stays_none(function):
    values = np.random.default_rng(0).normal(size=(200, 4, 1)) * [[1], [0], [2], [1]]
    scores = 0.3 + values.sum(axis=1)
    base, found = Contributions(np.array([0.3]), values).through(function, scores)
    assert_allclose(base + found.sum(axis=1), function(scores), atol=1e-12)
    assert not found[:, 1].any()


@pytest.mark.parametrize("name", [name for name, pinned in PINNED.items() if "rows" in pinned])
def test_a_file_of_the_first_release_is_explained(name):
    assert_adds_up(oddsmith.load(VERSION_1 / f"{name}.json"), PINNED[name]["rows"])


@pytest.mark.parametrize("model", ["linear", "additive"])
def test_terms_get_their_shapley_values_against_the_training_rows(model):
    why, rows = fitted(model).explain(NEW[:3]), training()

    def worth(known):
        mixed = pd.concat([rows] * 3)
        for column in known:
            mixed[why.columns[column]] = np.repeat(NEW[why.columns[column]][:3].to_numpy(), len(rows))
        return log_odds(fitted(model).predict_proba(mixed)).reshape(3, -1).mean(axis=1)

    assert_allclose(why.contributions, shapley(worth, 5), atol=1e-8)
    assert why.base == pytest.approx(worth([])[0], abs=1e-8)


def expected_leaf(forest, x, known):
    """The forest's score, when a split on an unknown input goes both ways as the training rows did."""

    def below(tree, low, high):
        if low == high:
            return forest.values[low]
        split = min(range(low - tree, high - tree), key=forest.depths.__getitem__)
        column, last = forest.inputs[split], split + tree
        left = sum(forest.rows[low : last + 1]) / sum(forest.rows[low : high + 1])
        if known[column]:
            threshold = forest.thresholds[column][forest.edges[split]]
            left = np.where(np.isnan(x[:, column]), forest.missing_left[split], x[:, column] <= threshold)
        return left * below(tree, low, last) + (1 - left) * below(tree, last + 1, high)

    ends = np.cumsum([0, *forest.sizes])
    return sum(below(tree, ends[tree], ends[tree + 1] - 1) for tree in range(len(ends) - 1)) + np.zeros(
        len(x)
    )


def test_trees_get_their_shapley_values_by_player():
    random, sizes = np.random.default_rng(0), [1, 2, 7, 20, 64]
    leaves, splits = sum(sizes), sum(sizes) - len(sizes)
    forest = Forest(
        scores=1,
        thresholds=[[-0.5, 0.0, 0.7]] * 8 + [[]],
        outputs=[0] * len(sizes),
        sizes=sizes,
        values=random.normal(size=leaves).tolist(),
        rows=random.integers(5, 200, leaves).tolist(),
        inputs=random.integers(0, 8, splits).tolist(),
        edges=random.integers(0, 3, splits).tolist(),
        depths=random.integers(0, 64, splits).tolist(),
        missing_left=random.integers(0, 2, splits).tolist(),
    )
    x = np.where(random.random((40, 9)) < 0.1, np.nan, random.normal(size=(40, 9)).round(1))
    players = np.array([0, 1, 2, 3, 4, 5, 0, 5, 6])
    base, values = tree_shap(forest, x, players)
    exact = shapley(lambda known: expected_leaf(forest, x, [one in known for one in players]), 7)
    assert_allclose(values[..., 0].T, exact, atol=1e-12)
    assert_allclose(base + values.sum(axis=0), forest(x), atol=1e-12)
    assert not values[6].any()


def test_a_statistic_of_a_pair_of_levels_belongs_to_both():
    random = np.random.default_rng(0)
    shop, item, other = random.integers(0, 12, (3, 3000))
    frame = pd.DataFrame({"shop": shop, "item": item, "other": other}).map("L{}".format)
    y = random.logistic(size=3000) < 2 * random.choice([-1, 1], (12, 12))[shop, item]
    why = assert_adds_up(oddsmith.fit(frame, y, model="trees", report=False), frame[:300])
    assert why.columns == ["shop", "item", "other"]
    spread = why.contributions.std(axis=0)
    assert spread[0] == pytest.approx(spread[1], rel=0.2)
    assert spread[2] < spread[0] / 4


@pytest.mark.parametrize(("kernel", "power"), [(Laplace(gamma=0.7), 1), (Matern(gamma=0.5, nu=1.5), 2)])
def test_a_kernel_gets_the_integral_of_its_gradient(kernel, power):
    random = np.random.default_rng(0)
    centers, x, typical, coef = (random.normal(size=size) for size in [(6, 3), (4, 3), (9, 3), (6, 1)])
    own = np.abs(x[:, None] - centers) ** power
    mean = (np.abs(typical[:, None] - centers) ** power).mean(axis=0)

    def value(distance):
        return kernel(distance.reshape(-1, 1) ** (1 / power), [[0.0]]).reshape(distance.shape)

    path = mean.sum(axis=-1) + (np.arange(2000) + 0.5)[:, None, None] / 2000 * (own - mean).sum(axis=-1)
    slopes = ((value(path + 1e-5) - value(path - 1e-5)) / 2e-5).mean(axis=0)
    values = kernel_shares(kernel, centers, coef, x, typical)[1]
    assert_allclose(values[..., 0].T, np.einsum("rc,c,rcj->rj", slopes, coef[:, 0], own - mean), atol=1e-5)


@dataclass(frozen=True)
class Product:
    def __call__(self, standardized):
        return standardized[:, :1] * (1 + standardized[:, 1:2])


class ProductModel(Component, frozen=True, tag="product"):
    def scores(self, basis, features, standardized):
        return standardized.then(Product())


class ProductLearner(Learner):
    name, components = "product", (ProductModel,)

    def fit(self, task):
        yield Candidate("product", None, ProductModel, len(task.data))


def test_a_learner_with_no_rule_is_explained(monkeypatch):
    monkeypatch.setitem(LEARNERS, "product", ProductLearner())
    model = oddsmith.fit(training(), "y", model="product", report=False)
    a, b = ((NEW[name] - training()[name].mean()) / (2 * training()[name].std(ddof=0)) for name in "ab")
    expected = np.column_stack([a + a * b / 2, a * b / 2, np.zeros((len(NEW), 3))])
    assert_allclose(assert_adds_up(model, NEW).contributions, expected, atol=1e-9)


def test_means_that_do_not_match_the_columns_are_refused(tmp_path):
    record = fitted("linear").record
    background = msgspec.structs.replace(record.predictor.background, means=[])
    predictor = msgspec.structs.replace(record.predictor, background=background)
    oddsmith.Model(msgspec.structs.replace(record, predictor=predictor)).save(tmp_path / "model.json")
    with pytest.raises(oddsmith.InputError, match="its means"):
        oddsmith.load(tmp_path / "model.json")


def test_predict_writes_the_reasons_for_each_decision_as_the_cells_were_written(run, tmp_path):
    random = np.random.default_rng(0)
    months, home = random.integers(6, 60, 2000), random.choice(["own", "rent", ""], 2000)
    late = random.logistic(size=2000) < (months - 33) / 8 + (home == "rent") + 2 * (home == "") - 1
    model = oddsmith.fit({"months": months, "home": home}, late, model="linear", report=False)
    model.save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("months,home\n58,\n6,own\n36,own\n")
    (tmp_path / "costs.csv").write_text("truth,lend,review,refuse\nFalse,0,1,4\nTrue,9,1.5,0\n")

    def reasons(*options):
        files = [str(tmp_path / name) for name in ("model.json", "new.csv")]
        result = run("predict", *files, "--reasons", 3, "--json", *options)
        rows = json.loads(result.out)["predictions"]
        return [[row[f"reason_{number}"] for number in (1, 2, 3)] for row in rows]

    extremes = [["months = 58", "home is empty", ""], ["months = 6", "home = own", ""]]
    assert reasons() == [*extremes, ["home = own", "", ""]]
    assert reasons("--cost-miss", "5") == [*extremes, ["months = 36", "", ""]]
    assert reasons("--costs", str(tmp_path / "costs.csv"))[:2] == extremes
    assert model.explain(tmp_path / "new.csv").reasons(1) == [["months = 58"], [], ["months = 36"]]
