"""A monitor's false alarms, its delay, its forecasts and its speed, and one real model that goes stale."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import oddsmith
from benchmarks.harness import DATA, on_public_data, process, race
from oddsmith.arrays import sigmoid
from oddsmith.monitoring.history import History, Recorder
from oddsmith.tables.source import Source
from oddsmith.workflow.drift import drift_test
from oddsmith.workflow.monitor.rows import RowReader, Watched
from oddsmith.workflow.monitor.subgroups import SubgroupIndex


def _loans(random, rows, shift=0.0):
    """Inputs, and outcomes from a logistic model of them. `shift` moves the inputs and not that model."""
    x = random.normal(size=(rows, 4)) * (1 + abs(shift) / 4) + [shift, -shift / 2, 0, shift]
    kind = random.choice(3, rows, p=[0.6, 0.3, 0.1])
    log_odds = -2 + x @ [0.9, 0.6, -0.4, 0] + 0.5 * (kind == 1)
    frame = pd.DataFrame(x, columns=list("abcd")).assign(kind=np.array(["p", "q", "r"])[kind])
    return frame.assign(y=(random.random(rows) < sigmoid(log_odds)).astype(int))


@cache
def _model(seed, rows=5000):
    table = _loans(np.random.default_rng([seed, rows]), rows)
    return oddsmith.fit(table, "y", model="linear", cost_miss=5, report=False)


def _ever_alarms(model, frame):
    """On outcomes, and on drift. The history is kept in memory, and takes 100 rows at a time."""
    source, index, history = Source.of(frame, None, [], None), SubgroupIndex(), History()
    by = {"branch": ["branch"]}
    watched = Watched(model, [], model.classes, True, None, model.policy, "y", None, None, by)
    (rows,) = RowReader(source, watched, index, model.binning).batches()
    shares = index.shares(list(by))
    recorder = Recorder(history, lambda: shares, drift_test(model, model.binning, model.policy, source.head))
    drifted = False
    for start in range(0, len(rows), 100):
        (segment,) = recorder.add([rows[start : start + 100]]).segments
        drifted |= any(change.matters for change in history.drift[segment.period].changes)
    return history.bets.ledger.alarms.any(), drifted


def _alarms_of_one_model(seed, histories, rows):
    model, random, found = _model(seed, 1000), np.random.default_rng(seed), []
    for number in range(histories):
        frame = _loans(random, rows)
        odds = np.divide(*model.predict_proba(frame).T[::-1]) * (1, 1.25, 1, 0.8)[number % 4]
        frame = frame.assign(y=random.random(rows) < odds / (1 + odds), branch=random.integers(20, size=rows))
        found.append(_ever_alarms(model, frame))
    return found


def false_alarms(histories=1000, rows=4000):
    """Each model is fitted afresh for forty histories. In half of them the odds are at the band's edge."""
    found = np.vstack(
        Parallel(-1)(delayed(_alarms_of_one_model)(seed, 40, rows) for seed in range(histories // 40))
    )
    print(f"\n{histories:,} histories of {rows:,} rows, with 20 subgroups, checked every 100 rows")
    print(f"  alarms on outcomes: {found[::2, 0].mean():.1%}; at the edge {found[1::2, 0].mean():.1%}")
    print(
        f"  alarms on drift: {found[:, 1].mean():.1%}; on either: {found.any(axis=1).mean():.1%}; target 5%"
    )


def delay(runs=200, before=20_000, after=8000):
    changes = {
        "doubled odds": (lambda z: z + np.log(2), 900),
        "slope 0.6 about the mean log odds": (lambda z: -2 + 0.6 * (z + 2), 1750),
        "slope 0.6 about even odds": (lambda z: 0.6 * z, 1750),
    }
    print(f"\nLog odds N(-2, 1.2^2), with a change after {before:,} rows; {runs} runs each")
    for name, (changed, target) in changes.items():
        random, delays, errors, refits = np.random.default_rng(1), [], [], 0
        for _ in range(runs):
            z = random.normal(-2, 1.2, before + after)
            y = random.random(len(z)) < sigmoid(np.append(z[:before], changed(z[before:])))
            watch = oddsmith.monitor(y=y, prob=sigmoid(z))
            delays.append((watch.alarm or np.inf) - before)
            errors.append(abs(watch.change.began - before) if watch.change else np.inf)
            refits += bool(watch.change) and watch.change.remedy == "refit"
        print(
            f"  {name}: median delay {np.median(delays):,.0f} rows (target {target:,}), start out by "
            f"{np.median(errors):,.0f}; {np.sum(np.array(delays) < 0)} early; refit advised in {refits}"
        )


def forecasts(trials=200, rows=2000):
    print(f"\nExpected cost and AUC of {rows:,} shifted rows, within two standard errors; target 90%")
    for training in (50_000, 5000):
        random, within = np.random.default_rng(2), []
        for trial in range(trials):
            model, frame = _model(trial % 10, training), _loans(random, rows, random.uniform(-1, 1))
            expected = oddsmith.monitor(data=frame.drop(columns="y"), using=model).expected
            flagged, y = model.decide(frame) == 1, frame["y"].to_numpy() == 1
            cost = np.mean(5 * (y & ~flagged) + (~y & flagged))
            pairs = (expected.cost, cost), (expected.auc, roc_auc_score(y, model.predict_proba(frame)[:, 1]))
            within.append([abs(one.value - seen) <= 2 * one.standard_error for one, seen in pairs])
        cost, auc = np.mean(within, axis=0)
        print(f"  fitted on {training:,} rows: cost {cost:.1%}, AUC {auc:.1%} of {trials} trials")


def _costs(model, rows):
    flagged, y = model.decide(rows) == "yes", rows["y"].to_numpy() == "yes"
    return 5 * (y & ~flagged) + (~y & flagged)


def _kept_in_repair(model, rows, every=1000):
    """Each row's cost, where the monitor runs on every so many rows and each alarm's repair is deployed."""
    costs, deployed, repairs = [], 0, 0
    for end in range(every, len(rows) + every, every):
        costs.append(_costs(model, rows[end - every : end]))
        if change := oddsmith.monitor(data=rows[deployed:end], using=model, y="y").change:
            model = oddsmith.calibrate(data=rows[deployed + change.began - 1 : end], y="y", using=model).model
            deployed, repairs = end, repairs + 1
    return np.concatenate(costs), repairs


@on_public_data
def bank(model="auto"):
    frame = pd.read_csv(DATA / "tables" / "bank_additional_full.csv.gz", sep=";")
    print("\nBank marketing, fitted on its first 60%, with a miss costing 5")
    for name, rows in {"in order": frame, "shuffled": frame.sample(frac=1, random_state=0)}.items():
        past, later = rows[: (cut := int(0.6 * len(rows)))], rows[cut:]
        fitted = oddsmith.fit(past, "y", positive="yes", cost_miss=5, model=model, report=False)
        watch = oddsmith.monitor(data=later, using=fitted, y="y")
        print(f"  {name}: alarm at row {watch.alarm}; drifted: {', '.join(watch.drifted) or 'none'}")
        if watch.alarm is None:
            continue
        began, (kept, repairs) = watch.change.began - 1, _kept_in_repair(fitted, later)
        costs = {"never repaired": _costs(fitted, later), f"repaired at each of {repairs} alarms": kept}
        for how, end in {"once, from the rows up to the alarm": watch.alarm, "in hindsight": None}.items():
            repaired = oddsmith.calibrate(data=later[began:end], y="y", using=fitted).model
            costs[f"repaired {how}"] = _costs(repaired, later)
        for how, own in costs.items():
            print(f"    {how}: {1000 * own[watch.alarm :].mean():.0f} per 1,000 rows after the alarm")


def speed(rows=1_000_000):
    """Whole commands, against the quickest model to predict with."""
    random, command = np.random.default_rng(3), [sys.executable, "-m", "oddsmith"]
    with tempfile.TemporaryDirectory() as folder:
        model, table, scored = (Path(folder, name) for name in ("model.json", "rows.csv", "scored.csv"))
        _model(0).save(model)
        frame = _loans(random, rows, shift=1).round(4).assign(branch=random.integers(20, size=rows))
        frame.to_csv(table, index=False)
        race(
            f"Monitor {rows:,} rows that have drifted, with outcomes and 20 subgroups",
            process(*command, "monitor", table, "--using", model, "--target", "y", "--by", "branch"),
            {"oddsmith predict": process(*command, "predict", model, table, "-o", scored)},
            target=0.5,
        )
