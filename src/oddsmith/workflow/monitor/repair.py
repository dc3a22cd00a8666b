"""The rows to repair a model with, and the commands that do it."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from oddsmith.arrays import Bools
from oddsmith.files import FilePath, replacing
from oddsmith.monitoring.history import Delivery
from oddsmith.tables.cells import spell
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.writers import Extended, write
from oddsmith.workflow.model import Model
from oddsmith.workflow.monitor.result import Repair
from oddsmith.workflow.monitor.rows import RowReader, Watched

_KEPT_IN_A_REFIT = ("drop", "keep", "categorical", "text", "protected", "rising", "falling", "group")
_SWITCHES = {
    ("header", False): "--no-header",
    ("quotes", False): "--no-quotes",
    ("day_first", True): "--day-first",
    ("day_first", False): "--month-first",
}


def recent_rows(delivery: Delivery, began: int) -> Bools:
    """Which of a file's rows, in time order, are judged and no earlier than the row `began`."""
    return np.concatenate(
        [(np.arange(one.first_row, one.last_row + 1) >= began) & one.judged for one in delivery.segments]
    )


def write_rows(path: FilePath, reader: RowReader, wanted: Bools) -> None:
    def parts() -> Iterator[Extended]:
        start = 0
        for table in reader.tables():
            yield table.take(np.flatnonzero(wanted[start : start + len(table)])), {}
            start += len(table)

    with replacing(path) as scratch:
        write(scratch, parts())


def repair_of(watched: Watched, given: Mapping[str, Any], recent: Bools) -> Repair:
    """`given` has the monitor's own keywords. What was not a file gets a name to save it under."""
    written = given["recent"] is not None and bool(recent.any())
    table = _path(given["recent"] if written else given["data"], "recent.csv")
    model = Path(_path(given["using"], "model.json"))
    common = {"target": watched.target or "OUTCOME"} | _reading(given["reading"], written=written)
    costs = {name: given[name] for name in ("cost_miss", "cost_false_alarm")}
    costs["costs"] = None if given["costs"] is None else _path(given["costs"], "costs.csv")
    if watched.model is None:
        own = {"prob": watched.prob, "positive": given["positive"], "classes": given["classes"]}
        output = Path("calibrator.json")
    else:
        own, output = {"using": str(model)}, model.with_stem(f"{model.stem}-recalibrated")
    own |= {"group": watched.group}
    calibrate = _command("calibrate", table, common | own | costs, output)
    refit = None
    if isinstance(watched.model, Model):
        record, policy = watched.model.record, watched.policy
        fitted = record.provenance.options if record.provenance else {}
        own = {name: fitted.get(name) for name in _KEPT_IN_A_REFIT}
        own |= {"positive": record.classes[1] if len(record.classes) == 2 else None, "time": watched.time}
        costs |= {"cost_miss": policy.cost_miss, "cost_false_alarm": policy.cost_false_alarm}
        costs["costs"] = policy.costs and (costs["costs"] or "costs.csv")
        refit = _command("fit", table, common | own | costs, model.with_stem(f"{model.stem}-refitted"))
    usable = int(recent.sum())
    return Repair(calibrate, refit, usable if written else len(recent), usable)


def _path(given: Any, otherwise: str) -> str:
    return str(given) if isinstance(given, str | Path) else otherwise


def _reading(reading: ReadOptions | None, *, written: bool) -> dict[str, Any]:
    """The options that differ from the usual. A file that we wrote needs only those of its cells."""
    of_cells = ("decimal", "day_first", "missing", "zone", "first_year")
    return {
        one.name: value
        for one in fields(ReadOptions)
        if (value := getattr(reading, one.name, one.default)) != one.default
        and one.name not in ("batch_cells", "keep_empty_rows")
        and (one.name in of_cells or not written)
    }


def _command(name: str, table: str, options: Mapping[str, Any], output: Path) -> str:
    words = ["oddsmith", name, table]
    for option, value in options.items():
        if isinstance(value, bool) and (option, value) in _SWITCHES:
            words.append(_SWITCHES[option, value])
        elif value is not None and np.size(value):
            words += [f"--{option.replace('_', '-')}", ",".join(map(spell, np.ravel(value).tolist()))]
    return shlex.join([*words, "-o", str(output)])
