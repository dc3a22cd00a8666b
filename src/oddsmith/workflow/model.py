"""A fitted model of a table: it reads new rows as it read the old, and gives probabilities and decisions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats
from oddsmith.data.labels import listing
from oddsmith.decisions import decide
from oddsmith.design.chunks import by_chunks
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.learners.choose import Predictor
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import RowWarning
from oddsmith.tables.columns.notes import notes as encoding_notes
from oddsmith.tables.cost_file import read_costs
from oddsmith.tables.options import SCORING
from oddsmith.tables.reading import batches, read
from oddsmith.tables.table import Table
from oddsmith.workflow import saved
from oddsmith.workflow.policy import Policy, clip_probabilities
from oddsmith.workflow.predict import warnings_of

if TYPE_CHECKING:
    from oddsmith.workflow.audit import Audit
    from oddsmith.workflow.drivers import Drivers

Label = bool | int | float | str

_WILD_DOUBT = 0.01  # how far towards the base rate a row moves for having a number unlike any in training


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything in a model's file."""

    target: str
    classes: list[Label]
    rows: int
    policy: Policy
    encoder: Encoder
    predictor: Predictor
    rest: list[Label]  # the labels that were pooled as the negative class


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `oddsmith.fit` or `oddsmith.load`. New rows are anything that `fit` takes, matched by name."""

    record: Record
    audit: "Audit | None" = field(default=None)  # of held-out rows; it is not saved with the model

    @property
    def classes(self) -> list[Any]:
        """Of two, the second is the positive one."""
        return list(self.record.classes)

    @property
    def inputs(self) -> list[str]:
        """The columns that new rows need."""
        return self.record.encoder.inputs

    @property
    def dropped(self) -> dict[str, str]:
        """Columns that could not be learnt from, each with the reason."""
        return {name: reason.text for name, reason in self.record.encoder.dropped.items()}

    @property
    def description(self) -> str:
        return f"{self.record.predictor.description}, fitted on {self.record.rows:,} rows"

    @property
    def policy(self) -> Policy:
        return self.record.policy

    def predict_proba(self, data: Any, *, base_rate: Any = None) -> Floats:
        """A row for each row of `data`, and a column for each of `classes`. Dask's rows get a Dask array."""
        if is_dask(data):
            return by_chunks(
                partial(self.predict_proba, base_rate=base_rate), data, np.empty((0, len(self.classes)))
            )
        policy = self.policy if base_rate is None else self.policy.with_sampling(base_rate=base_rate)
        return policy.restate(
            np.concatenate([self.assess(part)[0] for part in batches(data, SCORING, wanted=self.inputs)])
        )

    def decide(
        self,
        data: Any,
        *,
        cost_miss: Any = None,
        cost_false_alarm: Any = None,
        costs: Any = None,
        capacity: int | None = None,
        per: Any = None,
        limited: Any = None,
        base_rate: Any = None,
    ) -> NDArray[Any]:
        """The cheapest action for each row: a class, or an action of the matrix `costs`.

        A cost is a number, a column's name or a value for each row; one that is not given is as in `fit`.
        `capacity` is the most rows to flag, in all or for each value of the column `per`.
        """
        table = self.named(self._read(data))
        policy = self.policy.with_costs(self.classes, cost_miss, cost_false_alarm, read_costs(costs))
        return decide(
            self.predict_proba(table, base_rate=base_rate),
            **policy.costs_in(table),
            classes=self.classes,
            capacity=capacity,
            per=table.groups(per) if isinstance(per, str) else per,
            limited=limited,
        )

    def warnings(self, data: Any) -> list[str]:
        """For each row, the ways in which it is unlike the training rows, or ""."""
        table = self._read(data)
        texts, index, _ = warnings_of(self.assess(table)[1], len(table))
        return [texts[place] for place in index]

    def notes(self) -> list[str]:
        """What a reader of its figures should know about how the model was made."""
        record = self.record
        notes = encoding_notes(record.encoder)
        if record.rest:
            notes.insert(0, f"The outcome is {self.classes[1]!r} against the rest ({listing(record.rest)}).")
        if record.predictor.centers:
            notes.append(
                f"The saved model holds {record.predictor.centers:,} training rows as kernel centres, "
                "without ids or dropped columns. Guard it as you do the data, or use --model additive."
            )
        return notes + record.predictor.notes

    def summary(self, data: Any = None) -> "Drivers":
        """The columns that matter most, with odds ratios or curves. By default, as in the report.

        A saved model holds no report, and needs `data`: the training rows, or others like them.
        """
        from oddsmith.workflow.explain import drivers

        if data is not None:
            return drivers(self.record, self.record.encoder.encode(self._read(data)))
        if self.audit is None:
            raise InputError("This model has no report to summarise. Give summary the training rows.")
        return next(section.content for section in self.audit.sections if section.name == "drivers")

    def save(self, path: FilePath) -> None:
        saved.save(path, "model", self.record)

    def named(self, table: Table) -> Table:
        return self.record.encoder.named(table)

    def assess(self, table: Table) -> tuple[Floats, Iterable[RowWarning]]:
        record = self.record
        features = record.encoder.encode(table)
        prob = record.predictor.probabilities(features)
        if (wild := record.predictor.basis.is_wild(features)).any():
            prob[wild] += _WILD_DOUBT * (self.policy.shares - prob[wild])
        return clip_probabilities(prob), record.encoder.doubts(features)

    def _read(self, data: Any) -> Table:
        return read(data, SCORING, wanted=self.inputs)

    def __repr__(self) -> str:
        return f"<Model of {self.record.target!r}: {self.description}>"


def restore(content: msgspec.Raw) -> Model:
    record = msgspec.json.decode(content, type=Record)
    classes, indices = record.classes, record.encoder.sparse
    if len(set(classes)) < max(len(classes), 2) or np.any(np.diff(indices) <= 0):
        raise InputError("its classes or features repeat")
    record.policy.check(classes)
    record.predictor.check(record.encoder.schema, len(classes))
    return Model(record)
