"""From a table to features, by an encoding that is learnt on training rows and saved with the model."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.features import Features, Schema
from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation, label_key, tidy
from oddsmith.tables.columns.kinds import Category, Number, RowWarning, Text
from oddsmith.tables.readers.svmlight import LABEL, MAX_INDEX, index_shift
from oddsmith.tables.table import Table

_SETTLING_ROWS = 300


class Encoder(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    layout: list[str]  # every column of the training table
    offered: list[str]  # those of them that were not the outcome, a weight or the like
    numbers: list[Number]
    categories: list[Category]
    texts: list[Text]
    sparse: list[
        Annotated[int, msgspec.Meta(ge=0, le=MAX_INDEX)]
    ]  # sparse columns that had values, ascending
    dropped: dict[str, str]  # each with the reason
    decimal: Literal[".", ","] | None = None  # how the training table was written, where that was settled
    day_first: bool | None = None
    missing: list[str] = []
    merged: dict[
        str, list[str]
    ] = {}  # of each category that had some, spellings that were taken for one level

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.decimal, self.day_first, missing=frozenset(self.missing))

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that new rows need."""
        return list(dict.fromkeys(column.name for column in (*self.numbers, *self.categories, *self.texts)))

    @cached_property
    def schema(self) -> Schema:
        return Schema(
            numbers=[column.name for column in self.numbers],
            units=["days" if column.kind == "date" else column.unit.strip() for column in self.numbers],
            categories=[f"{one.name} ({one.cycle})" if one.cycle else one.name for one in self.categories],
            levels=[column.levels for column in self.categories],
            sparse=[(column.name, word) for column in self.texts for word in column.words]
            + [("feature", str(index)) for index in self.sparse],
        )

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
        if (notation := table.notation.informed_by(self._notation)) != table.notation:
            table = replace(table, notation=notation)
        codes = np.empty((len(table), len(self.categories)), np.int32, order="F")
        for i, category in enumerate(self.categories):
            codes[:, i] = category.read(table)
        return Features(
            self._numbers(table),
            codes,
            self._sparse(table) if self.texts or self.sparse else None,
            self.schema,
        )

    def doubts(self, features: Features) -> Iterator[RowWarning]:
        """The ways in which rows are unlike the training rows."""
        for number, values in zip(self.numbers, features.numbers.T, strict=True):
            yield from number.doubts(values)
        for category, codes in zip(self.categories, features.codes.T, strict=True):
            yield from category.doubts(codes)
        start = 0
        for text in self.texts:
            yield from text.doubts(features.sparse[:, start : (start := start + len(text.words))])
        if self.sparse:
            yield np.diff(features.sparse[:, start:].indptr) == 0, "no known features"

    def _numbers(self, table: Table) -> Floats:
        if table.block is not None and self._amounts is not None and not table.notation.missing:
            places = dict(zip(table.columns, range(len(table.columns)), strict=True))
            if places.keys() >= self._amounts.keys():
                numbers = table.block[:, list(map(places.get, self._amounts))].astype(np.float64, copy=False)
                if not np.isinf(numbers).any():
                    return numbers
        numbers = np.empty((len(table), len(self.numbers)), order="F")
        for i, number in enumerate(self.numbers):
            numbers[:, i] = number.read(table)
        return numbers

    @cached_property
    def _amounts(self) -> dict[str, None] | None:
        """The numeric columns, unless one is a date: a matrix of numbers then gives them all in one step."""
        return (
            None
            if any(one.kind == "date" for one in self.numbers)
            else {one.name: None for one in self.numbers}
        )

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


def learn_encoder(
    table: Table,
    names: Sequence[str],
    *,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
    text: Collection[str] = (),
) -> Encoder:
    """The encoding of the columns `names`. Constant ones are dropped, and ids unless in `keep`."""
    from oddsmith.tables.columns import infer

    columns: list[infer.Column] = []
    dropped = {}
    for name in (name for name in names if name not in drop):
        try:
            if name in text:
                columns.append(infer.text(table, name))
            elif name in categorical:
                columns.append(infer.category(table, name))
            else:
                columns += infer.infer(table, name, keep=name in keep, alone=len(names) == 1)
        except infer.Unusable as reason:
            dropped[name] = str(reason)
    sparse = [] if table.sparse is None else np.unique(table.sparse.indices[table.sparse.data != 0]).tolist()
    if not columns and not sparse:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(dropped.items())[:5])
        raise InputError(
            f"No column of {table.source} can be learnt from{reasons and f' ({reasons})'}. "
            "Add columns that describe the rows, or name some with --text or --keep."
        )
    notation = _notation_of(table, [column.name for column in columns if isinstance(column, Number)])
    categories = [column.name for column in columns if isinstance(column, Category) and not column.cycle]
    return Encoder(
        layout=table.names,
        offered=list(names),
        numbers=[column for column in columns if isinstance(column, Number)],
        categories=[column for column in columns if isinstance(column, Category)],
        texts=[column for column in columns if isinstance(column, Text)],
        sparse=sparse,
        dropped=dropped,
        decimal=notation.decimal,  # type: ignore[arg-type]
        day_first=notation.day_first,
        missing=sorted(notation.missing),
        merged={name: found for name in categories if (found := _merged_spellings(table, name))},
    )


def _notation_of(table: Table, numbers: list[str]) -> Notation:
    """A frame's notation is settled column by column as it is read, so its text columns are asked."""
    columns = (table.columns[name][:_SETTLING_ROWS] for name in numbers)
    written = {cell for column in columns if arrow.is_text(column) for cell in column.to_pylist() if cell}
    return table.notation.settled_by(written)


def _merged_spellings(table: Table, name: str) -> list[str]:
    """Those of one level, if any has several."""
    spellings: dict[str, set[str]] = {}
    for text in table.distinct(name)[0]:
        if not table.notation.is_missing(key := label_key(text)):
            spellings.setdefault(key, set()).add(tidy(text))
    return next((sorted(each) for each in spellings.values() if len(each) > 1), [])
