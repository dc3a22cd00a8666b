"""The evidence for a choice: every candidate's held-out scores, and a gain that the choice did not flatter.

The best of many scores is partly luck. So for the gain, each fold is set aside in turn, the whole choice is
made again without it, and only then is it scored.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from oddsmith import views
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.bias_temperature import BiasTemperature
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.cross_validation import SCORES, HeldOutLosses
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.logistic import Logistic


@dataclass(frozen=True)
class LossReduction:
    """How far a mean loss falls, with a 95% interval. It is an estimate."""

    before: float
    after: float
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, before: float, after: float, margin: float) -> "LossReduction":
        return cls(before, after, before - after, before - after - margin, before - after + margin)


@dataclass(frozen=True)
class HoldOutScheme:
    folds: int
    nested: bool  # whether the choice of method was made again within each
    grouped: bool
    in_time_order: bool
    sampled_from: int | None  # the number of all the cases, if these are only some


@dataclass(frozen=True, repr=False)
class MethodComparison(Mapping[str, dict[str, float]]):
    """From each method's name to the held-out `log_loss` and `brier` on which the choice was made.

    `gain` has those two scores on rows that took no part in choosing. It is over the model's own
    probabilities or, for scores, which have none, over always saying the base rate.
    """

    candidates: dict[str, dict[str, float]]
    gain: dict[str, LossReduction]
    rows: int  # that were scored
    scheme: HoldOutScheme

    def __getitem__(self, method: str) -> dict[str, float]:
        return self.candidates[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def __repr__(self) -> str:
        return views.view(self).text()


def compare_methods(search: CalibratorSearch, sampled_from: int = 0) -> MethodComparison:
    """`sampled_from` is the number of cases of which the search's data are a sample, if they are one."""
    folds, cases = search.folds, search.folds.cases
    choosing = search.losses(folds.splits(folds.all))
    candidates = {
        str(kind.__struct_config__.tag): {score: choosing.mean(score, place) for score in SCORES}
        for place, kind in enumerate(search.candidates)
    }
    pairs = before_and_after(search)
    checking = HeldOutLosses.joined([folds.losses(maps, test) for test, maps in pairs.items()])
    gain = {score: _reduction(checking, score) for score in SCORES}
    scored = folds.fold >= min(pairs)
    if (cases.certain_and_wrong() & scored).any():
        gain["log_loss"] = LossReduction.of(math.inf, gain["log_loss"].after, 0.0)
    whole = max(sampled_from, search.data.cases)
    scheme = HoldOutScheme(
        folds=len(pairs),
        nested=search.method == "auto",
        grouped=cases.group is not None,
        in_time_order=cases.time is not None,
        sampled_from=whole if whole > len(cases) else None,
    )
    return MethodComparison(candidates, gain, int(np.count_nonzero(scored)), scheme)


def before_and_after(search: CalibratorSearch) -> dict[int, list[Calibrator]]:
    """For each fold that can be held out, the starting point and the map that the other folds lead to."""
    folds = search.folds
    splits = folds.splits(folds.all)
    if search.method == "auto":  # in time order, the earliest split has nothing to choose by
        splits = [split for split in splits if folds.splits(split[0])] or splits
    pairs = {}
    for train, test in splits:
        choice = search.choose(train)
        pairs[test] = [_untouched(folds.pooled(train)[0]), choice.of(search.maps(train)[choice.candidate])]
    return pairs


def _reduction(losses: HeldOutLosses, score: str) -> LossReduction:
    margin = float(losses.gain(score, 1, over=0)[1].margin())
    return LossReduction.of(losses.mean(score, 0), losses.mean(score, 1), margin)


def _untouched(data: CalibrationData) -> Calibrator:
    if data.source.kind != "scores":
        return Identity.fit(data)
    logs = np.log(data.class_evidence + data.resolution * data.class_evidence.sum()).tolist()
    if data.classes == 2:
        return Logistic(0.0, logs[1] - logs[0], source=data.source)
    return BiasTemperature(0.0, tuple(logs), source=data.source)
