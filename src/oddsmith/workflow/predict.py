"""Probabilities, decisions and warnings for a file of any length, batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.decisions import decide, resolve_costs
from oddsmith.errors import InputError
from oddsmith.progress import announce
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key, spell
from oddsmith.tables.columns.kinds import RowWarning
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.tables.writers import Extended, write
from oddsmith.workflow.policy import Policy

_MOST_WARNINGS = 5  # spelt out for one row


class Servable(Protocol):
    """What `predict` needs of a saved model or calibrator."""

    @property
    def classes(self) -> Sequence[Any]: ...

    @property
    def inputs(self) -> Sequence[str]:
        """The columns that it reads."""

    @property
    def policy(self) -> Policy: ...

    def named(self, table: Table) -> Table:
        """`table`, with names for its columns if it has none and they are known."""

    def assess(self, table: Table) -> tuple[Floats, Iterable[RowWarning]]:
        """Probabilities (rows, classes) before the policy's change of base rate, and doubts about rows."""


@dataclass(frozen=True)
class Capacity:
    """The most rows that get the action `limited`, in all or for each value of the column `per`."""

    rows: int | None = None
    per: str | None = None
    limited: str | None = None


@dataclass
class Tally:
    rows: int = 0
    added: list[str] = field(default_factory=list)
    decisions: Counter[str] = field(default_factory=Counter)
    warned: int = 0
    warnings: Counter[str] = field(default_factory=Counter)
    turned_away: int = 0  # for want of capacity


@dataclass(frozen=True)
class Job:
    served: Servable
    source: Source
    policy: Policy
    capacity: Capacity = Capacity()

    def write(self, path: Path) -> Tally:
        tally = Tally()
        write(path, self.scored(tally))
        return tally

    def scored(self, tally: Tally) -> Iterator[Extended]:
        """Each batch with the columns to add to it, which are counted in `tally` as they go by."""
        granted = self._granted()
        actions = resolve_costs(self.served.classes, costs=self.policy.costs).actions
        for table, prob, doubts, choose in self._assessed():
            decisions = choose()
            if granted is not None:
                allowed = np.isin(np.arange(tally.rows, tally.rows + len(table)), granted)
                wanted, decisions = decisions, np.where(allowed, decisions, choose(capacity=0))
                tally.turned_away += int(np.sum(wanted != decisions))
            chosen = _places(decisions, actions)
            texts, index, counts = warnings_of(doubts, len(table))
            tally.rows += len(table)
            tally.decisions.update(dict(zip(map(spell, actions), np.bincount(chosen).tolist(), strict=False)))
            tally.warned += int(np.count_nonzero(index))
            tally.warnings += counts
            columns = _probability_columns(prob, self.served.classes) | {
                "decision": _looked_up(list(actions), chosen),
                "warning": _looked_up(texts, index),
            }
            tally.added = tally.added or _free_names(list(columns), table)
            announce(f"Scored {tally.rows:,} rows")
            yield table, dict(zip(tally.added, columns.values(), strict=True))

    def _assessed(self) -> Iterator[tuple[Table, Floats, Iterable[RowWarning], Callable[..., NDArray[Any]]]]:
        for table, (prob, doubts) in assessed(self.served, self.source):
            prob = self.policy.restate(prob)
            yield table, prob, doubts, self._chooser(prob, self.policy.costs_in(self.served.named(table)))

    def _chooser(self, prob: Floats, costs: dict[str, Any]) -> Callable[..., NDArray[Any]]:
        classes, limited = self.served.classes, self.capacity.limited
        return lambda **limit: decide(prob, **costs, classes=classes, limited=limited, **limit)

    def _granted(self) -> Ints | None:
        """The rows that fit within the capacity. A first pass keeps only those that lead so far."""
        if self.capacity.rows is None:
            if self.capacity.per or self.capacity.limited:
                raise InputError("--per and --limited describe a capacity. Give --capacity too.")
            return None
        leaders: dict[str, Any] = {}
        seen = 0
        for batch, prob, _, _ in self._assessed():
            table = self.served.named(batch)
            costs = self.policy.costs_in(table)
            rivals = {
                "row": np.arange(seen, seen := seen + len(table)),
                "prob": prob,
                "per": self._per(table),
            }
            rivals |= {name: cost for name, cost in costs.items() if isinstance(cost, np.ndarray)}
            rivals = {name: np.concatenate([leaders.get(name, new[:0]), new]) for name, new in rivals.items()}
            choose = self._chooser(
                rivals["prob"], {name: rivals.get(name, cost) for name, cost in costs.items()}
            )
            leading = choose(capacity=self.capacity.rows, per=rivals["per"]) != choose(capacity=0)
            leaders = {name: values[leading] for name, values in rivals.items()}
            announce(f"Ranked {seen:,} rows")
        return leaders["row"]

    def _per(self, table: Table) -> NDArray[Any]:
        if self.capacity.per is None:
            return np.zeros(len(table), np.int8)
        labels, codes = table.levels(self.capacity.per)
        return np.array(list(map(label_key, labels)), dtype=object)[codes]


def assessed(served: Servable, source: Source) -> Iterator[tuple[Table, tuple[Floats, Iterable[RowWarning]]]]:
    """Each batch with its probabilities and doubts. A cluster's workers send back only those."""
    if not source.remote:
        return ((table, served.assess(table)) for table in source.batches())

    def assess(table: Table) -> tuple[Floats, list[RowWarning]]:
        prob, doubts = served.assess(table)
        return prob, [(rows, message) for rows, message in doubts if rows.any()]

    return zip(source.batches(), source.tables().each(assess), strict=True)


def warnings_of(doubts: Iterable[RowWarning], rows: int) -> tuple[list[str], Ints, Counter[str]]:
    """The different warnings ("" first), each row's place among them, and how many rows each doubt has."""
    texts, counts = [""], Counter[str]()
    index, earlier = np.zeros(rows, np.int32), np.zeros(rows, np.int32)
    for doubted, message in doubts:
        if doubted.any():
            counts[message] = int(doubted.sum())
            shown = doubted & (earlier < _MOST_WARNINGS)
            earlier += doubted
            before, places = np.unique(index[shown], return_inverse=True)
            index[shown] = len(texts) + places
            texts += [f"{texts[place]}; {message}" if place else message for place in before]
    return texts, index, counts


def _places(decisions: NDArray[Any], actions: Sequence[Any]) -> Ints:
    chosen = np.zeros(len(decisions), np.int32)
    for place, action in enumerate(actions[1:], start=1):
        chosen[decisions == action] = place
    return chosen


def _probability_columns(prob: Floats, classes: Sequence[Any]) -> dict[str, pa.Array]:
    if len(classes) == 2:
        return {"probability": arrow.from_numpy(prob[:, 1])}
    return {f"probability_{spell(label)}": arrow.from_numpy(prob[:, i]) for i, label in enumerate(classes)}


def _looked_up(values: list[Any], index: Ints) -> pa.Array:
    if len(set(map(type, values))) == 1 and not isinstance(values[0], str):
        return arrow.from_numpy(np.array(values)[index])
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(index), arrow.from_texts(list(map(spell, values))))


def _free_names(names: list[str], table: Table) -> list[str]:
    """A table that was scored before keeps its columns, and ours get a prefix."""
    while any(map(table.has, names)):
        names = [f"new_{name}" for name in names]
    return names
