"""OK, PROBLEM or TOO FEW TO TELL: an interval inside its tolerance, outside it, or across its edge."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from oddsmith.metrics.intervals import Figure, rate_of
from oddsmith.metrics.level import Levels
from oddsmith.metrics.predictions import Predictions
from oddsmith.workflow.audit.sample import Sample

RATIO = (0.8, 1.25)  # tolerated of the slope, and of observed over expected
GAP = 0.05  # tolerated between a predicted and an observed rate, on average
STRAY = 2 * GAP  # tolerated of an outcome's base rate where it is not expected: `GAP`, if that rate is a half
ROUNDING = 0.005  # how often a "certain" outcome may fail merely because a file keeps two decimals
FEWEST_EVENTS = 10


class Verdict(StrEnum):
    OK = "ok"
    PROBLEM = "problem"
    TOO_FEW = "too_few"


@dataclass(frozen=True)
class Check:
    """A check of an observed rate has the rate `predicted`, and says `where` unless it is of all rows."""

    figure: Figure
    tolerated: tuple[float, float]
    predicted: float | None = None
    where: str | None = None

    @property
    def verdict(self) -> Verdict:
        least, most = self.tolerated
        if self.figure.low > most or self.figure.high < least:
            return Verdict.PROBLEM
        return Verdict.OK if least <= self.figure.low and self.figure.high <= most else Verdict.TOO_FEW

    @property
    def too_high(self) -> bool:
        return self.figure.value > self.tolerated[1]

    @property
    def suspect(self) -> bool:
        """Whether the prediction is shown to be wrong, and seems so by more than is tolerated."""
        least, most = self.tolerated
        if self.predicted is None or least <= self.figure.value <= most:
            return False
        return not self.figure.low <= self.predicted <= self.figure.high

    @property
    def urgency(self) -> tuple[bool, bool, float]:
        """A sort key: problems, then suspects, then the gaps that are the most interval-widths from zero."""
        figure = self.figure
        distance = abs(figure.value - (self.predicted or 0)) / (figure.high - figure.low or math.inf)
        return self.verdict is not Verdict.PROBLEM, not self.suspect, -distance


def level_check(
    levels: Levels,
    part: int = 0,
    *,
    outcome: int | None = None,
    where: str | None = None,
    base_rate: float = 0.5,
) -> Check:
    """A part's observed rate against what its predictions allow. `RATIO` is of `outcome`, or of the rarer.

    A part that is said to be nearly free of the other outcome may have only a little more of it, beside that
    outcome's share of all rows. The `base_rate` is of the positive one.
    """
    predicted = float(levels.predicted[part])
    of_positives = predicted <= 0.5 if outcome is None else outcome == 1
    rate = predicted if of_positives else 1 - predicted
    fewer, more = min(rate * (1 - RATIO[0]), GAP), min(rate * (RATIO[1] - 1), GAP)
    others = 1 - base_rate if of_positives else base_rate
    fewer = min(fewer, max((1 - rate) * (RATIO[1] - 1), STRAY * others))
    down, up = (fewer, more) if of_positives else (more, fewer)
    observed = Figure(float(levels.observed[part]), float(levels.low[part]), float(levels.high[part]))
    return Check(observed, (max(predicted - down, 0.0), min(predicted + up, 1.0)), predicted, where)


def overall_checks(
    rows: Predictions, sample: Sample, level: Levels, metrics: dict[str, Figure]
) -> dict[str, Check]:
    """Right on average, right in spread, right in between, and not falsely certain."""
    found = {"level": level_check(level)}
    scores = rows.counts.coarse.score
    if ((scores > 0) & (scores < 1)).sum() > 1:  # one probability for everyone has no spread to get wrong
        found["spread"] = Check(metrics["slope"], RATIO)
    found["shape"] = Check(metrics["smooth_ece"], (0.0, GAP))
    if sample.zeros.wrong or sample.ones.wrong:
        found["certainty"] = Check(
            max(_failures_of_certainty(rows), key=lambda rate: rate.low), (0.0, ROUNDING)
        )
    return found


def decisive(required: Iterable[Check], others: Iterable[Check]) -> Check:
    """The one check that speaks for several parts of the rows. It is OK only if they may all be called so.

    The `required` parts must be shown to be right. The `others` may be too small for that, and need only not
    be suspect.
    """
    counting = [*required, *(check for check in others if check.suspect)]
    return min(counting, key=lambda check: (check.verdict is Verdict.OK, check.urgency))


def overall(sample: Sample, whole: Iterable[Check], parts: Iterable[Check]) -> Verdict:
    """A subgroup or class that is too small to tell does not hold back an OK, unless it is suspect."""
    if too_few_events(sample):
        return Verdict.TOO_FEW
    verdicts = {check.verdict for check in (*whole, *(part for part in parts if part.suspect))}
    if Verdict.PROBLEM in verdicts:
        return Verdict.PROBLEM
    return Verdict.OK if verdicts == {Verdict.OK} else Verdict.TOO_FEW


def too_few_events(sample: Sample) -> bool:
    return min(sample.events, sample.rows - sample.events) < FEWEST_EVENTS


def _failures_of_certainty(rows: Predictions) -> list[Figure]:
    """How often something that was given probability 0 happened, and something given 1 did not."""
    if rows.binary:
        zeros = rows.prob == 0, rows.labels == 1
    else:
        zeros = (rows.prob == 0).any(axis=1), rows.prob_of_outcome == 0
    sides = (zeros, (rows.claims.prob == 1, rows.claims.labels == 0))
    return [
        rate_of(rows.claims.take(np.flatnonzero(certain)), wrong[certain])
        for certain, wrong in sides
        if (certain & wrong).any()
    ]
