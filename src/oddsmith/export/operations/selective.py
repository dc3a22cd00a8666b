"""Rules that abstain, give a set of classes, or have a threshold for each group."""

from typing import Any

import numpy as np

from oddsmith.data.subgroups import EMPTY
from oddsmith.errors import InputError
from oddsmith.export.backend import Backend, Values, first_true, indicator, where
from oddsmith.export.operations.lowering import Chosen, lower
from oddsmith.export.operations.spellings import spellings_of, words_for_nothing
from oddsmith.scoring.selective import (
    OUT_OF_REACH,
    FlagOrAbstain,
    GroupThreshold,
    LikeliestOrAbstain,
    PredictionSet,
)
from oddsmith.tables import cells

MOST_CLASSES = 10  # each of the 2 ** classes sets is written out as an action


@lower.register
def _group_threshold(operation: GroupThreshold, backend: Backend) -> Values:
    own = {cells.label_key(name): threshold for name, threshold in operation.thresholds.items()}
    texts = {
        text: own[key] for text in spellings_of(operation.thresholds) if (key := cells.label_key(text)) in own
    }
    for digit, word in (("1", "true"), ("0", "false")):  # SQLite has no booleans
        if word in own:
            texts.setdefault(digit, own[word])
    if EMPTY in own:
        texts = dict.fromkeys(words_for_nothing(cells.MISSING), own[EMPTY]) | texts
    return backend.look_up_text(backend.cell(operation.column), texts, operation.otherwise, True)


@lower.register
def _flag_or_abstain(operation: FlagOrAbstain, prob: Values, threshold: Any) -> Chosen:
    flags = indicator(prob[1] >= threshold)
    is_by_group = isinstance(threshold, Values)
    return Chosen(
        operation.actions, where(threshold.equals(OUT_OF_REACH), 2, flags) if is_by_group else flags
    )


@lower.register
def _likeliest_or_abstain(operation: LikeliestOrAbstain, prob: Values, threshold: Any) -> Chosen:
    highest = prob.max()
    return Chosen(operation.actions, where(highest >= threshold, first_true(prob >= highest), prob.width))


@lower.register
def _prediction_set(operation: PredictionSet, prob: Values, threshold: Any) -> Chosen:
    if prob.width > MOST_CLASSES:
        raise InputError(
            f"An export can give sets of at most {MOST_CLASSES} classes, and this model has {prob.width:,}. "
            "Score with oddsmith predict, or export the file from before it was certified."
        )
    bits = 1 << np.arange(prob.width)
    every_set = [operation.text(code & bits) for code in range(1 << prob.width)]
    return Chosen(every_set, where(prob >= threshold, bits.astype(float), 0).sum())
