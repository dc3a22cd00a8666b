"""What a large table holds that its sample does not: further categories, and rows with extreme values."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import UNSEEN, Features
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key
from oddsmith.tables.columns import infer
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import Category, Number
from oddsmith.tables.sampling import Drawn, stacked
from oddsmith.tables.table import Table

MOST_ODD_ROWS = 50  # from one batch, for each end of a column's range or a column that was constant

Learner = Callable[[Table, Collection[str]], Encoder]  # from a table and further columns to keep


@dataclass(frozen=True)
class Findings:
    """Of some batches. They add."""

    witnesses: list[Table]  # rows that lie beyond the sample's in some column
    levels: dict[str, set[str]]

    def __add__(self, other: "Findings") -> "Findings":
        levels = {
            name: own | other.levels[name] if other.levels[name] else own for name, own in self.levels.items()
        }
        for name, own in levels.items():
            infer.check_levels(self.witnesses[0], name, len(own))
        return Findings(self.witnesses + list(filter(len, other.witnesses)), levels)


@dataclass(frozen=True)
class Survey:
    """It travels to the batches, so it holds none of the sample's rows."""

    encoder: Encoder
    constants: dict[str, str]  # the one label that each such column had in the sample

    @classmethod
    def of(cls, sample: Drawn, learn: Learner) -> "Survey":
        encoder = learn(sample.table, ())
        if repeating := [
            name for name, why in encoder.dropped.items() if why == "an id" and _repeats(sample, name)
        ]:
            encoder = learn(sample.table, repeating)
        idle = [name for name, why in encoder.dropped.items() if why in ("constant", "empty")]
        return cls(encoder, {name: label_key(sample.table.levels(name)[0][0]) for name in idle})

    def of_batch(self, table: Table) -> Findings:
        """Every cell is read, so a bad one is found before any fitting."""
        features = self.encoder.encode(table)
        levels = {
            category.name: _unseen(table, category.name, codes)
            for category, codes in zip(self.encoder.categories, features.codes.T, strict=True)
            if category.cycle is None
        }
        return Findings([self._witnesses(table, features)], levels)

    def completed(self, sample: Drawn, findings: Findings, learn: Learner) -> tuple[Encoder, Table]:
        """The encoding of the whole table, and the sample followed by the rows that show its extremes."""
        found = stacked(findings.witnesses, sample.table.source)
        witnesses = self._witnesses(found, self.encoder.encode(found)) if len(found) else found
        table = stacked([sample.table, witnesses], sample.table.source)
        encoder = learn(table, self.encoder.inputs)
        counting = [one.name for one in encoder.numbers if _counts_rows(one, sample)]
        categories = [
            _with_levels(table, one, findings.levels.get(one.name, ())) for one in encoder.categories
        ]
        return structs.replace(
            encoder,
            numbers=[one for one in encoder.numbers if one.name not in counting],
            categories=categories,
            dropped=encoder.dropped | dict.fromkeys(counting, "an id"),
        ), table

    def _witnesses(self, table: Table, features: Features) -> Table:
        rows = [
            row
            for one, values in zip(self.encoder.numbers, features.numbers.T, strict=True)
            for row in _beyond(one, values)
        ]
        for name, constant in self.constants.items():
            labels, codes = table.levels(name)
            firsts = np.unique(codes, return_index=True)[1] if len(labels) > 1 else [0] * len(labels)
            rows += [row for row, label in zip(firsts, labels, strict=True) if label_key(label) != constant][
                :MOST_ODD_ROWS
            ]
        return table.take(np.unique(np.array(rows, np.intp)))


def _beyond(number: Number, values: Floats) -> list[int]:
    """The rows of a first empty cell and of the values furthest out of range, of which some may be wild."""
    if values.min(initial=number.low) >= number.low and values.max(initial=number.high) <= number.high:
        return []
    rows = [] if number.empty else np.flatnonzero(np.isnan(values))[:1].tolist()
    for excess in (number.low - values, values - number.high):
        outside = np.flatnonzero(excess > 0)
        rows += outside[np.argsort(excess[outside])[-MOST_ODD_ROWS:]].tolist()
    return rows


def _unseen(table: Table, name: str, codes: Ints) -> set[str]:
    rows = np.flatnonzero(codes == UNSEEN)
    return set(table.only([name]).take(rows).levels(name)[0]) if len(rows) else set()


def _with_levels(table: Table, category: Category, more: Collection[str]) -> Category:
    if category.cycle is not None or not more:
        return category
    # The sample's spelling comes twice, and so is the commonest.
    labels = [*category.levels, *category.levels, *more]
    levels = infer.category(
        replace(table, columns={category.name: arrow.from_texts(labels)}, rows=len(labels)), category.name
    )
    return structs.replace(category, levels=levels.levels, empty=category.empty or ("" in more) / len(table))


def _repeats(sample: Drawn, name: str) -> bool:
    """Values that mostly differ in a sample may repeat in the table. Chao (1984) estimates how many."""
    seen = np.bincount(arrow.dictionary(sample.table.columns[name])[1])
    once, twice = np.count_nonzero(seen == 1), np.count_nonzero(seen == 2)
    return bool(
        len(seen) + once * (once - 1) / (2 * twice + 2) < min(sample.population / 2, infer.MAX_LEVELS)
    )


def _counts_rows(number: Number, sample: Drawn) -> bool:
    if (
        number.kind != "number"
        or number.low not in (0, 1)
        or number.high - number.low != sample.population - 1
    ):
        return False
    values = number.read(sample.table)
    return len(np.unique(values)) == len(values) and not (values % 1).any()
