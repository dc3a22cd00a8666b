"""Scores on any scale as probabilities, each from a map that did not see the row's outcome."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators import fit_map
from oddsmith.data.labels import MISSING
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import auc_of


def is_higher_safer(rows: Predictions) -> bool:
    """Of rows whose features are scores. Only a score too weak to tell could be flattered by the choice."""
    known = rows.take(np.flatnonzero(rows.labels != MISSING))
    return rows.binary and auc_of(replace(known, scores=known.features)).value < 0.5


def cross_calibrated(rows: Predictions, *, higher_is_safer: bool, seed: int) -> Predictions:
    """The same rows with probabilities in place of their scores, which go on ranking them."""
    rising = replace(rows, features=-rows.features if higher_is_safer else rows.features, time=None)
    places = np.flatnonzero(rows.labels != MISSING)
    known = rising.take(places)
    if np.sort(known.class_cases)[-2] < FEWEST_ROWS:
        raise InputError(
            f"Turning scores into probabilities needs {FEWEST_ROWS} rows of each of two outcomes. "
            "Audit more rows."
        )
    prob = np.empty(rising.features.shape)
    for train, test in known.folds(seed=seed):
        fitted = fit_map(known.take(train), "scores", seed=seed)
        prob[places[test]] = to_numpy(fitted.predict(known.features[test]))
    if (unknown := rows.labels == MISSING).any():
        prob[unknown] = to_numpy(fitted.predict(rising.features[unknown]))
    return replace(rows, features=prob, scores=rising.features if rows.binary else None)
