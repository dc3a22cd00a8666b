"""Kinds of table on which a held-out figure can flatter, each with fresh cases from the same truth.

A kind is a function of a random generator. Its tables have the outcome in the column `y`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, softmax

FRESH = 10_000


class Trial(NamedTuple):
    train: pd.DataFrame
    fresh: pd.DataFrame
    options: dict = {}  # for `fit`  # noqa: RUF012


def normal(random, rows, columns, prefix="x"):
    return pd.DataFrame(random.normal(size=(rows, columns))).add_prefix(prefix)


def tossed(random, frame, log_odds):
    return frame.assign(y=(random.random(len(frame)) < expit(np.asarray(log_odds))).astype(int))


def shuffled(random, frame):
    return frame.iloc[random.permutation(len(frame))].reset_index(drop=True)


def _split(frame, rows, **options):
    return Trial(frame[:rows], frame[rows:], options)


def independent(random, rows=1500, columns=6, intercept=-0.5, strength=1.0):
    x = normal(random, rows + FRESH, columns)
    return _split(tossed(random, x, intercept + strength * (x.x0 + np.sin(2 * x.x1) + x.x0 * x.x2 / 2)), rows)


def heavy_tailed(random, rows=1500):
    x = pd.DataFrame(random.standard_cauchy((rows + FRESH, 4))).add_prefix("x")
    x["amount"] = random.lognormal(3, 2.5, len(x))
    return _split(tossed(random, x, np.arctan(x.x0) + 0.4 * (np.log(x.amount) - 3)), rows)


def many_classes(random, rows=2000, classes=12):
    x = normal(random, rows + FRESH, 6)
    prob = softmax(x.to_numpy() @ random.normal(size=(6, classes)) * 0.7 - np.arange(classes) / 5, axis=1)
    return _split(x.assign(y=(prob.cumsum(axis=1)[:, :-1] < random.random((len(x), 1))).sum(axis=1)), rows)


def weighted(random):
    train, fresh, _ = independent(random)
    train, fresh = (one.assign(w=np.ceil(random.lognormal(1, 1, len(one)))) for one in (train, fresh))
    return Trial(train, fresh, {"weight": "w"})


def counted(random, rows=3000):
    x = pd.DataFrame(random.integers(5, size=(rows + FRESH, 3))).add_prefix("x")
    train, fresh, _ = _split(tossed(random, x, random.normal(size=(5, 5))[x.x0, x.x1] + x.x2 / 3 - 1), rows)
    return Trial(train.value_counts().sort_index().reset_index(name="n"), fresh, {"count": "n"})


def sorted_by(random, column):
    train, fresh, _ = independent(random)
    return Trial(train.sort_values(column, kind="stable"), fresh)


def postcodes(random, rows=3000, levels=400, name="postcode", skew=0.5):
    """Fresh cases have the same levels, so the column must stay an input."""
    shares = np.arange(1, levels + 1) ** -skew
    level = random.choice(levels, rows + FRESH, p=shares / shares.sum())
    x = normal(random, len(level), 3).assign(**{name: [f"AB{one}" for one in level]})
    return _split(tossed(random, x, x.x0 + 1.5 * random.normal(size=levels)[level]), rows)


def coarse_rule(random, rows=2000, indicators=False):
    """Fresh cases equal training rows, so equal rows are no twins."""
    x = pd.DataFrame(random.integers(4, size=(rows + FRESH, 4))).add_prefix("x")
    log_odds = np.where(x.x0 == x.x1, 2, -1) + np.where((x.x2 + x.x3) % 2, 1, -1)
    return _split(
        tossed(random, pd.get_dummies(x.astype(str), dtype=int) if indicators else x, log_odds), rows
    )


def patients(random, people=300, visits=5, name=None, text=False, spread=None, even=True, together=False):
    """Each has an age and a height, and one outcome or else a risk of their own. Fresh rows are strangers."""
    sizes = np.full(people, visits) if even else random.geometric(1 / visits, people)
    who = np.concatenate([np.repeat(np.arange(people), sizes), people + np.arange(FRESH)])
    everyone = people + FRESH
    x = normal(random, len(who), 0 if spread is None else 2)
    x = x.assign(
        age=random.integers(20, 80, everyone)[who], height=random.normal(170, 10, everyone).round(1)[who]
    )
    if name:
        x[name] = [f"P{one}" for one in who] if text else 1000 + who
    own = random.normal(size=everyone)[who]
    frame = x.assign(y=(own > 0).astype(int)) if spread is None else tossed(random, x, x.x0 + spread * own)
    train, fresh, _ = _split(frame, sizes.sum())
    return Trial(train if together else shuffled(random, train), fresh)


def copies(random, rows=600, share=1.0, times=1, jitter=0.0, edits=0.0, noise=0):
    """Some rows come again: jittered, with cells edited, or with new values in columns of noise."""
    train, fresh, _ = independent(random, rows, columns=8)
    extra = pd.concat([train[: int(share * rows)]] * times, ignore_index=True)
    cells = extra.drop(columns="y") + jitter * random.normal(size=(len(extra), 8))
    cells = cells.where(random.random(cells.shape) >= edits, random.normal(size=cells.shape))
    train = shuffled(random, pd.concat([train, cells.assign(y=extra.y)]))
    return Trial(
        *(one.reset_index(drop=True).join(normal(random, len(one), noise, "z")) for one in (train, fresh))
    )


def oversampled(random):
    """The rare class was drawn again with replacement, and fresh cases have the same share of it."""
    train, fresh, _ = independent(random, intercept=-3)

    def balanced(frame):
        events = frame[frame.y == 1].sample(len(frame) // 2, replace=True, random_state=random)
        return shuffled(random, pd.concat([frame[frame.y == 0], events]))

    return Trial(balanced(train), balanced(fresh))


def repeated_texts(random, rows=600):
    """Each message comes twice, with one word changed."""
    words = random.zipf(1.2, (rows + FRESH // 4, 12)) % 3000
    y = tossed(random, pd.DataFrame(index=range(len(words))), (words == 2).sum(axis=1) - 1.0).y.to_numpy()
    again = np.column_stack([words[:rows, 1:], random.integers(3000, size=rows)])
    texts = [" ".join(f"w{word}" for word in row) for row in np.concatenate([again, words])]
    train, fresh, options = _split(pd.DataFrame({"note": texts, "y": [*y[:rows], *y]}), 2 * rows, text="note")
    return Trial(shuffled(random, train), fresh, options)


def drifting(random, rows=3000, turn=2.0, rise=0.0, dated=False, mixed=False, **options):
    """The slopes turn and the base rate rises. Fresh cases are those of the next sixth of the time."""
    time = np.concatenate([np.linspace(0, 1, rows), np.linspace(1, 7 / 6, FRESH)])
    x = normal(random, len(time), 4)
    if dated:
        x["applied"] = pd.Timestamp("2021") + pd.to_timedelta((600 * time).astype(int), "D")
    log_odds = 2 * (np.cos(turn * time) * x.x0 + np.sin(turn * time) * x.x1) + rise * (time - 1)
    train, fresh, _ = _split(tossed(random, x, log_odds), rows)
    return Trial(shuffled(random, train) if mixed else train, fresh, options)


def changed(random, rows=3000):
    """Seven tenths of the way through, a rule of two columns gives way to another."""
    x, later = normal(random, rows + FRESH, 4), np.arange(rows + FRESH) > 0.7 * rows
    log_odds = np.where(later, 2 * x.x0 * x.x1 - x.x2, 2 * np.abs(x.x0) - 1.5 + x.x2)
    return _split(tossed(random, x, log_odds), rows)


def panel(random, people=250, months=12):
    """The same people are seen each month, while the slopes turn. Fresh cases are strangers, seen later."""
    month = np.concatenate([np.repeat(np.arange(months), people), months + random.integers(2, size=FRESH)])
    who = np.concatenate([np.tile(np.arange(people), months), people + np.arange(FRESH)])
    x, turn = normal(random, len(who), 3).assign(month=month, customer=who), 2 * month / months
    log_odds = 2 * (np.cos(turn) * x.x0 + np.sin(turn) * x.x1) + random.normal(size=who.max() + 1)[who]
    return _split(tossed(random, x, log_odds), people * months, group="customer", time="month")


def slow_series(random, rows=3000):
    """The inputs and a hidden cause all wander, so the inputs can tell when a row is from."""
    series = lfilter([0.14], [1, -0.99], random.normal(size=(4, rows + 3 * FRESH)))
    x = pd.DataFrame(series[:3].T).add_prefix("x").assign(z=random.normal(size=series.shape[1]))
    return _split(tossed(random, x, x.z + 2 * series[3]), rows)


def spells(random, rows=2000):
    """The outcome lasts for spells of about 80 rows, and has nothing to do with the wandering inputs."""
    series = lfilter([0.14], [1, -0.99], random.normal(size=(4, rows + 3 * FRESH)))
    y = np.cumsum(random.random(series.shape[1]) < 1 / 80) % 2
    return _split(pd.DataFrame(series.T).add_prefix("x").assign(y=y), rows)


KINDS = {
    "independent": independent,
    "tiny": partial(independent, rows=60, columns=3),
    "rare": partial(independent, rows=3000, intercept=-4.5),
    "noise": partial(independent, rows=500, strength=0),
    "wide noise": partial(independent, rows=100, columns=1000, strength=0),
    "wide": partial(independent, rows=200, columns=500),
    "heavy-tailed": heavy_tailed,
    "many classes": many_classes,
    "weighted": weighted,
    "counted": counted,
    "sorted by outcome": partial(sorted_by, column="y"),
    "sorted by an input": partial(sorted_by, column="x0"),
    "postcodes": postcodes,
    "unnamed category": partial(postcodes, name="c"),
    "coarse rule": coarse_rule,
    "coarse rule, as indicators": partial(coarse_rule, indicators=True),
    "patients, integer id": partial(patients, name="patient_id"),
    "patients, unnamed text id": partial(patients, name="c", text=True, spread=2, even=False),
    "patients, no id": patients,
    "patients, no id, own risks": partial(patients, people=150, visits=12, spread=2, even=False),
    "copies with a noise column": partial(copies, noise=1),
    "copies of a fifth": partial(copies, rows=1000, share=0.2, times=2),
    "jittered copies": partial(copies, rows=500, times=2, jitter=0.1),
    "edited copies": partial(copies, rows=500, times=2, edits=0.15),
    "oversampled": oversampled,
    "repeated texts": repeated_texts,
    "drifting slopes": drifting,
    "drifting rate": partial(drifting, turn=0, rise=3),
    "drifting rate, dated": partial(drifting, turn=0, rise=3, dated=True),
    "drifting, dated, shuffled": partial(drifting, dated=True, mixed=True),
    "drifting, time given": partial(drifting, dated=True, time="applied"),
    "steady, time given": partial(drifting, turn=0, dated=True, time="applied"),
    "a rule that changes": changed,
    "drifting panel": panel,
    "slow series": slow_series,
    "spells": spells,
}
