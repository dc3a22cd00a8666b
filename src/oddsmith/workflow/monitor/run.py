"""Run a monitor: read the rows, add them to the history, and sum it up."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import msgspec
import numpy as np

from oddsmith.data.alignment import align
from oddsmith.data.inputs import classes_named_in, column_names
from oddsmith.data.labels import as_array, listing, places
from oddsmith.data.subgroups import named_columns
from oddsmith.errors import InputError, note, noting
from oddsmith.files import FilePath, check_outputs
from oddsmith.monitoring.baseline import MOST_INPUTS, MOST_ROWS, Baseline, Binning, learn_baseline
from oddsmith.monitoring.history import Delivery, OutOfOrder, Recorder
from oddsmith.tables.cells import label_key, spell
from oddsmith.tables.cost_file import read_costs
from oddsmith.tables.dates import is_date
from oddsmith.tables.options import ReadOptions, listed
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.workflow.columns import crossings
from oddsmith.workflow.drift import drift_test
from oddsmith.workflow.model import Model
from oddsmith.workflow.monitor.repair import recent_rows, repair_of, write_rows
from oddsmith.workflow.monitor.result import Monitoring
from oddsmith.workflow.monitor.rows import RowReader, Unsorted, Watched
from oddsmith.workflow.monitor.state import State, Subject, digest_of, locked, read_state, write_state
from oddsmith.workflow.monitor.summary import Summariser, shown_time
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.predict import Servable
from oddsmith.workflow.using import keywords_from, open_model

FEWEST_BASELINE_ROWS = 100

_HEAD_CELLS = 10_000
_COLUMNS = ("y", "prob", "time", "groups", "by", "cost_miss", "cost_false_alarm")


def monitor(
    *,
    data: Any = None,
    using: Any = None,
    y: Any = None,
    prob: Any = None,
    positive: Any = None,
    classes: Any = None,
    time: Any = None,
    by: Any = None,
    groups: Any = None,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    threshold: float | None = None,
    baseline: Any = None,
    state: FilePath | None = None,
    recent: FilePath | None = None,
    memory: str | int | None = None,
    reading: ReadOptions | None = None,
) -> Monitoring:
    """Watch a deployed model for drift in its inputs, and for outcomes that refute its probabilities.

    However often it is run on a growing history, the chance that it ever raises a false alarm is at most 5%.

    Parameters
    ----------
    data : path, frame or dict, optional
        The rows that were scored. The other keywords then name its columns, and otherwise give their values.
    using : Model, Calibration or path, optional
        Scores `data`, and brings its classes, costs and baseline.
    y : str or array, optional
        The outcomes, by default the model's own column of them if `data` has it. One that is not known yet
        is empty, and its whole period then waits.
    prob : str, list of str or array, optional
        In place of `using`, any model's probability of the positive class, or one for each of `classes`.
    positive : label, optional
        The outcome that `prob` is of. It is needed unless the labels are 0 and 1, -1 and +1, or booleans.
    classes : list, optional
        The class of each column of `prob`. By default they are 0, 1, 2 and so on.
    time : str or array, optional
        When each row was scored, as a date or a number. Without it the rows must be in that order.
    by : str, list of str, frame or dict, optional
        Columns whose subgroups each get an alarm too. "sex:region" crosses two.
    groups : str or array, optional
        What a row belongs to, such as a person. The alarm uses only the first row of each in a run.
    cost_miss, cost_false_alarm : float, str or array, optional
        The costs of the two errors. One that is not given is the model's, or else 1.
    costs : path, frame or mapping, optional
        In their place, a matrix of true classes by actions.
    threshold : float, optional
        The probability from which rows are flagged, if the costs do not decide.
    baseline : path, frame or dict, optional
        Rows to compare the inputs with, in place of the model's training rows. The state remembers them.
    state : path, optional
        A file that carries the history from one run to the next. It is made if it does not exist.
    recent : path, optional
        Where to write, after an alarm, the rows to repair with: those judged since the change began.
    memory : str or int, optional
        A budget such as "2GB". A file past it must be in time order already.
    reading : ReadOptions, optional
        How to read a file, where that cannot be told from the file.

    Returns
    -------
    Monitoring
        Its `alarm` is a row's number or None, and `drifted` names the inputs whose change matters.

    Examples
    --------
    >>> import numpy as np, oddsmith
    >>> y = np.append(np.arange(1000) % 10 == 0, np.arange(1000) % 4 == 0)  # from 10% to 25%
    >>> watch = oddsmith.monitor(y=y, prob=np.full(2000, 0.1))
    >>> watch.change.began, 1000 < watch.alarm < 1300
    (1001, True)
    >>> oddsmith.monitor(y=y[:1000], prob=np.full(1000, 0.1)).alarm is None
    True
    """
    given = dict(locals())
    if (using is None) == (prob is None):
        raise InputError("Give either a saved model with using (--using), or predictions with prob (--prob).")
    if using is not None and data is None:
        raise InputError("using needs rows to score. Give them as data.")
    check_outputs(
        [state, recent], [one for one in (data, using, baseline) if isinstance(one, str | PathLike)]
    )
    model = None if using is None else open_model(using)
    given |= _as_table(given) if data is None else {}
    notes: list[str] = []
    with noting(notes.append), locked(state):
        source = Source.of(given["data"], reading, model.inputs if model else [], memory)
        head = _first_rows(source, model)
        watched = _watched(model, head, given)
        subject = _subject(watched, with_digest=state is not None)
        own = None if baseline is None else _baseline_from(model, baseline, reading, memory)
        record = partial(_recorded, source, head, watched, own)
        try:
            saved, reader, delivery = record(read_state(state, subject), sort=False)
        except Unsorted:
            if not (source.fits() or _rows_fit(source)):
                raise
            note("The rows were put in time order, and their numbers here count in that order.")
            saved, reader, delivery = record(read_state(state, subject), sort=True)
        found, repair = Summariser(saved, watched).monitoring(), None
        if found.change is not None:
            usable = recent_rows(delivery, found.change.began)
            if recent is not None and usable.any():
                write_rows(recent, reader, usable)
            repair = repair_of(watched, given, usable)
        if state is not None:
            write_state(state, saved)
    periods = [saved.history.drift.get(segment.period) for segment in delivery.segments]
    drifts = any(change.matters for period in filter(None, periods) for change in period.changes)
    problem = drifts or found.alarm is not None
    return replace(found, problem=problem, repeated=delivery.repeated, repair=repair, notes=notes)


def _recorded(
    source: Source, head: Table, watched: Watched, baseline: Baseline | None, state: State, *, sort: bool
) -> tuple[State, RowReader, Delivery]:
    """The state with the source's rows added."""
    history, model = state.history, watched.model
    if baseline is not None and baseline != state.baseline:
        state.baseline, history.counts = baseline, None
    binning = _binning(model, state.baseline)
    reader = RowReader(source, watched, state.subgroups, binning, sort)
    dated = watched.time is not None and _holds_dates(head, watched.time)
    if history.segments and dated != history.dated:
        raise InputError(
            f"{watched.time!r} holds {'dates' if dated else 'numbers'} in {source.name}, and did not in the "
            "earlier runs. Write it as it was written then."
        )
    history.dated = dated
    test = drift_test(model, binning, watched.policy, head) if binning and isinstance(model, Model) else None
    recorder = Recorder(history, lambda: state.subgroups.shares(list(watched.crossings)), test)
    try:
        delivery = recorder.record(reader.batches)
    except OutOfOrder as error:
        start, last = (shown_time(time, dated=dated) for time in error.args)
        raise InputError(
            f"The periods are out of order: {source.name} has new or changed rows from {start}, and the "
            f"state is already at {last}. Give only later rows, or all of them with a new --state."
        ) from error
    if delivery.revised:
        note(f"Outcomes have changed among {delivery.revised:,} rows that were judged. The first ones stand.")
    return state, reader, delivery


def _first_rows(source: Source, model: Servable | None) -> Table:
    few = replace(source, options=replace(source.options, batch_cells=_HEAD_CELLS))
    if (head := next(filter(len, few.batches()), None)) is None:
        raise InputError(f"There are no rows in {source.name}. Check the export that made it.")
    return head if model is None else model.named(head)


def _holds_dates(table: Table, column: str) -> bool:
    return is_date(table.take(np.arange(1)).texts(column)[0])


def _rows_fit(source: Source) -> bool:
    """By counting them, since a file's size alone cannot show it."""
    most, rows = source.capacity(), 0
    return all((rows := rows + len(table)) <= most for table in source.batches())


def _binning(model: Servable | None, baseline: Baseline | None) -> Binning | None:
    if not isinstance(model, Model):
        return None
    encoder = model.record.encoder
    binning = model.binning if baseline is None else Binning(baseline, encoder)
    if len(encoder.numbers) + len(encoder.categories) > MOST_INPUTS:
        note(f"Inputs are not compared with training, as the model has more than {MOST_INPUTS:,}.")
    elif binning is None and (encoder.numbers or encoder.categories):
        note(
            "This model's file has no baseline, so its inputs are not compared with training. "
            "Fit it again, or give its training rows with baseline (--baseline)."
        )
    elif encoder.texts or encoder.sparse:
        words = listing([one.name for one in encoder.texts]) or "sparse features"
        note(f"Not compared with training: {words}.")
    return binning


def _baseline_from(model: Servable | None, rows: Any, reading: Any, memory: Any) -> Baseline | None:
    if not isinstance(model, Model):
        raise InputError("baseline (--baseline) is of a model's inputs. Give a model with using (--using).")
    source = Source.of(rows, reading, model.inputs, memory)
    total = sum(map(len, source.batches()))
    if total < FEWEST_BASELINE_ROWS:
        raise InputError(f"A baseline needs {FEWEST_BASELINE_ROWS} rows, and {source.name} has {total}.")
    random, encoder = np.random.default_rng(0), model.record.encoder
    parts = [
        encoder.encode(table)[random.random(len(table)) < MOST_ROWS / total] for table in source.batches()
    ]
    numbers, codes = (np.concatenate([getattr(one, name) for one in parts]) for name in ("numbers", "codes"))
    return learn_baseline(encoder, replace(parts[0], numbers=numbers, codes=codes, sparse=None))


def _watched(model: Servable | None, table: Table, given: Mapping[str, Any]) -> Watched:
    for key in _COLUMNS:
        names = given[key] if isinstance(given[key], list | tuple) else [given[key]]
        if not all(
            isinstance(name, str | None) or (key.startswith("cost") and np.isscalar(name)) for name in names
        ):
            raise InputError(f"With data, {key} must name one of its columns. Put the values in the table.")
    positive, named = given["positive"], given["classes"]
    if model is not None:
        keywords_from(model, {"positive": positive, "classes": named}, ())  # which refuses any that clash
        prob, classes, policy = list[str](), list(model.classes), model.policy
    else:
        prob, classes = _predictions(table.select(given["prob"]), positive, named)
        policy = Policy([1 / len(classes)] * len(classes))
    matrix = read_costs(given["costs"], given["reading"])
    policy = policy.deciding_by(
        classes, given["threshold"], given["cost_miss"], given["cost_false_alarm"], matrix
    )
    target, time, group = (given[key] and table.find(given[key]) for key in ("y", "time", "groups"))
    if target is None and isinstance(model, Model):
        with suppress(InputError):  # a table may have no outcomes yet
            target = table.find(model.record.target)
    known = model is not None or named is not None or len(prob) > 1
    by = crossings(table, given["by"])
    return Watched(model, prob, classes, known, positive, policy, target, time, group, by)


def _predictions(columns: list[str], positive: Any, named: Any) -> tuple[list[str], list[Any]]:
    """The columns and their classes, with the positive one of two last."""
    if named is None and len(columns) == 1:
        return columns, [0, 1] if positive is None else [f"not {spell(positive)}", positive]
    given = range(len(columns)) if named is None else listed(named) if isinstance(named, str) else named
    classes: list[Any] = list(given)
    if len(set(classes)) != len(classes) or len(classes) != max(len(columns), 2):
        raise InputError(
            f"classes must name the class of each of {listing(columns)}, not {listing(classes)}."
        )
    if len(columns) > 1 and (order := classes_named_in(columns, classes)):
        columns = [columns[order.index(label)] for label in classes]
    if len(classes) == 2 and places([positive], classes) == [0]:
        columns, classes = columns[::-1], classes[::-1]
    if positive is not None and (len(classes) > 2 or places([positive], classes) != [1]):
        raise InputError(
            f"The classes are {listing(classes)}. To watch {positive!r} against the rest, give only its own "
            "column as prob (--prob), and leave out classes."
        )
    return columns, classes


def _subject(watched: Watched, *, with_digest: bool) -> Subject:
    model, policy = watched.model, watched.policy
    if model is None:
        name = ",".join(map(label_key, watched.prob))
    else:
        name = digest_of(model) if with_digest else ""
    stated = {key: getattr(policy, key) for key in ("cost_miss", "cost_false_alarm", "costs", "threshold")}
    costs = msgspec.json.encode({key: value for key, value in stated.items() if value is not None}).decode()
    classes = [label_key(spell(label)) for label in watched.classes]
    return Subject(name, classes, costs, watched.time and label_key(watched.time), list(watched.crossings))


def _as_table(given: Mapping[str, Any]) -> dict[str, Any]:
    """Columns that were given as values, as one table; and the keywords that name them in it."""
    if named := next((key for key in _COLUMNS if isinstance(given[key], str)), None):
        raise InputError(f"{named} is the text {given[named]!r}. Give its values, or the table as data.")
    columns = {key: given[key] for key in _COLUMNS if given[key] is not None and not np.isscalar(given[key])}
    columns = align(**columns | {"by": named_columns(given["by"])})
    by, prob = columns.pop("by"), columns.pop("prob")
    if np.ndim(prob) == 2:
        headers = column_names(prob) or range(np.shape(prob)[1])
        outputs = {f"prob_{header}": one for header, one in zip(headers, as_array(prob).T, strict=True)}
    else:
        outputs = {"prob": prob}
    own = {key: f"({key})" if key in by else key for key in columns}
    data = {own[key]: values for key, values in columns.items()} | by | outputs
    return {"data": data, "prob": list(outputs), "by": list(by), **own}
