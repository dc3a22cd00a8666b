"""`using=`: a saved model scores the table in place of `prob`, and brings its classes, costs and rule."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.data.labels import listing, places
from oddsmith.design.stream import Items
from oddsmith.errors import InputError
from oddsmith.scoring.rules.certified import CertifiedByGroup
from oddsmith.tables import arrow, reading
from oddsmith.tables.source import Only, Source
from oddsmith.tables.table import Table
from oddsmith.workflow import saved
from oddsmith.workflow.notes import ScoringNotes
from oddsmith.workflow.predict import Servable, probability_columns, warnings_of

_REPLACED = ("prob", "logits", "scores", "classes")
_RULE_SET_ASIDE = "The model's rule is not one threshold, so the costs decide here in its place."


def open_model(using: Any) -> Servable:
    """A model or a calibration, from itself or from its file."""
    if isinstance(using, str | PathLike):
        return saved.load(using)
    if not hasattr(using, "assess"):
        raise InputError(
            f"using is a {type(using).__name__}. Give a model, a calibration, or the path of either. "
            "For any other model, pass its probabilities as prob."
        )
    return getattr(using, "model", None) or using


def keywords_from(model: Servable, given: Mapping[str, Any], accepted: Collection[str]) -> dict[str, Any]:
    """`given`, with the model's positive class, costs and threshold where it is silent."""
    given = {key: value for key, value in given.items() if value is not None}
    if clash := next((key for key in _REPLACED if key in given), None):
        raise InputError(f"using (--using) supplies the predictions and their classes. Leave out {clash}.")
    classes, found = model.classes, dict[str, Any]()
    if len(classes) == 2:
        found["positive"] = classes[1]
    if "positive" in given and (len(classes) > 2 or places([given.pop("positive")], classes) != [1]):
        raise InputError(
            f"The model's classes are {listing(classes)}"
            f"{', and the second is positive' * (len(classes) == 2)}. Leave out positive (--positive)."
        )
    if not model.record.rest:  # with pooled negatives, any other label is one of them
        found["classes"] = classes
    stated = {key: given.pop(key, None) for key in ("cost_miss", "cost_false_alarm", "costs")}
    policy = model.policy.with_costs(classes, **stated)
    found |= {key: getattr(policy, key) for key in stated} | {"threshold": policy.threshold}
    if "threshold" in accepted and policy.rule is not None and policy.threshold is None:
        given["notes"] = (*given.get("notes", ()), _RULE_SET_ASIDE)
    return {key: value for key, value in found.items() if key in accepted and value is not None} | given


@dataclass(frozen=True, eq=False)
class ScoredSource(Source):
    """A table with each model's probabilities, for the population, as further columns.

    Rows are scored as they are read, so a table of any size can be pooled or sampled like any other.
    """

    models: Mapping[str, Servable] = field(default_factory=dict)
    warned: Counter[str] = field(default_factory=Counter)  # rows of each model's, once the table is `read`

    @classmethod
    def scoring(cls, source: Source, models: Mapping[str, Servable]) -> Self:
        return cls(**{one.name: getattr(source, one.name) for one in fields(Source)}, models=models)

    def columns_of(self, name: str) -> list[str]:
        """The columns that one model adds: one for two classes, and otherwise one a class."""
        classes = self.models[name].classes
        return [f"({name}) {column}" for column in probability_columns(np.empty((0, len(classes))), classes)]

    def with_declared_groups(self, given: dict[str, Any]) -> dict[str, Any]:
        """Rows that belonged together when a model was fitted, as it was told or found, still do."""
        origins = filter(None, (getattr(model.record, "provenance", None) for model in self.models.values()))
        known = [name for one in origins for name in _group_columns(one.options) if self.head.has(name)]
        return given | {"groups": known[0]} if known and given.get("groups") is None else given

    def decision_columns(self, given: Mapping[str, Any]) -> dict[str, str]:
        """Of each model that flags by group, unless `given` says otherwise how the rows are decided."""
        if any(given.get(key) is not None for key in ("decision", "threshold", "capacity")):
            return {}
        return {name: column for name in self.models if self.head.has(column := _decision_column(name))}

    def with_own_decisions(self, given: dict[str, Any]) -> dict[str, Any]:
        """A rule with a threshold for each group is judged by its decisions."""
        if not (columns := self.decision_columns(given)):
            return given
        notes = [note for note in given.get("notes", ()) if note != _RULE_SET_ASIDE]
        return given | {"decision": next(iter(columns.values())), "notes": notes}

    @cached_property
    def unscored(self) -> Source:
        return Source(**{one.name: getattr(self, one.name) for one in fields(Source)})

    @cached_property
    def head(self) -> Table:
        return _scored(self.unscored.head, self._added, None)

    def read(self, only: Only = None) -> Table:
        added = self._added
        self.warned.clear()
        parts = [_scored(table, added, self.warned).only(only) for table in self.unscored.batches()]
        return reading.joined(parts, self.name)

    def tables(self, only: Only = None) -> Items:
        added = self._added
        if only is not None and all(map(self.unscored.head.has, only)):
            return self.unscored.tables(only)
        return self.unscored.tables().mapped(lambda table: _scored(table, added, None).only(only))

    @property
    def _added(self) -> list[tuple[str, Servable, list[str]]]:
        return [(name, model, self.columns_of(name)) for name, model in self.models.items()]


def _scored(
    table: Table, added: Sequence[tuple[str, Servable, list[str]]], warned: Counter[str] | None
) -> Table:
    named = added[0][1].named(table)
    columns = dict(named.columns)
    for name, model, names in added:
        prob, warnings = model.assess(table) if len(table) else (np.empty((0, len(model.classes))), ())
        prob = model.policy.restate(prob)
        if _flags_by_group(model) and named.has(model.record.policy.rule.by):
            columns[_decision_column(name)] = arrow.from_numpy(_flags(model, prob, named))
        own = prob.T[-len(names) :]
        columns |= dict(zip(names, map(arrow.from_numpy, np.ascontiguousarray(own)), strict=True))
        if warned is not None:
            warned[name] += int(np.count_nonzero(warnings_of(warnings, len(table))[1]))
    return replace(named, columns=columns, block=None)


def _group_columns(options: Mapping[str, Any]) -> list[str]:
    return [options["group"]] if "group" in options else options.get("identifiers", [])


def _flags_by_group(model: Servable) -> bool:
    return isinstance(model.policy.rule, CertifiedByGroup)


def _decision_column(model: str) -> str:
    return f"({model}) decision"


def _flags(model: Servable, prob: Floats, table: Table) -> Bools:
    """A group that was not certified gets no decision from the rule, so the costs decide for it."""
    policy, classes = model.policy, model.classes
    by_rule, by_costs = (
        one.decide(prob, table, classes).codes for one in (policy, policy.with_rule(classes, None))
    )
    return np.where(by_rule > 1, by_costs, by_rule) == 1


def notes_on(source: ScoredSource, name: str, given: Mapping[str, Any]) -> list[str]:
    """What a reader should know of how one model met these rows."""
    assumes_population = bool(source.models[name].policy.base_rate) and not states_sampling(given)
    return ScoringNotes(source.warned[name], assumes_population).sentences()


def states_sampling(given: Mapping[str, Any]) -> bool:
    return any(given.get(key) is not None for key in ("negatives_kept", "base_rate"))
