"""Choose a calibrator on held-out rows. A good model is left alone, and a richer map must earn its place."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.parts import Parts
from oddsmith.calibrators.plan import Plan
from oddsmith.calibrators.registry import METHODS, method_for, methods_for
from oddsmith.calibrators.rows import Rows
from oddsmith.calibrators.trial import Tally, Trial

# In standard errors of a paired difference:
RICHER = 0.5  # by which the best map must beat a simpler one
AT_ALL = 1.25  # by which it must beat doing nothing
CLEAR = {"log_loss": 2.5, "brier": 1.5}  # short of both, a repair goes only half way
NEGLIGIBLE = 1e-4  # a share of the loss that is a tie, however many rows measure it

FOLDS = 5
MOST_CELLS, MOST_ROWS = 1_000_000, 30_000  # of a matrix, to compare on; ten rows a class are always allowed


def fit_map(
    rows: Rows, method: str = "auto", *, groups: Any = None, time: Any = None, seed: int = 0
) -> Calibrator:
    """The map for these rows. With `auto`, it never says exactly 0 or 1."""
    return Contest(rows, method, Plan(groups, time, seed=seed)).fitted


class Choice(NamedTuple):
    candidate: int
    halfway: bool = False

    def of(self, fitted: Calibrator) -> Calibrator:
        return msgspec.structs.replace(fitted, halfway=self.halfway)


@dataclass(frozen=True, eq=False)
class Contest:
    """A named method wins unopposed, and is cross-validated only if its evidence is asked for."""

    rows: Rows
    method: str
    plan: Plan
    drawn_from: int = 0  # the number of rows of which these are a sample, if they are one

    @cached_property
    def fitted(self) -> Calibrator:
        if self.method != "auto":
            return method_for(self.method, self.rows).fit(self.rows)
        choice = self.choose(self.trial.parts.all)
        return choice.of(self.trial.candidates[choice.candidate].fit(self.rows).hedged(self.rows))

    @cached_property
    def sample(self) -> Any:
        """Which of the rows take part. Two-class rows are pooled instead, so all of them do."""
        rows = self.rows
        most = max(min(MOST_CELLS // rows.classes, MOST_ROWS), 10 * rows.classes)
        if rows.classes == 2 or len(rows) <= most:
            return slice(None)
        return np.sort(np.random.default_rng(self.plan.seed).choice(len(rows), most, replace=False))

    @cached_property
    def entrants(self) -> Rows:
        return self.rows if isinstance(self.sample, slice) else self.rows.take(self.sample)

    @cached_property
    def trial(self) -> Trial:
        rows = self.entrants
        names = methods_for(rows.classes, rows.source.kind)
        if self.method == "auto":
            names = [name for name in names if METHODS[name].is_worth_trying(rows)]
        else:
            names = [name for name in names if name in ("none", self.fitted.method)]
        folds = 3 if rows.classes > 2 and len(rows) * rows.classes > MOST_CELLS // 2 else FOLDS
        return Trial(Parts.of(rows, self.plan.take(self.sample), folds), [METHODS[name] for name in names])

    def choose(self, among: tuple[int, ...]) -> Choice:
        """The choice that these parts alone would lead to."""
        candidates, splits = self.trial.candidates, self.trial.parts.splits(among)
        if self.method != "auto":
            return Choice(len(candidates) - 1)
        if not splits:
            return Choice(0)
        tally, everyone = self.trial.tally(splits), list(range(len(candidates)))
        if candidates[0] is Identity:
            return _against_doing_nothing(tally, everyone)
        return Choice(_simplest_of_the_best(tally, everyone)[0])


def _against_doing_nothing(tally: Tally, candidates: list[int]) -> Choice:
    """Log loss can hang on a few bold mistakes, so a repair must also lower the Brier score."""
    harmless = [c for c in candidates if c == 0 or tally.gain("brier", c, over=0)[0] > 0]
    simplest, best = _simplest_of_the_best(tally, harmless)
    if not _beats(tally, "log_loss", best, 0, AT_ALL):
        return Choice(0)
    return Choice(simplest, not any(_beats(tally, score, simplest, 0, by) for score, by in CLEAR.items()))


def _simplest_of_the_best(tally: Tally, candidates: list[int]) -> tuple[int, int]:
    """The first candidate that the best does not clearly beat, and the best."""
    best = min(candidates, key=lambda candidate: tally.mean("log_loss", candidate))
    return next(c for c in candidates if not _beats(tally, "log_loss", best, c, RICHER)), best


def _beats(tally: Tally, score: str, candidate: int, other: int, margin: float) -> bool:
    gain, error = tally.gain(score, candidate, over=other)
    return gain > margin * error + NEGLIGIBLE * tally.mean(score, other) + 1e-12
