"""From a table to features, by an encoding that is learnt on training rows and saved with the model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import UNSEEN, Features, Schema
from oddsmith.data.labels import listing
from oddsmith.data.ranges import FEWEST_ROWS, training_range
from oddsmith.errors import InputError
from oddsmith.tables import arrow, spellings
from oddsmith.tables.cells import Notation
from oddsmith.tables.columns.intervals import with_intervals
from oddsmith.tables.columns.kinds import (
    Category,
    Column,
    Date,
    Interval,
    Number,
    Quantity,
    RowWarning,
    Text,
    Truth,
)
from oddsmith.tables.columns.reasons import Reason, Unusable
from oddsmith.tables.readers.svmlight import LABEL, MAX_INDEX, index_shift
from oddsmith.tables.table import Table

_SETTLING_ROWS = 300  # and as many columns

_informed = lru_cache(maxsize=64)(Notation.informed_by)


class Encoder(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The numbers, the categories and the words are each in the order of the `columns` that give them."""

    layout: list[str]  # every column of the training table
    offered: list[str]  # those of them that were not the outcome, a weight or the like
    columns: list[Column]  # one for each input
    sparse: list[
        Annotated[int, msgspec.Meta(ge=0, le=MAX_INDEX)]
    ]  # sparse columns that had values, ascending
    dropped: dict[str, Reason]
    decimal: Literal[".", ","] | None = None  # how the training table was written, where that was settled
    missing: list[str] = []
    merged: dict[str, list[str]] = {}  # of each column that had some, spellings that were taken for one label
    lapsed: dict[str, list[int]] = {}  # of some categories, the codes that the rows learnt from hardly had

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.decimal, missing=frozenset(self.missing))

    @cached_property
    def numbers(self) -> list[Quantity]:
        """The column of each number."""
        return [column for column in self.columns if isinstance(column, Quantity)]

    @cached_property
    def categories(self) -> list[Category]:
        """The columns of labels. Dates and numbers may give further categories."""
        return [column for column in self.columns if isinstance(column, Category)]

    @cached_property
    def texts(self) -> list[Text]:
        return [column for column in self.columns if isinstance(column, Text)]

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that new rows need."""
        return [column.name for column in (*self.numbers, *self.categories, *self.texts)]

    @cached_property
    def schema(self) -> Schema:
        given = [(one.name, *each) for one in self.columns for each in _categories_of(one).items()]
        return Schema(
            numbers=[one.name for one in self.numbers],
            units=list(map(_unit_of, self.numbers)),
            categories=[name for _, name, _ in given],
            levels=[levels for _, _, levels in given],
            sparse=[(column.name, word) for column in self.texts for word in column.words]
            + [("feature", str(index)) for index in self.sparse],
            dates=[one.name for one in self.numbers if isinstance(one, Date)],
            since={one.name: one.since.name for one in self.numbers if isinstance(one, Interval)},
            sources=[one.name for one in self.numbers] + [source for source, _, _ in given],
        )

    @cached_property
    def _code_places(self) -> dict[str, list[int]]:
        """Where the categories of each column are among the codes."""
        places: dict[str, list[int]] = {}
        for place, source in enumerate(self.schema.sources[len(self.numbers) :]):
            places.setdefault(source, []).append(place)
        return places

    def without(self, dropped: Mapping[str, Reason]) -> "Encoder":
        """With further columns dropped, and nothing left of them but their names."""
        return msgspec.structs.replace(
            self,
            columns=[
                one.date if isinstance(one, Interval) and one.since.name in dropped else one
                for one in self.columns
                if one.name not in dropped
            ],
            dropped={**self.dropped, **dropped},
            merged={name: found for name, found in self.merged.items() if name not in dropped},
        )

    def narrowed(self, features: Features) -> "Encoder":
        """For a model of only these rows. It gives the same features, and warns of what they lack."""
        spans = dict(zip(self.schema.numbers, features.numbers.T, strict=True))
        columns = [_narrowed(one, spans[one.name]) if one.name in spans else one for one in self.columns]
        cycles = {f"{one.name} ({cycle})" for one in self.numbers for cycle in one.cycle_codes}
        lapsed = {}
        for name, levels, codes in zip(
            self.schema.categories, self.schema.levels, features.codes.T, strict=True
        ):
            few = np.bincount(codes[codes != UNSEEN], minlength=len(levels)) < FEWEST_ROWS
            if few.any() and name not in cycles:
                lapsed[name] = np.flatnonzero(few).tolist()
        return msgspec.structs.replace(self, columns=columns, lapsed=lapsed)

    def named(self, table: Table) -> Table:
        """A table without a header takes the training table's names, if it has as many columns."""
        if table.named or not self.inputs or table.names in (self.offered, self.layout):
            return table
        for names in (self.offered, self.layout):
            if len(names) == len(table.columns):
                return table.renamed(names)
        raise InputError(
            f"There are {len(table.columns)} unnamed columns in {table.source}, and the model was fitted on "
            f"{len(self.offered)}: {listing(self.offered)}. Give those in that order, or name the columns."
        )

    def encode(self, table: Table) -> Features:
        table = self.named(table)
        if (notation := _informed(table.notation, self._notation)) != table.notation:
            table = replace(table, notation=notation)
        codes = np.empty((table.rows, len(self.schema.categories)), np.int32, order="F")
        for category in self.categories:
            codes[:, self._code_places[category.name][0]] = category.read(table)
        numbers, unread = self._numbers_together(table)
        for place in unread:
            numbers[:, place], levels = (column := self.numbers[place]).read(table)
            for code_place, own in zip(self._code_places.get(column.name, ()), levels, strict=True):
                codes[:, code_place] = own
        return Features(
            numbers, codes, self._sparse(table) if self.texts or self.sparse else None, self.schema
        )

    def doubts(self, features: Features) -> Iterator[RowWarning]:
        """The ways in which rows are unlike the training rows."""
        codes = features.codes.T
        for number, values in zip(self.numbers, features.numbers.T, strict=True):
            yield from number.doubts(
                values, [codes[place] for place in self._code_places.get(number.name, ())]
            )
        for category in self.categories:
            yield from category.doubts(codes[self._code_places[category.name][0]])
        for name, own in zip(self.schema.categories, codes, strict=True) if self.lapsed else ():
            if name in self.lapsed:
                yield (
                    np.isin(own, self.lapsed[name]),
                    f"category in {name} that the latest training rows lack",
                )
        start = 0
        for text in self.texts:
            yield from text.doubts(features.sparse[:, start : (start := start + len(text.words))])
        if self.sparse:
            yield np.diff(features.sparse[:, start:].indptr) == 0, "no known features"

    def _numbers_together(self, table: Table) -> tuple[Floats, Sequence[int]]:
        """A matrix for the numbers, with those that can be read in one step, and the places of the others."""
        names, places, others = self._ordinary
        together = table.numbers_together(names)
        if together is not None and not others:
            return together, others
        numbers = np.empty((table.rows, len(self.numbers)), order="F")
        if together is None:
            return numbers, range(len(self.numbers))
        numbers[:, places] = together
        return numbers, others

    @cached_property
    def _ordinary(self) -> tuple[list[str], Ints, list[int]]:
        """The names and places of the numbers that are their cells' own values, and the others' places."""
        own = np.array([isinstance(one, Number | Truth) and not one.special for one in self.numbers], bool)
        places = np.flatnonzero(own)
        return [self.numbers[place].name for place in places], places, np.flatnonzero(~own).tolist()

    @cached_property
    def _indices(self) -> Any:
        return np.array(self.sparse)

    def _sparse(self, table: Table) -> Any:
        from scipy.sparse import csr_array, hstack

        parts = [text.read(table) for text in self.texts]
        if self.sparse:
            if (given := table.sparse) is None:
                raise InputError(f"The model needs an svmlight file or a sparse matrix, not {table.source}.")
            indices = given.indices + index_shift(
                table, self.sparse, fitted_on_file=self.layout[:1] == [LABEL]
            )
            places = np.searchsorted(self._indices[:-1], indices).astype(np.int32)
            values = np.where(self._indices[places] == indices, given.data, 0)
            parts.append(
                csr_array((values, places, given.indptr.copy()), shape=(len(table), len(self.sparse)))
            )
            parts[-1].eliminate_zeros()
            parts[-1].sum_duplicates()
        return hstack(parts, format="csr") if len(parts) > 1 else parts[0]


def _narrowed(column: Any, values: Floats) -> Any:
    present = values[~np.isnan(values)]
    low, high = training_range(present) if len(present) >= FEWEST_ROWS else (column.low, column.high)
    return msgspec.structs.replace(column, empty=1 - len(present) / len(values), low=low, high=high)


def _unit_of(column: Quantity) -> str:
    if isinstance(column, Interval):
        return f"days after {column.since.name}"
    return column.unit.strip() if isinstance(column, Number) else column.measured_in


def _categories_of(column: Column) -> dict[str, list[str]]:
    if isinstance(column, Quantity):
        return column.categories
    return {column.name: column.levels} if isinstance(column, Category) else {}


def learn_encoder(
    table: Table,
    names: Sequence[str],
    *,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
    text: Collection[str] = (),
    ordered: Collection[str] = (),
    target: str | None = None,
    tallies: Mapping[str, spellings.Tally] | None = None,
) -> Encoder:
    """The encoding of the columns `names`, less constant ones and ids.

    A column to `keep` is no id, and has all its levels saved. Of the `target`, only merged spellings are
    noted. Where the table is a sample, `tallies` count the labels of some columns in all the rows. In
    an `ordered` column, only an unmistakable code is taken for one.
    """
    from oddsmith.tables.columns.infer import ColumnInference

    inference = ColumnInference(table, keep, len(names) == 1, tallies or {}, ordered=ordered)
    if target is not None and (merged := table.merged(target)):
        inference.merged[target] = merged
    columns: list[Any] = []
    dropped = {}
    for name in (name for name in names if name not in drop):
        learn = (
            inference.text
            if name in text
            else inference.category
            if name in categorical
            else inference.column
        )
        try:
            columns.append(learn(name))
        except Unusable as unusable:
            dropped[name] = unusable.reason
    columns = with_intervals(table, columns, ordered)
    sparse = [] if table.sparse is None else np.unique(table.sparse.indices[table.sparse.data != 0]).tolist()
    if not columns and not sparse:
        reasons = "; ".join(f"{name}: {reason.text}" for name, reason in list(dropped.items())[:5])
        counted = " If a row stands for many, name their count." * (Reason.RARE in dropped.values())
        raise InputError(
            f"No column of {table.source} can be learnt from{reasons and f' ({reasons})'}. "
            f"Add columns that describe the rows, or name some with --text or --keep.{counted}"
        )
    decimal: Any = _decimal_of(table, [column.name for column in columns if isinstance(column, Number)])
    missing = sorted(table.notation.missing)
    return Encoder(table.names, list(names), columns, sparse, dropped, decimal, missing, inference.merged)


def _decimal_of(table: Table, numbers: list[str]) -> str | None:
    """A frame's decimal mark is settled column by column as it is read, so its text columns are asked."""
    if table.notation.decimal is not None or table.block is not None:
        return table.notation.decimal
    columns = (column for name in numbers if arrow.is_text(column := table.columns[name]))
    heads = [column[:_SETTLING_ROWS] for column in islice(columns, _SETTLING_ROWS)]
    written = {cell for head in heads for cell in head.to_pylist() if cell}
    return table.notation.settled_by(written).decimal
