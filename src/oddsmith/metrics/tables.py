"""The tables that reviewers expect: rates at a threshold, and deciles of risk with their lift."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.subgroups import SMALLEST
from oddsmith.metrics.counts import DECILES, ROUND_THRESHOLDS
from oddsmith.metrics.intervals import Figure, rate_of, rates_of, ratio_of
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.variance import merged


@dataclass(frozen=True)
class Confusion:
    """What flagging got right and wrong. The four cells are weighted, and add up to the cases."""

    threshold: float | None
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float
    flagged: Figure
    sensitivity: Figure
    specificity: Figure
    ppv: Figure
    npv: Figure


@dataclass(frozen=True)
class Decile:
    """About a tenth of the rows. Ties are never split, so there may be fewer than ten, of unequal `share`."""

    share: float
    predicted: float
    observed: Figure
    lift: Figure  # the observed rate over that of all rows
    caught: Figure  # the share of all positives that are in this decile or a riskier one


def confusion_of(data: Dataset[Any], flagged: Ints, cases: int, threshold: float | None = None) -> Confusion:
    """Of two classes. `data` may be pooled, so the caller says how many `cases` it stands for."""
    cells = np.bincount(2 * data.labels + flagged, data.mass, 4)
    true_negatives, false_positives, false_negatives, true_positives = (
        cells * (cases / cells.sum())
    ).tolist()
    right = data.labels == flagged
    specificity, sensitivity = rates_of(data, right, data.labels, 2)
    missed, ppv = rates_of(data, by=flagged, parts=2)
    npv = Figure(1 - missed.value, 1 - missed.high, 1 - missed.low)
    counted = (true_positives, false_positives, false_negatives, true_negatives)
    return Confusion(threshold, *counted, rate_of(data, flagged), sensitivity, specificity, ppv, npv)


def thresholds_of(rows: Predictions) -> tuple[Confusion, ...]:
    """At each round threshold with enough cases on both sides, unless it flags the same ones as the next."""
    cuts = rows.counts.cut(ROUND_THRESHOLDS)
    sides = zip(rows.counts.below, rows.counts.typical_weights, strict=True)
    cases: Any = sum(below[np.append(cuts, -1)] / weight for below, weight in sides)
    enough = np.minimum(cases[:-1], cases[-1] - cases[:-1]) >= SMALLEST - 1e-6
    thresholds = ROUND_THRESHOLDS[enough & (np.diff(cuts, append=-1) != 0)]
    data = merged(rows.cells, np.searchsorted(thresholds, rows.cells.prob, "right"), len(thresholds) + 1)
    return tuple(
        confusion_of(data, (data.features > place).view(np.int8), rows.cases, threshold)
        for place, threshold in enumerate(thresholds.tolist())
    )


def deciles_of(rows: Predictions) -> tuple[Decile, ...]:
    """From the highest risks down; with three or more classes, from the highest confidence."""
    cells, ranked = rows.cells, rows.ranked
    edges = np.unique(ranked.quantiles(DECILES))
    edges = edges[edges < ranked.score[-1]]
    decile, count = len(edges) - np.searchsorted(edges, cells.ranking), len(edges) + 1
    data, mass = merged(cells, decile, count), np.bincount(decile, cells.evidence, count)
    predicted: Floats = np.bincount(decile, cells.evidence * cells.prob, count) / mass
    positives, overall, found = data.take(np.flatnonzero(data.labels)), rate_of(data), []
    for place, observed in enumerate(rates_of(data, by=data.features, parts=count)):
        share, caught = float(mass[place] / mass.sum()), rate_of(positives, positives.features <= place)
        lift = ratio_of(observed, overall)  # the two rates err the same way, so this errs on the wide side
        found.append(Decile(share, float(predicted[place]), observed, lift, caught))
    return tuple(found)
