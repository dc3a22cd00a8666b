"""A fitted calibration: it reads new outputs as it read the old, and is saved and served as a model is."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from oddsmith.arrays import Array, Floats, beside, is_tensor, namespace, to_numpy
from oddsmith.calibrators import AnyCalibrator, Calibrator, Rows
from oddsmith.calibrators.comparison import Comparison
from oddsmith.calibrators.source import Number, Source, unbounded_log_odds
from oddsmith.calibrators.venn_abers import VennAbers
from oddsmith.decisions import shift_prior
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.metrics.labels import listing
from oddsmith.workflow import saved
from oddsmith.workflow.calibrate.evidence import Evidence
from oddsmith.workflow.calibrate.outputs import Outputs
from oddsmith.workflow.policy import Policy

if TYPE_CHECKING:
    from oddsmith.tables.columns import Doubt
    from oddsmith.tables.table import Table

Label = bool | int | float | str


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything in a calibrator's file."""

    target: str
    classes: list[Label]
    rest: list[Label]  # the labels that were pooled as the negative class
    rows: int
    columns: list[str]  # the names of the model's outputs, if they had any
    width: int  # how many outputs there were
    positive_column: int | None  # of several outputs, the one that was set against the rest
    seen: tuple[Number, Number]  # the least and the greatest of the values that the map was fitted to
    policy: Policy
    map: AnyCalibrator
    notes: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Made by `oddsmith.calibrate` or `oddsmith.load`. The evidence stays with the rows, and is not saved."""

    record: Record
    evidence: Evidence | None = None
    given: Rows | None = None  # as they were sampled

    @property
    def map(self) -> Calibrator:
        """The fitted map, whose fields are its numbers."""
        return self.record.map

    @property
    def method(self) -> str:
        return self.map.method

    @property
    def equation(self) -> str:
        return str(self.map)

    @property
    def classes(self) -> list[Any]:
        """Of two, the second is the positive one."""
        return list(self.record.classes)

    @property
    def notes(self) -> list[str]:
        """Anything unusual about the rows or the fit, such as scores that point the wrong way."""
        return list(self.record.notes)

    @property
    def comparison(self) -> Comparison | None:
        """Held-out scores and the gain. They are worked out when first asked for."""
        return self.evidence.comparison if self.evidence else None

    def predict(
        self, *, prob: Any = None, logits: Any = None, scores: Any = None, base_rate: Any = None
    ) -> Array:
        """P(positive) for one column, or a matrix for a matrix. `base_rate` is a new population's."""
        outputs = Outputs.one_of(prob, logits, scores)
        values = self._readable(outputs)
        found = self.map.predict(values)
        if base_rate is not None:
            policy = self.policy.with_sampling(base_rate=base_rate)
            found = beside(found, policy.restate(self._as_sampled(to_numpy(found))))
        if outputs.values.ndim == 2 and found.ndim == 1:
            positive_first = self.record.width == 2 and self.record.positive_column == 0
            found = np.stack([found, 1 - found] if positive_first else [1 - found, found], axis=1)
        return beside(outputs.values, found) if is_tensor(outputs.values) else found

    def interval(self, *, prob: Any = None, logits: Any = None, scores: Any = None) -> tuple[Floats, Floats]:
        """The Venn-Abers probabilities p0 and p1 of the positive class."""
        if not isinstance(self.map, VennAbers):
            raise InputError(f"{self.method} gives no interval. Calibrate with method='venn_abers'.")
        values = self._readable(Outputs.one_of(prob, logits, scores))
        return self.map.interval(to_numpy(values).astype(np.float64))

    def save(self, path: FilePath) -> None:
        saved.save(path, "calibrator", self.record)

    def to_dict(self) -> dict[str, Any]:
        record = self.record
        found = {
            "method": self.method,
            "equation": self.equation,
            "rows": record.rows,
            "classes": self.classes,
            "base_rate": record.policy.base_rate or record.policy.shares,
            "notes": self.notes,
            "map": msgspec.to_builtins(self.map),
        }
        if self.evidence is None:
            return found
        comparison = asdict(self.evidence.comparison)
        return found | {
            "comparison": comparison["candidates"],
            "gain": comparison["gain"],
            "held_out": {"rows": comparison["rows"], "how": comparison["held_out"]},
            "subgroups": [asdict(group) for group in self.evidence.subgroups],
        }

    def to_html(self, path: FilePath | None = None, *, command: str | None = None) -> str:
        """The audit of the outputs as they came, with the section on what this calibration changes."""
        from oddsmith.workflow.calibrate.audits import audit_with

        if self.evidence is None or self.given is None:
            raise InputError("A calibrator's file holds no rows to report on. Calibrate again for a report.")
        audit = audit_with(self.evidence, self.given, self.record.target, self.policy.base_rate)
        return audit.to_html(path, command=command)

    def lines(self) -> list[tuple[str, str]]:
        """What was fitted, as labelled lines of a summary."""
        lines = [("Equation", self.equation)]
        if self.record.rest:
            lines.append(("Outcome", f"{self.classes[1]!r} against the rest ({listing(self.record.rest)})"))
        if sampling := self.policy.sampling():
            lines.append(("Base rate", sampling))
        return lines + [("Note", note) for note in self.notes]

    def __repr__(self) -> str:
        return f"<Calibration by {self.method} on {self.record.rows:,} rows: {self.equation}>"

    @property
    def inputs(self) -> list[str]:
        """The columns that `oddsmith predict` reads. Outputs that had no names go by their kind."""
        record, kind = self.record, self.map.source.kind
        return record.columns or (
            [kind] if record.width == 1 else [f"{kind}_{i}" for i in range(record.width)]
        )

    @property
    def policy(self) -> Policy:
        return self.record.policy

    def named(self, table: "Table") -> "Table":
        return table

    def assess(self, table: "Table") -> tuple[Floats, Iterable["Doubt"]]:
        kind = self.map.source.kind
        matrix = table.matrix([table.find(name) for name in self.inputs], allow_infinite=kind == "logits")
        values = self._readable(Outputs.of(matrix, kind, name=f"{listing(self.inputs, 3)} in {table.source}"))
        prob = self._as_sampled(self.map.predict(values))
        doubt = self._far_out(values), f"{listing(self.inputs, 3)} is far outside the calibrated range"
        return prob if prob.ndim == 2 else np.stack([1 - prob, prob], axis=1), [doubt]

    def _as_sampled(self, prob: Floats) -> Floats:
        """The map speaks of the population, and a policy starts from the rows as they were sampled."""
        policy = self.policy
        return (
            prob if policy.base_rate is None else shift_prior(prob, old=policy.base_rate, new=policy.shares)
        )

    def _far_out(self, values: Floats) -> Any:
        """Further from the values that were seen than those are from one another."""
        low, high = self.record.seen
        if values.ndim == 2:
            return np.ptp(values.clip(self.map.source.low, None), axis=1) > 3 * (high - low)
        return np.isfinite(values) & (np.abs(values - (low + high) / 2) > 1.5 * (high - low))

    def _readable(self, outputs: Outputs) -> Array:
        """The values in the columns' order, shape and kind that the map was fitted to."""
        outputs, record = self._in_order(outputs), self.record
        width = 1 if outputs.values.ndim == 1 else outputs.values.shape[1]
        two = len(record.classes) == 2
        if width != record.width and not (two and width <= 2 and not record.rest):
            raise InputError(
                f"{outputs.kind} has {width} column{'s' * (width > 1)}, but the calibrator was fitted on "
                f"{record.width}, for the classes {listing(record.classes)}. Give the same columns."
            )
        column = 1 if record.positive_column is None else record.positive_column
        values = outputs.against_the_rest(column) if two and width > 1 else outputs.values
        return _converted(values, outputs.kind, self.map.source.kind)

    def _in_order(self, outputs: Outputs) -> Outputs:
        fitted, given = self.record.columns, outputs.headers
        if not (fitted and given) or given == fitted or len(given) == 1:
            return outputs
        if missing := [name for name in fitted if name not in given]:
            raise InputError(
                f"{outputs.kind} lacks the columns {listing(missing)}. Give those that were fitted."
            )
        place = {name: place for place, name in enumerate(given)}
        return Outputs.of(
            outputs.values[:, [place[name] for name in fitted]], outputs.kind, name=outputs.kind
        )


def _converted(values: Array, given: Any, wanted: str) -> Array:
    if given == wanted:
        return values
    if "scores" in (given, wanted):
        raise InputError(
            f"The calibrator was fitted on {wanted}, and {given} are on another scale. Give {wanted}."
        )
    xp = namespace(values)
    values = xp.astype(values, xp.float64)
    return Source(given).probabilities(values) if wanted == "prob" else unbounded_log_odds(values, given)


def restore(content: msgspec.Raw) -> Calibration:
    record = msgspec.json.decode(content, type=Record)
    count, column = len(record.classes), record.positive_column
    if len(set(record.classes)) < max(count, 2) or len(set(record.columns)) < len(record.columns):
        raise InputError("its classes or columns repeat")
    if count > 2:
        fits = record.width == count and column is None
    else:
        fits = (
            record.width == 1
            if column is None
            else 0 <= column < record.width == max(len(record.rest) + 1, 2)
        )
    if not (fits and record.map.suits(count) and len(record.columns) in (0, record.width)):
        raise InputError("its map, columns and classes do not agree")
    record.policy.check(record.classes)
    return Calibration(record)
