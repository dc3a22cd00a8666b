"""The decisions that `predict` wrote beside its probabilities, which an audit of that file judges."""

import re
from typing import Any

from oddsmith.data.labels import listing
from oddsmith.tables.cells import label_key
from oddsmith.tables.table import Table
from oddsmith.workflow.columns import noted

_PROBABILITY = re.compile(r"((?:new_)*)probability(?:_.+)?")  # a file that is scored again gets a prefix


def with_recorded_decisions(table: Table, given: dict[str, Any]) -> dict[str, Any]:
    """`given`, naming that column as `decision` unless it already says how the rows are decided."""
    if isinstance(asked := given.get("decision"), str) and asked.lower() == "none" and not table.has(asked):
        return {key: value for key, value in given.items() if key != "decision"}
    if given.keys() & {"decision", "threshold", "capacity"} or not isinstance(given.get("prob"), str | list):
        return given
    written = _PROBABILITY.fullmatch(next(iter(table.select(given["prob"])), ""))
    name = f"{written[1] if written else ''}decision"
    if not table.has(name) or not isinstance(given["y"], str) or table.find(name) in table.select(given["y"]):
        return given
    if not written:
        return noted(given, f"The column {name!r} was not judged. To judge it, name it with --decision.")
    outcomes = {label_key(label) for column in table.select(given["y"]) for label in table.levels(column)[0]}
    known = {"", *outcomes, *(label_key(f"not {label}") for label in outcomes)}
    others = [action for action in table.levels(name)[0] if label_key(action) not in known]
    if others and "costs" not in given:
        return noted(given, f"The column {name!r} was not judged: {listing(others, 3)} need costs (--costs).")
    return noted(given | {"decision": name}, f"The decisions are those in the column {name!r}.")
