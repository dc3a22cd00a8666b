"""From a graph of terms to one SELECT: a chain of stages, each of which reads the columns of the one before.

A term that is used twice becomes a column, so that the text and the work grow only as the graph does.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from oddsmith.errors import InputError
from oddsmith.export.sql.dialects import Database, Sql, call

PREVIOUS = "previous"  # what each stage calls the one before it, and the first calls the table
_MOST_JOINS = 60  # SQLite joins at most 64 tables


@dataclass(eq=False)
class Constants:
    """A table of the model's numbers."""

    name: str
    columns: Sequence[str]
    rows: Callable[[], list[list[Sql]]]

    def column(self, place: int) -> Sql:
        return exp.column(self.columns[place], self.name)


@dataclass(eq=False)
class SqlTerm:
    """One value for each row. `build` makes its expression from those of its `inputs`."""

    build: Callable[..., Sql]
    inputs: Sequence["SqlTerm"] = ()
    hint: str = ""  # for its name, if it becomes a column
    is_column: bool = False
    reads: Constants | None = None
    joined: bool = False  # whether the first column of what it `reads` is matched with its first input

    def as_column(self) -> "SqlTerm":
        """For a term that another's `build` writes more than once."""
        self.is_column = True
        return self


@dataclass
class _Stage:
    made: list[SqlTerm] = field(default_factory=list)
    joins: dict[Constants, SqlTerm] = field(default_factory=dict)


class Query:
    def __init__(self, dialect: Database, outputs: Mapping[str, SqlTerm]) -> None:
        self.dialect, self.outputs = dialect, dict(outputs)
        self.terms = _in_order(list(outputs.values()))
        self.constants = list(dict.fromkeys(term.reads for term in self.terms if term.reads))
        # A join may shuffle the rows, which are then put back in order.
        self.row = SqlTerm(
            lambda: exp.Window(this=call("ROW_NUMBER"), over="OVER"), hint="row", is_column=True
        )
        self.terms = [self.row] * bool(self.constants) + self.terms
        self.stages: defaultdict[int, _Stage] = defaultdict(_Stage)
        self.names: dict[SqlTerm, str] = {}
        self.last_read: dict[SqlTerm, int] = {}
        self._schedule()

    def _schedule(self) -> None:
        """Each column is made as early as it can be, and is passed on until its last use."""
        uses = Counter([*self.outputs.values(), *(one for term in self.terms for one in term.inputs)])
        ready: dict[SqlTerm, int] = {}  # the last stage that must come before the term can be written
        for term in self.terms:
            ready[term] = max((ready[one] for one in term.inputs), default=0)
            if term.is_column or (uses[term] > 1 and term.inputs):
                ready[term] = self._place(term, ready[term] + 1)
        needed = dict.fromkeys([self.row, *self.outputs.values()], len(self.stages) + 1)
        for term in reversed(self.terms):
            written = ready[term] if term in self.names else needed[term]
            needed |= {one: max(needed.get(one, 0), written) for one in term.inputs}
        self.last_read = needed

    def _place(self, term: SqlTerm, stage: int) -> int:
        if term.reads and term.joined:
            while term.reads not in self.stages[stage].joins and len(self.stages[stage].joins) >= _MOST_JOINS:
                stage += 1
            self.stages[stage].joins[term.reads] = term.inputs[0]
        self.stages[stage].made.append(term)
        hint = re.sub("[^a-z0-9]+", "_", term.hint.lower()).lstrip("_0123456789")[:30].rstrip("_")
        self.names[term] = f"{hint or 'value'}_{len(self.names) + 1}"
        return stage

    def _read(self, term: SqlTerm) -> Sql:
        return exp.column(self.names[term]) if term in self.names else self._written(term)

    def _written(self, term: SqlTerm) -> Sql:
        return term.build(*map(self._read, term.inputs))

    def _select(self, columns: list[Sql], source: Sql) -> Sql:
        if len(columns) > self.dialect.most_columns:
            raise InputError(
                f"The query would need {len(columns):,} columns at once, and {self.dialect.name} allows "
                f"{self.dialect.most_columns:,}. Use --dialect duckdb or --to onnx, or fit fewer columns."
            )
        source.set("alias", exp.TableAlias(this=exp.to_identifier(PREVIOUS)))
        return exp.Select(expressions=columns).from_(source, copy=False)

    def select_from(self, source: Sql) -> Sql:
        named = [_named(one.name, _values(one), one.columns) for one in self.constants]
        passed: list[SqlTerm] = []
        for number, stage in sorted(self.stages.items()):
            passed = [term for term in passed if self.last_read[term] > number]
            made = [_alias(self._written(term), self.names[term]) for term in stage.made]
            select = self._select([*map(self._read, passed), *made], source)
            for table, key in stage.joins.items():
                matches = exp.EQ(this=table.column(0), expression=self._read(key))
                select.append("joins", exp.Join(this=exp.table_(table.name), side="LEFT", on=matches))
            named.append(_named(name := f"oddsmith_step_{number}", self.dialect.fenced(select)))
            passed, source = passed + stage.made, exp.table_(name)
        outputs = [_alias(self._read(term), name, quoted=True) for name, term in self.outputs.items()]
        select = self._select(outputs, source)
        select.set("with_", exp.With(expressions=named))
        if self.constants:
            select.set("order", exp.Order(expressions=[exp.column(self.names[self.row], PREVIOUS)]))
        return select


def _in_order(outputs: Sequence[SqlTerm]) -> list[SqlTerm]:
    """Every term that they need, each after its inputs."""
    done: dict[SqlTerm, None] = {}
    waiting = [(term, False) for term in reversed(outputs)]
    while waiting:
        term, has_inputs = waiting.pop()
        if has_inputs:
            done[term] = None
        elif term not in done:
            waiting += [(term, True), *((one, False) for one in reversed(term.inputs))]
    return list(done)


def _alias(value: Sql, name: str, quoted: bool = False) -> Sql:
    return exp.Alias(this=value, alias=exp.Identifier(this=name, quoted=quoted))


def _values(table: Constants) -> Sql:
    return exp.Values(expressions=[exp.Tuple(expressions=row) for row in table.rows()])


def _named(name: str, query: Sql, columns: Sequence[str] = ()) -> Sql:
    alias = exp.TableAlias(this=exp.to_identifier(name), columns=list(map(exp.to_identifier, columns)))
    return exp.CTE(this=query, alias=alias)
