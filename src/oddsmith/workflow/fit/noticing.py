"""Look over a fitted model and its table for what the user should be told."""

import numpy as np

from oddsmith.decisions.matrix import cost_columns
from oddsmith.inspection.leaks import giveaways
from oddsmith.solvers import Status
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.table import Table
from oddsmith.workflow.fit import findings
from oddsmith.workflow.fit.learning import Learnt
from oddsmith.workflow.fit.training_table import TrainingTable
from oddsmith.workflow.policy import Policy


def also_inputs(table: Table, encoder: Encoder, policy: Policy, subgroups: list[str]) -> list[object]:
    costs = [policy.cost_miss, policy.cost_false_alarm, *cost_columns(policy.costs)]
    costs = [table.find(cost) for cost in costs if isinstance(cost, str)]
    return [
        findings.AlsoInputs(both, named is subgroups)
        for named in (subgroups, costs)
        if (both := [name for name in encoder.inputs if name in named])
    ]


def findings_of(training: TrainingTable, learnt: Learnt, directions: dict[str, int]) -> list[object]:
    selection, rows, cases = learnt.selection, learnt.rows, learnt.cases
    predictor, sample = selection.predictor, training.sample
    found: list[object] = [
        findings.RecentRows(cases, len(training.table), sample is not None)
    ] * learnt.recent
    found += [findings.Giveaway(name) for name in giveaways(rows.features, rows.labels)]
    columns = zip(
        rows.features.schema.numbers, rows.features.numbers.T, predictor.basis.scalings, strict=True
    )
    found += [
        findings.HeldAtEdge(name, outside, one.low, one.high)
        for name, values, one in columns
        if one.low < one.high and (outside := int(np.count_nonzero((values < one.low) | (values > one.high))))
    ]
    found += [
        findings.NotOptimal(one) for one in dict.fromkeys(selection.statuses) if one != Status.CONVERGED
    ]
    found += [findings.NothingFound()] * all(component.is_constant for component in predictor.components)
    if sample is not None and not (sample.whole or learnt.recent):
        words = rows.features.sparse is not None
        found.append(findings.ChosenOnSample(len(sample.table), cases, sample.factors is not None, words))
    found += [findings.Monotone(directions, selection.price)] * bool(directions)
    return found + [
        findings.FittedOnSample(component.name, fitted, cases, not predictor.margin_loss.has_link)
        for component, fitted in zip(predictor.components, selection.rows, strict=True)
        if fitted < cases
    ]
