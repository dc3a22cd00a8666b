"""Read trees from LightGBM's text, and put them in the form that is saved."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.learners.trees.forest import Forest

# Bits of a split's `decision_type`: empty cells go left, and the split has met any.
_MISSING_LEFT, _HAS_MET_MISSING = 2, 8


class Trees(NamedTuple):
    """As in `Forest`: each tree's leaves from left to right, and a split between each two."""

    outputs: Ints
    sizes: Ints
    values: Floats
    rows: Ints
    inputs: Ints
    thresholds: Floats
    depths: Ints
    missing_left: Bools

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        fields: Any = map(np.concatenate, zip(*parts, strict=True))
        return cls(*fields)

    def forest(self, inputs: Ints, scores: int) -> Forest:
        """The trees, as they read only these `inputs`."""
        places, edges, thresholds = np.searchsorted(inputs, self.inputs), np.zeros_like(self.inputs), []
        # JSON has no infinity, which is the threshold of a split between empty cells and all others.
        cuts, order = np.minimum(self.thresholds, np.finfo(float).max), np.argsort(places, kind="stable")
        for splits in np.split(order, np.cumsum(np.bincount(places, minlength=len(inputs))))[:-1]:
            own, edges[splits] = np.unique(cuts[splits], return_inverse=True)
            thresholds.append(own.tolist())
        return Forest(
            scores=scores,
            thresholds=thresholds,
            outputs=self.outputs.tolist(),
            sizes=self.sizes.tolist(),
            values=self.values.round(8).tolist(),
            rows=self.rows.tolist(),
            inputs=places.tolist(),
            edges=edges.tolist(),
            depths=self.depths.tolist(),
            missing_left=self.missing_left.astype(int).tolist(),
        )


def read_trees(text: str, scores: int, centers: Floats, factor: float) -> Trees:
    """Those that have any split, with their leaves times `factor`.

    At a split that never met an empty cell, one goes the way of that input's entry in `centers`.
    """
    sizes = np.array(re.findall(r"\nnum_leaves=(\d+)", text), np.intp)
    grown = np.flatnonzero(sizes > 1)

    def field(name: str, kind: type) -> Any:
        lines = re.findall(rf"\n{name}=(.*)", text)
        return np.fromstring(" ".join(lines[tree] for tree in grown), kind, sep=" ")

    leaves, splits, depths = _left_to_right(sizes[grown], field("left_child", int), field("right_child", int))
    inputs, thresholds = field("split_feature", int)[splits], field("threshold", float)[splits]
    kinds = field("decision_type", int)[splits]
    return Trees(
        grown % scores,
        sizes[grown],
        factor * field("leaf_value", float)[leaves],
        np.maximum(field("leaf_count", int)[leaves], 1),
        inputs,
        thresholds,
        depths[splits],
        np.where(kinds & _HAS_MET_MISSING, kinds & _MISSING_LEFT > 0, centers[inputs] <= thresholds),
    )


def _left_to_right(sizes: Ints, left: Ints, right: Ints) -> tuple[Ints, Ints, Ints]:
    """The order of all the leaves, the order of all the splits, and each split's depth.

    Within a tree, a child is a split's number or the complement of a leaf's. Here the nodes of all trees are
    numbered together, splits first, so that one level of every tree is done at a time.
    """
    tree, splits = np.repeat(np.arange(len(sizes)), sizes - 1), len(left)
    first_leaf = np.cumsum(sizes) - sizes
    roots = first_leaf - np.arange(len(sizes))
    left, right = (
        np.where(child < 0, splits + first_leaf[tree] + ~child, roots[tree] + child)
        for child in (left, right)
    )
    levels = [roots]
    while len(children := np.append(left[levels[-1]], right[levels[-1]])):
        levels.append(children[children < splits])
    leaves_below, depths = np.ones(splits + sizes.sum(), np.intp), np.zeros(splits, np.intp)
    for nodes in reversed(levels):
        leaves_below[nodes] = leaves_below[left[nodes]] + leaves_below[right[nodes]]
    leaves_before = np.zeros_like(leaves_below)
    leaves_before[roots] = first_leaf
    for depth, nodes in enumerate(levels):
        depths[nodes] = depth
        leaves_before[left[nodes]] = leaves_before[nodes]
        leaves_before[right[nodes]] = leaves_before[nodes] + leaves_below[left[nodes]]
    return np.argsort(leaves_before[splits:]), np.argsort(leaves_before[right]), depths
