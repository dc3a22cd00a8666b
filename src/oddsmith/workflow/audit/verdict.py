"""OK, PROBLEM or TOO FEW TO TELL: an interval inside its tolerance, outside it, or across its edge."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from oddsmith.metrics.intervals import Figure, rate_of
from oddsmith.metrics.level import Levels
from oddsmith.metrics.predictions import Predictions
from oddsmith.workflow.audit.sample import Sample

RATIO = (0.8, 1.25)  # tolerated of the slope, and of observed over expected for the rarer outcome
GAP = 0.05  # tolerated between a predicted and an observed rate, on average
ROUNDING = 0.005  # how often a "certain" outcome may fail merely because a file keeps two decimals
FEWEST_EVENTS = 10


class Verdict(StrEnum):
    OK = "ok"
    PROBLEM = "problem"
    TOO_FEW = "too_few"

    @property
    def shown(self) -> str:
        return "TOO FEW TO TELL" if self is Verdict.TOO_FEW else self.name


@dataclass(frozen=True)
class Check:
    figure: Figure
    tolerated: tuple[float, float]

    @property
    def verdict(self) -> Verdict:
        least, most = self.tolerated
        if self.figure.low > most or self.figure.high < least:
            return Verdict.PROBLEM
        return Verdict.OK if least <= self.figure.low and self.figure.high <= most else Verdict.TOO_FEW

    @property
    def too_high(self) -> bool:
        return self.figure.value > self.tolerated[1]


def level_check(levels: Levels, group: int = 0) -> Check:
    """A group's observed rate against what its predictions allow."""
    predicted = float(levels.predicted[group])
    rarer = min(predicted, 1 - predicted)
    fewer, more = min(rarer * (1 - RATIO[0]), GAP), min(rarer * (RATIO[1] - 1), GAP)
    down, up = (fewer, more) if predicted <= 0.5 else (more, fewer)
    observed = Figure(float(levels.observed[group]), float(levels.low[group]), float(levels.high[group]))
    return Check(observed, (predicted - down, predicted + up))


def checks(rows: Predictions, sample: Sample, level: Levels, metrics: dict[str, Figure]) -> dict[str, Check]:
    """Right on average, right in spread, right in between, and not falsely certain."""
    found = {"level": level_check(level)}
    scores = rows.counts.coarse.score
    if ((scores > 0) & (scores < 1)).sum() > 1:  # one probability for everyone has no spread to get wrong
        found["spread"] = Check(metrics["slope"], RATIO)
    found["shape"] = Check(metrics["smooth_ece"], (0.0, GAP))
    if failures := [rate_of(side.wrong, side.rows) for side in (sample.zeros, sample.ones) if side.wrong]:
        found["certainty"] = Check(max(failures, key=lambda failure: failure.low), (0.0, ROUNDING))
    return found


def overall(sample: Sample, whole: Iterable[Check], parts: Iterable[Check]) -> Verdict:
    """A subgroup or class can be a PROBLEM for the whole, but a small one does not hold back an OK."""
    if too_few_events(sample):
        return Verdict.TOO_FEW
    verdicts = {check.verdict for check in whole}
    if Verdict.PROBLEM in verdicts | {check.verdict for check in parts}:
        return Verdict.PROBLEM
    return Verdict.OK if verdicts == {Verdict.OK} else Verdict.TOO_FEW


def too_few_events(sample: Sample) -> bool:
    return min(sample.events, sample.rows - sample.events) < FEWEST_EVENTS
