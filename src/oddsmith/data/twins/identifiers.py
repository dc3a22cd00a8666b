"""Which columns name a person or unit, whose values fresh cases will not have.

Outcomes cannot settle it, since they agree within a postcode as they do within a patient. So each sign that
is commoner in identifiers than in categories scores points, and three points decide:

- the name: 3 for `patient_id` or `member`, 1 for `batch_id`, and `postcode` or `product_id` is never one;
- 2 if the values' counts are too even for rows drawn one by one, or else 1 if each value's rows are together;
- 2 if each value has one outcome, and up to 2 for the other columns that it fixes, such as age and height;
- 2 if each value is in only one of the groups that are already known, as a patient's next of kin is;
- 1 if there are many values with few rows each, and -1 if each has many.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.twins.agreement import SIGNIFICANT
from oddsmith.data.twins.columns import Column, cells_of
from oddsmith.data.twins.groups import FEWEST_GROUPS, Groups
from oddsmith.data.twins.names import Meaning, is_of_the_body

_DECISIVE = 3
_NAME_POINTS = {Meaning.UNIT_ID: 3, Meaning.PERSON: 3, Meaning.SOME_ID: 1, Meaning.UNKNOWN: 0}
_FEWEST_NAMED = 8
_FEW_ROWS, _MANY_ROWS, _MANY_UNITS = 12, 50, 40
_PAIRS = 1000


@dataclass(frozen=True, eq=False)
class Unit:
    """A column with one value for each person or unit."""

    column: Column
    is_label: bool  # False for a measurement, such as an exact income, which stays an input

    @property
    def count(self) -> int:
        return int(_names_someone(self.column).sum())

    @property
    def group(self) -> Ints:
        """A row that names nobody is a group of its own."""
        codes = self.column.codes
        return np.where(_names_someone(self.column)[codes], codes, len(codes) + np.arange(len(codes)))


def find_units(
    candidates: list[Column], columns: list[Column], labels: Ints, group: Ints | None
) -> list[Unit]:
    """With those that have the most values first."""
    if not columns:
        return []
    cells = cells_of(columns)
    units = (_as_unit(column, columns, cells, labels, group) for column in candidates)
    return sorted((unit for unit in units if unit), key=lambda unit: -unit.count)


def _names_someone(column: Column) -> Bools:
    """Of each code: it is not empty, nor a stand-in such as "guest" that fills a fifth of the rows."""
    return (np.arange(len(column.sizes)) != column.empty) & (column.sizes <= len(column.codes) / 5)


def _as_unit(
    column: Column, columns: list[Column], cells: Ints, labels: Ints, group: Ints | None
) -> Unit | None:
    if column.meaning not in _NAME_POINTS or column.is_date or not column.chance:
        return None
    if len(sizes := column.sizes[named := _names_someone(column)]) < _FEWEST_NAMED:
        return None
    size = sizes @ sizes / sizes.sum()  # of a typical row's unit
    values = None if column.values is None else column.values[named]
    whole = values is None or np.array_equal(values, np.rint(values))
    serial = values is None or (whole and np.ptp(values) < 1.5 * len(values))
    name = _NAME_POINTS[column.meaning] * whole
    if column.meaning is Meaning.PERSON and not serial:
        name = min(name, 2)  # it may count people, and not name them
    if name >= _DECISIVE and size > 1:
        return Unit(column, is_label=True)
    if size < 1.5 or np.count_nonzero(sizes > 1) < FEWEST_GROUPS or 1 / column.chance < FEWEST_GROUPS:
        return None

    pairs = _Pairs.of(Groups.of(column.codes).only(named[column.sizes > 1]))
    shares = np.bincount(labels) / len(labels)
    differ = labels[pairs.first] != labels[pairs.second]
    others = (columns[i] for i in pairs.always_equal(cells) if columns[i] is not column)
    attributes = [other for other in others if pairs.fixes(other)]
    fixed = 2 * pairs.is_fixed(differ, 1 - float(shares @ shares)) + _attribute_points(attributes)
    if values is None and group is not None and np.ptp(group):
        fixed += 2 * pairs.is_fixed(group[pairs.first] != group[pairs.second], 1.0)
    if values is not None and not (name or fixed or pairs.is_abrupt(differ)):
        return None  # doses and days repeat evenly too
    in_runs = np.count_nonzero(np.diff(column.codes)) < 1.1 * len(column.sizes)
    few_rows = int(size <= min(_FEW_ROWS, sizes.sum() / _MANY_UNITS)) - int(size > _MANY_ROWS)
    points = name + fixed + (2 if _is_too_even(sizes) else int(in_runs)) + few_rows
    return Unit(column, is_label=bool(serial or name)) if points >= _DECISIVE else None


def _attribute_points(fixed: list[Column]) -> int:
    """A category fixes its synonyms and its parents too, so those count for less than measurements do."""
    measurements = sum(column.values is not None and column.chance < 0.05 for column in fixed)
    personal = any(is_of_the_body(column.name) for column in fixed)
    return min(measurements + personal + (len(fixed) - measurements + 2) // 3, 2)


def _is_too_even(sizes: Ints) -> bool:
    """Whether the rows were gathered unit by unit.

    Rows drawn one by one give each level a Poisson number, which varies least if all levels are equally
    likely. Without the levels that got none, its variance is then its mean times the share above one.
    """
    return bool(sizes.mean() >= 2 and sizes.var() < 0.3 * sizes.mean() * np.mean(sizes > 1))


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Pairs of rows: first those with one value of a column, then those with neighbouring values.

    A smooth function of a number is alike in both, and a property of a unit only in the first.
    """

    first: Ints
    second: Ints
    within: int

    @classmethod
    def of(cls, groups: Groups) -> "_Pairs":
        random = np.random.default_rng(0)
        first, second = groups.pairs(within := min(_PAIRS, len(groups.rows) - len(groups.sizes)), random)
        lower = random.integers(len(groups.sizes) - 1, size=within)
        below, above = (
            groups.rows[groups.starts[i] + random.integers(groups.sizes[i])] for i in (lower, lower + 1)
        )
        return cls(np.concatenate([first, below]), np.concatenate([second, above]), within)

    def always_equal(self, cells: Ints) -> Ints:
        """The columns that are worth a closer look."""
        some = slice(0, self.within, 1 + self.within // 50)
        return np.flatnonzero((cells[self.first[some]] == cells[self.second[some]]).mean(axis=0) > 0.85)

    def is_fixed(self, gaps: Floats | Bools, at_random: float) -> bool:
        inside, outside = gaps[: self.within].sum() / self.within, gaps[self.within :].mean()
        return bool(outside > 0.5 * at_random and inside < 0.05 * outside and self.within * at_random > 10)

    def fixes(self, column: Column) -> bool:
        if column.chance > 0.9:
            return False
        one, two = column.codes[self.first], column.codes[self.second]
        if column.values is None:
            return self.is_fixed(one != two, 1 - column.chance)
        return self.is_fixed((column.coordinates[0, one] - column.coordinates[0, two]) ** 2 / 2, 1.0)

    def is_abrupt(self, gaps: Bools) -> bool:
        inside, outside = gaps[: self.within], gaps[self.within :]
        error = np.sqrt(gaps.var() * (1 / len(inside) + 1 / len(outside)))
        return bool(outside.mean() - inside.mean() > (SIGNIFICANT + 1) * error)
