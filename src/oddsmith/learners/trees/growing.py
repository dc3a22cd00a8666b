"""Grow one sequence of boosted trees with LightGBM (Ke and others 2017)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints, log_softmax
from oddsmith.data.dataset import Dataset
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.trees.masks import MOST_LEAVES
from oddsmith.learners.trees.reading import Trees, read_trees
from oddsmith.losses import Loss

STRIDE = 5  # rounds between looks at the held-out loss
PATIENCE = 20  # rounds without a gain, after which growing stops; half or double moves loss by 0.1%
MOST_ROUNDS, MOST_TREES = 600, 1500  # of one sequence, which bounds the time to score a row
RATE = 0.13  # half gains 0.4% in log loss for twice the trees, and double loses 1.2% (`ablations.trees`)

# Greedy trees find thresholds exactly. Trees whose thresholds are drawn at random (Geurts and others 2006)
# suit smooth effects, and are less misled by the noise in statistics of levels. Cautious trees make only
# splits that luck cannot explain, and so learn a small, strong effect in full before any noise stops them.
STYLES: tuple[dict[str, Any], ...] = (
    {"feature_fraction": 0.7, "feature_fraction_bynode": 0.6, "lambda_l2": 1.0},
    {"feature_fraction": 0.7, "extra_trees": True, "num_leaves": MOST_LEAVES, "lambda_l2": 0.3},
    {"min_gain_to_split": 12.0, "learning_rate": 0.4, "num_leaves": 16, "lambda_l2": 1.0},
)
# In log likelihood. Cautious trees leave a few standard errors of each effect unlearnt, so must earn a share.
HANDICAPS = np.array([0.0, 0.0, 1.5])


_SETTINGS = {
    "min_data_in_leaf": FEWEST_ROWS,
    "min_data_in_bin": FEWEST_ROWS,
    "min_gain_to_split": 0.001,  # nats; without it, rows that are already certain go on being split
    "bin_construct_sample_cnt": 30_000,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


class BinnedRows:
    """Rows as LightGBM holds them, from which several sequences of trees can be grown."""

    def __init__(self, rows: Dataset[Floats], test: Dataset[Floats] | None, loss: Loss, signs: Ints) -> None:
        import lightgbm

        self.constraints = {"monotone_constraints": signs.tolist()} if signs.any() else {}
        self.outputs = 1 if rows.classes == 2 else rows.classes
        self.objective = None if loss.score_is_log_odds else _AgainstTheRest(loss, self.outputs)
        self.intercept, self.size = _intercept(rows, loss), rows.effective_size
        present = ~np.isnan(some := rows.features[:: 1 + len(rows) // 1000])
        # Where an empty cell goes if no training row had one.
        self.centers = np.where(present, some, 0.0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        # More bins place a threshold more exactly, and cost little time once the rows far outnumber them.
        settings = _SETTINGS | {"max_bin": int(np.clip(len(rows) // 64, 255, 1023))}

        def binned(part: Dataset[Floats], reference: Any = None) -> Any:
            weight = None if part.mass is None else part.mass / rows.weight_unit
            start = np.repeat(self.intercept, len(part))
            own = lightgbm.Dataset(
                part.features, part.labels, reference, weight, init_score=start, params=settings
            )
            return own.construct()

        self.train = binned(rows)
        self.test = None if test is None else binned(test, self.train)


@dataclass(frozen=True, eq=False)
class Booster:
    """Trees on one thread, so that they are the same however many there are. Several grow side by side.

    Each is started and grown in one call, since LightGBM stays quiet only in the thread that asked it to.
    """

    model: Any
    rows: BinnedRows

    @classmethod
    def _started(cls, rows: BinnedRows, style: dict[str, Any], seed: int) -> "Booster":
        import lightgbm

        settings = {
            "objective": "none" if rows.objective else "binary" if rows.outputs == 1 else "multiclass",
            "num_class": rows.outputs,
            "learning_rate": RATE * rows.outputs**0.25,  # a round costs a tree for each class
            "num_leaves": int(np.clip(rows.size**0.5 / 3, 8, MOST_LEAVES)),
            "seed": seed % 2**31,
        }
        model = lightgbm.Booster(_SETTINGS | settings | style | rows.constraints, rows.train)
        if rows.test is not None:
            model.add_valid(rows.test, "test")
        return cls(model, rows)

    @classmethod
    def grown(cls, rows: BinnedRows, style: dict[str, Any], seed: int, rounds: int) -> "Booster":
        booster = cls._started(rows, style, seed)
        booster._grow(rounds)
        return booster

    @classmethod
    def stopped(cls, rows: BinnedRows, style: dict[str, Any], seed: int) -> tuple["Booster", Floats]:
        """Grown until the test rows' loss stops falling, with that loss at first and after each stride."""
        booster = cls._started(rows, style, seed)
        most = min(MOST_ROUNDS, max(MOST_TREES // rows.outputs, PATIENCE))
        losses = [booster._held_out_loss()]
        while (len(losses) - 1 - np.argmin(losses)) * STRIDE < PATIENCE and len(losses) * STRIDE <= most:
            booster._grow(STRIDE)
            losses.append(booster._held_out_loss())
        return booster, np.array(losses)

    def _grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self.model.update(fobj=self.rows.objective)

    def _held_out_loss(self) -> float:
        return float(self.model.eval_valid(self.rows.objective and self.rows.objective.metric)[-1][2])

    def scores(self, x: Floats, rounds: int) -> Floats:
        if not rounds:
            return np.tile(self.rows.intercept, (len(x), 1))
        found = self.model.predict(x, num_iteration=rounds, raw_score=True, num_threads=1)
        return found.reshape(len(x), -1) + self.rows.intercept

    def trees(self, rounds: int, factor: float) -> Trees:
        text = self.model.model_to_string(num_iteration=rounds) if rounds else ""
        return read_trees(text, self.rows.outputs, self.rows.centers, factor)


def _intercept(rows: Dataset[Any], loss: Loss) -> Floats:
    """The best constant scores. Half a row of each class keeps them finite."""
    mass = rows.class_mass / rows.weight_unit + 0.5
    if loss.score_is_log_odds:
        return np.diff(np.log(mass)) if rows.classes == 2 else np.log(mass) - np.log(mass).mean()
    scored = mass[-1 if rows.classes == 2 else 0 :]
    return np.array([loss.lightgbm().init_score([0, 1], [mass.sum() - own, own]) for own in scored])


@dataclass(frozen=True)
class _AgainstTheRest:
    """A loss that LightGBM does not have, with each of many classes set against the rest."""

    loss: Loss
    outputs: int

    def __call__(self, scores: Floats, rows: Any) -> tuple[Floats, Floats]:
        weight = rows.get_weight()
        weight = weight if weight is None or self.outputs == 1 else weight[:, None]
        return self.loss.lightgbm().gradients(scores, own_class(rows.get_label(), scores), weight)

    def metric(self, scores: Floats, rows: Any) -> tuple[str, float, bool]:
        losses = row_losses(self.loss, scores.reshape(len(scores), -1), rows.get_label())
        return "loss", float(np.average(losses, weights=rows.get_weight())), False


def own_class(labels: Ints, scores: Floats) -> Bools:
    """Whether each score is that of its row's class."""
    if scores.size == len(labels):
        return (labels == 1).reshape(scores.shape)
    return labels[:, None] == np.arange(scores.shape[1])


def row_losses(loss: Loss, scores: Floats, labels: Ints) -> Floats:
    """The loss that trees descend, for a matrix of scores."""
    if loss.score_is_log_odds and scores.shape[1] > 1:
        return -log_softmax(scores)[own_class(labels, scores)]
    return loss.value(np.where(own_class(labels, scores), scores, -scores)).sum(axis=1)
