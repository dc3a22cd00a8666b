"""Which inputs are no longer as they were in training, in what way, and how far that moves the model.

A column has *changed* if its population stability index (PSI), less what sampling alone would give, is at
least 0.1, and chance cannot explain that however often one looks. It has *drifted* if that change, with all
smaller ones, also moves a typical row's odds by more than the factor that the alarm on outcomes tolerates.
Changes are taken to be unrelated, so their sizes add as squares.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints, logit
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.monitoring.baseline import BinCounts, Binning, NumberBins
from oddsmith.monitoring.limits import DRIFT_ALPHA, ODDS_TOLERANCE

SMALLEST_PSI = 0.1  # the customary limit of "no real change" in credit scoring (Siddiqi 2006)

_PRIOR = 0.5  # rows added to each bin (Krichevsky and Trofimov 1981)
# Between units in common use: powers of ten, and those of time, bytes, mass and length.
_LARGE_FACTORS = (*(10.0**power for power in (1, 2, 3, 4, 6, 9)), 7, 12, 24, 60, 365.25, 1024, 3600, 86_400)
_SMALL_FACTORS = (1.609, 2.205, 2.54, 3.281)


class ChangeKind(StrEnum):
    EMPTIED = "emptied"
    STUCK = "stuck"
    NEW_LEVELS = "new_levels"
    CHANGED_UNIT = "changed_unit"
    HIGHER = "higher"
    LOWER = "lower"
    SHIFTED = "shifted"


class ColumnChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The effects are estimates, for rows that are like the training rows in every other column."""

    column: str
    psi: float
    log_odds_moved: float  # on average, up or down
    probability_moved: float  # likewise
    decisions_changed: float  # as a share of the rows
    kind: ChangeKind
    share: float = 0.0  # of the rows: those that are empty, have a new level, or are outside the range
    factor: float | None = None  # the new unit's values over the old one's
    value: str | None = None  # at which it is stuck
    matters: bool = False

    @property
    def left_range(self) -> bool:
        """Whether most values have really moved to where the model holds them at the edge."""
        return self.kind in (ChangeKind.HIGHER, ChangeKind.LOWER, ChangeKind.SHIFTED) and self.share >= 0.5

    @property
    def is_fault(self) -> bool:
        """Whether it looks like a broken export, more than a change in the world."""
        return self.kind in (ChangeKind.EMPTIED, ChangeKind.STUCK, ChangeKind.CHANGED_UNIT)

    def unstuck(self) -> "ColumnChange":
        stuck = self.kind is ChangeKind.STUCK
        return msgspec.structs.replace(self, kind=ChangeKind.SHIFTED, value=None) if stuck else self


class _Description(NamedTuple):
    """The fields of a `ColumnChange` from `kind` to `value`."""

    kind: ChangeKind
    share: float = 0.0
    factor: float | None = None
    value: str | None = None


class _Moves(NamedTuple):
    """What moving a row from one of a feature's bins to another does."""

    order: Ints  # of the bins, from the lowest log odds to the highest
    sizes: Floats  # (3, bins * bins) in that order: the change in log odds, probability and decision


@dataclass(frozen=True, eq=False)
class DriftTest:
    """`score` gives rows' probabilities, (rows, classes), and the codes of their decisions."""

    TRIAL_ROWS: ClassVar[int] = 128  # made up, to try each bin's value on

    binning: Binning
    score: Callable[[Features], tuple[Floats, Ints]]
    _moves: dict[int, _Moves] = field(default_factory=dict)

    def psi(self, found: BinCounts) -> Floats:
        """Of each feature, less its mean where nothing has changed (Yurdakul and Naranjo 2020)."""
        old, new, starts = self.binning.counts, found.counts, self.binning.starts[:-1]
        used, rows = old + new > 0, np.add.reduceat(old, starts)
        bins, widths = np.add.reduceat(used, starts), np.diff(self.binning.starts)
        before = (old + _PRIOR) / np.repeat(rows + _PRIOR * bins, widths)
        after = (new + _PRIOR) / np.repeat(found.rows + _PRIOR * bins, widths)
        index = np.add.reduceat(used * (after - before) * np.log(after / before), starts)
        return np.maximum(index - (bins - 1) * (1 / np.maximum(rows, 1) + 1 / found.rows), 0)

    def psi_by_column(self, found: BinCounts) -> dict[str, float]:
        largest: dict[str, float] = {}
        for column, psi in zip(self.binning.columns, self.psi(found).round(4).tolist(), strict=True):
            largest[column] = max(psi, largest.get(column, 0.0))
        return largest

    def changes(self, found: BinCounts, alpha: float = DRIFT_ALPHA) -> list[ColumnChange]:
        """The columns that changed, from the one that moves the model most.

        With no change, the chance that any ever is listed as these rows grow is about `alpha` at most.
        """
        psi, changes = self.psi(found), dict[str, ColumnChange]()
        for feature in np.flatnonzero(psi >= SMALLEST_PSI).tolist():
            bins = slice(*self.binning.starts[feature : feature + 2])
            old, new = self.binning.counts[bins], found.counts[bins]
            if _log_evidence(old, new) >= math.log(len(psi) / alpha):
                change = self._change(feature, old, new, found, psi.item(feature))
                changes[change.column] = max(change, changes.get(change.column, change), key=_size)
        ranked, combined = [], 0.0
        for change in sorted(changes.values(), key=_size):
            combined = math.hypot(combined, change.log_odds_moved)
            ranked.append(msgspec.structs.replace(change, matters=combined > math.log(ODDS_TOLERANCE)))
        return ranked[::-1]

    def _change(self, feature: int, old: Floats, new: Floats, found: BinCounts, psi: float) -> ColumnChange:
        own, before, after = self.binning.features[feature], old / max(old.sum(), 1), new / found.rows
        if isinstance(own, NumberBins):
            described = _number_change(own, before, after, found.sizes[:, feature], found.rows)
        else:
            levels = self.binning.encoder.schema.levels[own.feature]
            described = _level_change([levels[code] for code in own.codes], before, after)
        moves = self._moves_of(feature)
        moved = moves.sizes @ _coupling(before[moves.order], after[moves.order]).ravel()
        odds, prob, decisions = moved.tolist()
        return ColumnChange(self.binning.columns[feature], psi, odds, prob, decisions, *described)

    def _moves_of(self, feature: int) -> _Moves:
        if feature not in self._moves:
            examples, rows = self.binning.examples(feature), np.arange(self.TRIAL_ROWS)
            tried = self._trial_rows[np.tile(rows, len(examples))]
            self._column(tried, feature)[:] = np.repeat(examples, self.TRIAL_ROWS)
            by_class, decisions = (
                one.reshape(len(examples), self.TRIAL_ROWS, -1) for one in self.score(tried)
            )
            prob = by_class[:, rows, by_class.mean(axis=0).argmax(axis=1)]  # of each row's likeliest class
            order = np.argsort(logit(by_class[:, :, -1]).mean(axis=1), kind="stable")
            prob, decisions = prob[order], decisions[order, :, 0]
            sizes = [np.abs(one[:, None] - one) for one in (logit(prob), prob)]
            means = np.mean([*sizes, decisions[:, None] != decisions], axis=3)
            self._moves[feature] = _Moves(order, means.reshape(3, -1))
        return self._moves[feature]

    @cached_property
    def _trial_rows(self) -> Features:
        """Rows with no words, whose columns have the baseline's spreads and are independent."""
        schema, random = self.binning.encoder.schema, np.random.default_rng(0)
        numbers = np.empty((self.TRIAL_ROWS, len(schema.numbers)))
        rows = Features(numbers, np.zeros((self.TRIAL_ROWS, len(schema.categories)), np.int32), None, schema)
        for feature, own in enumerate(self.binning.features):
            ranks = (random.permutation(self.TRIAL_ROWS) + 0.5) / self.TRIAL_ROWS * sum(own.counts)
            bins = np.searchsorted(np.cumsum(own.counts)[:-1], ranks)
            self._column(rows, feature)[:] = self.binning.examples(feature)[bins]
        if not schema.sparse:
            return rows
        from scipy.sparse import csr_array

        return replace(rows, sparse=csr_array((self.TRIAL_ROWS, len(schema.sparse))))

    def _column(self, rows: Features, feature: int) -> Floats | Ints:
        own = self.binning.features[feature]
        return rows.numbers[:, feature] if isinstance(own, NumberBins) else rows.codes[:, own.feature]


def _size(change: ColumnChange) -> float:
    return change.log_odds_moved


def _log_evidence(old: Floats, new: Floats) -> float:
    """The log Bayes factor for `new` having shares of its own, against those that `old` was drawn from.

    Where they are the same it is a martingale in the new rows, so it may be looked at after every one.
    """
    prior = np.full(len(old), _PRIOR)
    return _log_beta(prior + new) - _log_beta(prior) - _log_beta(prior + old + new) + _log_beta(prior + old)


def _log_beta(values: Floats) -> float:
    return sum(map(math.lgamma, values.tolist())) - math.lgamma(values.sum())


def _coupling(before: Floats, after: Floats) -> Floats:
    """The share of rows that go from each bin to each other, if they keep their order."""
    ends, new_ends = np.cumsum(before), np.cumsum(after)
    return np.maximum(np.minimum.outer(ends, new_ends) - np.maximum.outer(ends - before, new_ends - after), 0)


def _explains(bin_: int, before: Floats, after: Floats) -> bool:
    """Whether one bin has gained most of the rows that moved."""
    return bool(after[bin_] - before[bin_] > np.abs(after - before).sum() / 4)


def _level_change(levels: list[str], before: Floats, after: Floats) -> _Description:
    if "" in levels and _explains(empty := levels.index(""), before, after):
        return _Description(ChangeKind.EMPTIED, after.item(empty))
    if _explains(-1, before, after):
        return _Description(ChangeKind.NEW_LEVELS, after.item(-1))
    if after.max() == 1 and after.argmax() < len(levels):
        return _Description(ChangeKind.STUCK, value=levels[after.argmax()])
    return _Description(ChangeKind.SHIFTED)


def _number_change(own: NumberBins, before: Floats, after: Floats, sizes: Floats, rows: int) -> _Description:
    if _explains(-1, before, after):
        return _Description(ChangeKind.EMPTIED, after.item(-1))
    (signs, sized, logs, squares), outside = sizes.tolist(), after.item(-3) + after.item(-2)
    mean = logs / max(sized, 1)
    deviation = math.sqrt(max(squares / max(sized, 1) - mean**2, 0))
    is_constant = deviation < 1e-6 * (1 + abs(mean))  # but for rounding
    if after.max() == 1 and is_constant and (not sized or abs(signs) == rows):
        return _Description(ChangeKind.STUCK, outside, value=f"{signs / rows * math.exp(mean):.9g}")
    if own.log_size and sized >= FEWEST_ROWS:
        noise = own.log_size[1] * math.sqrt(1 / sized + 1 / sum(own.counts))
        if factor := _unit_factor(mean - own.log_size[0], own.log_size[1], deviation, noise):
            return _Description(ChangeKind.CHANGED_UNIT, outside, factor)
    rise = (before - after)[[-3, *range(len(own.typical)), -2]].cumsum()
    if abs(net := rise.sum()) < np.abs(rise).sum() / 2:  # it has widened or narrowed, more than it has moved
        return _Description(ChangeKind.SHIFTED, outside)
    return _Description(ChangeKind.HIGHER if net > 0 else ChangeKind.LOWER, outside)


def _unit_factor(shift: float, old_deviation: float, deviation: float, noise: float) -> float | None:
    """A new unit moves every log size by one known amount, and so leaves their deviation as it was.

    A small factor is believed only of a column so narrow that no population moves that far.
    """
    if abs(deviation - old_deviation) > old_deviation / 4 + 3 * noise:
        return None
    factors = [*_LARGE_FACTORS, *(one for one in _SMALL_FACTORS if math.log(one) > 3 * old_deviation)]
    factor = min(factors, key=lambda one: abs(math.log(one) - abs(shift)))
    if abs(math.log(factor) - abs(shift)) > min(3 * noise + old_deviation / 10, math.log(factor) / 4):
        return None
    return float(factor if shift > 0 else 1 / factor)
