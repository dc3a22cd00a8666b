"""Isotonic regression of outcomes on scores: the rising steps that are best under every proper score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.metrics.counts import Counts, pool, sort_rows
from oddsmith.threads import row_blocks

_PIECE = 1 << 19  # rows


@dataclass(frozen=True, eq=False)
class Steps:
    """Step i covers the observed scores from `low[i]` to `high[i]`. The rates rise strictly."""

    low: Floats
    high: Floats
    positives: Floats
    weight: Floats

    @property
    def rate(self) -> Floats:
        return self.positives / self.weight

    def at(self, score: Any) -> Floats:
        """The rate of the last step that begins at or below `score`, or of the first step."""
        return self.rate[np.maximum(np.searchsorted(self.low, score, side="right") - 1, 0)]


def isotonic(counts: Counts) -> Steps:
    rate = counts.positives / counts.weight
    starts = _starts(rate[1:] > rate[:-1])
    positives, weight = (np.add.reduceat(column, starts) for column in (counts.positives, counts.weight))
    return _steps(counts.score, starts, positives, weight)


def isotonic_of_rows(score: Floats, outcome: Ints, weight: Floats | None = None) -> Steps:
    """The same fit straight from checked rows, which is quicker where nothing else needs the counts."""
    if weight is not None:
        return isotonic(pool(score, outcome, weight))
    ordered, positive = sort_rows(score, outcome)
    # Pieces are pooled apart, to save memory. A tie cut between two falls from one to the next, so it pools.
    pieces = [_pool_falls(*_runs(positive[rows], rows.start)) for rows in row_blocks(len(ordered), _PIECE)]
    return _steps(ordered, *map(np.concatenate, zip(*pieces, strict=True)))


def _runs(positive: Bools, offset: int) -> tuple[Ints, Ints, Ints]:
    """Where each run of positives and then negatives starts, its positives and its length.

    Tied scores list their positives first, so no run splits a tie.
    """
    changes = np.flatnonzero(np.diff(positive, prepend=False, append=True))
    starts, turns = changes[::2], changes[1::2]
    if not positive[0]:
        starts, turns = np.append(0, starts), np.append(0, turns)
    if positive[-1]:
        starts, turns = np.append(starts, len(positive)), np.append(turns, len(positive))
    return starts[:-1] + offset, turns - starts[:-1], np.diff(starts)


def _pool_falls(starts: Ints, positives: Any, weight: Any) -> tuple[Ints, Any, Any]:
    """Neighbours whose rates do not rise always share a step, so whole stretches pool at once."""
    while len(starts) > 1:
        rate = positives / weight
        kept = _starts(rate[1:] > rate[:-1])
        if len(kept) > 0.9 * len(starts):
            break
        starts, positives, weight = starts[kept], *(np.add.reduceat(c, kept) for c in (positives, weight))
    return starts, positives, weight


def _steps(score: Floats, starts: Ints, positives: Any, weight: Any) -> Steps:
    """Pool adjacent violators among the runs of scores that begin at `starts`."""
    starts, positives, weight = _pool_falls(starts, positives, weight)
    kept = _pool_in_turn(positives.tolist(), weight.tolist())
    starts, positives, weight = starts[kept], *(np.add.reduceat(c, kept) for c in (positives, weight))
    ends = np.append(starts[1:], len(score)) - 1
    return Steps(score[starts], score[ends], positives.astype(float), weight.astype(float))


def _pool_in_turn(positives: list[float], weight: list[float]) -> Ints:
    """The textbook stack, for the few runs that are left. Importing SciPy's takes longer than the audit."""
    stack: list[tuple[int, float, float]] = []
    for start, (hits, size) in enumerate(zip(positives, weight, strict=True)):
        while stack and stack[-1][1] / stack[-1][2] >= hits / size:
            start, more_hits, more_size = stack.pop()
            hits, size = hits + more_hits, size + more_size
        stack.append((start, hits, size))
    return np.array([start for start, _, _ in stack])


def _starts(rises: Any) -> Ints:
    return np.flatnonzero(np.concatenate([[True], rises]))
