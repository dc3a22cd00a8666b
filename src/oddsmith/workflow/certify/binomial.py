"""Which thresholds can be shown to meet a precision, a recall or a false-alarm rate, by exact binomial tests.

Recall and the false-alarm rate move one way with the threshold, so each needs one order statistic. Precision
does not, and trying every threshold would find one that passes by luck. It gets the fixed-sequence test of
Learn then Test (Angelopoulos and others 2021): walk from strict to lenient, and stop at the first failure.
Several starts share the chance of error. A walk that reaches the next start hands its share on, which is the
fallback procedure of Wiens (2003).

The starts are ranks that depend on the number of rows alone. A walk can go wrong only by passing the first
threshold that truly falls short, and the count of right flags there is binomial whatever the start.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betainc

from oddsmith.arrays import Floats, Ints
from oddsmith.data.subgroups import SMALLEST
from oddsmith.metrics.counts import Counts

STARTS = 4  # a start at each doubling of the rank gave 5% less recall on 3,000 rows, and no more on 20,000
MOST_TIMES = 10_000  # as many rows again; past that, no estimate of the rows needed is given


def binomial_tail(errors: Any, cases: Any, rate: float) -> Any:
    """The chance of no more than `errors` among `cases`, if each errs at `rate`. Counts need not be whole."""
    return np.where(errors < cases, betainc(np.maximum(cases - errors, 1e-9), errors + 1, 1 - rate), 1.0)


def most_errors(cases: int, rate: float, alpha: float) -> int:
    """The most errors that still show the true rate to be at most `rate`, or -1 if even none would not."""
    return bisect_left(range(cases), True, key=lambda errors: binomial_tail(errors, cases, rate) > alpha) - 1


@dataclass(frozen=True, eq=False)
class ThresholdTests:
    """Step j flags the j highest distinct scores, so step 0 flags nobody. `alpha` is the chance of error."""

    hits: Floats
    false_alarms: Floats
    alpha: float
    precision: float | None = None
    recall: float | None = None
    false_alarm_rate: float | None = None

    @classmethod
    def of(cls, counts: Counts, alpha: float, **targets: float | None) -> "ThresholdTests":
        false_alarms, hits = (below[-1] - below[::-1] for below in counts.below)
        tests = cls(hits, false_alarms, alpha, **targets)
        # Recall fails on the strict side and the others on the lenient side, so each side gets half.
        return replace(tests, alpha=alpha / 2) if tests.is_two_sided else tests

    @property
    def limits_false_alarms(self) -> bool:
        return self.precision is not None or self.false_alarm_rate is not None

    @property
    def is_two_sided(self) -> bool:
        return self.recall is not None and self.limits_false_alarms

    def certified(self) -> Ints:
        """The steps that meet every target, all at once. Flagging nobody does not count."""
        strictest = 1
        if self.recall is not None:
            positives = int(self.hits[-1])
            strictest = int(
                self.hits.searchsorted(positives - most_errors(positives, 1 - self.recall, self.alpha))
            )
        runs = self._walks() if self.limits_false_alarms else [(1, len(self.hits))]
        return np.concatenate([np.arange(max(start, strictest), stop) for start, stop in runs])

    def rows_needed(self) -> int | None:
        """The fewest rows with which some step would pass, were its rates to stay just as they are."""
        flagged = self.hits + self.false_alarms
        fewest = max(min(SMALLEST, self.hits[-1]), 1)  # a handful of flags shows no rate
        ranks = np.geomspace(fewest, flagged[-1], 2000)
        steps = np.unique(flagged.searchsorted(ranks).clip(max=len(flagged) - 1))
        alpha = self.alpha / (1 if self.precision is None else STARTS)

        def is_enough(times: float) -> bool:
            passes = self._p_value(self.hits[steps], self.false_alarms[steps], times) <= alpha
            if self.recall is not None:
                misses = self.hits[-1] - self.hits[steps]
                passes &= binomial_tail(times * misses, times * self.hits[-1], 1 - self.recall) <= self.alpha
            return bool(passes.any())

        factors = np.geomspace(1.1, MOST_TIMES, 1000)
        place = bisect_left(factors, True, key=is_enough)
        return math.ceil(factors[place] * flagged[-1]) if place < len(factors) else None

    def _p_value(self, hits: Any, false_alarms: Any, times: float = 1) -> Any:
        """Of precision and the false-alarm rate together. It falls with hits, and rises with false alarms."""
        found = np.zeros(np.shape(hits))
        if self.precision is not None:
            found = binomial_tail(times * false_alarms, times * (hits + false_alarms), 1 - self.precision)
        if self.false_alarm_rate is not None:
            own = binomial_tail(times * false_alarms, times * self.false_alarms[-1], self.false_alarm_rate)
            found = np.maximum(found, own)
        return found

    def _starts(self) -> list[int]:
        """From the fewest flags that could pass, evenly in the logarithm of the rank."""
        if self.precision is None:
            return [1]
        flagged = self.hits + self.false_alarms
        fewest = min(math.ceil(math.log(self.alpha / STARTS) / math.log(self.precision)), flagged[-1])
        return flagged.searchsorted(
            np.geomspace(fewest, flagged[-1], STARTS, endpoint=False).round()
        ).tolist()

    def _walks(self) -> list[tuple[int, int]]:
        """From each start, the steps that pass before one fails or the next start is reached."""
        starts, level, runs = self._starts(), 0.0, []
        for start, stop in zip(starts, [*starts[1:], len(self.hits)], strict=True):
            level += self.alpha / len(starts)
            runs.append((start, _first_failure(self._passing(level), start, stop)))
            if runs[-1][1] < stop:  # a walk that failed has spent its share
                level = 0.0
        return runs

    def _passing(self, level: float) -> Callable[[int, int], bool]:
        """A stretch of steps passes if its fewest hits would with its most false alarms."""
        return lambda first, last: bool(self._p_value(self.hits[first], self.false_alarms[last]) <= level)


def _first_failure(all_pass: Callable[[int, int], bool], start: int, stop: int) -> int:
    """Strides grow while whole stretches pass, so a million steps take some hundreds of tests."""
    stride = 1
    while start < stop and stride:
        end = min(start + stride, stop)
        start, stride = (end, 2 * stride) if all_pass(start, end - 1) else (start, stride // 2)
    return start


def round_number_between(low: float, high: float) -> float:
    """Above `low` and at most `high`. Near the middle, so that no rounding error carries tied rows across."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((one for one in rounded if low < one <= high and abs(one - middle) <= (high - low) / 4), high)
