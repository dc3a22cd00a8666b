"""Are the probabilities right where they matter most: among the rows acted on, and at the extremes?

These rows may be one in a thousand, so no figure of all rows would show that they are wrong.
"""

from dataclasses import replace

import numpy as np

from oddsmith.data.subgroups import SMALLEST
from oddsmith.metrics.level import levels_of
from oddsmith.metrics.predictions import Predictions
from oddsmith.workflow.audit.rule import Actions, Decider, Pricing
from oddsmith.workflow.audit.verdict import Check, Verdict, decisive, level_check

# Each tail is about a third of the last, so a fault that is confined to the top rows fills most of some tail.
_TAILS = np.array([0.5, 0.25, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5])


def extremes_check(rows: Predictions) -> Check | None:
    """No tail of either end may be suspect, and some upper tail must be right. The smallest such is named."""
    cells, counts = rows.cells, rows.counts.coarse
    tails = [
        (outcome, members)
        for outcome, beyond, shares in ((1, np.greater_equal, 1 - _TAILS), (0, np.less_equal, _TAILS))
        for edge in np.unique(counts.quantiles(shares))[:: 1 if outcome else -1]
        if len(members := np.flatnonzero(beyond(cells.prob, edge))) < len(cells)
        and (len(members) if cells.count is None else cells.count[members].sum()) >= SMALLEST
    ]
    if not tails:
        return None
    each = [members for _, members in tails]
    part = np.repeat(np.arange(len(tails)), list(map(len, each)))
    stacked = cells.take(np.concatenate(each))
    levels = levels_of(stacked, part, len(tails), tested=len(tails))
    shares = np.bincount(part, stacked.mass) / counts.total
    checks = [
        level_check(
            levels,
            i,
            outcome=outcome,
            where=f"the {('lowest', 'highest')[outcome]} {_percent(shares[i])}",
            base_rate=_base_rate(cells),
        )
        for i, (outcome, _) in enumerate(tails)
    ]
    upper = [check for check, (outcome, _) in zip(checks, tails, strict=True) if outcome] or checks
    confirmed = [check for check in upper if check.verdict is Verdict.OK]
    return decisive(confirmed[-1:] or upper[:1], checks)


def acted_on_check(actions: Actions) -> Check | None:
    """The flagged rows must be right, and the others not suspect. A matrix has a part for each action.

    There is no such check where nothing says how the predictions are used, or all rows get one action.
    """
    rows, rule = actions.rows, actions.rule
    if rule.pricing is Pricing.EQUAL and actions.decider is Decider.RULE:
        return None
    one_threshold = actions.taken is None and rule.threshold is not None
    claims = rows.cells if one_threshold else rows.claims
    codes = replace(actions, rows=claims).codes if one_threshold else actions.codes
    sizes = np.bincount(codes, claims.mass)
    if len(used := np.flatnonzero(sizes)) < 2:
        return None
    levels = levels_of(claims, np.searchsorted(used, codes), len(used), tested=1 if rule.flags else len(used))
    if rule.flags:
        left = level_check(levels, 0, outcome=0, where="the rows not flagged", base_rate=_base_rate(claims))
        return decisive([level_check(levels, 1, outcome=1, where="the flagged rows")], [left])
    checks = [
        level_check(levels, i, outcome=1, where=f'the rows given "{rule.costs.actions[action]}"')
        for i, action in enumerate(used)
    ]
    # The commonest action is what happens anyway, so it is the next one's rows that must be shown right.
    return decisive([checks[np.argsort(sizes[used])[-2]]], checks)


def _base_rate(claims: Predictions) -> float:
    return float(claims.class_mass[1] / claims.class_mass.sum())


def _percent(share: float) -> str:
    return f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"
