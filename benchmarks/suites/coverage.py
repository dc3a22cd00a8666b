"""Simulations: do intervals and bounds cover, are verdicts fair, and is the threshold bound tight?

ODDSMITH_RUNS sets the runs of each setting. At 1,000, a coverage of 95% is measured to about 1.4 points.
"""

import os
from collections import defaultdict

import numpy as np
from scipy.special import ndtr, ndtri

import oddsmith
from oddsmith import regret
from oddsmith.arrays import logit, sigmoid

RUNS = int(os.environ.get("ODDSMITH_RUNS", 1_000))
_POPULATION = 20_000


def _population(prevalence, slope, shift):
    """True and predicted risks of equally common kinds of row, whose scores given y are N(-1, 1), N(1, 1)."""
    grid = np.linspace(-7, 7, 100_001)
    share_below = prevalence * ndtr(grid - 1) + (1 - prevalence) * ndtr(grid + 1)
    score = np.interp((np.arange(_POPULATION) + 0.5) / _POPULATION, share_below, grid)
    return sigmoid(2 * score + logit(prevalence)), sigmoid(2 * score / slope + shift + logit(prevalence))


def _draw(rng, eta, rows):
    kind = rng.integers(len(eta), size=rows)
    return kind, rng.random(rows) < eta[kind]


def _intervals(audit):
    parts = {
        f"{name} {part}": figure
        for name, decomposition in audit.decompositions.items()
        for part, figure in decomposition.intervals.items()
    }
    return audit.metrics | parts | {"cost": audit.decision.cost, "saving": audit.decision.saving}


def _cover(prevalence, rows, slope, shift, kept):
    """How often each statement held. The truth is the audit of the whole population, weighted exactly."""
    rng, (eta, prob) = np.random.default_rng(0), _population(prevalence, slope, shift)
    costs = {"cost_miss": 1 - prevalence, "cost_false_alarm": prevalence}
    whole = oddsmith.audit(
        y=np.repeat([0, 1], len(eta)), prob=np.tile(prob, 2), weight=np.r_[1 - eta, eta], **costs
    )
    truth, flagged = _intervals(whole), prob >= prevalence
    true_regret = regret.exact(eta, flagged, **costs).value
    quarter = np.arange(len(eta)) % 8 // 2  # four subgroups that are alike
    held = defaultdict(list)
    for _ in range(RUNS):
        kind, y = _draw(rng, eta, rows)
        if kept:
            chosen = y | (rng.random(rows) < kept)
            kind, y = kind[chosen], y[chosen]
        audit = oddsmith.audit(
            y=y, prob=prob[kind], challenger=eta[kind], by=quarter[kind], negatives_kept=kept, **costs
        )
        for name, figure in _intervals(audit).items():
            held[name].append(figure.low - 1e-9 <= truth[name].value <= figure.high + 1e-9)
        curve = audit.curves.reliability
        for name, share in (("band, low", 0.1), ("band, middle", 0.5), ("band, high", 0.9)):
            knot = int(share * len(curve.predicted))
            held[name].append(
                curve.low[knot] <= np.interp(curve.predicted[knot], prob, eta) <= curve.high[knot]
            )
        rates = [
            (group.check.figure, eta[kind[quarter[kind] == i]].mean())
            for i, group in enumerate(audit.subgroups)
        ]
        if not kept:
            held["all subgroups at once"].append(all(rate.low <= true <= rate.high for rate, true in rates))
            held["threshold bound"].append(audit.regret["threshold"].value >= true_regret)
            held["challenger bound"].append(audit.regret["challenger"].value <= true_regret + 1e-12)
            limits = regret.expected_cost(y, flagged[kind], **costs)
            held["cost bound"].append(limits.low <= truth["cost"].value <= limits.high)
    return {name: np.mean(outcomes) for name, outcomes in held.items()}


def _coverage(title, prevalence, sizes, kept=None):
    settings = [(rows, *fault) for rows in sizes for fault in ((1, 0), (0.6, 0.7))]
    columns = [_cover(prevalence, *setting, kept) for setting in settings]
    print(f"\n{title}: per cent of {RUNS:,} runs in which each 95% statement held")
    print(
        " " * 36 + "".join(f"{rows:>9,} {'right' if slope == 1 else 'wrong'}" for rows, slope, _ in settings)
    )
    for name in columns[0]:
        print(f"  {name:<34}" + "".join(f"{100 * column[name]:>15.1f}" for column in columns))
    lowest = min(min(column.values()) for column in columns)
    print(f"  lowest {lowest:.1%}; target 93% {'met' if lowest >= 0.93 else 'MISSED'}")


def balanced():
    _coverage("Half positive", 0.5, (300, 3_000))


def rare():
    _coverage("1% positive", 0.01, (2_000, 20_000))


def down_sampled():
    _coverage("1% positive, a tenth of the negatives kept", 0.01, (20_000,), kept=0.1)


def verdicts():
    print(f"\nPer cent of {RUNS:,} runs with each verdict, 20 subgroups included")
    settings = [(0.5, 200, 1), (0.5, 5_000, 1), (0.01, 2_000, 1), (0.01, 20_000, 1), (0.5, 5_000, 0.6)]
    for prevalence, rows, slope in settings:
        rng, (eta, prob) = np.random.default_rng(0), _population(prevalence, slope, 0)
        draws = (_draw(rng, eta, rows) for _ in range(RUNS))
        found = [oddsmith.audit(y=y, prob=prob[kind], by=np.arange(rows) % 20).verdict for kind, y in draws]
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
