"""Simulations: do intervals and bounds cover, are verdicts fair, and is the threshold bound tight?

ODDSMITH_RUNS sets the runs of each setting. At 1,000, a coverage of 95% is measured to about 1.4 points.
Nothing is timed, so the settings are shared among the processor's cores.
"""

import os
from collections import defaultdict
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from scipy.special import ndtr, ndtri

import oddsmith
from benchmarks import guarantee_trials, loan_books
from oddsmith import regret
from oddsmith.arrays import logit, sigmoid

RUNS = int(os.environ.get("ODDSMITH_RUNS", 1_000))
_POPULATION = 20_000
_FAULTS = {"right": (1, 0), "wrong": (0.6, 0.7)}  # each model's slope and shift


class Design(NamedTuple):
    """So many rows, or so many in each of `groups`. The rest say how a group's rows go together."""

    rows: int
    groups: int = 0
    alike: float = 0  # the correlation of their risks
    shared_luck: float = 0  # that of the chances that settle their outcomes
    unequal: float = 0  # the standard deviation of the log of a group's size

    def __str__(self):
        return f"{self.groups:,} groups of about {self.rows:,}" if self.groups else f"{self.rows:,} rows"


def _population(prevalence, slope, shift):
    """True and predicted risks of equally common kinds of row, whose scores given y are N(-1, 1), N(1, 1)."""
    grid = np.linspace(-7, 7, 100_001)
    share_below = prevalence * ndtr(grid - 1) + (1 - prevalence) * ndtr(grid + 1)
    score = np.interp((np.arange(_POPULATION) + 0.5) / _POPULATION, share_below, grid)
    return sigmoid(2 * score + logit(prevalence)), sigmoid(2 * score / slope + shift + logit(prevalence))


def _draw(rng, eta, rows):
    kind = rng.integers(len(eta), size=rows)
    return kind, rng.random(rows) < eta[kind]


def _draw_groups(rng, eta, design):
    """Rows whose kinds and luck are tied within groups by Gaussian copulas, which keep the truth."""
    sizes = np.ceil(design.rows * rng.lognormal(-(design.unequal**2) / 2, design.unequal, design.groups))
    group = np.repeat(np.arange(design.groups), sizes.astype(int))

    def uniform(shared):
        own, common = rng.normal(size=len(group)), rng.normal(size=design.groups)[group]
        return ndtr(np.sqrt(shared) * common + np.sqrt(1 - shared) * own)

    kind = np.minimum(uniform(design.alike) * len(eta), len(eta) - 1).astype(int)
    return kind, uniform(design.shared_luck) < eta[kind], group


def _intervals(audit):
    """Every figure of the audit's table that means the same in each sample as in the population."""
    rows = [row for row in audit.to_table() if row["low"] is not None]
    return {
        " ".join(filter(None, [row["section"], row["column"], row["group"], row["figure"]])): row
        for row in rows
        if row["figure"] != "observed" and row["section"] != "deciles"
    }


def _deciles(audit, sampled, y, kept, eta, prob):
    """A decile's figures are of the range of predictions that it has in the sample."""
    weight = np.where(y, 1, 1 / (kept or 1))
    edges = np.unique(np.quantile(sampled, np.arange(1, 10) / 10, weights=weight, method="inverted_cdf"))
    place = len(edges) - np.searchsorted(edges, prob)
    for i, decile in enumerate(audit.deciles):
        rate, caught = eta[place == i].mean(), eta[place <= i].sum() / eta.sum()
        for name, true in (("observed", rate), ("lift", rate / eta.mean()), ("caught", caught)):
            figure = getattr(decile, name)
            yield f"decile {i + 1} {name}", not (true < figure.low - 1e-9 or true > figure.high + 1e-9)


def _cover(prevalence, design, slope, shift, kept=None):
    """How often each statement held. The truth is the audit of the whole population, weighted exactly."""
    rng, (eta, prob) = np.random.default_rng(0), _population(prevalence, slope, shift)
    costs = {"cost_miss": 1 - prevalence, "cost_false_alarm": prevalence}
    half = np.arange(len(eta)) % 2  # two subgroups that are alike

    def audited(kind, y, **options):
        return oddsmith.audit(
            y=y, prob=prob[kind], challenger=eta[kind], protected=half[kind], **costs, **options
        )

    whole = audited(np.tile(np.arange(len(eta)), 2), np.repeat([0, 1], len(eta)), weight=np.r_[1 - eta, eta])
    truth, flagged = _intervals(whole), prob >= prevalence
    true_regret = regret.exact(eta, flagged, **costs).value
    held = defaultdict(list)
    for _ in range(RUNS):
        kind, y, group = (
            _draw_groups(rng, eta, design) if design.groups else (*_draw(rng, eta, design.rows), None)
        )
        if kept:
            chosen = y | (rng.random(len(y)) < kept)
            kind, y = kind[chosen], y[chosen]
        audit = audited(kind, y, negatives_kept=kept, groups=group)
        for name, found in _intervals(audit).items():
            if name in truth:
                # A group's ratio to itself is 1, where the truth is within rounding of it.
                held[name].append(
                    found["low"] - 1e-3 * ("ratio" in name) - 1e-9
                    <= truth[name]["value"]
                    <= found["high"] + 1e-9
                )
        for name, covered in _deciles(audit, prob[kind], y, kept, eta, prob):
            held[name].append(covered)
        curve = audit.curves.reliability
        for name, share in (("band low", 0.1), ("band middle", 0.5), ("band high", 0.9)):
            knot = int(share * len(curve.predicted))
            held[name].append(
                curve.low[knot] <= np.interp(curve.predicted[knot], prob, eta) <= curve.high[knot]
            )
        if slope == 1:
            held["verdict is not PROBLEM"].append(audit.verdict != "problem")
        if not kept:
            rates = [
                (one.check.figure, eta[kind[half[kind] == int(one.name)]].mean()) for one in audit.subgroups
            ]
            held["subgroups all at once"].append(all(rate.low <= true <= rate.high for rate, true in rates))
        if audit.sample.independent:
            held["bound on threshold"].append(audit.regret["threshold"].value >= true_regret)
            held["bound on challenger"].append(audit.regret["challenger"].value <= true_regret + 1e-12)
            limits = regret.expected_cost(y, flagged[kind], **costs)
            held["bound on cost"].append(limits.low <= truth["decision cost"]["value"] <= limits.high)
    # A figure that few samples can give, such as a rate at a threshold that few rows reach, is left out.
    return {name: np.mean(outcomes) for name, outcomes in held.items() if len(outcomes) > RUNS / 2}


def _coverage(title, prevalence, designs, kept=None):
    print(f"\n{title}: per cent of {RUNS:,} runs in which each 95% statement held")
    settings = [(design, model) for design in designs for model in _FAULTS]
    found = Parallel(-1)(
        delayed(_cover)(prevalence, design, *_FAULTS[model], kept) for design, model in settings
    )
    for (design, model), held in zip(settings, found, strict=True):
        fair = held.pop("verdict is not PROBLEM", None)
        lowest = sorted(held, key=held.get)[:5]
        print(f"  {design}, {model} model: {len(held)} statements, median {np.median([*held.values()]):.1%}")
        print(f"    lowest: {', '.join(f'{name} {held[name]:.1%}' for name in lowest)}")
        print(f"    target 93% {'met' if held[lowest[0]] >= 0.93 else 'MISSED'}")
        if fair is not None:
            print(f"    PROBLEM {1 - fair:.1%}, target 5% {'met' if fair >= 0.95 else 'MISSED'}")


def balanced():
    _coverage("Half positive", 0.5, [Design(300), Design(3_000)])


def rare():
    _coverage("1% positive", 0.01, [Design(2_000), Design(20_000)])


def down_sampled():
    _coverage("1% positive, a tenth of the negatives kept", 0.01, [Design(20_000)], kept=0.1)


def people():
    """Many small groups: copies of one row, and then visits that vary in number."""
    _coverage("Half positive, many groups", 0.5, [Design(10, 100, 1, 1), Design(5, 400, 0.5, 0.5, unequal=1)])


def hospitals():
    """A few large groups, each with its own mix of patients and its own luck."""
    _coverage(
        "20% positive, few groups", 0.2, [Design(150, 30, 0.2, 0.1, unequal=0.7), Design(300, 8, 0.1, 0.05)]
    )


def rare_in_groups():
    _coverage("1% positive, many groups", 0.01, [Design(5, 2_000, 0.7, 0.7)])


def costs_by_row():
    """Each loan's costs are 0.6 and 0.12 of its amount. A saving should be covered, and often shown.

    The oracle is how often it would be shown by a limit at the true 97.5th percentile of its error.
    """
    print(f"\nCosts by row: per cent of {RUNS:,} runs")
    print(f"  {'':<52}{'cost':>8}{'saving':>8}{'shown':>8}{'oracle':>8}")
    for title, (book, rows) in loan_books.settings().items():
        rng = np.random.default_rng(0)
        true_cost, true_saving = book.truth()
        found = [book.decision(rng, rows) for _ in range(RUNS)]
        savings = np.array([one.saving.value for one in found])
        shares = [
            np.mean([one.cost.low <= true_cost <= one.cost.high for one in found]),
            np.mean([one.saving.low <= true_saving <= one.saving.high for one in found]),
            np.mean([one.saving.low > 0 for one in found]),
            np.mean(savings > np.quantile(savings - true_saving, 0.975)),
        ]
        verdict = "met" if min(shares[:2]) >= 0.93 else "MISSED"
        print(f"  {title:<52}{''.join(f'{share:>8.1%}' for share in shares)}  target 93% {verdict}")


def _verdicts(prevalence, rows, slope):
    rng, (eta, prob) = np.random.default_rng(0), _population(prevalence, slope, 0)
    draws = (_draw(rng, eta, rows) for _ in range(RUNS))
    # The subgroups' own AUCs and slopes take most of the time, and have no part in a verdict.
    with patch("oddsmith.workflow.audit.subgroups.MOST_RANKED", 0):
        return [oddsmith.audit(y=y, prob=prob[kind], by=np.arange(rows) % 20).verdict for kind, y in draws]


def verdicts():
    print(f"\nPer cent of {RUNS:,} runs with each verdict, 20 subgroups included")
    settings = [(0.5, 200, 1), (0.5, 5_000, 1), (0.01, 2_000, 1), (0.01, 20_000, 1), (0.5, 5_000, 0.6)]
    each = Parallel(-1)(delayed(_verdicts)(*setting) for setting in settings)
    for (prevalence, rows, slope), found in zip(settings, each, strict=True):
        shares = {name: found.count(name) / RUNS for name in ("ok", "too_few", "problem")}
        target, met = (
            ("<= 5%", shares["problem"] <= 0.05) if slope == 1 else (">= 95%", shares["problem"] >= 0.95)
        )
        tally = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        print(
            f"  {prevalence:.0%} of {rows:,}, slope {slope}: {tally}; "
            f"target {target} {'met' if met else 'MISSED'}"
        )


def tightness():
    """Scores given y are N(-1, 1) and N(1, 1), and the threshold is misplaced to give the stated regret."""
    from scipy.optimize import brentq

    print("\nThe threshold bound against the true regret (costs sum to 1), medians")
    settings = [(0.5, 0.5, 2_000, 0.0273), (0.01, 0.01, 20_000, 0.002), (0.01, 0.1, 20_000, 0.0067)]
    for prevalence, even, rows, true in settings:

        def cost(cut, prevalence=prevalence, even=even):
            return even * (1 - prevalence) * ndtr(-1 - cut) + (1 - even) * prevalence * ndtr(cut - 1)

        best = (logit(even) - logit(prevalence)) / 2
        for side in (-8, 8):
            if cost(best + side) - cost(best) < true:
                continue
            cut = brentq(lambda cut, wanted: cost(cut) - wanted, best, best + side, args=cost(best) + true)
            rng, bounds = np.random.default_rng(0), []
            for _ in range(min(RUNS, 200)):
                y = rng.random(rows) < prevalence
                score = ndtri(rng.random(rows)) + 2 * y - 1
                found = regret.threshold_upper(
                    y, score, threshold=cut, cost_miss=1 - even, cost_false_alarm=even
                )
                bounds.append(found.value)
            ratio = np.median(bounds) / true
            print(
                f"  {prevalence:.0%} of {rows:,}, costs at {even}, cut too {'low' if side < 0 else 'high'}: "
                f"{ratio:.2f}x the true {true}; target 2x {'met' if ratio <= 2 else 'MISSED'}"
            )


def certified_rules(runs=RUNS // 2):
    print(f"\nPer cent of {runs:,} runs that certified a rule, and that certified a false promise")
    for title, found in _each_trial(guarantee_trials.RULES, runs):
        certified, broken = np.mean(found, axis=0)
        print(f"  {title:<62}{certified:>8.1%}{broken:>8.1%}  {_at_most_5_per_cent(broken, runs)}")


def equal_models(runs=RUNS // 5):
    print(f"\nPer cent of {runs:,} comparisons of equally good models that say switch, and that say stay")
    trials = {title: partial(_compared, draw) for title, draw in guarantee_trials.EQUAL_MODELS.items()}
    for title, verdicts in _each_trial(trials, runs):
        switch, stay = (verdicts.count(name) / runs for name in ("switch", "stay"))
        print(f"  {title:<62}{switch:>8.1%}{stay:>8.1%}  {_at_most_5_per_cent(switch + stay, runs)}")


def _compared(draw, random):
    return oddsmith.compare(**draw(random)).verdict


def _each_trial(trials, runs):
    """Each title, with the results of so many runs of its trial."""

    def repeated(trial):
        random = np.random.default_rng(0)
        return [trial(random) for _ in range(runs)]

    return zip(trials, Parallel(-1)(map(delayed(repeated), trials.values())), strict=True)


def _at_most_5_per_cent(share, runs):
    """An exact test fails 5% of the time, so half of all simulations of it show a little more."""
    noise = 2 * np.sqrt(0.05 * 0.95 / runs)
    return "target 5% " + (
        "met" if share <= 0.05 else "met within noise" if share <= 0.05 + noise else "MISSED"
    )
