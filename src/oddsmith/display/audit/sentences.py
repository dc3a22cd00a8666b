"""The plain sentences that open the report's sections. A manager should need nothing else."""

import math
from collections.abc import Sequence

from oddsmith.decisions.curves import CostCurve
from oddsmith.display import wording
from oddsmith.display.wording import counted, listed, per_thousand, percent, quoted, trimmed
from oddsmith.metrics.intervals import Figure
from oddsmith.regret.result import Regret
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.acting import Decision
from oddsmith.workflow.audit.protected import ProtectedGroup
from oddsmith.workflow.audit.rule import Decider, Pricing
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup, failing
from oddsmith.workflow.audit.verdict import Check, Verdict, too_few_events

VERDICTS = {Verdict.OK: "OK", Verdict.PROBLEM: "PROBLEM", Verdict.TOO_FEW: "TOO FEW TO TELL"}


def verdict(audit: Audit) -> str:
    if too_few_events(audit.sample):
        return f"With {scarce(audit.sample)}, there is too little to judge by. Check again on more rows."
    saved, at = audit.decision.saving, _at(audit.decision)
    useful = saved.low > 0
    if useful:
        use = f"Useful{at}"
    elif saved.high < 0:
        use = f"Worse than {baseline(audit)}{at}"
    else:
        use = f"No clear gain over {baseline(audit)}{at}"
    joint = "and" if useful == (audit.verdict is Verdict.OK) else "but"
    them = "probabilities fitted to the scores" if audit.sample.from_scores else "the probabilities"
    if audit.verdict is Verdict.OK:
        return f"{use}, {joint} {them} can be taken at face value."
    if audit.verdict is Verdict.TOO_FEW:
        return f"{use}, {joint} there are too few rows to confirm {them}."
    if found := faults(audit):
        failed = [name for name, check in audit.checks.items() if check.verdict is Verdict.PROBLEM]
        remedy = "Find out what changed" if failed == ["periods"] else "Recalibrate"
        return f"{use}, {joint} {them} are {listed(found)}. {remedy} before quoting them."
    names = listed([group_name(group) for group in failing(audit.subgroups + audit.per_class)], 2)
    return f"{use}, {joint} {them} are off for {names}. Correct that before quoting them."


def _at(decision: Decision) -> str:
    if decision.decided_by is Decider.RULE:
        return (
            ""
            if decision.threshold is None
            else f" at a threshold of {wording.threshold(decision.threshold)}"
        )
    return {
        Decider.CAPACITY: " within the capacity",
        Decider.RECORDED: " as the decisions were made",
        Decider.CUTOFF: " at this cutoff",
    }[decision.decided_by]


def faults(audit: Audit) -> list[str]:
    """What is wrong with the probabilities, subgroups aside, in words that follow "they are"."""
    failed = {name: check for name, check in audit.checks.items() if check.verdict is Verdict.PROBLEM}
    words = ("too high", "too low") if audit.sample.binary else ("overconfident", "underconfident")
    found = []
    if level := failed.get("level"):
        found.append(words[level.too_high])
    if (spread := failed.get("spread")) and (audit.sample.binary or not found):
        backwards = spread.figure.high < 0
        found.append(
            "the wrong way round" if backwards else "too timid" if spread.too_high else "too extreme"
        )
    if (local := failed.get("acted_on") or failed.get("extremes")) and not found:
        found.append(f"{words[local.too_high]} among {local.where} ({rates(local)})")
    if "shape" in failed and not found:
        found.append("well off in part of their range")
    if period := failed.get("periods"):
        found.append(f"{words[period.too_high]} in {period_name(period)} ({rates(period)})")
    return found + ["falsely certain"] * ("certainty" in failed)


def rates(check: Check) -> str:
    return f"predicted {percent(check.predicted)}, observed {percent(check.figure.value)}"


def period_name(check: Check) -> str:
    where = wording.name(check.where)
    return where if where.startswith("the ") else f"the period {where}"


def scarce(sample: Sample) -> str:
    common = sample.events > sample.rows / 2
    count = sample.rows - sample.events if common else sample.events
    kind = f"of {quoted(sample.classes[not common])}" if sample.binary else ("right", "wrong")[common]
    return f"{'only ' + counted(count, 'row') if count else 'no rows'} {kind}"


def checked(sample: Sample) -> str:
    rows = counted(sample.rows, "row") + (f" in {counted(sample.groups, 'group')}" if sample.groups else "")
    if not sample.binary:
        return f"The audit covers {rows} and {len(sample.classes):,} classes of {quoted(sample.target)}."
    return f"The audit covers {rows}, {sample.events:,} of them with {outcome(sample, 1)}."


def outcome(sample: Sample, label: int) -> str:
    return f"{wording.name(sample.target)} = {wording.name(sample.classes[label])}"


def positives(sample: Sample) -> str:
    """The positive class by its own name, or with its column's if it is only a number or a truth."""
    return quoted(sample.classes[1]) if isinstance(sample.classes[1], str) else outcome(sample, 1)


def caveats(sample: Sample) -> list[str]:
    """Why the rows are not the independent draws that a bound needs. Empty if they are."""
    reasons = {
        "the rows are weighted": sample.weighted,
        "the classes were down-sampled": sample.down_sampled,
        "the model was refitted afterwards": sample.held_out.refitted,
        "the rows come in groups": sample.held_out.grouped,
        "the rows are in time order": sample.held_out.time_ordered,
        "the probabilities were fitted to the scores": sample.from_scores,
    }
    return [reason for reason, applies in reasons.items() if applies]


def sampling(sample: Sample) -> str | None:
    if not sample.down_sampled:
        return None
    if sample.negatives_kept is not None:
        return f"{100 * sample.negatives_kept:.4g}% of negatives were kept"
    shares = sample.base_rate if hasattr(sample.base_rate, "__len__") else [sample.base_rate]
    return f"the true base rate is {', '.join(f'{100 * share:.4g}%' for share in shares)}"


def trust(audit: Audit) -> str:
    predicted, observed = percent(audit.predicted), percent(audit.checks["level"].figure.value)
    if audit.sample.binary:
        level = f"On average the model predicts {predicted}, and {observed} is observed."
    else:
        level = (
            f"On average the model is {predicted} sure of its top class, and right {observed} of the time."
        )
    if too_few_events(audit.sample):
        return f"With {scarce(audit.sample)}, there is no telling. {level}"
    if found := faults(audit):
        return f"No: they are {listed(found)}. {level}"
    if any(check.verdict is Verdict.TOO_FEW for check in audit.checks.values()):
        return f"Not proven: no fault shows clearly, but these rows cannot rule one out. {level}"
    whole = {
        Verdict.OK: "Yes",
        Verdict.PROBLEM: "As a whole, yes, but not for every group",
        Verdict.TOO_FEW: "As a whole, yes, but perhaps not for every group",
    }
    return f"{whole[audit.verdict]}. {level}"


def baseline(audit: Audit) -> str:
    """What would be done without the model, in the user's own labels where those are words."""
    decision = audit.decision
    if decision.flagged is None:
        return f"always choosing {quoted(decision.baseline)}"
    everyone = decision.baseline == "flag_all"
    action = list(decision.actions)[everyone]
    if action != str(audit.sample.classes[everyone]):
        return f"always choosing {quoted(action)}"
    if isinstance(audit.sample.classes[1], str):
        return f"treating every row as {quoted(action)}"
    return "flagging everyone" if everyone else "flagging nobody"


def flag(audit: Audit) -> str:
    """The action that a flag stands for."""
    action, label = list(audit.decision.actions)[1], audit.sample.classes[1]
    if action != str(label):
        return f"choose {quoted(action)}"
    return f"flag as {positives(audit.sample)}"


def saving(audit: Audit) -> str:
    """A saving is announced only if its whole interval is above zero."""
    saved, instead = audit.decision.saving, baseline(audit)
    if saved.low == saved.high == 0:
        return f"Saves nothing: at these costs it comes to {instead}."
    if saved.low > 0:
        return f"Saves {amount(saved, audit.decision)} over {instead}."
    if saved.high < 0:
        return f"Costs {amount(saved, audit.decision, 'more')} than {instead}."
    return f"No clear gain over {instead}: {_either_way(saved, audit.decision)}."


def _either_way(saved: Figure, decision: Decision) -> str:
    unit = " errors" * (decision.pricing is Pricing.EQUAL)
    most, least = per_thousand(saved.high), per_thousand(-saved.low)
    return f"it may save {most}{unit} per 1,000 rows, or cost {least} more"


def amount(figure: Figure, decision: Decision, comparative: str = "") -> str:
    """The size of a difference in cost whose interval lies on one side of zero."""
    low, value, high = sorted(abs(limit) for limit in (figure.low, figure.value, figure.high))
    words = [
        per_thousand(value),
        comparative,
        "errors" * (decision.pricing is Pricing.EQUAL),
        "per 1,000 rows",
    ]
    return f"{' '.join(filter(None, words))} ({per_thousand(low)} to {per_thousand(high)})"


def difference(saved: Figure, decision: Decision) -> str:
    """What some other way of deciding does, beside the audited one."""
    if saved.low == saved.high == 0:
        return "makes the same decisions"
    if saved.low > 0:
        return f"saves {amount(saved, decision)}"
    if saved.high < 0:
        return f"costs {amount(saved, decision, 'more')}"
    return f"makes no clear difference: {_either_way(saved, decision)}"


def helps(audit: Audit) -> str:
    saved, sentence = audit.decision.saving, saving(audit)
    if saved.low <= 0 <= saved.high and saved.low != saved.high:
        return sentence
    return f"{'Yes' if saved.low > 0 else 'No'}. It {sentence[0].lower()}{sentence[1:]}"


def prices(decision: Decision) -> str:
    if decision.pricing is Pricing.EQUAL:
        return "no costs given, so every error costs 1"
    if decision.flagged is None:
        return "under the cost matrix"
    if decision.cost_miss is None or decision.cost_false_alarm is None:
        return "costs differ by row"
    costs = wording.error_costs(trimmed(decision.cost_miss, 4), trimmed(decision.cost_false_alarm, 4))
    return f"as if {costs}" if decision.pricing is Pricing.IMPLIED else costs


def rule(audit: Audit) -> str:
    """What is done, and at what costs."""
    decision, limit = audit.decision, audit.decision.limit
    if decision.decided_by is Decider.RECORDED:
        return f"as recorded ({prices(decision)})"
    if decision.decided_by is Decider.CUTOFF:
        where = f"score {'<=' if audit.sample.higher_is_safer else '>='} {trimmed(limit, 8)}"
    elif decision.threshold is None:
        where = "each row's own threshold"
    else:
        where = f"risk >= {wording.threshold(decision.threshold)}"
    if decision.flagged is not None:
        text = f"{flag(audit)} at {where} ({prices(decision)})"
    else:
        best = "likeliest class" if decision.pricing is Pricing.EQUAL else "cheapest action"
        text = f"the {best} ({prices(decision)})"
    if decision.decided_by is Decider.CAPACITY:
        text += (
            f", within a capacity of {wording.name(limit) if isinstance(limit, str) else trimmed(limit, 8)}"
        )
    return text + (f" for each of {counted(decision.queues, 'queue')}" if decision.queues else "")


def alternative(decision: Decision) -> str:
    """What the rule would have done, where something else decided."""
    if decision.rule_saves is None:
        return ""
    other = (
        "lifting the capacity"
        if decision.decided_by is Decider.CAPACITY
        else "taking the cheapest action by the probabilities"
    )
    return f"{other} {difference(decision.rule_saves, decision)}"


def similar(curve: CostCurve) -> str:
    """The thresholds that cost about the same as the best."""
    low, high = curve.similar
    if math.isinf(low):
        return "On these rows, flagging nobody was cheapest."
    upward = "upward" if math.isinf(high) else f"to {percent(high)}"
    if low == high:
        return f"On these rows, a threshold of {percent(low)} was cheapest."
    return f"Any threshold from {percent(low)} {upward} costs about the same as the best on these rows."


def threshold_regret(regret: Regret) -> str:
    size = f"{per_thousand(regret.value)} per 1,000 rows"
    if regret.kind == "bound":
        return f"no other threshold saves more than {size}"
    return f"the best threshold in hindsight saves {size if regret.value else 'nothing'}"


def challenger_regret(regret: Regret) -> str:
    if not regret.value:
        return "the challenger gives no evidence of a better model"
    size = f"at least {per_thousand(regret.value)} per 1,000 rows"
    return f"following the challenger only where it does better saves {size}"


def kind(regret: Regret) -> str:
    return f"{regret.confidence:.0%} bound" if regret.kind == "bound" else regret.kind


def regrets(audit: Audit) -> list[str]:
    if audit.decision.flagged is None:
        return []  # a matrix has no threshold, and the challenger's own saving is all that is known
    phrases = {"threshold": threshold_regret, "challenger": challenger_regret}
    return [f"{phrases[name](regret)} ({kind(regret)})" for name, regret in audit.regret.items()]


def left_to_gain(audit: Audit) -> str:
    found = [alternative(audit.decision), *regrets(audit)[: "threshold" in audit.regret]]
    if audit.challenger is not None:
        found.append(f"the challenger {difference(audit.challenger.saving, audit.decision)}")
    return sentence(
        "; ".join(filter(None, found)) or "these rows cannot say without a second model to compare with"
    )


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def group_name(group: Subgroup | ProtectedGroup) -> str:
    return f"{wording.name(group.column)} = {wording.name(group.name)}"


def for_whom(groups: Sequence[Subgroup], noun: str = "subgroup") -> str:
    if failed := failing(groups):
        return (
            f"The probabilities are off in {len(failed):,} of {counted(len(groups), noun)}, most clearly "
            f"{group_name(failed[0])}: {rates(failed[0].check)}."
        )
    unsure = sum(group.check.verdict is Verdict.TOO_FEW for group in groups)
    if not unsure:
        return f"The probabilities hold on average in each of the {counted(len(groups), noun)}."
    which = "any" if unsure == len(groups) else f"{unsure:,} of the {len(groups):,}"
    return f"No {noun} clearly fails, but there are too few rows to confirm {which}."


def recalibration(audit: Audit) -> str:
    """What the audit's own figures say, where no calibrator was tried."""
    if too_few_events(audit.sample):
        return "There are too few rows to tell."
    if not audit.sample.binary:
        gap = audit.metrics["smooth_ece"]
        size = f"confidence is off by {wording.with_span(gap, percent)} on average"
    else:
        parts = audit.decompositions["brier"]
        gap, total = parts.intervals["miscalibration"], parts.score or 1.0
        share = Figure(gap.value / total, gap.low / total, min(gap.high / total, 1.0))
        size = (
            f"a perfect one would lower the Brier score of these rows by {wording.with_span(share, percent)}"
        )
    return f"{'Probably' if gap.low > 0 or faults(audit) else 'Not clearly'}: {size}."


def impact(groups: Sequence[ProtectedGroup]) -> str:
    """Of the group that is most surely left unflagged less often than the best placed."""
    compared = [
        group
        for group in groups
        if group.name != group.reference and not math.isnan(group.impact_ratio.value)
    ]
    if not compared:
        return "no two groups can be compared"
    worst = min(compared, key=lambda group: group.impact_ratio.high)
    best = next(group for group in groups if (group.column, group.name) == (worst.column, worst.reference))
    return (
        f"the clearest gap is for {group_name(worst)}: {percent(1 - worst.flagged.value)} are not flagged, "
        f"against {percent(1 - best.flagged.value)} of {wording.name(best.name)}, "
        f"an impact ratio of {wording.with_span(worst.impact_ratio, wording.decimals)}"
    )
