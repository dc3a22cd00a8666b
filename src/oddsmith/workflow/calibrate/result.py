"""A fitted calibration: it carries its evidence, and is saved and served as a model is."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from oddsmith.arrays import Array, Floats, is_tensor, to_device_of, to_numpy
from oddsmith.calibrators import Calibrator, Rows
from oddsmith.calibrators.comparison import Comparison
from oddsmith.calibrators.venn_abers import VennAbers
from oddsmith.data.labels import listing
from oddsmith.design.chunks import by_chunks
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.workflow import saved
from oddsmith.workflow.calibrate.evidence import Evidence
from oddsmith.workflow.calibrate.outputs import Outputs
from oddsmith.workflow.calibrate.record import Record
from oddsmith.workflow.policy import Policy

if TYPE_CHECKING:
    from oddsmith.tables.columns.kinds import RowWarning
    from oddsmith.tables.table import Table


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
        given = {"prob": prob, "logits": logits, "scores": scores}
        if lazy := next((kind for kind, values in given.items() if is_dask(values)), None):
            single = given[lazy].ndim == 1 or given[lazy].shape[1] == 1
            answer = np.empty(0 if single else (0, len(self.classes)))
            applied = partial(Calibration(self.record).predict, base_rate=base_rate)  # without the rows
            return by_chunks(lambda x: applied(**given | {lazy: x}), given.pop(lazy), answer)
        outputs = Outputs.one_of(prob, logits, scores)
        values = self.record.readable(outputs)
        found = self.map.predict(values)
        if base_rate is not None:
            policy = self.policy.with_sampling(base_rate=base_rate)
            found = to_device_of(found, policy.restate(self.record.as_sampled(to_numpy(found))))
        if outputs.values.ndim == 2 and found.ndim == 1:
            positive_first = self.record.width == 2 and self.record.positive_column == 0
            found = np.stack([found, 1 - found] if positive_first else [1 - found, found], axis=1)
        return to_device_of(outputs.values, found) if is_tensor(outputs.values) else found

    def interval(self, *, prob: Any = None, logits: Any = None, scores: Any = None) -> tuple[Floats, Floats]:
        """The Venn-Abers probabilities p0 and p1 of the positive class."""
        if not isinstance(self.map, VennAbers):
            raise InputError(f"{self.method} gives no interval. Calibrate with method='venn_abers'.")
        values = self.record.readable(Outputs.one_of(prob, logits, scores))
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
        return audit.with_notes(*self.notes).to_html(path, command=command)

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

    def assess(self, table: "Table") -> tuple[Floats, Iterable["RowWarning"]]:
        kind = self.map.source.kind
        matrix = table.matrix([table.find(name) for name in self.inputs], allow_infinite=kind == "logits")
        values = self.record.readable(
            Outputs.of(matrix, kind, name=f"{listing(self.inputs, 3)} in {table.source}")
        )
        prob = self.record.as_sampled(self.map.predict(values))
        doubt = self.record.far_out(values), f"{listing(self.inputs, 3)} is far outside the calibrated range"
        return prob if prob.ndim == 2 else np.stack([1 - prob, prob], axis=1), [doubt]


def restore(content: msgspec.Raw) -> Calibration:
    record = msgspec.json.decode(content, type=Record)
    record.check()
    return Calibration(record)
