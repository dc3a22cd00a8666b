"""Subgroups that keep their numbers from one batch, and one run, to the next."""

from contextlib import suppress
from itertools import pairwise

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.subgroups import EMPTY, SMALLEST
from oddsmith.errors import InputError
from oddsmith.monitoring.limits import share_of
from oddsmith.tables import spellings
from oddsmith.tables.cells import label_key
from oddsmith.tables.table import Table

MOST_SUBGROUPS = 500

_FIRST_ROWS = 500  # which settle whether a column is a measurement, and its fifths
_SHARE_OF_ALL_ROWS = 0.75  # of the chance of a false alarm; that delays their alarm by about 2%


class SubgroupIndex(msgspec.Struct, forbid_unknown_fields=True):
    """Subgroup i, in the order of their first rows, is stream i + 1."""

    names: list[tuple[str, str]] = []  # the column, or the crossed ones, and the label
    edges: dict[str, list[float]] = {}  # of each column: between its fifths, or none for labels

    def shares(self, columns: list[str]) -> Floats:
        """Each stream's part of the chance of a false alarm."""
        own, seen = [_SHARE_OF_ALL_ROWS if columns else 1.0], dict.fromkeys(columns, 0)
        for column, _ in self.names:
            own.append((1 - _SHARE_OF_ALL_ROWS) / len(columns) * share_of(seen[column]))
            seen[column] += 1
        return np.array(own)

    def streams(self, table: Table, crossings: dict[str, list[str]]) -> Ints:
        """For each row, stream 0 and then that of each of its subgroups. New ones are added."""
        found = np.zeros((len(table), 1 + len(crossings)), np.int32)
        known = {(column, label_key(label)): place for place, (column, label) in enumerate(self.names, 1)}
        for place, (column, parts) in enumerate(crossings.items(), 1):
            labels, codes = self._levels(table, parts[0])
            for more, others in (self._levels(table, part) for part in parts[1:]):
                pairs, codes = np.unique(codes.astype(np.int64) * len(more) + others, return_inverse=True)
                labels = [f"{labels[pair // len(more)]}, {more[pair % len(more)]}" for pair in pairs.tolist()]
            first = np.full(len(labels), len(table))
            np.minimum.at(first, codes, np.arange(len(table)))
            numbers = np.zeros(len(labels), np.int32)
            for code in np.argsort(first)[: np.count_nonzero(first < len(table))].tolist():
                if (key := (column, label_key(labels[code]))) not in known:
                    self.names.append((column, labels[code]))
                    known[key] = len(self.names)
                numbers[code] = known[key]
            if len(known) > MOST_SUBGROUPS:
                raise InputError(
                    f"With {column!r}, by makes {len(known):,} subgroups, and a monitor's limit is "
                    f"{MOST_SUBGROUPS}. Use coarser columns."
                )
            found[:, place] = numbers[codes]
        return found

    def _levels(self, table: Table, column: str) -> tuple[list[str], Ints]:
        if column not in self.edges:
            self.edges[column] = _fifths(table.take(np.arange(min(len(table), _FIRST_ROWS))), column)
        if not (edges := self.edges[column]):
            labels, codes = table.levels(column, spellings.of_categories)
            return [label or EMPTY for label in labels], codes
        values, shown = table.numbers(column, allow_empty=True), [f"{edge:.15g}" for edge in edges]
        labels = [f"up to {shown[0]}", *map(" to ".join, pairwise(shown)), f"over {shown[-1]}", EMPTY]
        return labels, np.where(np.isnan(values), len(labels) - 1, np.searchsorted(edges, values))


def _fifths(table: Table, column: str) -> list[float]:
    """Round edges, if the column has too many different numbers for each to be a subgroup."""
    with suppress(InputError):
        values = table.numbers(column, allow_empty=True)
        distinct = np.unique(values := values[~np.isnan(values)])
        if len(distinct) > _FIRST_ROWS / SMALLEST or (len(distinct) > SMALLEST and (distinct % 1).any()):
            edges = np.quantile(values, np.arange(1, 5) / 5)
            digits = 1 - int(np.floor(np.log10(np.ptp(edges) or np.ptp(values))))
            return sorted({round(edge, digits) for edge in edges.tolist()})
    return []
