"""How far back to learn from. Where the pattern of outcomes drifts, old rows mislead (Klinkenberg 2004)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.dataset import Dataset, X
from oddsmith.data.features import Features
from oddsmith.learners.linear import LinearLearner
from oddsmith.learners.selection import AUTO, Options, select
from oddsmith.metrics.variance import mean_and_variance
from oddsmith.progress import announce, stage
from oddsmith.scoring import ClipProbabilities

# The most that luck may explain of a shorter history's lead. It is strict, since one that won by luck on
# slowly wandering rows does great harm (`honesty`).
DOUBT = 0.01
BLOCKS = 8  # of the last period. Neighbours in time err alike, so each block is one piece of evidence
# Of a history, below which no model can be chosen. The rows of one group count once towards a class.
FEWEST_ROWS, FEWEST_OF_A_CLASS = 100, 10
REMEMBERED = 2  # rows of each class at least, so that one is left when the other is held out
PILOT_ROWS = 30_000  # which bound the time spent on a table that does not drift


def recent_rows(data: Dataset[Features], options: Options) -> Dataset[Features]:
    """The latest rows, if so many predicted the last period clearly better than all the earlier ones did.

    Otherwise it is `data` itself. The linear model looks first, since it is quick.
    """
    # A given penalty asks for one particular fit.
    if data.time is None or not np.ptp(data.time) or options.whole_history or options.C != AUTO:
        return data
    announce("Looking for drift")
    pilot = replace(options, model=LinearLearner.name, loss="logistic", directions={})
    with stage(0.0, 0.0, "Trying fewer old rows"):
        if options != pilot and _best_length(data.sample(PILOT_ROWS, options.seed), pilot) is None:
            return data
        length = _best_length(data, replace(options, loss_accepted=True))
    return data if length is None else _latest(data, length)


def _best_length(data: Dataset[Features], options: Options) -> int | None:
    """Halve the history for as long as that helps. None stands for all of it."""
    if not np.ptp(data.time):
        return None
    past, future = map(data.take, replace(data, group=None).folds()[-1])
    if len(lengths := list(_lengths(past, data))) < 2:
        return None

    def losses(length: int) -> Floats:
        prob = select(_latest(past, length), options).predictor.probabilities(future.features)
        return -np.log(ClipProbabilities()(prob)[np.arange(len(future)), future.labels])

    whole = lowest = losses(best := lengths[0])
    for length in lengths[1:]:
        if future.evidence @ (own := losses(length)) >= future.evidence @ lowest:
            break
        best, lowest = length, own
    blocks = np.argsort(np.argsort(future.time, kind="stable")) * BLOCKS // len(future)
    gain, variance = mean_and_variance(replace(future, group=blocks), whole - lowest)
    return best if best < len(past) and gain > variance.margin(DOUBT) else None


def _lengths(past: Dataset[Features], data: Dataset[Features]) -> Iterator[int]:
    """Of the past and its ever shorter ends, while those and the ends of `data` have two common classes."""
    length, longer = len(past), len(past) + 1
    while length >= FEWEST_ROWS and past.class_cases.all():
        trial, final = (_latest(rows.numbered(), length) for rows in (past, data))
        if min(map(_second_class, (trial, final))) < FEWEST_OF_A_CLASS:
            return
        if (rows := int(np.count_nonzero(_is_latest(past, length)))) < longer:
            yield (longer := rows)
        length //= 2


def _second_class(data: Dataset[Ints]) -> int:
    """How many groups, or else rows, the second commonest has."""
    units = data.features if data.group is None else data.group
    return sorted(len(np.unique(units[data.labels == label])) for label in range(data.classes))[-2]


def _is_latest(data: Dataset[X], length: int) -> Bools:
    """So many rows, and any others of the same moment."""
    return data.time >= np.partition(data.time, -length)[-length]


def _latest(data: Dataset[X], length: int) -> Dataset[X]:
    """With the last few rows of any class that has died out, which a model must still know."""
    kept = _is_latest(data, length)
    for label in np.flatnonzero(np.bincount(data.labels[kept], minlength=data.classes) < REMEMBERED):
        own = np.flatnonzero(data.labels == label)
        kept[own[np.argsort(data.time[own], kind="stable")[-REMEMBERED:]]] = True
    return data.take(np.flatnonzero(kept))
