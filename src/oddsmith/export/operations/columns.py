"""From a table's cells to features. A row whose cell cannot be read is refused, and never guessed at."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.calibrators.source import LARGEST
from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.export.backend import Backend, TextValues, Values, indicator, where
from oddsmith.export.operations import times
from oddsmith.export.operations.lowering import lower, unknown
from oddsmith.export.operations.spellings import in_each_case, spellings_of, words_for_nothing
from oddsmith.scoring import Encode
from oddsmith.tables import cells
from oddsmith.tables.cells import Notation
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import (
    Category,
    Date,
    Duration,
    Interval,
    Number,
    Quantity,
    TimeOfDay,
    Truth,
)

_DIGITS = "0123456789"
_NOTHING, _UNKNOWN = -1, -2  # in place of a word's level


class FeatureValues(NamedTuple):
    """As `Features`."""

    numbers: Values
    codes: Values


def require_plain_columns(encoder: Encoder) -> None:
    if encoder.texts:
        names = [column.name for column in encoder.texts]
        raise InputError(
            f"An export cannot split free text into words, as the model does with {listing(names)}. "
            "Fit again with --drop for those columns, or score with oddsmith predict."
        )
    if encoder.sparse:
        raise InputError(
            "An export reads named columns, and the model was fitted on a sparse matrix. "
            "Fit it on a table, or score with oddsmith predict."
        )


@lower.register
def _encode(operation: Encode, backend: Backend) -> FeatureValues:
    require_plain_columns(encoder := operation.encoder)
    notation = Notation(".", missing=frozenset(encoder.missing))
    numbers, codes = [], []
    for column in encoder.columns:
        if isinstance(column, Category):
            codes.append(_category(backend, column, notation))
        elif isinstance(column, Quantity):
            number, *own = _quantity(backend, column, notation)
            numbers.append(number)
            if encoder.decimal == "," and isinstance(column, Number):
                _refuse_points_in_text(backend, column)
            codes += own
        else:
            raise unknown(column)
    return FeatureValues(backend.join(numbers), backend.join(codes))


def required_numbers(backend: Backend, columns: Sequence[str], low: float, high: float) -> Values:
    """A row is refused unless it has numbers in this range. Later steps are given finite ones regardless."""
    numbers = backend.join([backend.number_cell(one) or backend.number(backend.cell(one)) for one in columns])
    faults = indicator(numbers.is_empty())
    for limit, is_past in ((low, numbers.__lt__), (high, numbers.__gt__)):
        if math.isfinite(limit):
            faults += indicator(is_past(limit))
    backend.refuse(faults.max() > 0)
    return numbers.or_else(0).clip(max(low, -LARGEST), min(high, LARGEST))


def _category(backend: Backend, column: Category, notation: Notation) -> Values:
    spellings = spellings_of([*column.levels, *sorted(notation.missing)]) + words_for_nothing(cells.MISSING)
    codes = {text: column.code_of(text, notation) for text in spellings}
    for digit, word in (("1", "true"), ("0", "false")):  # SQLite has no booleans
        if codes.get(digit, column.other) == column.other:
            codes[digit] = column.code_of(word, notation)
    listed = {text: code for text, code in codes.items() if code != column.other}
    return backend.look_up_text(backend.cell(column.name), listed, column.other, not column.exact)


def _quantity(backend: Backend, column: Quantity, notation: Notation) -> Sequence[Values]:
    """As `Quantity.read`: its number, and then the codes of its categories."""
    if isinstance(column, Interval):
        days, *codes = _quantity(backend, column.date, notation)
        days -= _quantity(backend, column.since, notation)[0]
        return where(codes[-1] > 0, column.special.stand_in, days) if column.special else days, *codes
    number, level = _number_and_level(backend, column, notation)
    for missing in notation.missing_numbers:
        number = where(number.equals(missing), math.nan, number)
    if (special := column.special) is None:
        return number, *_cycles(column, number)
    level = level or backend.zeros(1)
    for place, code in enumerate(special.codes, start=1):
        level, number = where(number.equals(code), place, level), where(number.equals(code), math.nan, number)
    codes = [*_cycles(column, number), level][: len(column.categories)]
    return where(number.is_empty() & (level > 0), special.stand_in, number), *codes


def _number_and_level(backend: Backend, column: Quantity, notation: Notation) -> tuple[Values, Values | None]:
    """The level is that of a word or a limit, in a column that takes them."""
    special = column.special
    takes_text = special is not None and bool(special.labels or special.limits or special.pooled)
    if isinstance(column, Number) and not takes_text and (typed := backend.number_cell(column.name)):
        return typed, None
    text = backend.cell(column.name)
    number, words = _value(backend, column, text), _words(column, notation)
    word = backend.look_up_text(text, words, _UNKNOWN, True)
    if special and special.pooled:
        rare = len(special.codes) + len(special.labels) + 1
        word = where(word.equals(_UNKNOWN), where(backend.contains(text, _DIGITS), _UNKNOWN, rare), word)
    level = where(number.is_empty(), word.at_least(0), 0) if takes_text else None
    if level and special and special.limits:
        number, level = _with_limits(backend, column, notation, number, level)
    backend.refuse(number.is_empty() & word.equals(_UNKNOWN))
    return number, level


def _refuse_points_in_text(backend: Backend, column: Number) -> None:
    """Where the training table had a decimal comma, the text 1.234 may well be a thousand and more."""
    if (is_text := backend.stored_as_text(column.name)) is not None:
        text = backend.cell(column.name)
        backend.refuse(is_text & backend.contains(text, ".") & backend.contains(text, _DIGITS))


def _value(backend: Backend, column: Quantity, text: TextValues) -> Values:
    match column:
        case Number():
            return backend.number(text)
        case Truth():
            truths = {word: cells.TRUTH[word.lower()] for word in in_each_case(cells.TRUTH)}
            return backend.look_up_text(text, truths, math.nan, True).or_else(backend.number(text))
        case Date():
            return times.days_since_1970(backend, text, column)
        case TimeOfDay():
            return times.hours_since_midnight(backend, text)
        case Duration():
            return times.days_long(backend, text)
    raise unknown(column)


def _labels(column: Quantity) -> list[tuple[int, str]]:
    return list(enumerate(column.special.labels, 1 + len(column.special.codes))) if column.special else []


def _words(column: Quantity, notation: Notation) -> dict[str, float]:
    """The level of each word that the column knows."""
    words: dict[str, float] = dict.fromkeys(words_for_nothing(cells.NO_VALUE | notation.missing), _NOTHING)
    for level, label in _labels(column):
        if math.isnan(column.label_of(label, notation)[1]):
            key = cells.label_key(label)
            words |= {text: level for text in spellings_of([label]) if cells.label_key(text) == key}
    return words


def _with_limits(
    backend: Backend, column: Quantity, notation: Notation, number: Values, level: Values
) -> tuple[Values, Values]:
    """A cell such as "<1" or "20+" has its number, and a level too if it is among the labels."""
    text = backend.cell(column.name)
    for form in ("<{}", ">{}", "<={}", ">={}", "≤{}", "≥{}", "{}+"):
        before, after = backend.partition(text, form.format(""))
        limit = where(number.is_empty(), backend.number(after if form.endswith("}") else before), math.nan)
        for own, label in _labels(column):
            value = column.label_of(label, notation)[1]
            if (
                math.isfinite(value)
                and column.label_of(form.format(column.shown(value)), notation)[0] == label
            ):
                level = where(limit.equals(value), own, level)
        number = number.or_else(limit)
    return number, level


def _cycles(column: Quantity, number: Values) -> list[Values]:
    days = number / 24 if isinstance(column, TimeOfDay) else number
    return [
        number.backend.look_up(times.place_in(cycle, days), np.arange(-1, len(codes) - 1), rows[:, None])
        for cycle, codes in column.cycle_codes.items()
        for rows in [np.roll(codes, 1).astype(float)]  # the last code is that of an empty cell
    ]
