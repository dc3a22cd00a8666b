"""A user's outcomes as integer codes and class names, without guessing which class is positive.

Errors count rows from 1, as a person reading a table does.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Ints, is_polars, is_tensor, to_numpy
from oddsmith.errors import InputError

MAX_CLASSES = 10_000
MISSING = -1  # the code of a row with no outcome, where such rows are allowed

_SELF_EVIDENT: tuple[tuple[Any, Any], ...] = ((0, 1), (-1, 1))
_TRUTH = {"true": 1, "yes": 1, "false": 0, "no": 0}


@dataclass(frozen=True)
class Labels:
    """Row i belongs to `classes[codes[i]]`. Of two classes, the positive one has code 1."""

    codes: Ints
    classes: tuple[Any, ...]
    rest: tuple[Any, ...] = ()  # the labels pooled as class 0 when one of many was named positive

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def positive(self) -> Any:
        return self.classes[1]


def encode(
    y: Any,
    *,
    positive: Any = None,
    classes: Iterable[Any] | None = None,
    name: str = "y",
    allow_missing: bool = False,
) -> Labels:
    """Codes for `y`, in the order of `classes` if given, and otherwise sorted.

    Two classes need `positive` or `classes` unless they are 0/1, -1/+1 or booleans. Naming a positive
    among more means that label against the rest. A single class is accepted: callers decide what it allows.
    """
    codes, seen = factorize(y, name=name)
    if not seen:
        raise InputError(f"{name} has no rows. Check the file or the filter that produced it.")
    if seen[-1] is not None:
        return _encode(codes, seen, positive, classes, name)
    missing = codes == len(seen) - 1
    if not allow_missing:
        raise InputError(
            f"{name} is missing in row {first_row(missing)}. Fill in the outcome or drop such rows."
        )
    if missing.all():
        raise InputError(f"No row has an outcome in {name} yet. Check again when some have.")
    # Each such row repeats the outcome above it for now, so that an error still names the right row.
    above = np.maximum.accumulate(np.where(missing, missing.argmin(), np.arange(len(codes))))
    labels = _encode(codes[above], seen[:-1], positive, classes, name)
    return replace(labels, codes=np.where(missing, MISSING, labels.codes))


def _encode(codes: Ints, seen: list[Any], positive: Any, classes: Iterable[Any] | None, name: str) -> Labels:
    if len(seen) > MAX_CLASSES:
        raise InputError(
            f"{name} has {len(seen):,} different values, and the limit is {MAX_CLASSES:,} classes. "
            "Name the column that holds the outcome."
        )
    if classes is not None:
        order = _distinct(classes)
        codes = _recode(codes, _places(seen, order, codes, name))
        seen = order
    if positive is not None:
        return _against_the_rest(codes, seen, positive, name, closed=classes is not None)
    if classes is not None or len(seen) > 2:
        return Labels(codes, tuple(seen))
    return _self_evident(codes, seen, name)


def factorize(values: Any, *, name: str) -> tuple[Ints, list[Any]]:
    """The sorted distinct values of one column, and each row's place among them. Missing is a last `None`."""
    array = column(values, name=name)
    if array.dtype.kind == "b":
        codes, seen = _factorize_integers(array.view(np.int8))
        return codes, [bool(value) for value in seen]
    if array.dtype.kind == "f" and array.size and np.abs(array).max() < 2**31:
        whole = array.astype(np.int32)
        array = whole if np.array_equal(whole, array) else array
    if array.dtype.kind in "iu":
        return _factorize_integers(array)
    if array.dtype.kind == "f":
        distinct, codes = np.unique(array, return_inverse=True)
        missing = np.isnan(distinct)
        present = distinct[~missing]
        if np.abs(present).max(initial=0) < 2**31 and not (present % 1).any():
            present = present.astype(np.int32)  # one NaN makes floats of a column of whole numbers
        return codes, present.tolist() + [None] * int(missing.any())
    if array.dtype.kind in "mM":
        array = np.where(np.isnat(array), "", array.astype(str))
    return _factorize_objects(array.tolist(), name)


def column(values: Any, *, name: str) -> NDArray[Any]:
    """One value a row, from a list, an array, a series or a frame of one column."""
    if hasattr(values, "to_numpy") and hasattr(values, "dtype") and not is_polars(values):
        values = values.to_numpy()
    # NumPy would turn the missing value in ["a", nan] into the text "nan".
    has_text = isinstance(values, list | tuple) and str in set(map(type, values))
    try:
        array = as_array(values, object if has_text else None)
    except ValueError as error:
        raise InputError(f"{name} must hold one value a row, but its rows differ in length.") from error
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must hold one value a row, but has shape {array.shape}. Pass one column.")
    return array


def as_array(values: Any, dtype: Any = None) -> NDArray[Any]:
    """An array in which whatever the container marked as missing is NaN or None."""
    if is_tensor(values) or is_polars(values):
        return to_numpy(values)
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        gap: Any = np.nan if values.dtype.kind == "f" else None
        return np.where(values.mask, gap, values.data)
    if getattr(values, "null_count", 0) and hasattr(values, "to_pylist"):
        return np.array(values.to_pylist(), object)  # NumPy would read the nulls of a dictionary as a level
    return np.asarray(values, dtype)


def places(labels: Iterable[Any], among: Sequence[Any]) -> list[int | None]:
    """Where each label is in `among`. Text, as an option is, matches the number or truth it spells."""
    exact = {label: place for place, label in enumerate(among)}
    spelt = {_spelt(label): place for place, label in enumerate(among)}
    return [exact.get(label, spelt.get(_spelt(label))) for label in labels]


def first_row(bad: Any) -> int:
    return int(np.argmax(bad)) + 1


def listing(labels: Sequence[Any], most: int = 8) -> str:
    shown = ", ".join(repr(label)[:40] for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def _spelt(label: Any) -> Any:
    if not isinstance(label, str):
        return label
    try:
        return int(label) if label.lstrip("+-").isdecimal() else float(label)
    except ValueError:
        return _TRUTH.get(label.lower(), label)


def _recode(codes: Ints, new: Any) -> Ints:
    table: Ints = np.asarray(new, dtype=np.int8 if max(new, default=0) < 128 else np.int32)
    return codes.astype(table.dtype) if np.array_equal(table, np.arange(len(table))) else table[codes]


def _factorize_integers(array: Ints) -> tuple[Ints, list[Any]]:
    low, high = (int(array.min()), int(array.max())) if array.size else (0, 2**20)
    if high - low >= 2**20 or high >= 2**63:
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, distinct.tolist()
    if high - low <= 1:
        return (array != low).view(np.int8), sorted({low, high})
    offsets = array.astype(np.intp) - low
    present = np.bincount(offsets) > 0
    return _recode(offsets, (np.cumsum(present) - 1).tolist()), (np.flatnonzero(present) + low).tolist()


def is_missing(value: Any) -> bool:
    # pandas' NA refuses to be compared, so it is known by its name.
    return value is None or type(value).__name__ == "NAType" or value != value or value == ""


def _factorize_objects(values: list[Any], name: str) -> tuple[Ints, list[Any]]:
    try:
        distinct = dict.fromkeys(values)
    except TypeError as error:
        raise InputError(f"{name} must hold numbers or text, one value a row.") from error
    present = [value for value in distinct if not is_missing(value)]
    present.sort(key=None if len(set(map(type, present))) == 1 else str)
    place = dict.fromkeys(distinct, len(present)) | {value: i for i, value in enumerate(present)}
    codes = np.fromiter(map(place.__getitem__, values), np.int32, len(values))
    return codes, [_plain(value) for value in present] + [None] * (len(present) < len(distinct))


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _distinct(classes: Iterable[Any]) -> list[Any]:
    order = [_plain(label) for label in classes]
    if isinstance(classes, str) or len(order) < 2 or len(set(order)) < len(order):
        raise InputError(f"classes must list two or more different labels, not {listing(order)}.")
    return order


def _places(seen: list[Any], order: list[Any], codes: Ints, name: str) -> list[int | None]:
    found = places(seen, order)
    if None in found:
        row = first_row(np.array([place is None for place in found])[codes])
        raise InputError(
            f"{name} is {seen[codes[row - 1]]!r} in row {row}, which is not among the classes "
            f"({listing(order)}). Correct the label, or list every class with classes (--classes)."
        )
    return found


def _against_the_rest(codes: Ints, seen: list[Any], positive: Any, name: str, *, closed: bool) -> Labels:
    (place,) = places([positive], seen)
    if place is None:
        misspelt = str(positive).strip().lower() == str(seen[0]).strip().lower()
        if len(seen) > 1 or closed or misspelt:
            raise InputError(
                f"{name} has no label {positive!r}. Spell the positive label as one of {listing(seen)}."
            )
        return Labels(np.zeros(len(codes), np.int8), (seen[0], positive))
    others = seen[:place] + seen[place + 1 :]
    negative = others[0] if len(others) == 1 else f"not {seen[place]}"
    rest = tuple(others) if len(others) > 1 else ()
    return Labels((codes == place).view(np.int8), (negative, seen[place]), rest)


def _self_evident(codes: Ints, seen: list[Any], name: str) -> Labels:
    for pair in _SELF_EVIDENT:
        found = places(seen, pair)
        spoken = any(isinstance(label, str) and label.lower() in ("yes", "no") for label in seen)
        if None not in found and len(set(found)) == len(found) and not spoken:
            named = dict(enumerate((False, True) if isinstance(seen[0], bool) else pair))
            named |= dict(zip(found, seen, strict=True))  # type: ignore[arg-type]
            return Labels(_recode(codes, found), (named[0], named[1]))
    raise InputError(
        f"{name} has the labels {listing(seen)}, and which is positive changes the answer. "
        f"Name it with positive (--positive), such as {seen[np.bincount(codes).argmin()]!r}."
    )
