"""Binary trees as targets read them: from a saved forest, or as a search among rising edges."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from oddsmith.learners.trees.forest import Forest


class Split(NamedTuple):
    """A row goes left if its input is at most the threshold."""

    column: int
    threshold: float
    missing_left: bool
    left: "Split | float"
    right: "Split | float"
    leaves: int


class BinaryTree(NamedTuple):
    output: int  # that its leaves are added to
    root: Split | float


def trees_of(forest: Forest) -> Iterator[BinaryTree]:
    values = iter(forest.values)
    splits = zip(forest.depths, forest.inputs, forest.edges, forest.missing_left, strict=True)

    def node(leaves: list[float], between: list[tuple[int, int, int, int]]) -> Split | float:
        if not between:
            return leaves[0]
        depths = [split[0] for split in between]
        _, column, edge, missing_left = between[root := depths.index(min(depths))]
        left, right = node(leaves[: root + 1], between[:root]), node(leaves[root + 1 :], between[root + 1 :])
        return Split(column, forest.thresholds[column][edge], bool(missing_left), left, right, len(leaves))

    for output, size in zip(forest.outputs, forest.sizes, strict=True):
        yield BinaryTree(output, node(list(islice(values, size)), list(islice(splits, size - 1))))


def binary_search(column: int, edges: Sequence[float], first: int = 0) -> Split | float:
    """The tree whose leaf is `first` plus the number of edges below the input."""
    if not edges:
        return first
    middle = len(edges) // 2
    left = binary_search(column, edges[:middle], first)
    right = binary_search(column, edges[middle + 1 :], first + middle + 1)
    return Split(column, edges[middle], True, left, right, len(edges) + 1)
