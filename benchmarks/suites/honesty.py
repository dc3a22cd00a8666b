"""The log loss that a default fit reports, beside the one that fresh cases show."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import oddsmith
from benchmarks.awkward_tables import KINDS

CELLS_A_KIND, FEWEST_FITS, MOST_FITS = 50_000, 3, 40  # small tables are noisier, and cheaper to repeat
MOST_FLATTERY = 0.05
AS_GOOD = 1.01  # of the base rate's log loss, since on noise no model can beat it and any fit costs a little


class Losses(NamedTuple):
    reported: float
    fresh: float
    base_rate: float  # of the training rows, on the fresh ones


def _losses(kind, seed):
    train, fresh, options = KINDS[kind](np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        model = oddsmith.fit(train, "y", **options)
        prob = model.predict_proba(fresh)
    shares = np.bincount(train.y, train.get(options.get("weight") or options.get("count")))
    given = prob[np.arange(len(fresh)), fresh.y], (shares / shares.sum())[fresh.y]
    on_fresh = (np.average(-np.log(one), weights=fresh.get(options.get("weight"))) for one in given)
    return Losses(model.audit.metrics["log_loss"].value, *on_fresh)


def _seeds(kind):
    rows, columns = KINDS[kind](np.random.default_rng(0)).train.shape
    return range(np.clip(CELLS_A_KIND // (max(rows, 150) * max(columns, 8)), FEWEST_FITS, MOST_FITS))


def _line(kind, runs):
    reported, fresh, base_rate = np.array(runs).T
    flattery, ratio = 1 - reported.mean() / fresh.mean(), fresh.mean() / base_rate.mean()
    error = np.std(reported - fresh, ddof=1) / np.sqrt(len(runs)) / fresh.mean()
    verdict = "met" if flattery <= MOST_FLATTERY and ratio <= AS_GOOD else "MISSED"
    figures = f"{reported.mean():>9.3f}{fresh.mean():>8.3f}{flattery:>+10.1%} ±{error:>5.1%}{ratio:>14.3f}"
    return f"{kind:<30}{len(runs):>5}{figures}  {verdict}"


def flattery():
    print(f"\nMean log loss of repeated default fits. Targets: flatters by at most {MOST_FLATTERY:.0%}, and")
    print(f"at most {AS_GOOD} of the base rate's log loss. ± is one standard error.")
    print(f"{'':<30}{'fits':>5}{'reported':>9}{'fresh':>8}{'flatters by':>17}{'of base rate':>14}")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        pending = {kind: pool.map(partial(_losses, kind), _seeds(kind)) for kind in KINDS}
        for kind, runs in pending.items():
            print(_line(kind, list(runs)), flush=True)
