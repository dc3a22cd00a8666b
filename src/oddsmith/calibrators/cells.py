"""Pool millions of scores into some thousands of cells in one pass, with no sort.

A cell is the leading bits of a score's distance from where the classes meet. So cells are narrowest where
the probability changes most, whatever the scores' units and however wild their tails. Each cell stands at
its mean score, which leaves an error of the second order in its width.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.calibrators.source import OutputSource
from oddsmith.metrics.counts import Counts
from oddsmith.threads import parallel_map, row_blocks, thread_count

_OCTAVES = 32  # of distance on each side, upwards from `nearest`; anything further shares the last cell
_MANTISSA = 52
_BLOCK_ROWS = 1 << 17


@dataclass(frozen=True)
class CellGrid:
    source: OutputSource
    centre: float
    nearest: float  # within this distance of the centre, cells stop narrowing
    digits: int  # each octave has 2**digits cells

    @classmethod
    def around(cls, sample: Counts, source: OutputSource, digits: int) -> "CellGrid":
        """Centred where the two classes' distributions in `sample` are furthest apart."""
        negatives, positives = (below[1:] / (below[-1] or 1.0) for below in sample.below)
        centre = sample.score[np.argmax(np.abs(negatives - positives))]
        distances = np.abs(sample.score - centre)
        nearest = np.quantile(distances[distances > 0], 0.02) if distances.any() else abs(centre) * 1e-6
        return cls(source, float(centre), max(float(nearest), 1e-100), digits)

    @property
    def size(self) -> int:
        return 2 * _OCTAVES << self.digits

    def locate(self, log_odds: Floats) -> Ints:
        """Each value's cell. Those below the centre are the odd ones."""
        distance = log_odds - self.centre
        below = distance < 0
        np.abs(distance, out=distance)
        distance += self.nearest
        cell = distance.view(np.int64)
        cell -= np.float64(self.nearest).view(np.int64)
        cell >>= _MANTISSA - self.digits
        np.minimum(cell, self.size // 2 - 1, out=cell)
        cell <<= 1
        cell += below
        return cell

    def pool(self, values: Floats, labels: Ints, weight: Floats | None) -> Counts:
        def add_up(share: slice) -> tuple[Floats, Floats]:
            by_class, sums = np.zeros(2 * self.size), np.zeros(self.size)
            for block in row_blocks(share.stop - share.start, _BLOCK_ROWS):
                log_odds = self.source.log_odds(values[share][block])
                mass = None if weight is None else weight[share][block]
                cell = self.locate(log_odds)
                _add(sums, np.bincount(cell, log_odds if mass is None else log_odds * mass))
                cell <<= 1
                cell += labels[share][block]
                _add(by_class, np.bincount(cell, mass))
            return by_class, sums

        shares = parallel_map(add_up, row_blocks(len(values), -(-len(values) // thread_count())))
        by_class, sums = (np.sum(parts, axis=0) for parts in zip(*shares, strict=True))
        totals = by_class[::2] + by_class[1::2]
        used = np.flatnonzero(totals)
        means = sums[used] / totals[used]
        order = np.argsort(means)
        return Counts(means[order], by_class[::2][used[order]], by_class[1::2][used[order]])


def _add(totals: Floats, first: Floats | Ints) -> None:
    totals[: len(first)] += first
