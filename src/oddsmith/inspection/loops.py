"""The compiled loops of `tree_shap` and `kernel_shares`. Apart, so that no other model loads Numba."""

from functools import partial

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.compiling import compiled
from oddsmith.learners.trees.masks import MOST_LEAVES

# A walk keeps what it knows of the nodes on its path, and of their siblings, in slots. The root's is 0, and
# the children of a split at depth d have 2d + 1 and 2d + 2.
SLOTS = 2 * MOST_LEAVES + 1


@compiled
def plan_visits(
    sizes: Ints, depths: Ints, players: Ints, rows: Floats, leaves: Floats
) -> tuple[Ints, Floats, Ints]:
    """A walk round each tree, which visits every split on its way down and again on its way up.

    A visit is the split, whether it is on the way down, its slot, its left child's slot, and the slot below
    the last split of the same player. A split's shares are of the training rows that its player's splits let
    through: before it, to its left and to its right. Then come its children's values, or 1 for a further
    split. Last is the number of Gauss's points that each tree needs.
    """
    visits, shares = np.empty((2 * len(depths), 5), np.uint32), np.empty((len(depths), 5))
    points = np.zeros(len(sizes), np.intp)
    parent, player, distinct = np.zeros(SLOTS, np.intp), np.zeros(SLOTS, np.intp), np.zeros(SLOTS, np.intp)
    share, first, made = np.ones(SLOTS), 0, 0
    for tree in range(len(sizes)):
        # The first and last leaves below a node, its slot, and its visit on the way down once it has had one.
        waiting = [(first, first + sizes[tree] - 1, 0, -1)]
        first += sizes[tree]
        while waiting:
            low, high, slot, down = waiting.pop()
            if low == high:
                continue
            if down >= 0:
                for field in range(5):
                    visits[made, field] = visits[down, field] * (field != 1)
                made += 1
                continue
            last, total, on_left = low, rows[high], 0.0  # the last leaf on the left
            for leaf in range(low, high):
                total += rows[leaf]
                if leaf == low or depths[leaf - tree] < depths[last - tree]:
                    last, on_left = leaf, total - rows[high]
            split, left, earlier = last - tree, slot + 1 + slot % 2, slot
            while earlier and player[earlier] != players[split]:
                earlier = parent[earlier]
            for side, part in enumerate((on_left, total - on_left)):
                parent[left + side], player[left + side] = slot, players[split]
                distinct[left + side] = distinct[slot] + (earlier == 0)
                share[left + side] = shares[split, 1 + side] = share[earlier] * max(part, 1.0) / total
            points[tree] = max(points[tree], (distinct[left] + 1) // 2)
            shares[split, 0] = share[earlier]
            shares[split, 3] = leaves[low] if last == low else 1.0
            shares[split, 4] = leaves[high] if last + 1 == high else 1.0
            for field, value in enumerate((split, 1, slot, left, earlier)):
                visits[made, field] = value
            waiting.append((low, high, slot, made))
            waiting.append((last + 1, high, left + 1, -1))
            waiting.append((low, last, left, -1))
            made += 1
    return visits, shares, points


@compiled
def add_shapley_values(
    x: Floats,
    inputs: Ints,
    players: Ints,
    thresholds: Floats,
    missing_left: Bools,
    sizes: Ints,
    outputs: Ints,
    visits: Ints,
    shares: Floats,
    points: Ints,
    gauss: Floats,
    values: Floats,
) -> None:
    """`x` is (inputs, rows), and `values` (scores, players, rows).

    A player's line is share * (1 - t) + t for a row that `follows` all its splits so far, and share * (1 - t)
    for another. Each split replaces the player's earlier line, in the products and in the derivatives.
    """
    rows, made = x.shape[1], 0
    follows, sums = np.ones((SLOTS, rows)), np.empty((SLOTS, gauss.shape[2], rows))
    for tree in range(len(sizes)):
        count = points[tree]
        sums[0].fill(1.0)
        for visit in range(made, made + 2 * (sizes[tree] - 1)):
            split, down, slot, left = visits[visit, 0], visits[visit, 1], visits[visit, 2], visits[visit, 3]
            so_far, lefts, rights = follows[visits[visit, 4]], follows[left], follows[left + 1]
            before, on_left, on_right = shares[split, 0], shares[split, 1], shares[split, 2]
            if down:
                own, threshold, empty = x[inputs[split]], thresholds[split], missing_left[split]
                for row in range(rows):
                    goes_left = (own[row] <= threshold) | (empty & (own[row] != own[row]))
                    lefts[row] = so_far[row] if goes_left else 0.0
                    rights[row] = 0.0 if goes_left else so_far[row]
            for point in range(count):
                t, weight = gauss[count, 0, point], gauss[count, 1, point]
                here, to_left, to_right = sums[slot, point], sums[left, point], sums[left + 1, point]
                known = 1 / (before * (1 - t) + t)
                if down:
                    lost, gained = (1 - t) * known - 1 / before, t * known
                    left_value, right_value = shares[split, 3], shares[split, 4]
                    for row in range(rows):
                        scaled, kept = here[row] * (1 / before + lost * so_far[row]), here[row] * gained
                        to_left[row] = (scaled * on_left + kept * lefts[row]) * left_value
                        to_right[row] = (scaled * on_right + kept * rights[row]) * right_value
                else:
                    astray = -weight / (1 - t)
                    lost = astray - weight * (1 - before) * known
                    left_gain = weight * (1 - on_left) / (on_left * (1 - t) + t) - astray
                    right_gain = weight * (1 - on_right) / (on_right * (1 - t) + t) - astray
                    total = values[outputs[tree], players[split]]
                    for row in range(rows):
                        both = to_left[row] + to_right[row]
                        total[row] += (
                            both * lost * so_far[row]
                            + to_left[row] * left_gain * lefts[row]
                            + to_right[row] * right_gain * rights[row]
                        )
                        here[row] = both
        made += 2 * (sizes[tree] - 1)


@partial(compiled, fastmath={"contract", "reassoc"})
def weigh_distances(x: Floats, centers: Floats, weight: Floats, between: Bools, totals: Floats) -> None:
    """For a cell `between` centres, its weighted sum of distances to them. They are (columns, centres)."""
    for row in range(x.shape[0]):
        for column in range(x.shape[1]):
            if not between[row, column]:
                continue
            total = 0.0
            for center in range(centers.shape[1]):
                total += weight[row, center] * abs(x[row, column] - centers[column, center])
            totals[row, column] = total
