"""Know rows that have been seen before, by sums of hashes from which no row can be read back."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from oddsmith.arrays import mixed_bits
from oddsmith.data.labels import MISSING
from oddsmith.monitoring.tally import ScoredRows

_MODULUS = 2**52  # so that any reader of JSON keeps a sum exact


class Fingerprint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of rows' predictions and times, and of those with their outcomes.

    Rows of one time may come in any order. With no time, a row's place stands in for it.
    """

    rows: int = 0
    outcomes: int = 0

    @classmethod
    def of(cls, rows: ScoredRows, first: int) -> "Fingerprint":
        """`first` is the place of the first row in its segment."""
        return _fingerprint(_keys(rows), rows.events, None if rows.times is not None else first)

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint((self.rows + other.rows) % _MODULUS, (self.outcomes + other.outcomes) % _MODULUS)


class LeadingRows:
    """The first rows of a file, read only as far as they are asked about, and kept in nine bytes each."""

    def __init__(self, batches: Iterator[ScoredRows]) -> None:
        first = next(batches)
        self.timed = first.times is not None
        self._start = None if first.times is None else first.times[0]
        self._batches, self._keys, self._events = batches, _keys(first), first.events

    def repeat(self, offset: int, rows: int, time: float, seen: Fingerprint, *, judged: bool) -> bool:
        """Whether the rows from `offset` are those of a segment that starts at `time`.

        With no time, the same predictions with other outcomes than were `judged` are other rows.
        """
        if self.timed and not offset and time != self._start:
            return False
        while len(self._keys) < offset + rows and (batch := next(self._batches, None)) is not None:
            self._keys = np.append(self._keys, _keys(batch))
            self._events = np.append(self._events, batch.events)
        keys, events = self._keys[offset : offset + rows], self._events[offset : offset + rows]
        found = _fingerprint(keys, events, None if self.timed else 0)
        if judged and not self.timed and MISSING not in events:
            return found == seen
        return found.rows == seen.rows


def _keys(rows: ScoredRows) -> Any:
    """Single precision lets a probability differ in its last digits, as it may between files."""
    keys = mixed_bits(rows.prob.astype(np.float32).view(np.uint32).astype(np.uint64))
    return keys if rows.times is None else mixed_bits(keys ^ (rows.times + 0.0).view(np.uint64))


def _fingerprint(keys: Any, events: Any, first: int | None) -> Fingerprint:
    if first is not None:
        keys = mixed_bits(keys + np.arange(first, first + len(keys), dtype=np.uint64))
    return Fingerprint(int(keys.sum()) % _MODULUS, int(keys[events == 1].sum()) % _MODULUS)
