"""From an excess log loss to a ceiling on regret, for any matrix of costs.

Suppose that probabilities q pick action b where a was best under the truth p, and let d be the costs of b
less those of a. For every rate s > 0, the variational form of the divergence gives

    s * (p . d) <= KL(p, q) + log(q . exp(s * d)).

Let M(s) be the largest last term over all such a, b and q. Averaging over rows, regret is at most
(excess + M(s)) / s. At the best s this inverts the convex minorant of the least divergence at each regret,
so some distribution attains it. For each pair of actions the largest term is a linear programme in q.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from scipy.optimize import linprog, minimize_scalar

from oddsmith.arrays import Floats
from oddsmith.data.inputs import column_names
from oddsmith.decisions.matrix import cost_matrix
from oddsmith.errors import InputError
from oddsmith.regret.result import Regret
from oddsmith.tables.cost_file import CostFile
from oddsmith.theory.checks import within

MOST_ACTIONS = 20  # each round of the sharp bound solves a linear programme for every pair
# In units of the costs' spread. Below them Pinsker's bound is as good, and above them the largest regret.
_LOG_RATES = (math.log(1e-5), math.log(1e3))


@dataclass(frozen=True)
class CostMatrixRegret(Regret):
    excess: float = math.nan
    spread: float = math.nan  # the widest range, over the classes, of one action's cost less another's
    pinsker: float = math.nan  # the simpler bound, spread * sqrt(excess / 2)
    classes: tuple[Any, ...] = ()
    actions: tuple[Any, ...] = ()


def cost_matrix_upper(
    excess: float, costs: Any, *, classes: Any = None, sharp: bool = True
) -> CostMatrixRegret:
    """The most that acting on some probabilities costs over acting on the true ones.

    Parameters
    ----------
    excess : the probabilities' mean log loss, less the least that any function of the features could reach.
    costs : a row for each true class and a column for each action, which may include review or abstain:
        an array, a frame, a mapping from class to action to cost, or what `tables.read_costs` gives.
    classes : the true classes. By default they are the rows of `costs`.
    sharp : whether to find the best possible bound, for up to 20 actions. If not, it is Pinsker's.

    Returns
    -------
    The bound, per row in the units of the costs, with its `excess`, `spread` and `pinsker`.

    Examples
    --------
    >>> bound = cost_matrix_upper(0.01, [[0, 1, 4], [20, 1, 0]])
    >>> round(bound.value, 3), round(bound.pinsker, 3)
    (0.673, 1.697)
    """
    if np.ndim(excess):
        raise InputError("excess must be one number.")
    excess = float(within("excess", excess, 0))
    matrix = cost_matrix(costs, _classes_of(costs) if classes is None else classes)
    if matrix.per_row:
        raise InputError("This bound needs the same costs for every row. Give each cost as one number.")
    by_action = (1 - np.eye(len(matrix.classes)) if matrix.values is None else matrix.values).T
    spread = max(float(np.ptp(own - by_action, axis=1).max()) for own in by_action)
    value = pinsker = spread * math.sqrt(excess / 2) if spread else 0.0
    if sharp and len(by_action) > MOST_ACTIONS:
        raise InputError(
            f"The sharp bound takes up to {MOST_ACTIONS} actions, not {len(by_action):,}. "
            "regret.cost_matrix_upper(..., sharp=False) gives Pinsker's."
        )
    if sharp and pinsker:
        value = min(pinsker, spread * _sharp_bound(min(excess, 1e100), by_action / spread))
    meaning = "the most that the true probabilities would save"
    assumes = f"that the excess log loss is at most {excess:g}, and that each row gets its cheapest action"
    return CostMatrixRegret(
        value, "bound", meaning, 1.0, assumes, excess, spread, pinsker, matrix.classes, matrix.actions
    )


def _classes_of(costs: Any) -> list[Any]:
    """The labels of the rows, or their positions if they have none."""
    if isinstance(costs, CostFile):
        return [row[0] for row in costs.cells[1:]]
    if isinstance(costs, Mapping):
        return list(costs)
    rows = np.atleast_2d(np.asarray(costs, dtype=object))
    if not column_names(costs):
        return list(range(len(rows)))
    labels_are_indexed = hasattr(costs, "index") and not any(isinstance(cell, str) for cell in rows[:, 0])
    return list(costs.index if labels_are_indexed else rows[:, 0])


def _sharp_bound(excess: float, by_action: Floats) -> float:
    """Choose the rate against the worst cases known, and add the worst at that rate, until none is worse."""
    rate, bound = min(math.sqrt(8 * excess), 1e3), math.inf  # the rate that gives Pinsker's bound
    known = np.empty((2, 0, by_action.shape[1]))
    for _ in range(20):
        found = _worst_cases(by_action, rate)
        bound = min(bound, (excess + _log_moment(found, rate)) / rate, float(found[1].max()))
        known = np.concatenate([known, found], axis=1)
        best = minimize_scalar(
            lambda log_rate, known=known: (
                (excess + _log_moment(known, math.exp(log_rate))) / math.exp(log_rate)
            ),
            bounds=_LOG_RATES,
            options={"xatol": 1e-9},
        )
        if best.fun >= bound * (1 - 1e-9):
            break
        rate = math.exp(best.x)
    return max(bound, 0.0)


def _worst_cases(by_action: Floats, rate: float) -> Floats:
    """For each action that can be picked and each rival, the worst probabilities and the extra costs."""
    cases, everything = [], np.ones((1, by_action.shape[1]))
    for picked, rival in permutations(by_action, 2):
        extra = picked - rival
        gains = np.expm1(rate * (extra - extra.max())) / min(rate, 1.0)
        found = linprog(-gains, picked - by_action, np.zeros(len(by_action)), everything, [1.0])
        if found.success:  # otherwise no probabilities pick this action
            cases.append((found.x.clip(0), extra))
    return np.array(cases).swapaxes(0, 1)


def _log_moment(cases: Floats, rate: float) -> float:
    prob, extra = cases
    highest = np.where(prob > 0, extra, -np.inf).max(axis=1, keepdims=True)
    shortfall = np.average(np.expm1(rate * np.minimum(extra - highest, 0.0)), axis=1, weights=prob)
    return float((rate * highest[:, 0] + np.log1p(shortfall)).max())
