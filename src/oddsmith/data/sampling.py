"""The one rule by which a sample stands for more rows than can be worked on."""

import numpy as np

from oddsmith.arrays import Floats, Ints

# The rarer classes together get a tenth of a sample where they have that many cases: past about five
# controls a case, more controls add little (Ury 1975). These bound any one class's part of that tenth.
RARE_SHARE, FEWEST_OF_A_CLASS, PLENTY_OF_A_CLASS = 0.1, 30, 20_000


def sampling_rates(class_cases: Ints, size: int) -> Floats:
    """The share of each class to draw, for a sample of about `size`."""
    quota = np.clip(RARE_SHARE * size / max(len(class_cases) - 1, 1), FEWEST_OF_A_CLASS, PLENTY_OF_A_CLASS)
    favoured = np.divide(quota, class_cases, out=np.zeros(len(class_cases)), where=class_cases > 0)
    return np.minimum(np.maximum(size / class_cases.sum(), favoured), 1.0)


def draw_cases(labels: Ints, count: Floats | None, rates: Floats, seed: int | list[int]) -> Ints:
    """The row of each case that is drawn, in order. Time and memory grow with the sample, not the counts."""
    random, drawn = np.random.default_rng(seed), [np.arange(0)]
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        ends = np.arange(1, len(rows) + 1) if count is None else np.cumsum(count[rows].astype(np.int64))
        size = int(rates[label] * ends[-1] + random.random())  # rounded at random, so that parts add up
        cases = random.choice(ends[-1], min(size, ends[-1]), replace=False, shuffle=False)
        drawn.append(rows[np.searchsorted(ends, cases, "right")])
    return np.sort(np.concatenate(drawn))
