"""Choose a calibrator on held-out rows. A good model is left alone, and a richer map must earn its place."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, cast

import msgspec

from oddsmith.arrays import Array, Ints
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.cross_validation import CalibrationFolds, FoldSplit, HeldOutLosses
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.registry import METHODS, AnyCalibrator, method_for, methods_for
from oddsmith.calibrators.source import Kind
from oddsmith.data.dataset import FOLDS, Dataset
from oddsmith.progress import announce

# In standard errors of a paired difference, as set with `benchmarks calibrator_choice`:
RICHER = 0.5  # by which the best map must beat a simpler one
AT_ALL = 1.25  # by which it must beat doing nothing
CLEAR = 3.0  # by which it must lower the Brier score to go more than half way; at 2.5, few events do harm
LARGE = 0.03  # a share of that score: a gain that is likely to pass it needs one standard error less
NEGLIGIBLE = 1e-4  # a share of the loss that is a tie, however many rows measure it

# The most outputs to compare on: a million two-class cases show any gain that is not negligible. The rows of
# a matrix are not pooled, so time limits them further, but ten a class are always allowed.
MOST_OUTPUTS, MOST_MATRIX_ROWS = 1_000_000, 30_000


def fit_map(data: Dataset[Array], kind: Kind, method: str = "auto", *, seed: int = 0) -> AnyCalibrator:
    """Fit a map from a model's held-out outputs to probabilities, with no report.

    Parameters
    ----------
    data : Dataset
        Its features are the outputs: a vector for two classes, and otherwise a column for each class.
    kind : {"prob", "logits", "scores"}
        What the outputs are. A higher one means a likelier class.
    method : str
        One of `METHODS`, or "auto" to compare them on folds that respect the data's groups and time.
    seed : int
        Seeds those folds.

    Returns
    -------
    Calibrator
        With "auto", it never says exactly 0 or 1.

    Examples
    --------
    >>> import numpy as np
    >>> from oddsmith.calibrators import fit_map
    >>> from oddsmith.data.dataset import Dataset
    >>> scores, labels = np.repeat([-1.0, 1.0], 4), np.array([0, 0, 0, 1, 0, 1, 1, 1])
    >>> fit_map(Dataset(scores, labels, 2), "scores", "logistic").predict(np.array([-1.0, 1.0])).round(2)
    array([0.25, 0.75])
    """
    return CalibratorSearch(CalibrationData.of(data, kind), method, seed).fitted


def cases_to_compare(classes: int) -> int:
    if classes == 2:
        return MOST_OUTPUTS
    return max(min(MOST_OUTPUTS // classes, MOST_MATRIX_ROWS), 10 * classes)


class MapChoice(NamedTuple):
    candidate: int
    halfway: bool = False

    def of(self, fitted: Calibrator) -> Calibrator:
        return msgspec.structs.replace(fitted, halfway=self.halfway)


@dataclass(frozen=True, eq=False)
class CalibratorSearch:
    """Every candidate meets the same folds, and no fit or score is computed twice.

    A named method wins unopposed, and is cross-validated only if its evidence is asked for.
    """

    data: CalibrationData
    method: str = "auto"
    seed: int = 0
    fold: Ints | None = None  # of each row, where the caller has folds that must be kept

    _maps: dict[tuple[int, ...], list[Calibrator]] = field(default_factory=dict, init=False)
    _losses: dict[FoldSplit, HeldOutLosses] = field(default_factory=dict, init=False)

    @cached_property
    def fitted(self) -> AnyCalibrator:
        data = self.data.oriented
        if self.method != "auto":
            return cast(AnyCalibrator, method_for(self.method, data).fit(data))
        choice = self.choose(self.folds.all)
        return cast(AnyCalibrator, choice.of(self.candidates[choice.candidate].fit(data).hedged(data)))

    @cached_property
    def sample(self) -> Dataset[Ints]:
        """The cases that take part. The feature of each is the number of its row."""
        return self.data.numbered().sample(cases_to_compare(self.data.classes), self.seed)

    @cached_property
    def folds(self) -> CalibrationFolds:
        rows, cases = self.sample.features, self.data
        if cases.count is not None or len(rows) < len(cases):
            cases = replace(cases.take(rows), weight=self.sample.weight, count=None)
        if self.fold is not None:
            return CalibrationFolds(cases, self.fold[rows])
        is_slow = cases.classes > 2 and len(cases) * cases.classes > MOST_OUTPUTS // 2
        return CalibrationFolds.of(cases, 3 if is_slow else FOLDS, self.seed)

    @cached_property
    def candidates(self) -> list[type[Calibrator]]:
        names = methods_for(self.data.classes, self.data.source.kind)
        if self.method == "auto":
            return [METHODS[name] for name in names if METHODS[name].is_worth_trying(self.folds.cases)]
        return [METHODS[name] for name in names if METHODS[name] in (Identity, type(self.fitted))]

    def maps(self, train: tuple[int, ...]) -> list[Calibrator]:
        """Each candidate, fitted to these folds."""
        if train not in self._maps:
            announce(f"Comparing calibrators, round {len(self._maps) + 1}")
            data = self.folds.pooled(train)[0].oriented
            self._maps[train] = [candidate.fit(data).hedged(data) for candidate in self.candidates]
        return self._maps[train]

    def losses(self, splits: list[FoldSplit]) -> HeldOutLosses:
        for train, test in splits:
            if (train, test) not in self._losses:
                self._losses[train, test] = self.folds.losses(self.maps(train), test)
        return HeldOutLosses.joined([self._losses[split] for split in splits])

    def choose(self, among: tuple[int, ...]) -> MapChoice:
        """The choice that these folds alone would lead to."""
        if self.method != "auto":
            return MapChoice(len(self.candidates) - 1)
        if not (splits := self.folds.splits(among)):
            return MapChoice(0)
        losses, everyone = self.losses(splits), list(range(len(self.candidates)))
        if self.candidates[0] is Identity:
            return _against_doing_nothing(losses, everyone)
        return MapChoice(_simplest_of_the_best(losses, everyone)[0])


def _against_doing_nothing(losses: HeldOutLosses, candidates: list[int]) -> MapChoice:
    """Log loss can hang on a few bold mistakes, so a repair must also lower the Brier score.

    Half a repair mends those mistakes almost as well as a whole one, and has a quarter of its variance.
    """
    harmless = [c for c in candidates if c == 0 or losses.mean("brier", c) < losses.mean("brier", 0)]
    simplest, best = _simplest_of_the_best(losses, harmless)
    if not _beats(losses, "log_loss", best, 0, AT_ALL):
        return MapChoice(0)
    gain, variance = losses.gain("brier", simplest, over=0)
    needed = (CLEAR - 1) * variance.error + min(variance.error, LARGE * losses.mean("brier", 0))
    return MapChoice(simplest, halfway=bool(gain <= needed))


def _simplest_of_the_best(losses: HeldOutLosses, candidates: list[int]) -> tuple[int, int]:
    """The first candidate that the best does not clearly beat, and the best."""
    best = min(candidates, key=lambda candidate: losses.mean("log_loss", candidate))
    return next(c for c in candidates if not _beats(losses, "log_loss", best, c, RICHER)), best


def _beats(losses: HeldOutLosses, score: str, candidate: int, other: int, errors: float) -> bool:
    gain, variance = losses.gain(score, candidate, over=other)
    return bool(gain > errors * variance.error + NEGLIGIBLE * losses.mean(score, other) + 1e-12)
