"""A model as one SELECT, for DuckDB, SQLite or PostgreSQL."""

import math
from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from oddsmith.errors import InputError
from oddsmith.export.backend import where
from oddsmith.export.operations import lowered
from oddsmith.export.pipeline import Pipeline
from oddsmith.export.sql.backend import SqlBackend
from oddsmith.export.sql.dialects import DIALECTS, Sql, string, whole
from oddsmith.export.sql.query import Query, SqlTerm
from oddsmith.tables.cells import spell


def write(
    pipeline: Pipeline, *, dialect: str = "duckdb", table: str = "input", keep: str | Sequence[str] = ()
) -> str:
    """`keep` names columns of the table, such as its key, to give before the probability and the decision."""
    engine = DIALECTS.get({"postgresql": "postgres"}.get(dialect.lower(), dialect.lower()))
    if engine is None:
        raise InputError(f"No dialect is called {dialect[:40]!r}. Use {', '.join(DIALECTS)}.")
    backend = SqlBackend(engine)
    prob, (actions, codes), refused = lowered(pipeline, backend)
    if refused:
        prob, codes = where(refused, math.nan, prob), where(refused, math.nan, codes)
    names = ["probability"] if prob.width == 1 else [f"probability_{spell(one)}" for one in pipeline.classes]
    outputs = dict(zip(names, prob.data, strict=True))
    outputs["decision"] = SqlTerm(lambda code: _action(code, actions), codes.data)
    kept = {name: backend.column(name) for name in ([keep] if isinstance(keep, str) else keep)}
    if taken := kept.keys() & outputs.keys():
        raise InputError(f"The query makes a column called {min(taken)}, so it cannot keep one of that name.")
    select = Query(engine, kept | outputs).select_from(_table(table))
    return engine.preface + select.sql(engine.name, copy=False, pretty=True, max_text_width=math.inf) + "\n"


def _table(name: str) -> Sql:
    parts = [exp.Identifier(this=part, quoted=True) for part in name.split(".")]
    if len(parts) > 3 or not all(name.split(".")):
        raise InputError(f"{name[:60]!r} names no table. Give a name such as applicants or risk.applicants.")
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))


def _action(code: Sql, actions: Sequence[Any]) -> Sql:
    """Labels of one type keep it, as they do in a table that `predict` writes."""
    alike = len(set(map(type, actions))) == 1 and not isinstance(actions[0], str)
    labels = [exp.convert(action) if alike else string(spell(action)) for action in actions]
    return exp.Case(this=code, ifs=[exp.If(this=whole(place), true=one) for place, one in enumerate(labels)])
