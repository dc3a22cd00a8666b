"""The columns of a training table that are not features: outcomes, weights, counts, groups and time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.inputs import check_length
from oddsmith.data.labels import Labels, encode, listing
from oddsmith.errors import InputError
from oddsmith.tables import spellings
from oddsmith.tables.cells import label_key
from oddsmith.tables.readers.frames import as_column
from oddsmith.tables.readers.svmlight import LABEL
from oddsmith.tables.table import Table

MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Roles:
    """Each is the name of a column."""

    target: str
    weight: str | None = None
    count: str | None = None
    group: str | None = None
    time: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in vars(self).values() if name is not None]

    def weights(self, table: Table) -> Floats | None:
        return None if self.weight is None else table.sizes(self.weight)

    def counts(self, table: Table) -> Floats | None:
        if self.count is None:
            return None
        counts = table.sizes(self.count)
        if (broken := (counts % 1 != 0) | (counts > 2**53)).any():
            raise InputError(
                f"{table.where(self.count, row := int(broken.argmax()))} is {counts[row]:g}. "
                "Count whole rows, or give the column as weight (--weight)."
            )
        return counts

    def present(self, table: Table) -> Table:
        """The rows that have any weight and count, which in one batch may be none."""
        sizes = [one for one in (self.weights(table), self.counts(table)) if one is not None]
        return table if (kept := np.all(sizes, axis=0)).all() else table.take(np.flatnonzero(kept))

    def groups(self, table: Table) -> Ints | None:
        """Numbered in the order of their labels. A row with an empty cell is a group of its own."""
        if self.group is None:
            return None
        labels, codes = table.levels(self.group)
        ranks = np.argsort(np.argsort(np.array(list(map(label_key, labels)), dtype=object)))[codes]
        empty = codes == labels.index("") if "" in labels else np.zeros(len(codes), bool)
        return np.where(empty, len(labels) + np.arange(len(codes)), ranks)

    def times(self, table: Table) -> Floats | None:
        return None if self.time is None else table.times(self.time)

    def outcomes(self, table: Table, positive: Any) -> Labels:
        values = table.labels(self.target)
        name = f"Column {self.target!r} in {table.source}"
        seen = list(dict.fromkeys(values.tolist()))
        if not seen:
            raise InputError(f"There are no rows in {table.source}. Check the filter that produced it.")
        if len(seen) < 2:
            raise InputError(f"{name} is {seen[0]!r} in every row. Fitting needs rows of two classes.")
        if positive is None and (len(seen) > MAX_CLASSES or len(seen) > max(10, len(table) / 2)):
            raise InputError(
                f"{name} has {len(seen):,} different values in {len(table):,} rows. "
                f"Name a column of outcomes: at most {MAX_CLASSES:,} classes, most with several rows."
            )
        last = values[-1]
        if isinstance(last, str) and len(table) > 20 and (values == last).sum() == 1:
            for label in (label for label in seen if label != last and label.startswith(last)):
                where = table.where(self.target, len(table) - 1)
                raise InputError(
                    f"{where} is {last!r}, like {label!r} cut off. Mend or remove that last row."
                )
        if positive is not None:
            (place,) = spellings.places([positive], seen)
            positive = positive if place is None else seen[place]
        return encode(values, positive=positive, name=name)

    def outcomes_like(self, table: Table, known: Labels) -> Ints:
        """The codes that `known` gives to another table's outcomes."""
        labels, index = table.distinct(self.target)
        codes = [*range(len(known.classes)), *[0] * len(known.rest)]
        places = spellings.places(labels, [*known.classes, *known.rest])
        known_codes = [-1 if place is None else codes[place] for place in places]
        found = np.array(known_codes, np.int16)[index]
        if found.min(initial=0) < 0:
            row = int(np.argmin(found))
            expected = [*known.rest, known.positive] if known.rest else known.classes
            raise InputError(
                f"{table.where(self.target, row)} is {labels[index[row]]!r}, which no training row has. "
                f"Spell it as one of {listing(expected)}."
            )
        return found


def with_roles(table: Table, **given: Any) -> tuple[Table, Roles]:
    """Each role is given as a column's name, or as values, which join the table as a column.

    Outcomes take the place of a column of their own name, which would give them away.
    """
    names = {}
    for role, value in ((role, value) for role, value in given.items() if value is not None):
        if isinstance(value, int) and not table.named and 0 <= value < len(table.names):
            names[role] = table.names[value]
        elif isinstance(value, str | int):
            names[role] = table.find(str(value))
        else:
            names[role] = role_name(role, value)
            check_length(column := as_column(value), len(table), name=role)
            table = replace(table, columns={**table.columns, names[role]: column}, block=None)
    if table.sparse is not None and table.has(LABEL):
        names.setdefault("target", LABEL)
    if "target" not in names:
        raise InputError("Name the column of outcomes with target (--target).")
    return table, Roles(**names)


def role_name(role: str, values: Any) -> str:
    """Of the column that holds a role's values. A Dask array's name is only its key."""
    own = None if hasattr(values, "chunks") else getattr(values, "name", None)
    return f"({role})" if role != "target" else own if isinstance(own, str) and own else "target"
