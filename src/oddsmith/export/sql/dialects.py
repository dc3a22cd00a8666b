"""What differs between databases, beyond the spelling that SQLGlot sees to."""

import math
from typing import Any

from sqlglot import exp

from oddsmith.export.backend import PLAIN_NUMBER

Sql = Any  # a node of SQLGlot's syntax tree

_SPACES = "\t\n\r\N{NO-BREAK SPACE}"


def string(text: str) -> Sql:
    return exp.Literal(this=text, is_string=True)


def whole(number: int) -> Sql:
    return exp.Literal(this=str(number), is_string=False)


def call(function: str, *arguments: Sql) -> Sql:
    return exp.Anonymous(this=function, expressions=list(arguments))


def cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


class Database:
    name: str
    most_columns: float = math.inf  # of one SELECT
    least, greatest, position, type_of = "LEAST", "GREATEST", "STRPOS", "TYPEOF"
    text_types: tuple[str, ...]
    preface = ""  # a comment for whoever runs the query

    def literal(self, number: float) -> Sql:
        return exp.Null() if math.isnan(number) else exp.Literal(this=repr(float(number)), is_string=False)

    def as_double(self, literal: Sql) -> Sql:
        """A literal whose type decides that of its neighbours in a CASE or a column of VALUES."""
        return literal

    def number(self, cell: Sql) -> Sql:
        """From a column of any type. NULL, and no error, if it holds no number."""
        raise NotImplementedError

    def single_spaced(self, text: Sql) -> Sql:
        return call(
            "REGEXP_REPLACE", text, string("[[:space:]\N{NO-BREAK SPACE}]+"), string(" "), string("g")
        )

    def contains(self, text: Sql, characters: str) -> Sql:
        return exp.RegexpLike(this=text, expression=string(f"[{characters}]"))

    def fenced(self, select: Sql) -> Sql:
        """Keep the planner from copying a column's expression into each place that uses the column."""
        return select


class DuckDB(Database):
    name = "duckdb"
    text_types = ("VARCHAR",)

    def literal(self, number: float) -> Sql:
        """Without an exponent it would be a DECIMAL, whose sums and products can overflow."""
        if math.isnan(number) or "e" in repr(float(number)):
            return super().literal(number)
        return exp.Literal(this=f"{float(number)!r}".removesuffix(".0") + "e0", is_string=False)

    def number(self, cell: Sql) -> Sql:
        double = exp.TryCast(this=cell, to=exp.DataType.build("double"))
        return exp.Nullif(this=double, expression=cast(string("NaN"), "double"))


class PostgreSQL(Database):
    name = "postgres"
    most_columns = 1664
    preface = "-- Run SET jit = off first: a large query can take longer to compile than to run.\n"
    type_of, text_types = "PG_TYPEOF", ("text", "character varying", "character")

    def as_double(self, literal: Sql) -> Sql:
        return cast(literal, "double")

    def number(self, cell: Sql) -> Sql:
        text = cast(cell, "text")
        is_number = exp.RegexpLike(this=text, expression=string(f"^({PLAIN_NUMBER}|-?Infinity)$"))
        return exp.Case(ifs=[exp.If(this=is_number, true=cast(text, "double"))])

    def fenced(self, select: Sql) -> Sql:
        return select.offset(0, copy=False)


class SQLite(Database):
    name = "sqlite"
    most_columns = 2000
    text_types = ("text",)
    least, greatest, position = "MIN", "MAX", "INSTR"

    def number(self, cell: Sql) -> Sql:
        """A cast reads "abc" as 0. A comparison converts only text that is a number from end to end."""
        numeric = exp.Cast(this=cell, to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC"))
        return exp.Case(ifs=[exp.If(this=exp.EQ(this=numeric, expression=cell), true=cast(cell, "double"))])

    def single_spaced(self, text: Sql) -> Sql:
        """There are no regular expressions, so each pass halves a run of spaces."""
        for space in [*(call("CHAR", whole(ord(one))) for one in _SPACES), *3 * [string("  ")]]:
            text = call("REPLACE", text, space, string(" "))
        return text

    def contains(self, text: Sql, characters: str) -> Sql:
        return exp.Glob(this=text, expression=string(f"*[{characters}]*"))

    def fenced(self, select: Sql) -> Sql:
        return select.limit(-1, copy=False).offset(0, copy=False)


DIALECTS = {dialect.name: dialect for dialect in (DuckDB(), SQLite(), PostgreSQL())}
