"""What a large table holds that its sample does not: further labels, and rows with extreme values."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.features import Features
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key
from oddsmith.tables.columns import infer
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import Quantity
from oddsmith.tables.columns.reasons import Reason
from oddsmith.tables.sampling import Drawn, stacked
from oddsmith.tables.spellings import Tally
from oddsmith.tables.table import Table

MOST_ODD_ROWS = 50  # from one batch, for each end of a column's range or a column that was constant

LearnEncoder = Callable[[Table, Mapping[str, Tally]], Encoder]  # from a table and `learn_encoder`'s tallies


@dataclass(frozen=True)
class Sightings:
    """Of some batches. They add."""

    witnesses: list[Table]  # rows that lie beyond the sample's in some column
    tallies: dict[str, Counter[str]]

    def __add__(self, other: "Sightings") -> "Sightings":
        tallies = {name: own.copy() for name, own in self.tallies.items()}
        for name, own in tallies.items():
            own.update(other.tallies[name])
            infer.check_levels(self.witnesses[0], name, len(own))
        return Sightings(self.witnesses + list(filter(len, other.witnesses)), tallies)


@dataclass(frozen=True)
class Survey:
    """It travels to the batches, so it holds none of the sample's rows."""

    encoder: Encoder
    tallied: list[str]  # the columns whose labels are counted
    constants: dict[str, str]  # the commonest label of each column that had hardly any other in the sample

    @classmethod
    def of(cls, sample: Drawn, learn: LearnEncoder) -> "Survey":
        encoder = learn(sample.table, {})
        reasons = encoder.dropped.items()
        idle = [name for name, why in reasons if why in (Reason.CONSTANT, Reason.EMPTY, Reason.RARE)]
        doubtful = [name for name, why in reasons if why is Reason.ID or name in idle]
        tallied = [one.name for one in encoder.categories]
        tallied += [name for name in doubtful if _is_text(sample, name) and _repeats(sample, name)]
        return cls(encoder, tallied, {name: label_key(sample.table.levels(name)[0][0]) for name in idle})

    def of_batch(self, table: Table) -> Sightings:
        """Every cell is read, so a bad one is found before any fitting."""
        witnesses = self._witnesses(table, self.encoder.encode(table))
        return Sightings([witnesses], {name: Counter(table.tally(name)) for name in self.tallied})

    def completed(self, sample: Drawn, sightings: Sightings, learn: LearnEncoder) -> tuple[Encoder, Table]:
        """The encoding of the whole table, and the sample followed by the rows that show its extremes."""
        found = stacked(sightings.witnesses, sample.table.source)
        witnesses = self._witnesses(found, self.encoder.encode(found)) if len(found) else found
        table = stacked([sample.table, witnesses], sample.table.source)
        # The further rows are out of order, which could hide that a column counts the rows.
        counting = {name: why for name, why in self.encoder.dropped.items() if why is Reason.ROW_NUMBER}
        return learn(table, sightings.tallies).without(counting), table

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


def _beyond(number: Quantity, values: Floats) -> list[int]:
    """The rows of a first empty cell and of the values furthest out of range, of which some may be wild."""
    odd = np.flatnonzero(~((values >= number.low) & (values <= number.high)))
    if not len(odd):
        return []
    rows = [] if number.empty else odd[np.isnan(values[odd])][:1].tolist()
    for excess in (number.low - values[odd], values[odd] - number.high):
        outside = np.flatnonzero(excess > 0)
        rows += odd[outside[np.argsort(excess[outside])[-MOST_ODD_ROWS:]]].tolist()
    return rows


def _is_text(sample: Drawn, name: str) -> bool:
    return arrow.is_text(sample.table.columns[name])


def _repeats(sample: Drawn, name: str) -> bool:
    """Values that mostly differ in a sample may repeat in the table. Chao (1984) estimates how many."""
    seen = np.bincount(arrow.dictionary(sample.table.columns[name])[1])
    once, twice = np.count_nonzero(seen == 1), np.count_nonzero(seen == 2)
    return bool(
        len(seen) + once * (once - 1) / (2 * twice + 2) < min(sample.population / 2, infer.MAX_LEVELS)
    )
