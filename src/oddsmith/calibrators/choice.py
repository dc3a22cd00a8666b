"""Choose a calibrator on held-out rows, and measure the gain on rows that had no part in that choice."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.parts import Parts
from oddsmith.calibrators.registry import METHODS, method_for, methods_for
from oddsmith.calibrators.rows import Rows
from oddsmith.calibrators.trial import Tally, Trial

FOLDS = 5
MARGIN = 0.5  # standard errors by which a richer map must beat a simpler one


def fit_map(
    rows: Rows, method: str = "auto", *, groups: Any = None, time: Any = None, seed: int = 0
) -> Calibrator:
    """The map for these rows. With `auto`, it never says exactly 0 or 1."""
    if method != "auto":
        return method_for(method, rows).fit(rows)
    return Contest(rows, groups=groups, time=time, seed=seed).winner().fit(rows).hedged(rows)


@dataclass(frozen=True, eq=False)
class Contest:
    rows: Rows
    method: str = "auto"
    groups: Any = None
    time: Any = None
    seed: int = 0

    @cached_property
    def trial(self) -> Trial:
        parts = Parts.of(self.rows, FOLDS, groups=self.groups, time=self.time, seed=self.seed)
        names = methods_for(self.rows.classes, self.rows.source.kind)
        return Trial(parts, [METHODS[name] for name in names if METHODS[name].is_worth_trying(self.rows)])

    def winner(self) -> type[Calibrator]:
        return self.trial.candidates[self.choose(self.trial.parts.all)]

    def choose(self, among: tuple[int, ...]) -> int:
        splits = self.trial.parts.splits(among)
        return simplest_of_the_best(self.trial.tally(splits), len(self.trial.candidates)) if splits else 0


def simplest_of_the_best(tally: Tally, count: int) -> int:
    best = min(range(count), key=lambda candidate: tally.mean("log_loss", candidate))
    gains = (tally.gain("log_loss", best, over=candidate) for candidate in range(count))
    return next(candidate for candidate, (gain, error) in enumerate(gains) if gain <= MARGIN * error + 1e-12)
