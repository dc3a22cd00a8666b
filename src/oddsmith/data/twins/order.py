"""Whether the rows are in an order of time along which the outcome's rule changes."""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.columns import Column, residuals_of
from oddsmith.data.twins.groups import MATERIAL
from oddsmith.data.twins.keys import hashed
from oddsmith.data.twins.names import Meaning
from oddsmith.data.twins.result import TimeOrder

_SIGNIFICANT = 5.0  # standard errors; every file is tested, and the scores' tails are heavier than normal
_WAVES = 4
_FEWEST_ROWS = 30
_PAIRS = 1000
_MOST_ROWS, _MOST_AXES = 20_000, 32


def find_time(
    columns: list[Column], points: Floats, outcomes: Floats, residuals: Floats, group: Ints | None
) -> tuple[Floats, TimeOrder] | None:
    """Each row's place in time, by a column of time or else by the order of the file."""
    rows = np.arange(len(points))
    sorted_by = [column for column in columns if _is_sorted_by(column)]
    # Twins that follow each other agree with no help from time, so one row stands for each run of them.
    runs = group if group is not None else hashed(columns) if columns else rows

    def changes_along(order: Ints, residuals: Floats) -> bool:
        kept = order[np.diff(runs[order], prepend=runs[order[0]] - 1) != 0]
        if len(kept) < _FEWEST_ROWS:
            return False
        if _is_sorted_by_outcome(outcomes[:, kept]):
            return _has_spells(points, outcomes, kept)
        return _neighbours_agree(residuals[:, kept]) or _drifts(points, residuals, kept)

    if clocks := [column for column in sorted_by if _is_clock(column)]:
        # A model cannot carry what it learns of these columns into the future.
        residuals = residuals_of(outcomes, [column for column in columns if column not in sorted_by])
    elif not sorted_by and changes_along(rows, residuals):
        return rows + 1.0, TimeOrder(None)
    clock = _best_clock(clocks or [column for column in columns if column.is_date and _is_clock(column)])
    order = rows if clock is None else np.argsort(clock.codes, kind="stable")
    if (clocks or clock) and changes_along(order, residuals):
        return np.argsort(order) + 1.0, TimeOrder(clock.name if clock else None)
    return None


def spells_of(time: Floats, outcomes: Floats) -> Ints | None:
    """A group for each run of one outcome, where the runs are so long that each is one piece of evidence."""
    order = np.argsort(time)
    if not _is_sorted_by_outcome(outcomes[:, order]):
        return None
    spells = np.empty(len(order), np.intp)
    spells[order] = np.append(0, np.cumsum(np.diff(outcomes[:, order]).any(axis=0)))
    return spells


def _is_clock(column: Column) -> bool:
    return column.meaning is not Meaning.BIRTH and (column.is_date or column.meaning is Meaning.TIME)


def _best_clock(columns: list[Column]) -> Column | None:
    """Of those with a number in every row, the latest date, or else the one with the most values."""
    ranks = {
        column: (column.is_date and np.average(column.values, weights=column.sizes), len(column.sizes))
        for column in columns
        if column.values is not None and column.empty < 0 and len(column.sizes) > _WAVES
    }
    return max(ranks, key=lambda column: (column.is_date, *ranks[column]), default=None)


def _is_sorted_by(column: Column) -> bool:
    """Whether each level's rows are together, or the numbers rise or fall with few exceptions."""
    if column.chance > 0.9:
        return False
    codes = column.codes[:: 1 + len(column.codes) // 2000] if column.values is not None else column.codes
    steps = np.diff(codes[codes != column.empty])
    if column.values is None:
        return int(np.count_nonzero(steps)) < len(column.sizes) <= len(steps) / 2
    return len(steps) > len(codes) / 2 and abs(steps.sum()) > 0.8 * np.abs(steps).sum()


def _is_sorted_by_outcome(outcomes: Floats) -> bool:
    """Whether the outcome hardly ever changes from row to row, or the row's place nearly tells it."""
    outcomes = outcomes - outcomes.mean(axis=1, keepdims=True)
    total = (outcomes**2).sum()
    starts = np.arange(6) * outcomes.shape[1] // 6
    between = (np.add.reduceat(outcomes, starts, axis=1) ** 2).sum() * 6 / outcomes.shape[1]
    return bool((outcomes[:, 1:] * outcomes[:, :-1]).sum() >= 0.9 * total or between >= 0.4 * total)


def _has_spells(points: Floats, outcomes: Floats, rows: Ints) -> bool:
    """Whether long runs of one outcome alternate through the file, while the inputs move smoothly."""
    changes = np.flatnonzero(np.diff(outcomes[0, rows]))
    if len(np.unique(changes * 6 // len(rows))) < 4:
        return False
    before = np.random.default_rng(0).integers(len(rows) - 1, size=_PAIRS)
    before = before[np.argsort(outcomes[0, rows[before]], kind="stable")]  # so the next drawn is of its class
    here = points[rows[before]]
    return bool(((points[rows[before + 1]] - here) ** 2).sum() < (np.diff(here, axis=0) ** 2).sum() / 2)


def _neighbours_agree(residuals: Floats) -> bool:
    products = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=0)
    significant = products.sum() > _SIGNIFICANT * np.sqrt((products**2).sum())
    return bool(significant and products.mean() ** 2 > MATERIAL)


def _drifts(points: Floats, residuals: Floats, rows: Ints) -> bool:
    """A score test that the intercept and slopes are constant, against slow waves (after Nyblom 1989)."""
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    axes = np.hstack([np.full((len(rows), 1), 1000.0), points[rows, :_MOST_AXES]])
    waves = np.cos(np.outer(np.arange(1, _WAVES + 1), (np.arange(len(rows)) + 0.5) * np.pi / len(rows)))
    waves *= np.sqrt(2 / len(rows))
    level, slopes, freedom = 0.0, 0.0, 0
    for residual in residuals[:, rows]:
        scores = axes * residual[:, None]
        scores -= scores.mean(axis=0)
        variances, directions = np.linalg.eigh(scores.T @ scores / len(rows))
        used = variances > 1e-8 * variances[-1]
        sums = waves @ scores
        level += (sums[:, 0] ** 2).sum() / max(scores[:, 0].var(), 1e-300)
        slopes += ((sums @ directions[:, used]) ** 2 / variances[used]).sum()
        freedom += _WAVES * int(used.sum())
    # A changing base rate is tested apart, or it would be lost among many steady slopes.
    tests = (level, _WAVES * len(residuals)), (slopes, freedom)
    return any(_exceeds(total, freedom, len(rows) * len(residuals)) for total, freedom in tests)


def _exceeds(chi_square: float, freedom: int, size: int) -> bool:
    """Significantly, by Wilson and Hilferty's cube root, and materially."""
    if not freedom:
        return False
    spread = 2 / (9 * freedom)
    z = ((chi_square / freedom) ** (1 / 3) - 1 + spread) / np.sqrt(spread)
    # The last period differs from the earlier ones by about twice as much as a typical one from the mean.
    return bool(z > _SIGNIFICANT and 4 * (chi_square - freedom) / size > MATERIAL)
