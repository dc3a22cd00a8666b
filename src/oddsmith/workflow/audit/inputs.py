"""From a caller's columns and options to the rows that are judged, for one model or for several."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.inputs import check_length
from oddsmith.data.labels import MISSING, encode, factorize
from oddsmith.data.subgroups import Grouping, groupings
from oddsmith.decisions.prior import weighted_back
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions, checked_predictions
from oddsmith.workflow.audit.rule import Actions, Decider, Rule
from oddsmith.workflow.audit.sample import HeldOut, Sample, describe
from oddsmith.workflow.audit.scores import cross_calibrated, is_higher_safer

MOST_REPEATED = 20_000_000  # cases that counts may be spelt out into


class ModelRows(NamedTuple):
    """One model's probabilities for the population's rows, of which some may have no outcome yet."""

    rows: Predictions
    kept: Any  # the index that picks the same rows from any column that was given
    higher_is_safer: bool | None  # of scores

    def with_outcomes(self, actions: Actions) -> Actions:
        """Rows with no outcome go only once all are decided, as they took up capacity like any others."""
        is_known = self.rows.labels != MISSING
        return actions if is_known.all() else actions.take(np.flatnonzero(is_known))

    def judged(self, given: int) -> Any:
        """As `kept`, for the rows that have an outcome."""
        is_known = self.rows.labels != MISSING
        return self.kept if is_known.all() else np.arange(given)[self.kept][is_known]


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditInputs:
    """`columns` are matched, and go by the keywords of `audit`, as the other fields do."""

    columns: Mapping[str, Any]
    target: str
    positive: Any = None
    classes: Any = None
    threshold: float | None = None
    costs: Any = None
    capacity: Any = None
    limited: Any = None
    negatives_kept: float | None = None
    base_rate: Any = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.capacity is None:
            if self.columns.get("per") is not None or self.limited is not None:
                raise InputError(
                    "per (--per) and limited (--limited) describe a capacity. Give capacity too."
                )
        elif self.negatives_kept is not None or self.base_rate is not None:
            raise InputError(
                "A capacity needs all the rows that competed for it. Give rows that were not down-sampled, "
                "or audit the decisions that were made with decision (--decision)."
            )
        elif self.columns.get("decision") is not None:
            raise InputError("Give either the decisions that were made, or a capacity to make them within.")

    @property
    def given(self) -> int:
        """How many rows were given."""
        return len(self.columns["y"])

    @property
    def prices(self) -> tuple[Any, Any, Any]:
        """The costs of a miss and of a false alarm, and the matrix."""
        return self.columns.get("cost_miss"), self.columns.get("cost_false_alarm"), self.costs

    def checked(self, **outputs: Any) -> tuple[Predictions, Any]:
        """`outputs` is one model's `prob`, `logits` or `scores`."""
        shared = {name: self.columns.get(name) for name in ("y", "weight", "count", "groups", "time")}
        return checked_predictions(
            **shared, **outputs, positive=self.positive, classes=self.classes, target=self.target,
            allow_missing=True,
        )  # fmt: skip

    def model_rows(self, rows: Predictions, kept: Any, *, are_scores: bool) -> ModelRows:
        """From what `checked` gives."""
        if rows.binary and self.positive is None and self._is_one_sided:
            encode(rows.names, name=self.target)  # the order of two columns does not say which class to flag
        if self.capacity is not None or are_scores:
            rows, kept = self._a_row_for_each_case(rows, kept)
        rows = weighted_back(rows, self.negatives_kept, self.base_rate)
        if not are_scores:
            return ModelRows(rows, kept, None)
        is_safer = is_higher_safer(rows)
        return ModelRows(cross_calibrated(rows, higher_is_safer=is_safer, seed=self.seed), kept, is_safer)

    def rule(self, model: ModelRows, threshold: float | None) -> Rule:
        return Rule.of(model.rows.names, self.given, threshold, *self.prices).take(model.kept)

    def within_capacity(self, actions: Actions, kept: Any) -> Actions:
        """Decisions that were recorded stay as they are."""
        if self.capacity is None or actions.decider is Decider.RECORDED:
            return actions
        return actions.within(self.capacity, self._queues(kept), self.limited)

    def groupings(self, keyword: str, model: ModelRows, actions: Actions) -> list[Grouping]:
        return groupings(self.columns.get(keyword), self.given, model.judged(self.given), actions.rows)

    def sample(self, model: ModelRows, actions: Actions, held_out: HeldOut) -> Sample:
        rows = actions.rows
        held_out = replace(
            held_out,
            grouped=held_out.grouped or rows.group is not None,
            time_ordered=held_out.time_ordered or rows.time is not None,
        )
        return describe(
            rows,
            self.target,
            held_out,
            weighted=self.columns.get("weight") is not None,
            without_outcome=model.rows.cases_where(model.rows.labels == MISSING),
            negatives_kept=self.negatives_kept,
            base_rate=self.base_rate,
            higher_is_safer=model.higher_is_safer,
        )

    @property
    def _is_one_sided(self) -> bool:
        """Whether any option treats the two classes differently."""
        options = [self.threshold, self.negatives_kept, self.capacity, self.columns.get("protected")]
        return any(option is not None for option in (*options, *self.prices[:2]))

    def _queues(self, kept: Any) -> Ints | None:
        if (per := self.columns.get("per")) is None:
            return None
        codes = factorize(per, name="per")[0]
        check_length(codes, self.given, name="per")
        return codes[kept]

    def _a_row_for_each_case(self, rows: Predictions, kept: Any) -> tuple[Predictions, Any]:
        """A capacity may have room for only some of a counted row's cases, and a fold takes only some."""
        if rows.count is None:
            return rows, kept
        if rows.cases > MOST_REPEATED:
            raise InputError(
                f"The counts add up to {rows.cases:,}, and with a capacity or scores the limit is "
                f"{MOST_REPEATED:,}. Pass them as weight (--weight)."
            )
        again = np.repeat(np.arange(len(rows)), rows.count.astype(np.int64))
        return replace(rows, count=None).take(again), np.arange(self.given)[kept][again]
