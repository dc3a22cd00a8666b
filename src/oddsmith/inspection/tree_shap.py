"""Exact Shapley values of a forest, in which an unknown column follows the training rows down both sides.

This is path-dependent TreeSHAP (Lundberg and others 2020), found by Owen's (1972) integral. If each player is
known with chance t, a leaf is reached with a chance that is a product of one straight line in t for each
player on its path. A player's value is the integral from 0 to 1 of the derivative in its own line, which
Gauss's rule gives exactly from half as many points as there are players. As in Linear TreeSHAP (Yu and others
2022), the products go down a tree and their sums come back up, so work grows with the leaves.
"""

from functools import cache

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.inspection.loops import add_shapley_values, plan_visits
from oddsmith.learners.trees.forest import Forest
from oddsmith.threads import parallel_map, row_blocks

BLOCK_ROWS = 256  # that go through a tree side by side


def tree_shap(forest: Forest, x: Floats, players: Ints) -> tuple[Floats, Floats]:
    """The mean scores, and the values as (players, rows, scores). Each column of `x` has a player."""
    sizes, inputs, outputs = (np.array(one, np.intp) for one in (forest.sizes, forest.inputs, forest.outputs))
    rows, leaves = np.array(forest.rows, float), np.array(forest.values, float)
    tree = np.repeat(np.arange(len(sizes)), sizes)
    means = leaves * rows / np.bincount(tree, rows)[tree]
    base = np.bincount(outputs[tree], means, forest.scores).astype(float)

    starts = np.cumsum([0, *map(len, forest.thresholds)])
    thresholds = np.concatenate([[], *forest.thresholds])[starts[inputs] + np.array(forest.edges, np.intp)]
    splits = inputs, players[inputs], thresholds, np.array(forest.missing_left, bool)
    visits, shares, points = plan_visits(
        sizes, np.array(forest.depths, np.intp), players[inputs], rows, leaves
    )
    gauss = _gauss_rules(int(points.max(initial=1)))

    def of_block(block: slice) -> Floats:
        values = np.zeros((forest.scores, players.max(initial=-1) + 1, len(own := x[block])))
        add_shapley_values(own.T.copy(), *splits, sizes, outputs, visits, shares, points, gauss, values)
        return values.transpose(1, 2, 0)

    return base, np.concatenate(parallel_map(of_block, row_blocks(len(x), BLOCK_ROWS)), axis=1)


@cache
def _gauss_rules(most: int) -> Floats:
    """For each number of points up to `most`: the points between 0 and 1, and then their weights."""
    rules = np.zeros((most + 1, 2, most))
    for count in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return rules
