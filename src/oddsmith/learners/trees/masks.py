"""The layout in which trees are scored, many at a time and with no branches."""

from typing import NamedTuple

from oddsmith.arrays import Floats, Ints

MOST_LEAVES = 64  # so that a tree's leaves are the bits of one word
LANES = 32  # trees that are scored side by side


class Masks(NamedTuple):
    """A forest laid out for the QuickScorer method (Lucchese and others 2015), in blocks of `LANES` trees.

    Each input's bin rules out some leaves of each tree. A row's leaf is the first that none rules out.
    """

    places: Ints  # (blocks, the bins of all inputs): the row of `possible` for that bin
    possible: Ints  # (places, LANES): a bit for each leaf that is not ruled out
    values: Floats  # (blocks, LANES, MOST_LEAVES)
    outputs: Ints  # the score that each block adds to
