"""Checks on the numbers that come with outcomes: weights, probabilities, logits and scores."""

import sys
from collections.abc import Iterable, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, is_sparse, is_tensor
from oddsmith.data.alignment import align
from oddsmith.data.labels import (
    Labels,
    as_array,
    column,
    encode,
    factorize,
    first_row,
    is_missing,
    listing,
    places,
)
from oddsmith.design.chunks import computed_together
from oddsmith.errors import InputError

SUM_TOLERANCE = 1e-3  # how far a row of probabilities may be from summing to one, as files round them


def matched(**columns: Any) -> dict[str, Any]:
    """A user's columns in memory and in one order of rows. A column may be a mapping of further columns.

    Dask's are computed together, since a shuffle gives its rows in another order each time that it runs.
    """
    flat = {place: one for name, values in columns.items() for place, one in _flat(name, values).items()}
    ready = computed_together(flat)

    def in_memory(name: str, values: Any) -> Any:
        own = [ready[place] for place in _flat(name, values)]
        return dict(zip(values, own, strict=True)) if _is_mapping(values) else own[0]

    return align(**{name: in_memory(name, values) for name, values in columns.items()})


def _flat(name: str, values: Any) -> dict[str, Any]:
    return {f"{name}[{key!r}]": one for key, one in values.items()} if _is_mapping(values) else {name: values}


def _is_mapping(values: Any) -> bool:
    return isinstance(values, Mapping) and not is_sparse(values)


def as_numbers(values: Any, *, name: str, finite: bool = True, narrow: bool = False) -> Floats:
    """A vector or matrix of float64 with nothing missing. With `narrow`, float32 is left as it is."""
    try:
        array = as_array(values)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Give each the same columns.") from error
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must have a value, or a list of values, for each row.")
    if array.dtype.kind not in "biuf":
        array = _parsed(array, name)
    elif not (narrow and array.dtype == np.float32):
        array = array.astype(np.float64, copy=False)
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        if np.isnan(array).any():
            row = _row(np.isnan(array))
            raise InputError(f"{name} is missing in row {row}. Fill it in or drop such rows.")
        if finite:
            raise InputError(f"{name} is infinite in row {_row(np.isinf(array))}. Correct or drop such rows.")
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def as_vector(values: Any, rows: int, *, name: str, finite: bool = True) -> Floats:
    """One number for each of `rows` rows."""
    vector = as_numbers(column(values, name=name), name=name, finite=finite)
    check_length(vector, rows, name=name)
    return vector


def check_length(values: Sized, rows: int, *, name: str) -> None:
    if len(values) != rows:
        raise InputError(
            f"{name} has {len(values):,} rows where {rows:,} were expected: the lengths differ from "
            f"row {min(len(values), rows) + 1} on. Pass columns of the same table."
        )


def check_amounts(values: Any, rows: int, *, name: str) -> Floats:
    """One finite number a row, none negative: weights, costs or counts."""
    amounts = as_vector(values, rows, name=name)
    if rows and amounts.min() < 0:
        row = first_row(amounts < 0)
        raise InputError(f"{name} is negative in row {row} ({amounts[row - 1]:g}). It must be zero or more.")
    return amounts


def check_weight(weight: Any, rows: int, *, name: str = "weight") -> Floats | None:
    if weight is None:
        return None
    checked = check_amounts(weight, rows, name=name)
    if not checked.any():
        raise InputError(f"{name} is zero in every row, so there is nothing to count. Check that column.")
    return checked


def check_weights(weight: Any, count: Any, rows: int) -> tuple[Floats | None, Floats | None]:
    """Weights, scaled by a power of two so that their squares cannot overflow, and whole-number counts."""
    weight, count = check_weight(weight, rows), check_weight(count, rows, name="count")
    if count is not None and (broken := (count % 1 != 0) | (count > 2**53)).any():
        row = first_row(broken)
        raise InputError(f"count is {count[row - 1]:g} in row {row}. Count whole rows, or pass it as weight.")
    if weight is not None and count is not None:
        check_weight(weight * (count > 0), rows)
    return None if weight is None else np.ldexp(weight, 1 - np.frexp(weight.max())[1]), count


def check_keys(values: Any, rows: int, *, name: str) -> Any:
    """Numbers or dates that sort as the values do, which is all that matters of a group or a time."""
    if values is None:
        return None
    keys = column(values, name=name)
    check_length(keys, rows, name=name)
    if keys.dtype.kind in "biufmM":
        missing = keys != keys
    else:
        keys, seen = factorize(keys, name=name)
        missing = keys == (len(seen) - 1 if seen[-1] is None else -1)
    if missing.any():
        raise InputError(f"{name} is missing in row {first_row(missing)}. Fill it in or drop such rows.")
    return keys


def check_probabilities(prob: Any, *, name: str = "prob", narrow: bool = False, above: int = 0) -> Floats:
    """A vector within [0, 1], or a matrix of such whose rows sum to one. `above` rows came before these."""
    array = as_numbers(prob, name=name, narrow=narrow)
    if array.size and (array.min() < 0 or array.max() > 1):
        outside = (array < 0) | (array > 1)
        raise InputError(
            f"{name} is {array[outside][0]:.10g} in row {above + _row(outside)}, outside [0, 1]. "
            "Divide percentages by 100, and pass logits as logits (--logits)."
        )
    if array.ndim == 2:
        sums = array.sum(axis=1, dtype=np.float64)
        if (off := np.abs(sums - 1) > max(SUM_TOLERANCE + 1e-12, _rounding(prob))).any():
            row = first_row(off)
            raise InputError(
                f"{name} sums to {sums[row - 1]:.6g} in row {above + row}, not to 1. "
                "Give one column for every class, and pass logits as logits (--logits)."
            )
    return array


def _rounding(values: Any) -> float:
    """The relative precision of a tensor. In bfloat16 it is coarser than any file's."""
    if is_tensor(values) and values.is_floating_point():
        return sys.modules["torch"].finfo(values.dtype).eps
    return 0.0


def check_logits(logits: Any, *, name: str = "logits", above: int = 0) -> Floats:
    """Log-odds, or a matrix of class logits. Infinities may stand for probabilities of 0 and 1."""
    array = as_numbers(logits, name=name, finite=False)
    if array.ndim == 2 and (undefined := ~np.isfinite(array.max(axis=1))).any():
        raise InputError(
            f"{name} is infinite in row {above + first_row(undefined)}. Correct or drop such rows."
        )
    return array


def log_odds_of(logits: Floats, column: int) -> Floats:
    """One class's log-odds against all the others."""
    return logits[:, column] - np.logaddexp.reduce(np.delete(logits, column, axis=1), axis=1)


def column_names(values: Any) -> list[str] | None:
    """The headers of a pandas, Polars or Arrow frame."""
    names = getattr(values, "column_names", getattr(values, "columns", None))
    return None if names is None else [str(name) for name in names]


def match_columns(
    y: Any,
    values: Floats,
    *,
    positive: Any = None,
    classes: Iterable[Any] | None = None,
    headers: list[str] | None = None,
    name: str = "y",
    allow_missing: bool = False,
) -> tuple[Labels, list[int] | None]:
    """The labels of `y`, and for a matrix of `values` the class that each column speaks of.

    The columns' order is `classes`; or the headers, where each is a label or ends in `_label`; or 0, 1, 2...
    The list gives, for each of the labels' classes, its column (class 0 is left out if it pools several).
    """
    y = from_one_hot(y, classes, name=name)
    coded = partial(encode, y, name=name, allow_missing=allow_missing)
    if values.ndim == 1:
        labels = coded(positive=positive, classes=classes)
        if positive is None and classes is not None and labels.binary:
            # The order of the classes says nothing of which one a single column speaks of.
            positive = encode(labels.classes, name=name).positive
            labels = coded(positive=positive, classes=labels.classes)
        check_length(values, len(labels.codes), name="The prediction")
        if not labels.binary:
            raise InputError(
                f"{name} has {len(labels.classes)} classes ({listing(labels.classes)}) but one column of "
                "predictions. Name its class with positive (--positive), or give a column for each class."
            )
        return labels, None
    order = list(classes) if classes is not None else _column_order(y, values.shape[1], headers, name)
    if len(order) != values.shape[1]:
        raise InputError(
            f"There are {values.shape[1]} columns of predictions, {len(order)} classes ({listing(order)}). "
            "List one class for each column, in the columns' order."
        )
    if positive is None and len(order) == 2 and places((1, 0), order) in ([0, 1], [0, None]):
        positive = order[0]  # 1 and True are positive whichever column they have
    labels = coded(positive=positive, classes=order)
    check_length(values, len(labels.codes), name="The prediction")
    return labels, [place for place in places(labels.classes, order) if place is not None]


def from_one_hot(y: Any, classes: Iterable[Any] | None = None, *, name: str = "y") -> Any:
    """Outcomes with a column of 0s and 1s for each class as one column of labels, and any others as they are.

    A column's label is its header after any shared `prefix_`, or else is in `classes`, or else is its number.
    A row with no 1 has no outcome.
    """
    first = y[0] if isinstance(y, list | tuple) and y else None
    shape: Any = getattr(y, "shape", (0, len(first)) if isinstance(first, list | tuple | np.ndarray) else ())
    if len(shape) != 2 or shape[1] < 2:
        return y
    marks = as_numbers(y, name=name)
    if (wrong := ((marks != 0) & (marks != 1)).any(axis=1) | (marks.sum(axis=1) > 1)).any():
        raise InputError(
            f"{name} has {shape[1]} columns, but row {first_row(wrong)} is not a single 1 among 0s. "
            "Pass one column of outcomes."
        )
    labels: list[Any] = list(range(shape[1]))
    if (headers := column_names(y)) and headers != list(map(str, labels)):
        labels = [header[_prefix_lengths(headers)[-1] :] for header in headers]
        labels = list(map(int, labels)) if all(map(str.isdecimal, labels)) else labels
    elif classes is not None and len(named := list(classes)) == shape[1]:
        labels = named
    return np.ma.masked_where(~marks.any(axis=1), np.array(labels)[marks.argmax(axis=1)])


def _column_order(y: Any, width: int, headers: list[str] | None, name: str) -> list[Any]:
    seen = [label for label in factorize(y, name=name)[1] if label is not None]
    if headers and (named := classes_named_in(headers, seen)):
        return named
    if width == 2 and (set(seen) <= {-1, 1} or set(seen) <= {0, 1}):
        return list(encode(seen).classes)
    counted_from_one = len(seen) == width and 0 not in seen
    if all(isinstance(label, int) for label in seen) and not counted_from_one:
        return list(range(width))
    raise InputError(
        f"Which column is which class? The labels of {name} are {listing(seen)}. "
        "List them in the columns' order with classes (--classes)."
    )


def classes_named_in(headers: list[str], seen: list[Any]) -> list[Any] | None:
    """Each header's label, if what follows the headers' shared `prefix_` names every label seen."""
    for start in _prefix_lengths(headers):
        order: list[Any] = [header[start:] for header in headers]
        found = places(seen, order)
        if None not in found:
            spelling = dict(zip(found, seen, strict=True))
            return [spelling.get(place, label) for place, label in enumerate(order)]
    return None


def _prefix_lengths(headers: list[str]) -> list[int]:
    starts = [0] + [i + 1 for i, letter in enumerate(headers[0]) if letter in "_. "]
    return [start for start in starts if len({header[:start] for header in headers}) == 1]


def _row(bad: Any) -> int:
    return first_row(bad if bad.ndim == 1 else bad.any(axis=1))


def _parsed(array: Any, name: str) -> Floats:
    def number(cell: Any, index: int) -> float:
        try:
            return np.nan if is_missing(cell) else float(cell)
        except (TypeError, ValueError, OverflowError):
            row = np.unravel_index(index, array.shape)[0] + 1
            raise InputError(f"{name} is {str(cell)[:40]!r} in row {row}, which is not a number.") from None

    cells = (number(cell, index) for index, cell in enumerate(array.ravel().tolist()))
    return np.fromiter(cells, np.float64, array.size).reshape(array.shape)
