"""From a table's batches to the rows that a monitor records: scored, decided, and in time order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith import arrays
from oddsmith.arrays import Bools, Floats, Ints, logit
from oddsmith.data import labels
from oddsmith.data.inputs import check_probabilities
from oddsmith.data.labels import MISSING, listing
from oddsmith.decisions import Costs, resolve_costs
from oddsmith.errors import InputError, note
from oddsmith.monitoring.baseline import BinnedInputs, Binning
from oddsmith.monitoring.tally import LEAST_PROBABILITY, ScoredRows
from oddsmith.progress import announce
from oddsmith.tables import spellings
from oddsmith.tables.cells import label_key
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.threads import run_ahead
from oddsmith.workflow.model import Model
from oddsmith.workflow.monitor.subgroups import SubgroupIndex
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.predict import Servable


class Unsorted(InputError):
    """A table's own rows are not in time order."""


@dataclass(frozen=True, eq=False)
class Watched:
    """The predictions, which are a `model`'s or in the columns `prob`, and the table's other columns.

    With one column of predictions, `classes` may be only stand-ins: the outcomes then name their own.
    """

    model: Servable | None
    prob: list[str]
    classes: list[Any]
    labels_known: bool
    positive: Any
    policy: Policy
    target: str | None
    time: str | None
    group: str | None
    crossings: dict[str, list[str]]

    @cached_property
    def costs(self) -> Costs:
        return self.policy.stated_costs(self.classes)

    def named(self, table: Table) -> Table:
        return table if self.model is None else self.model.named(table)


@dataclass(frozen=True, eq=False)
class RowReader:
    """With `sort`, the table is read whole and put in time order."""

    source: Source
    watched: Watched
    subgroups: SubgroupIndex
    binning: Binning | None
    sort: bool = False
    _negatives: dict[str, str] = field(default_factory=dict)

    def tables(self) -> Iterator[Table]:
        tables = self._sorted if self.sort else map(self.watched.named, self.source.batches())
        return filter(len, tables)

    @cached_property
    def _sorted(self) -> list[Table]:
        table = self.watched.named(self.source.read())
        order = np.argsort(table.times(self.watched.time or ""), kind="stable")
        size = self.source.options.batch_rows(len(table.columns))
        return [table.take(order[start : start + size]) for start in range(0, len(table), size)]

    def batches(self) -> Iterator[ScoredRows]:
        return run_ahead(self._batches())

    def _batches(self) -> Iterator[ScoredRows]:
        watched, last, groups, rows = self.watched, -np.inf, set[str](), 0
        for table in self.tables():
            times = None if watched.time is None else np.ascontiguousarray(table.times(watched.time))
            if times is not None:
                if (earlier := np.diff(times, prepend=last) < 0).any():
                    raise Unsorted(
                        f"{table.where(watched.time or '', int(earlier.argmax()))} is earlier than the row "
                        "above, and the table is too large to sort. Sort it, or raise --memory."
                    )
                last = times[-1]
            yield self._scored(table, times, _first_of_each(table, watched.group, groups))
            announce(f"Checked {(rows := rows + len(table)):,} rows")

    def _scored(self, table: Table, times: Floats | None, independent: Bools) -> ScoredRows:
        watched = self.watched
        (by_class, binned), outcomes = self._predicted(table), self._outcomes(table)
        if by_class.shape[1] == 2:
            prob, events = by_class[:, 1], outcomes
        else:
            right = outcomes == by_class.argmax(axis=1)
            prob, events = by_class.max(axis=1), np.where(outcomes == MISSING, MISSING, right)
        prob = prob.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        costs = resolve_costs(watched.classes, **watched.policy.costs_in(table), rows=len(table))
        decisions = watched.policy.decide(by_class, table, watched.classes)
        actions = decisions.codes
        if tuple(decisions.actions) != tuple(costs.actions):
            note("The saved rule has actions with no cost, so costs are those of taking the cheapest action.")
            actions = costs.choose(by_class)
        streams = self.subgroups.streams(table, watched.crossings)
        priced = _priced(costs, by_class, actions, outcomes)
        return ScoredRows(
            prob, logit(prob), events.astype(np.int8), times, streams, independent, actions, priced, binned
        )

    def _predicted(self, table: Table) -> tuple[Floats, BinnedInputs | None]:
        model, policy, names = self.watched.model, self.watched.policy, self.watched.prob
        if isinstance(model, Model) and self.binning is not None:
            features = model.record.encoder.encode(table)
            return policy.restate(model.assess_features(features)[0]), self.binning.binned(features)
        if model is not None:
            return policy.restate(model.assess(table)[0]), None
        where = f"{listing(names, 2)} in {table.source}{' (in time order)' * self.sort}"
        prob = check_probabilities(table.matrix(names), name=where, above=table.first_row - 1)
        return arrays.by_class(prob), None

    def _outcomes(self, table: Table) -> Ints:
        if (target := self.watched.target) is None:
            return np.full(len(table), MISSING)
        found, codes = table.levels(target)
        known = [label for label in found if label]
        if not known:
            return np.full(len(table), MISSING)
        places = self._among_classes(known) if self.watched.labels_known else self._against_the_rest(known)
        if None in places:
            label = known[places.index(None)]
            raise InputError(
                f"{table.where(target, int(np.argmax(codes == found.index(label))))} is {label!r}, which is "
                f"not among the classes ({listing(self.watched.classes)}). Correct it, name it with "
                "--missing if it means no outcome yet, or list the classes with --classes."
            )
        numbers = dict(zip(known, places, strict=True))
        return np.array([numbers.get(label, MISSING) for label in found])[codes]

    def _among_classes(self, found: list[str]) -> list[int | None]:
        classes, model = self.watched.classes, self.watched.model
        among = [*classes, *(model.record.rest if model else ())]
        pairs = zip(spellings.places(found, among), labels.places(found, among), strict=True)
        places = [by_value if spelt is None else spelt for spelt, by_value in pairs]
        return [place if place is None or place < len(classes) else 0 for place in places]

    def _against_the_rest(self, found: list[str]) -> Sequence[int | None]:
        positive, name = self.watched.positive, self.watched.target or ""
        if positive is None:
            if len(found) > 2:
                raise InputError(
                    f"{name} has the labels {listing(found)}. Name the one that is predicted with positive "
                    "(--positive), and any that means no outcome yet with --missing."
                )
            return labels.encode(np.array(found, object), name=name).codes.tolist()
        ((spelt,), (by_value,)) = spellings.places([positive], found), labels.places([positive], found)
        place = by_value if spelt is None else spelt
        self._negatives.update((label_key(label), label) for at, label in enumerate(found) if at != place)
        if len(self._negatives) > 1:
            if place is None and len(found) > 1:
                labels.encode(np.array(found, object), positive=positive, name=name)  # which says why
            note(
                f"In {name!r}, {listing(list(self._negatives.values()))} all count as negative. "
                "If one means no outcome yet, name it with --missing."
            )
        return [int(at == place) for at in range(len(found))]


def _priced(costs: Costs, by_class: Floats, actions: Ints, outcomes: Ints) -> Floats:
    priced = np.zeros((3, len(actions)))
    for label, prob in enumerate(by_class.T):
        cost = costs.incurred(np.full(len(actions), label), actions)
        priced += [prob * cost, prob * cost**2, cost * (outcomes == label)]
    priced[1] = np.maximum(priced[1] - priced[0] ** 2, 0)
    return priced


def _first_of_each(table: Table, group: str | None, seen: set[str]) -> Bools:
    """The rows whose group is not yet among those `seen`, to which it is added. An empty cell is no group."""
    if group is None:
        return np.ones(len(table), bool)
    texts, index = table.distinct(group)
    first = np.array([not text for text in texts])[index]
    for code, row in zip(*np.unique(index, return_index=True), strict=True):
        first[row] |= texts[code] not in seen
        seen.add(texts[code])
    return first
