"""Every kind of column in one form, and what a rough additive model of them leaves unexplained."""

from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.data.twins.names import Meaning, meaning_of

MOST_COLUMNS = 64  # copies agree in nearly every column, so in a wider table these stand for the rest
_WORD_AXES = 16, 96  # with 32, a sixth of edited texts lose their originals, and with 96 a tenth
_SLOTS, _WORD_CELLS = 8191, 20_000_000
_MOST_STEPS, _ROWS_A_STEP = 8, 10
_OUTCOME_CODES = 4
_UNIT = 1000  # of a coordinate, to one standard deviation


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    codes: Ints  # of each row, from 0, in the order of the values
    sizes: Ints  # the rows of each code
    values: Floats | None = None  # of each code, with NaN last, if the column is numbers
    empty: int = -1  # the code of an empty cell
    is_date: bool = False
    declared: Meaning | None = None  # what is known of it, whatever its name

    @classmethod
    def of_numbers(cls, name: str, numbers: Floats, *, is_date: bool = False) -> "Column":
        values, codes, sizes = _distinct(numbers)
        return cls(name, codes, sizes, values, len(values) - 1 if np.isnan(values[-1]) else -1, is_date)

    @classmethod
    def of_categories(cls, name: str, given: Ints, empty: int) -> "Column":
        values, codes, sizes = _distinct(given)
        return cls(name, codes, sizes, empty=int(np.argmax(values == empty)) if empty in values else -1)

    @cached_property
    def meaning(self) -> Meaning:
        return self.declared or meaning_of(self.name)

    @cached_property
    def chance(self) -> float:
        """That two rows drawn at random are equal here."""
        return float(self.sizes @ (self.sizes - 1.0)) / (len(self.codes) * (len(self.codes) - 1))

    @cached_property
    def checksum(self) -> int:
        """An order for columns that depends on neither their places nor their names."""
        return crc32(self.codes[:: 1 + len(self.codes) // 1000].tobytes())

    @cached_property
    def coordinates(self) -> Floats:
        """Axes by codes: standard deviations with the tails cut, or a random point for each level."""
        if self.values is None:
            places = np.random.default_rng(self.checksum).normal(size=(2, len(self.sizes)))
        else:
            filled = len(self.sizes) - (self.empty >= 0)
            ends = np.cumsum(self.sizes[: max(filled, 1)])
            low, middle, high = self.values[np.searchsorted(ends, ends[-1] * np.array([0.01, 0.5, 0.99]))]
            places = np.nan_to_num(np.clip(self.values, low, high) - middle)[None]
        places = places - (places * self.sizes).sum(axis=1, keepdims=True) / len(self.codes)
        spread = np.sqrt((places**2 * self.sizes).sum() / len(self.codes))
        return places / (spread or 1.0)

    def bins(self, count: int) -> Ints:
        """Of each row: its level, or which of `count` equal parts of the numbers it is in."""
        if self.values is None or len(self.sizes) <= count:
            return self.codes
        if self.meaning is Meaning.CATEGORY and not (self.values % 1 > 0).any():
            return self.codes
        bins = ((np.cumsum(self.sizes) - self.sizes / 2) * count / len(self.codes)).astype(np.intp)
        if self.empty >= 0:
            bins[-1] = count
        return bins[self.codes]


def _distinct(cells: Floats | Ints) -> tuple[Floats, Ints, Ints]:
    """As `np.unique`, but small whole numbers are counted, which is several times faster than sorting."""
    low = cells.min()
    if cells.max() - low < len(cells) and np.array_equal(steps := (cells - low).astype(np.intp), cells - low):
        sizes = np.bincount(steps)
        used = np.flatnonzero(sizes)
        return used + float(low), (np.cumsum(sizes > 0) - 1)[steps], sizes[used]
    values, codes, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    return values.astype(np.float64), codes, sizes


def columns_of(features: Features) -> list[Column]:
    """Those that vary, in an order of their own. Of a wide table, the named ones and a sample of the rest."""
    schema, numbers, codes = features.schema, features.numbers, features.codes
    columns = [
        Column.of_numbers(
            schema.numbers[i],
            np.ascontiguousarray(numbers[:, i]),
            is_date=schema.numbers[i] in schema.dates,
        )
        for i in _sampled(numbers, list(schema.numbers))
    ]
    for i in _sampled(codes, list(schema.categories)):
        levels = schema.levels[i]
        empty = levels.index("") if "" in levels else -1
        columns.append(Column.of_categories(schema.categories[i], np.ascontiguousarray(codes[:, i]), empty))
    return sorted((one for one in columns if len(one.sizes) > 1), key=lambda one: (one.checksum, one.name))


def _sampled(cells: Floats | Ints, names: list[str]) -> list[int]:
    if len(names) <= MOST_COLUMNS:
        return list(range(len(names)))
    some = np.ascontiguousarray(cells[:: 1 + len(cells) // 64].T)
    ranks = [
        (meaning_of(name) is Meaning.UNKNOWN, crc32(one.data), name)
        for name, one in zip(names, some, strict=True)
    ]
    return sorted(range(len(names)), key=ranks.__getitem__)[:MOST_COLUMNS]


def cells_of(columns: list[Column]) -> Ints:
    """Rows by columns, for comparing whole rows."""
    return np.array([column.codes for column in columns], np.int32).T


def words_of(features: Features) -> Floats:
    """Axes by rows: each row's direction among the sparse columns, weighted by rarity and projected."""
    rows, names, sparse = len(features), features.schema.sparse, features.sparse
    if sparse is None or not names:
        return np.empty((0, rows))
    from scipy.sparse import csr_array

    slots = np.array([crc32(" ".join(name).encode()) for name in names]) % _SLOTS
    rarity = np.log1p(rows / np.maximum(np.bincount(sparse.indices, minlength=len(names)), 1))
    hashed = csr_array(
        (sparse.data * rarity[sparse.indices], slots[sparse.indices], sparse.indptr), (rows, _SLOTS)
    )
    axes = int(np.clip(_WORD_CELLS // rows, *_WORD_AXES))
    words = (hashed @ (np.random.default_rng(0).random((_SLOTS, axes), np.float32) - 0.5)).T
    return np.rint(words * (4 * _UNIT / np.maximum(np.linalg.norm(words, axis=0), 1e-100)))


def points_of(columns: list[Column], words: Floats) -> Floats:
    """Rows by axes. Coordinates are whole numbers, so distances are exact on any number of threads."""
    axes = [(np.rint(_UNIT * axis), column.codes) for column in columns for axis in column.coordinates]
    points = np.empty((len(axes) + len(words), words.shape[1]))
    for (axis, codes), out in zip(axes, points, strict=False):
        axis.take(codes, out=out, mode="clip")
    points[len(axes) :] = words
    return points.T


def outcome_codes(labels: Ints, classes: int) -> Floats:
    """Axes by rows, centred, such that rows of one class have the same point and others are far apart."""
    if classes == 2:
        places = np.array([[0.0, 1.0]])
    elif classes <= _OUTCOME_CODES:
        places = np.eye(classes)
    else:
        places = np.random.default_rng(0).normal(size=(_OUTCOME_CODES, classes))
        places /= np.linalg.norm(places, axis=0)
    codes = places[:, labels]
    return codes - codes.mean(axis=1, keepdims=True)


def residuals_of(outcomes: Floats, columns: list[Column]) -> Floats:
    """After one pass of backfitting with a step function of each column, scaled to a mean square of one."""
    residuals, rows = outcomes.copy(), outcomes.shape[1]
    steps = int(np.clip(rows / (_ROWS_A_STEP * max(len(columns), 1)), 2, _MOST_STEPS))
    for column in columns:
        sizes = np.maximum(np.bincount(bins := column.bins(steps)), 1)
        if len(sizes) < 0.8 * rows:  # a level for nearly every row would only copy the outcomes
            for axis in residuals:
                axis -= (np.bincount(bins, axis) / sizes)[bins]
    # Floored, so that rounding error is not blown up where the columns explain everything.
    return residuals / np.sqrt(max((residuals**2).sum(), 0.01 * (outcomes**2).sum()) / outcomes.shape[1])
