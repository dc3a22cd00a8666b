"""The three kinds of rule. Each finds a threshold, says how that did, and traces its trade-off."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, at_labels, by_class
from oddsmith.decisions import Costs, ErrorCosts
from oddsmith.decisions.curves import Stakes, stakes
from oddsmith.metrics.counts import Counts, pool
from oddsmith.metrics.intervals import rate_lower, rate_upper
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.rules import AnyRule
from oddsmith.scoring.rules.certified import (
    CertifiedAbstention,
    CertifiedByGroup,
    CertifiedSets,
    CertifiedThreshold,
    Promise,
)
from oddsmith.workflow.certify.binomial import ThresholdTests, most_errors, round_number_between
from oddsmith.workflow.certify.result import RiskCoverage

_POINTS = 100
_ROWS_DRAWN = 10_000  # from which the curve of the sets' sizes is traced, to about 1%
_ROUNDING = 1e-12  # relative; another machine's arithmetic must not drop the rows that tie at a threshold


class Search(NamedTuple):
    """A certified threshold; or none, and then about how many such rows might give one."""

    threshold: float | None
    rows_needed: int | None = None


@dataclass(frozen=True)
class Procedure(ABC):
    promise: Promise

    @abstractmethod
    def search(self, rows: Predictions, alpha: float, costs: Costs | None) -> Search:
        """The threshold breaks the promise with a chance of at most `alpha`."""

    @abstractmethod
    def observed(self, rows: Predictions, threshold: Any) -> dict[str, float]:
        """What the rule did on these rows. `threshold` is as its scoring operation takes it."""

    @abstractmethod
    def curve(self, rows: Predictions, alpha: float) -> RiskCoverage: ...

    @abstractmethod
    def rule(self, threshold: Any, by: str | None) -> AnyRule: ...


@dataclass(frozen=True)
class Flagging(Procedure):
    """Meets a precision, a recall or a false-alarm rate. A negative row stands for `negative_weight` such."""

    negative_weight: float = 1.0

    def search(self, rows: Predictions, alpha: float, costs: Costs | None) -> Search:
        targets = self.promise.targets
        if (precision := self.promise.precision) is not None:  # down-sampling multiplies its odds
            weighted = precision * self.negative_weight
            targets["precision"] = weighted / (weighted + (1 - precision))
        tests = ThresholdTests.of(rows.counts, alpha, **targets)
        if not len(steps := tests.certified()):
            return Search(None, tests.rows_needed())
        if isinstance(costs, ErrorCosts) or tests.is_two_sided:
            priced = costs if isinstance(costs, ErrorCosts) else ErrorCosts()
            step = steps[self._costs_at(rows, steps, priced).argmin()]
        else:
            step = steps[-1] if tests.limits_false_alarms else steps[0]
        return Search(_threshold_at(rows.counts, step))

    def _costs_at(self, rows: Predictions, steps: Ints, costs: ErrorCosts) -> Floats:
        counts, cuts = rows.counts, len(rows.counts.score) - steps
        costs = ErrorCosts(costs.miss, costs.false_alarm * self.negative_weight)
        if not costs.per_row:
            return Stakes(counts, costs.miss, costs.false_alarm, counts.total).cost(cuts)
        priced = stakes(rows.prob, rows.labels, costs, None, rows.count)
        return priced.cost(priced.counts.cut(counts.score[cuts]))

    def observed(self, rows: Predictions, threshold: Any) -> dict[str, float]:
        flagged = (rows.prob[:, None] >= threshold)[:, 0]
        hits = rows.cases_where(flagged & (rows.labels == 1))
        rates = self._rates(np.float64(hits), np.float64(rows.cases_where(flagged) - hits), *rows.class_cases)
        return {name: float(rate) for name, rate in rates.items()}

    def curve(self, rows: Predictions, alpha: float) -> RiskCoverage:
        (hits, false_alarms), (negatives, positives) = _thinned(rows.counts), rows.class_cases
        rates = self._rates(hits, false_alarms, negatives, positives)
        least = rate_lower(hits, hits + false_alarms, alpha)
        limits = {
            "precision": least / (least + (1 - least) * self.negative_weight),
            "recall": rate_lower(hits, positives, alpha),
            "false_alarm_rate": rate_upper(false_alarms, negatives, alpha),
        }
        wanted = self.promise.targets
        return RiskCoverage(
            rates["flagged"], *({name: own[name] for name in wanted} for own in (rates, limits))
        )

    def _rates(self, hits: Any, false_alarms: Any, negatives: Any, positives: Any) -> dict[str, Any]:
        flagged = hits + false_alarms * self.negative_weight
        with np.errstate(invalid="ignore"):
            return {
                "flagged": flagged / (positives + negatives * self.negative_weight),
                "precision": hits / flagged,
                "recall": hits / positives,
                "false_alarm_rate": false_alarms / negatives,
            }

    def rule(self, threshold: Any, by: str | None) -> AnyRule:
        if by is None:
            return CertifiedThreshold(threshold, self.promise)
        return CertifiedByGroup(threshold, self.promise, by)


@dataclass(frozen=True)
class Abstaining(Procedure):
    """Answers as many rows as it can. The share of right answers is the precision of the top class."""

    max_error: float

    def search(self, rows: Predictions, alpha: float, costs: Costs | None) -> Search:
        counts = pool(*_answers(rows), None, rows.count)
        tests = ThresholdTests.of(counts, alpha, precision=1 - self.max_error)
        steps = tests.certified()
        return Search(_threshold_at(counts, steps[-1])) if len(steps) else Search(None, tests.rows_needed())

    def observed(self, rows: Predictions, threshold: Any) -> dict[str, float]:
        confidence, right = _answers(rows)
        answered = (confidence[:, None] >= threshold)[:, 0]
        cases, wrong = rows.cases_where(answered), rows.cases_where(answered & (right == 0))
        return {"answered": cases / rows.cases, "error": wrong / cases if cases else math.nan}

    def curve(self, rows: Predictions, alpha: float) -> RiskCoverage:
        right, wrong = _thinned(pool(*_answers(rows), None, rows.count))
        answered = right + wrong
        return RiskCoverage(
            answered / rows.cases, {"error": wrong / answered}, {"error": rate_upper(wrong, answered, alpha)}
        )

    def rule(self, threshold: Any, by: str | None) -> AnyRule:
        return CertifiedAbstention(threshold, self.promise, by)


@dataclass(frozen=True)
class Covering(Procedure):
    """Split conformal sets of the likeliest classes, the smallest on average (Sadinle and others 2019).

    With a confidence, the order statistic comes from the binomial tail (Vovk 2012).
    """

    coverage: float

    def search(self, rows: Predictions, alpha: float, costs: Costs | None) -> Search:
        if self.promise.confidence is None:
            rank = math.floor((rows.cases + 1) * (1 - self.coverage) * (1 + _ROUNDING))
            fewest = 1 / (1 - self.coverage) - 1
        else:
            rank = most_errors(rows.cases, 1 - self.coverage, alpha) + 1
            fewest = math.log(alpha) / math.log(self.coverage)
        if not rank:
            return Search(None, math.ceil(fewest * (1 - _ROUNDING)))
        lowest_kept = rows.outcome_counts.quantiles(np.array([rank - 0.5]) / rows.cases).item()
        # Of two classes, the first one's probability is a difference from 1, which has fewer digits.
        return Search(max(lowest_kept * (1 - _ROUNDING) - math.ulp(1) * rows.binary, 0.0))

    def observed(self, rows: Predictions, threshold: Any) -> dict[str, float]:
        kept = by_class(rows.prob) >= threshold
        sizes = np.count_nonzero(kept) if rows.count is None else rows.count @ kept.sum(axis=1)
        covered = rows.cases_where(at_labels(kept, rows.labels))
        return {"set_size": float(sizes / rows.cases), "coverage": covered / rows.cases}

    def curve(self, rows: Predictions, alpha: float) -> RiskCoverage:
        missed = 1 - self.coverage
        shares = np.geomspace(missed / 10, min(5 * missed, 1), _POINTS)
        own = rows.outcome_counts
        cuts = np.unique(own.cut(own.quantiles(shares)))[::-1]
        covered = rows.cases - own.below[0][cuts]
        some = rows.take(slice(None, None, len(rows) // _ROWS_DRAWN + 1))
        reached = own.score[cuts[::-1]].searchsorted(by_class(some.prob).ravel(), side="right")
        count = None if some.count is None else np.repeat(some.count, rows.classes)
        sizes = np.bincount(reached, count, len(cuts) + 1)[:0:-1].cumsum() / some.cases
        return RiskCoverage(
            sizes, {"coverage": covered / rows.cases}, {"coverage": rate_lower(covered, rows.cases, alpha)}
        )

    def rule(self, threshold: Any, by: str | None) -> AnyRule:
        return CertifiedSets(threshold, self.promise, by)


def _answers(rows: Predictions) -> tuple[Floats, Ints]:
    """The likeliest class's probability, and whether that class was right."""
    if rows.binary:
        return np.maximum(rows.prob, 1 - rows.prob), ((rows.prob > 0.5) == rows.labels).view(np.int8)
    return rows.claims.prob, rows.claims.labels


def _threshold_at(counts: Counts, step: int) -> float:
    cut = len(counts.score) - step
    return round_number_between(float(counts.score[cut - 1]) if cut else 0.0, float(counts.score[cut]))


def _thinned(counts: Counts) -> tuple[Floats, Floats]:
    """The hits and false alarms at some thresholds from strict to lenient, closer at the start."""
    size = len(counts.score)
    steps = np.union1d(*(space(1, size, _POINTS).round() for space in (np.linspace, np.geomspace)))
    false_alarms, hits = (below[-1] - below[size - steps.astype(int)] for below in counts.below)
    return hits, false_alarms
