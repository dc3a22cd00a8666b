"""Trees as they are saved, and the scoring step that adds up their leaves."""

from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Annotated

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.learners.basis import Count
from oddsmith.learners.regression import Coefficient
from oddsmith.learners.trees.masks import LANES, MOST_LEAVES, Masks

_ALL = np.uint64(2**64 - 1)
_BLOCK_ROWS = 1024  # whose inputs and bins stay in cache beside a block of trees


class Forest(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Every tree's leaves from left to right, with a split between each two neighbours.

    A tree's root is its first split of least depth, and so on down each side. A row goes left at a split if
    its input is at most the threshold. As a scoring step, it gives the sum of a row's leaves for each score.
    """

    scores: Count  # how many a row gets
    thresholds: list[list[float]]  # of each input, rising
    outputs: list[Count]  # of each tree: the score that it adds to
    sizes: list[Annotated[int, msgspec.Meta(ge=1, le=MOST_LEAVES)]]  # of each tree, in leaves
    values: list[Coefficient]  # of each leaf
    rows: list[Annotated[int, msgspec.Meta(ge=1, le=2**53)]]  # of each leaf: how many grew it
    inputs: list[Count]  # of each split
    edges: list[Count]  # of each split: its threshold's place among those of its input
    depths: list[Annotated[int, msgspec.Meta(ge=0, lt=MOST_LEAVES)]]  # of each split
    missing_left: list[Annotated[int, msgspec.Meta(ge=0, le=1)]]  # of each split: where an empty cell goes

    def suits(self, inputs: int) -> bool:
        splits = {len(self.inputs), len(self.edges), len(self.depths), len(self.missing_left)}
        return (
            len(self.thresholds) == inputs
            and max(self.outputs, default=-1) < self.scores
            and len(self.outputs) == len(self.sizes)
            and len(self.values) == len(self.rows) == sum(self.sizes)
            and splits == {sum(self.sizes) - len(self.sizes)}
            and max(self.inputs, default=-1) < inputs
            and max(self.edges, default=0) < 2**31
            and bool(
                (np.array(self.edges) < (np.diff(self._starts) - 2)[np.array(self.inputs, np.intp)]).all()
            )
            and all((np.diff(own) > 0).all() for own in self.thresholds)
        )

    def __call__(self, inputs: Floats) -> Floats:
        scores = np.zeros((len(inputs), self.scores))
        for start in range(0, len(inputs), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            bins = _loops().find_bins(np.ascontiguousarray(inputs[rows]), self._thresholds, self._starts)
            _loops().add_leaves(bins, *self._masks, scores[rows])
        return scores

    @cached_property
    def _starts(self) -> Ints:
        """An input has a bin below each threshold, one above them all, and last one for an empty cell."""
        return np.cumsum([0, *(len(own) + 2 for own in self.thresholds)])

    @cached_property
    def _thresholds(self) -> Floats:
        """The upper edge of each bin."""
        return np.array([edge for own in self.thresholds for edge in (*own, np.inf, np.inf)])

    @cached_property
    def _masks(self) -> Masks:
        sizes, starts = np.array(self.sizes, np.intp), self._starts
        lane, outputs = _lanes(np.array(self.outputs, np.intp))
        is_leaf = np.arange(MOST_LEAVES) < sizes[:, None]
        values = np.zeros((len(outputs) * LANES, MOST_LEAVES))
        tree, leaf = np.nonzero(is_leaf)
        values[lane[tree], leaf] = self.values

        # Going right rules out the leaves on a split's left. That happens from the bin above its threshold.
        block, own_lane = np.divmod(np.repeat(lane, sizes - 1), LANES)
        inputs, keep = np.array(self.inputs, np.intp), ~_left_leaves(is_leaf[:, 1:], self.depths)
        above = block * starts[-1] + starts[inputs] + np.array(self.edges, np.intp) + 1
        empty = block * starts[-1] + starts[inputs + 1] - 1
        restarts = np.zeros((len(outputs), starts[-1]), bool)
        restarts[:, starts[:-1]] = restarts[:, starts[1:] - 1] = True
        changes = restarts.flatten()
        changes[above] = True
        places = np.cumsum(changes, dtype=np.uint32) - np.uint32(1)
        possible = np.full((np.count_nonzero(changes), LANES), _ALL)
        right = ~np.array(self.missing_left, bool)
        np.bitwise_and.at(possible.ravel(), places[above] * LANES + own_lane, keep)
        np.bitwise_and.at(possible.ravel(), (places[empty] * LANES + own_lane)[right], keep[right])
        _loops().accumulate(possible, restarts.ravel()[changes])
        if sizes.max(initial=0) <= 32:  # then twice as many trees fit in a vector register
            possible = possible.astype(np.uint32)
        return Masks(
            places.reshape(restarts.shape), possible, values.reshape(-1, LANES, MOST_LEAVES), outputs
        )


@cache
def _loops() -> ModuleType:
    return import_module("oddsmith.learners.trees.loops")


def _lanes(outputs: Ints) -> tuple[Ints, Ints]:
    """Each tree's lane, counting through all the blocks, and the one score of each block."""
    counts = np.bincount(outputs)
    blocks = -(-counts // LANES)
    gaps = LANES * (np.cumsum(blocks) - blocks) - (np.cumsum(counts) - counts)
    return np.argsort(np.argsort(outputs, kind="stable")) + gaps[outputs], np.repeat(
        np.arange(len(counts)), blocks
    )


def _left_leaves(is_split: Bools, depths: list[int]) -> Ints:
    """For each split, a bit for each leaf on its left side: those since the last split that is above it."""
    depth = np.zeros(is_split.shape, np.int8)
    depth[is_split] = depths
    first = np.zeros(is_split.shape, np.uint8)
    for split in range(int(is_split.any(axis=0).sum()) - 1):
        np.copyto(first[:, split + 1 :], split + 1, where=depth[:, split, None] <= depth[:, split + 1 :])
    last = np.nonzero(is_split)[1].astype(np.uint64)
    return (_ALL << first[is_split].astype(np.uint64)) & (_ALL >> (np.uint64(63) - last))
