"""All that a monitor remembers, and how new rows are added to it.

Rows fall into *periods* by a rule that does not depend on how they were split into files. The rows of one
period that came in one file are a *segment*. Its outcomes are judged once, when it has all of them: those
that come soonest, such as defaults, are no fair sample of the rest.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.monitoring.baseline import BinCounts
from oddsmith.monitoring.betting import Bets, Bettor, Wagers
from oddsmith.monitoring.drift import ColumnChange, DriftTest
from oddsmith.monitoring.limits import DRIFT_ALPHA, share_of
from oddsmith.monitoring.repeats import Fingerprint, LeadingRows
from oddsmith.monitoring.tally import ScoredRows, Tally

PERIOD_ROWS = 1_000  # enough to tell a PSI of 0.1 from noise
LONG_PERIOD_ROWS = 5_000  # so that a calendar month is seldom cut, and a long history has fewer periods
LONG_HISTORY = 100_000


class OutOfOrder(Exception):
    """New rows start before the last one that was seen. Its arguments are the two times."""


class Segment(msgspec.Struct, forbid_unknown_fields=True):
    period: int
    delivery: int  # the number of the file that brought it
    first_row: int
    times: tuple[float, float]  # the first and the last; without a time, the rows' numbers
    fingerprint: Fingerprint
    tally: Tally
    evidence: float | None = None  # against the model once it is judged, where 1 sounds the alarm

    @property
    def judged(self) -> bool:
        return self.evidence is not None

    @property
    def last_row(self) -> int:
        return self.first_row + self.tally.rows - 1


class PeriodDrift(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    psi: dict[str, float]
    changes: list[ColumnChange]


class History(msgspec.Struct, forbid_unknown_fields=True):
    dated: bool = False  # whether the times are days since 1970
    segments: list[Segment] = []
    bets: Bets = msgspec.field(default_factory=Bets.none)
    drift: dict[int, PeriodDrift] = {}  # by period
    counts: BinCounts | None = None  # of the last period, which further rows may join


@dataclass
class Delivery:
    """What became of one file's rows."""

    number: int = 0
    segments: list[Segment] = field(default_factory=list)  # in the file's order
    repeated: int = 0  # rows that had been seen before
    revised: int = 0  # rows of judged segments whose outcomes have changed since


class _Piece(NamedTuple):
    """The rows of a segment that are in one batch."""

    segment: int  # its place in the history
    period: int
    first_row: int
    rows: ScoredRows

    @property
    def times(self) -> Floats:
        numbers = np.arange(self.first_row, self.first_row + len(self.rows), dtype=float)
        return numbers if self.rows.times is None else self.rows.times


@dataclass(frozen=True, eq=False)
class Recorder:
    """`shares` gives each stream's share of alpha, for the subgroups that have been read so far."""

    history: History
    shares: Callable[[], Floats]
    drift: DriftTest | None = None

    def record(self, batches: Callable[[], Iterable[ScoredRows]]) -> Delivery:
        """Add a file's rows to the history. Of those that it has already, only late outcomes are taken."""
        segments = self.history.segments
        repeated = _repeated(segments, LeadingRows(iter(batches()))) if segments else range(0)
        return self.add(batches(), repeated)

    def add(self, batches: Iterable[ScoredRows], repeated: range = range(0)) -> Delivery:
        """The rows start with those of the segments `repeated`, and the rest are new."""
        segments = self.history.segments
        delivery = Delivery(segments[-1].delivery + 1 if segments else 0)
        for place, pieces in groupby(self._pieces(batches, repeated), lambda piece: piece.segment):
            segment = (self._again if place in repeated else self._new)(place, pieces, delivery)
            segments[place : place + 1] = [segment]
            delivery.segments.append(segment)
        return delivery

    def _again(self, place: int, pieces: Iterator[_Piece], delivery: Delivery) -> Segment:
        old = self.history.segments[place]
        delivery.repeated += old.tally.rows
        found = self._summed(pieces, old.delivery, place, may_judge=not old.judged)
        if old.judged and not found.tally.missing and found.fingerprint != old.fingerprint:
            delivery.revised += old.tally.rows
        return old if old.judged else found

    def _new(self, place: int, pieces: Iterator[_Piece], delivery: Delivery) -> Segment:
        history, drift = self.history, self.drift

        def counted() -> Iterator[_Piece]:
            period = history.segments[-1].period if history.segments else -1
            for piece in pieces:
                if drift is not None and piece.rows.binned is not None:
                    counts = drift.binning.count(piece.rows.binned)
                    earlier = history.counts if piece.period == period else None
                    history.counts = counts if earlier is None else earlier + counts
                period = piece.period
                yield piece

        segment = self._summed(counted(), delivery.number, place, may_judge=True)
        if drift is not None and history.counts is not None:
            changes = drift.changes(history.counts, DRIFT_ALPHA * share_of(segment.period))
            history.drift[segment.period] = PeriodDrift(drift.psi_by_column(history.counts), changes)
        return segment

    def _summed(self, pieces: Iterator[_Piece], number: int, place: int, *, may_judge: bool) -> Segment:
        """The bets are kept only if every outcome is there, and so are those earlier in the period."""
        first, bettor, tallies, fingerprint = next(pieces), Bettor(self.history.bets), [], Fingerprint()
        if place and (before := self.history.segments[place - 1]).period == first.period:
            may_judge &= before.judged
        for piece, following in pairwise(chain([first], pieces, [None])):
            assert piece is not None
            rows, times = piece.rows, piece.times
            tallies.append(Tally.of(rows))
            fingerprint += Fingerprint.of(rows, piece.first_row - first.first_row)
            if may_judge := may_judge and not tallies[-1].missing:
                wagers = rows.log_odds, rows.events == 1, rows.independent, rows.streams, times
                next_time = math.nan if following is None else following.times[0]
                bettor.bet(Wagers(*wagers, piece.first_row), next_time, self.shares())
        span = first.times.item(0), times.item(-1)
        segment = Segment(first.period, number, first.first_row, span, fingerprint, Tally.total(tallies))
        if may_judge:
            self.history.bets = bettor.bets
            segment.evidence = float(bettor.bets.evidence(self.shares()).max())
        return segment

    def _pieces(self, batches: Iterable[ScoredRows], repeated: range) -> Iterator[_Piece]:
        segments = self.history.segments
        clock, old, done = _Clock(self.history), list(reversed(repeated)), 0
        for rows in batches:
            while old and len(rows):
                segment = segments[old[-1]]
                size = min(len(rows), segment.tally.rows - done)
                yield _Piece(old[-1], segment.period, segment.first_row + done, rows[:size])
                rows, done = rows[size:], (done + size) % segment.tally.rows
                if not done:
                    old.pop()
            if len(rows):
                yield from clock.cut(rows)


class _Clock:
    """Cuts new rows into periods.

    A period ends at the first change of time after `PERIOD_ROWS` rows, or in a long history after
    `LONG_PERIOD_ROWS`. Of dates, it ends with the month, or with the day that brings it to that many.
    """

    def __init__(self, history: History) -> None:
        self.history, last = history, history.segments[-1] if history.segments else None
        self.period = last.period if last else 0
        self.rows = last.last_row if last else 0
        self.size = sum(one.tally.rows for one in history.segments if one.period == self.period)
        self.time = last.times[1] if last else None
        self.segment = len(history.segments) - 1
        self.is_open = False  # whether that segment is this file's own

    def cut(self, rows: ScoredRows) -> Iterator[_Piece]:
        times = _Piece(0, 0, self.rows + 1, rows).times
        if self.time is not None and times[0] < self.time:
            raise OutOfOrder(times.item(0), self.time)
        times = np.append(times[0] if self.time is None else self.time, times)
        dated, self.time = self.history.dated, times.item(-1)
        changes = _changes(np.floor(times) if dated else times, len(rows))
        months = _changes(np.floor(times).astype("M8[D]").astype("M8[M]") if dated else times[:1], len(rows))
        start = 0
        while start < len(rows):
            is_long = dated or self.rows - self.size >= LONG_HISTORY
            full = start + (LONG_PERIOD_ROWS if is_long else PERIOD_ROWS) - self.size
            by_size = changes[np.searchsorted(changes, min(max(full, start), len(rows)))]
            end = int(min(by_size, months[np.searchsorted(months, start + (self.size == 0))]))
            if end > start:
                self.segment, self.is_open = self.segment + (not self.is_open), True
                yield _Piece(self.segment, self.period, self.rows + 1, rows[start:end])
                self.rows, self.size, start = self.rows + end - start, self.size + end - start, end
            if end < len(rows):
                self.period, self.size, self.is_open = self.period + 1, 0, False


def _changes(values: Floats, rows: int) -> Ints:
    """The rows whose value is not that of the one before, which `values` starts with; and last `rows`."""
    return np.append(np.flatnonzero(values[1:] != values[:-1]), rows)


def _repeated(segments: list[Segment], keys: LeadingRows) -> range:
    """The longest run of segments that a file starts with.

    Rows with no time are known by little, so they must repeat whole deliveries.
    """

    def is_boundary(place: int) -> bool:
        inside = 0 < place < len(segments) and segments[place].delivery == segments[place - 1].delivery
        return keys.timed or not inside

    longest = range(0)
    for first in filter(is_boundary, range(len(segments))):
        offset = 0
        for end, one in enumerate(islice(segments, first, None), first + 1):
            if not keys.repeat(offset, one.tally.rows, one.times[0], one.fingerprint, judged=one.judged):
                break
            offset += one.tally.rows
            longest = max(longest, range(first, end), key=len) if is_boundary(end) else longest
    return longest
