"""Grow one sequence of boosted trees with LightGBM (Ke and others 2017), and read them back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.trees.forest import Forest
from oddsmith.learners.trees.masks import MOST_LEAVES
from oddsmith.losses import Loss

STRIDE = 5  # rounds between looks at the held-out loss
PATIENCE = 30  # rounds without a gain, after which growing stops
MOST_ROUNDS = 1000
RATE = 0.06
EXTRA = {}


class Tree(NamedTuple):
    """As in `Forest`: leaves from left to right, and a split between each two."""

    output: int
    values: list[float]
    rows: list[int]
    inputs: list[int]
    thresholds: list[float]
    depths: list[int]
    missing_left: list[int]


@dataclass(frozen=True, eq=False)
class Booster:
    """Trees on one thread, so that they are the same however many there are. Several grow side by side."""

    model: Any
    intercept: Floats
    centers: Floats  # of the inputs: where an empty cell goes if no training row had one
    loss: Loss
    objective: Any  # for a loss that LightGBM does not have

    @classmethod
    def start(
        cls, rows: Dataset[Floats], test: Dataset[Floats] | None, loss: Loss, settings: dict[str, Any]
    ) -> "Booster":
        import lightgbm

        outputs = 1 if rows.classes == 2 else rows.classes
        objective = None if loss.score_is_log_odds else _Objective(loss, outputs)
        intercept = _intercept(rows, loss)
        settings = settings | {
            "objective": "none" if objective else "binary" if outputs == 1 else "multiclass",
            "num_class": outputs,
            "num_threads": 1,
            "deterministic": True,
            "feature_pre_filter": False,
            "verbose": -1,
        }

        def converted(part: Dataset[Floats], reference: Any = None) -> Any:
            weight = None if part.mass is None else part.mass / rows.weight_unit
            start = np.repeat(intercept, len(part))
            return lightgbm.Dataset(
                part.features, part.labels, reference, weight, init_score=start, params=settings
            )

        model = lightgbm.Booster(settings, train := converted(rows))
        if test is not None:
            model.add_valid(converted(test, train), "test")
        present = ~np.isnan(some := rows.features[:: 1 + len(rows) // 1000])
        centers = np.where(present, some, 0.0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        return cls(model, intercept, centers, loss, objective)

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self.model.update(fobj=self.objective)

    def held_out_losses(self) -> Floats:
        """Grow until the test rows' loss stops falling. Gives it at the start and after each stride."""
        losses = [self._held_out_loss()]
        while (len(losses) - 1 - np.argmin(losses)) * STRIDE < PATIENCE and len(
            losses
        ) * STRIDE <= MOST_ROUNDS:
            self.grow(STRIDE)
            losses.append(self._held_out_loss())
        return np.array(losses)

    def _held_out_loss(self) -> float:
        return float(self.model.eval_valid(self.objective and self.objective.metric)[-1][2])

    def scores(self, x: Floats, rounds: int) -> Floats:
        if not rounds:
            return np.tile(self.intercept, (len(x), 1))
        found = self.model.predict(x, num_iteration=rounds, raw_score=True, num_threads=1)
        return found.reshape(len(x), -1) + self.intercept

    def trees(self, rounds: int) -> Iterator[Tree]:
        text = self.model.model_to_string(num_iteration=rounds).partition("end of trees")[0] if rounds else ""
        for number, block in enumerate(text.split("\nTree=")[1:]):
            fields = dict(line.split("=") for line in block.splitlines()[1:] if line)
            if fields["num_leaves"] != "1":
                yield _tree(number % len(self.intercept), fields, self.centers)


def tree_settings(data: Dataset[Any], seed: int) -> dict[str, Any]:
    return {
        "learning_rate": RATE,
        "num_leaves": int(np.clip(len(data) ** 0.5 / 5, 8, MOST_LEAVES)),
        "min_data_in_leaf": FEWEST_ROWS,
        "min_data_in_bin": FEWEST_ROWS,
        "force_row_wise": True,
        "lambda_l2": 3.0,
        "bagging_fraction": 0.75,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.5,
        "seed": seed % 2**31,
    } | EXTRA


def _tree(output: int, fields: dict[str, str], centers: Floats) -> Tree:
    """From LightGBM's text, in which a negative child is the complement of a leaf's number."""
    left, right, inputs, kinds, rows = (
        list(map(int, fields[name].split()))
        for name in ("left_child", "right_child", "split_feature", "decision_type", "leaf_count")
    )
    thresholds, values = (list(map(float, fields[name].split())) for name in ("threshold", "leaf_value"))
    leaves, splits, depths = [], [], []

    def visit(node: int, depth: int) -> None:
        if node < 0:
            leaves.append(~node)
            return
        visit(left[node], depth + 1)
        splits.append(node)
        depths.append(depth)
        visit(right[node], depth + 1)

    visit(0, 0)
    # The second bit of a split's kind sends empty cells left, and the fourth says that it has met any.
    missing_left = [
        int(kinds[at] & 2 > 0 if kinds[at] & 8 else centers[inputs[at]] <= thresholds[at]) for at in splits
    ]
    return Tree(
        output,
        [values[at] for at in leaves],
        [max(rows[at], 1) for at in leaves],
        [inputs[at] for at in splits],
        [thresholds[at] for at in splits],
        depths,
        missing_left,
    )


def used_inputs(trees: Sequence[Tree]) -> Ints:
    return np.array(sorted({column for tree in trees for column in tree.inputs}), np.intp)


def forest_of(trees: Sequence[Tree], share: float, inputs: Ints, scores: int) -> Forest:
    """The trees, each times `share`, as they read only these `inputs`."""
    columns = {name: [one for tree in trees for one in getattr(tree, name)] for name in Tree._fields[1:]}
    split_inputs = np.searchsorted(inputs, columns["inputs"])
    # JSON has no infinity, which is the threshold of a split between empty cells and all others.
    cuts, edges = np.minimum(columns["thresholds"], np.finfo(float).max), np.zeros(len(split_inputs), int)
    order, thresholds = np.argsort(split_inputs, kind="stable"), []
    for splits in np.split(order, np.searchsorted(split_inputs[order], np.arange(1, len(inputs))))[
        : len(inputs)
    ]:
        own, edges[splits] = np.unique(cuts[splits], return_inverse=True)
        thresholds.append(own.tolist())
    return Forest(
        scores=scores,
        thresholds=thresholds,
        outputs=[tree.output for tree in trees],
        sizes=[len(tree.values) for tree in trees],
        values=(share * np.array(columns["values"])).round(8).tolist(),
        rows=columns["rows"],
        inputs=split_inputs.tolist(),
        edges=edges.tolist(),
        depths=columns["depths"],
        missing_left=columns["missing_left"],
    )


def _intercept(rows: Dataset[Any], loss: Loss) -> Floats:
    """The best constant scores. Half a row of each class keeps them finite."""
    mass = rows.class_mass / rows.weight_unit + 0.5
    if loss.score_is_log_odds and rows.classes > 2:
        return np.log(mass) - np.log(mass).mean()
    margins = loss.margins
    shares = (mass / mass.sum())[-1 if rows.classes == 2 else 0 :, None]
    with np.errstate(over="ignore", invalid="ignore"):
        return margins[
            np.nanargmin(shares * loss.value(margins) + (1 - shares) * loss.value(-margins), axis=1)
        ]


@dataclass(frozen=True)
class _Objective:
    loss: Loss
    outputs: int

    def _signs(self, rows: Any) -> Floats:
        labels = rows.get_label()
        return 2.0 * (labels == 1 if self.outputs == 1 else labels[:, None] == np.arange(self.outputs)) - 1

    def __call__(self, scores: Floats, rows: Any) -> tuple[Floats, Floats]:
        signs, weight = self._signs(rows), rows.get_weight()
        weight = 1.0 if weight is None else weight if self.outputs == 1 else weight[:, None]
        return weight * signs * self.loss.slope(signs * scores), weight * np.maximum(
            self.loss.curvature(signs * scores), 1e-6
        )

    def metric(self, scores: Floats, rows: Any) -> tuple[str, float, bool]:
        losses = self.loss.value(self._signs(rows) * scores).reshape(len(scores), -1).sum(axis=1)
        return "loss", float(np.average(losses, weights=rows.get_weight())), False
