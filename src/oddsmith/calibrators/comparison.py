"""The evidence for a choice: every candidate's held-out scores, and a gain that the choice did not flatter.

The best of many scores is partly luck. So for the gain, each part of the rows is set aside in turn, the whole
choice is made again without it, and only then is it scored.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from statistics import NormalDist

import numpy as np

from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.bias_temperature import BiasTemperature
from oddsmith.calibrators.choice import Contest
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.logistic import Logistic
from oddsmith.calibrators.rows import Rows
from oddsmith.calibrators.trial import SCORES, Tally

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Gain:
    """How far a mean loss falls, with a 95% interval. It is an estimate."""

    before: float
    after: float
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, tally: Tally, score: str) -> "Gain":
        value, error = tally.gain(score, 1, over=0)
        return cls(tally.mean(score, 0), tally.mean(score, 1), value, value - Z * error, value + Z * error)


@dataclass(frozen=True, repr=False)
class Comparison(Mapping[str, dict[str, float]]):
    """From each method's name to the held-out `log_loss` and `brier` on which the choice was made.

    `gain` has those two scores on rows that took no part in choosing. It is over the model's own
    probabilities or, for scores, which have none, over always saying the base rate.
    """

    candidates: dict[str, dict[str, float]]
    gain: dict[str, Gain]
    rows: int  # that were scored
    held_out: str  # how, in words

    def __getitem__(self, method: str) -> dict[str, float]:
        return self.candidates[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def __repr__(self) -> str:
        lines = [f"{name:<18}{own['log_loss']:>9.4f}{own['brier']:>9.4f}" for name, own in self.items()]
        return "\n".join([f"{'method':<18}{'log loss':>9}{'Brier':>9}", *lines])


def compare(contest: Contest) -> Comparison:
    trial, parts = contest.trial, contest.trial.parts
    choosing = trial.tally(parts.splits(parts.all))
    candidates = {
        str(kind.__struct_config__.tag): {score: choosing.mean(score, place) for score in SCORES}
        for place, kind in enumerate(trial.candidates)
    }
    pairs = before_and_after(contest)
    checking = reduce(add, (trial.score(maps, test) for test, maps in pairs.items()))
    gain = {score: Gain.of(checking, score) for score in SCORES}
    scored = np.concatenate([parts.each[test].rows for test in pairs])
    if contest.entrants.certain_and_wrong()[scored].any():
        gain["log_loss"] = Gain(math.inf, gain["log_loss"].after, math.inf, math.inf, math.inf)
    return Comparison(
        candidates, gain, int(np.count_nonzero(np.bincount(scored))), _described(contest, len(pairs))
    )


def before_and_after(contest: Contest) -> dict[int, list[Calibrator]]:
    """For each part that can be held out, the starting point and the map that the other parts lead to."""
    trial = contest.trial
    splits = trial.parts.splits(trial.parts.all)
    if contest.method == "auto":  # in time order, the earliest split has nothing to choose by
        splits = [split for split in splits if trial.parts.splits(split[0])] or splits
    pairs = {}
    for train, test in splits:
        choice = contest.choose(train)
        pairs[test] = [_untouched(trial.parts.rows(train)[0]), choice.of(trial.maps(train)[choice.candidate])]
    return pairs


def _untouched(rows: Rows) -> Calibrator:
    if rows.source.kind != "scores":
        return Identity.fit(rows)
    logs = np.log(rows.class_totals + rows.resolution * rows.class_totals.sum()).tolist()
    if rows.classes == 2:
        return Logistic(0.0, logs[1] - logs[0], source=rows.source)
    return BiasTemperature(0.0, tuple(logs), source=rows.source)


def _described(contest: Contest, folds: int) -> str:
    if contest.plan.time is not None:
        how = f"{folds} period{'s' * (folds > 1)} in time order, each predicted from earlier rows"
    else:
        nested, grouped = contest.method == "auto", contest.plan.groups is not None
        how = f"{'nested ' * nested}{folds}-fold cross-validation{' by whole groups' * grouped}"
    whole = max(contest.drawn_from, len(contest.rows))
    return how + f", on a sample of all {whole:,}" * (whole > len(contest.entrants))
