"""What a calibration would change on held-out rows: overall, along the range, and for each subgroup."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, to_numpy
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.choice import Contest
from oddsmith.calibrators.comparison import Comparison, Gain, before_and_after, compare
from oddsmith.calibrators.parts import Part
from oddsmith.calibrators.trial import row_losses

if TYPE_CHECKING:
    from oddsmith.metrics.reliability_curve import Reliability
    from oddsmith.workflow.audit.subgroups import Grouping

FEWEST = 30  # rows of a subgroup, for a normal interval to be trusted with a finding of harm


@dataclass(frozen=True)
class Effect:
    """The fall in one subgroup's Brier score. The interval allows for the number of subgroups."""

    column: str
    name: str
    rows: int
    brier: Gain
    harmed: bool


class _Predicted(NamedTuple):
    """For each held-out row, before and after: with more than two classes, the claim is of the top class."""

    rows: Ints
    weight: Floats
    squares: Floats
    claim: Floats
    came_true: Ints
    brier: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    contest: Contest
    classes: tuple[Any, ...]
    groupings: tuple["Grouping", ...] = ()

    @property
    def map(self) -> Calibrator:
        return self.contest.fitted

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.contest)

    @cached_property
    def subgroups(self) -> list[Effect]:
        tested = sum(len(grouping.names) for grouping in self.groupings)
        return [effect for grouping in self.groupings for effect in self._effects(grouping, tested)]

    @cached_property
    def curves(self) -> list["Reliability"]:
        """The reliability curves before and after."""
        from oddsmith.data.labels import Labels
        from oddsmith.metrics.predictions import Predictions
        from oddsmith.metrics.reliability_curve import reliability_of

        held, names = self._predicted, self.classes if len(self.classes) == 2 else ("wrong", "right")
        return [
            reliability_of(Predictions(Labels(came_true, names), claim, held.weight))
            for claim, came_true in zip(held.claim, held.came_true, strict=True)
        ]

    def held_out_probabilities(self) -> tuple[Ints, Floats]:
        """The places of the held-out rows, and their calibrated probabilities."""
        index, prob = zip(*((part.rows, both[1]) for part, both in self._by_part()), strict=True)
        # A row of counts is in every part, and is given once.
        rows, first = np.unique(np.concatenate(index), return_index=True)
        return np.arange(len(self.contest.rows))[self.contest.sample][rows], np.concatenate(prob)[first]

    def _by_part(self) -> Iterator[tuple[Part, list[Floats]]]:
        for test, maps in before_and_after(self.contest).items():
            part = self.contest.trial.parts.each[test]
            values = self.contest.entrants.take(part.rows).values
            yield part, [to_numpy(fitted.predict(values)) for fitted in maps]

    @cached_property
    def _predicted(self) -> _Predicted:
        pieces = []
        for part, both in self._by_part():
            outcomes = [_outcomes(prob, self.contest.entrants.labels[part.rows]) for prob in both]
            pieces.append((part.rows, part.weight, part.squares, *map(np.array, zip(*outcomes, strict=True))))
        return _Predicted(*(np.concatenate(columns, axis=-1) for columns in zip(*pieces, strict=True)))

    def _effects(self, grouping: "Grouping", tested: int) -> list[Effect]:
        held, count = self._predicted, len(grouping.names)
        codes = grouping.codes[self.contest.sample][held.rows]
        sizes, total = np.bincount(codes, minlength=count), np.bincount(codes, held.weight, count)
        total[total == 0] = 1.0
        before, after = (np.bincount(codes, held.weight * loss, count) / total for loss in held.brier)
        surprise = held.brier[0] - held.brier[1] - (before - after)[codes]
        reach = (
            NormalDist().inv_cdf(1 - 0.025 / tested) * np.sqrt(self._variance(surprise, codes, count)) / total
        )
        figures = np.array([before, after, before - after, before - after - reach, before - after + reach]).T
        return [
            Effect(grouping.column, name, int(size), Gain(*own), own[-1] < -1e-6 and size >= FEWEST)
            for name, size, own in zip(grouping.names, sizes.tolist(), figures.tolist(), strict=True)
            if size
        ]

    def _variance(self, surprise: Floats, codes: Ints, count: int) -> Any:
        """Of each subgroup's weighted sum. Rows of one group are not independent, so they count as one."""
        held, groups = self._predicted, self.contest.trial.parts.groups
        if groups is None:
            return np.bincount(codes, held.squares * surprise**2, count)
        units, unit = np.unique(groups[held.rows] * count + codes, return_inverse=True)
        return np.bincount(units % count, np.bincount(unit, held.weight * surprise) ** 2, count)


def _outcomes(prob: Floats, labels: Ints) -> tuple[Floats, Ints, Floats]:
    brier = row_losses(prob, labels)[1]
    if prob.ndim == 1:
        return prob, labels, brier
    return prob.max(axis=1), (prob.argmax(axis=1) == labels).view(np.int8), brier
