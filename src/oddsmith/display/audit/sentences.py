"""The plain sentences that open the report's sections. A manager should need nothing else."""

import math
from collections.abc import Sequence

from oddsmith.decisions.curves import CostCurve
from oddsmith.display import wording
from oddsmith.display.wording import counted, listed, per_thousand, percent, quoted, trimmed
from oddsmith.regret.result import Regret
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.acting import Decision
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup, failing
from oddsmith.workflow.audit.verdict import Verdict, too_few_events


def verdict(audit: Audit) -> str:
    if too_few_events(audit.sample):
        return f"With {scarce(audit.sample)}, there is too little to judge by. Check again on more rows."
    saved, cut = audit.decision.saving, audit.decision.threshold
    at = "" if cut is None else f" at a threshold of {wording.threshold(cut)}"
    useful = saved.low > 0
    if useful:
        use = f"Useful{at}"
    elif saved.high < 0:
        use = f"Worse than {baseline(audit.decision)}{at}"
    else:
        use = f"No clear gain over {baseline(audit.decision)}{at}"
    joint = "and" if useful == (audit.verdict is Verdict.OK) else "but"
    if audit.verdict is Verdict.OK:
        return f"{use}, {joint} the probabilities can be taken at face value."
    if audit.verdict is Verdict.TOO_FEW:
        return f"{use}, {joint} there are too few rows to confirm the probabilities."
    if found := faults(audit):
        return f"{use}, {joint} the probabilities are {listed(found)}. Recalibrate before quoting them."
    names = listed([group_name(group) for group in failing(audit.subgroups + audit.per_class)], 2)
    return f"{use}, {joint} the probabilities are off for {names}. Correct that before quoting them."


def faults(audit: Audit) -> list[str]:
    """What is wrong with the probabilities as a whole, in words that follow "they are"."""
    failed = {name: check for name, check in audit.checks.items() if check.verdict is Verdict.PROBLEM}
    found = []
    if level := failed.get("level"):
        words = ("too high", "too low") if audit.sample.binary else ("overconfident", "underconfident")
        found.append(words[level.too_high])
    if (spread := failed.get("spread")) and (audit.sample.binary or not found):
        backwards = spread.figure.high < 0
        found.append(
            "the wrong way round" if backwards else "too timid" if spread.too_high else "too extreme"
        )
    if "shape" in failed and not found:
        found.append("well off in part of their range")
    return found + ["falsely certain"] * ("certainty" in failed)


def scarce(sample: Sample) -> str:
    common = sample.events > sample.rows / 2
    count = sample.rows - sample.events if common else sample.events
    kind = f"of {quoted(sample.classes[not common])}" if sample.binary else ("right", "wrong")[common]
    return f"{'only ' + counted(count, 'row') if count else 'no rows'} {kind}"


def checked(sample: Sample) -> str:
    rows = counted(sample.rows, "row")
    if not sample.binary:
        return f"The audit covers {rows} and {len(sample.classes):,} classes of {quoted(sample.target)}."
    label = f"{wording.name(sample.target)} = {wording.name(sample.classes[1])}"
    return f"The audit covers {rows}, {sample.events:,} of them with {label}."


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
    return f"{'Yes' if audit.verdict is Verdict.OK else 'As a whole, yes, but not for every group'}. {level}"


def baseline(decision: Decision) -> str:
    if decision.flagged is None:
        return f"always choosing {quoted(decision.baseline)}"
    return "flagging everyone" if decision.baseline == "flag_all" else "flagging nobody"


def saving(decision: Decision) -> str:
    saved = decision.saving
    if saved.low == saved.high == 0:
        return f"Saves nothing: at these costs it comes to {baseline(decision)}."
    unit = " errors" if decision.pricing == "equal" else ""
    if saved.value >= 0:
        amount = f"{per_thousand(saved.value)}{unit} per 1,000 rows ({wording.span(saved, per_thousand)})"
        return f"Saves {amount} over {baseline(decision)}."
    limits = f"{per_thousand(-saved.high)} to {per_thousand(-saved.low)}"
    return (
        f"Costs {per_thousand(-saved.value)} more{unit} per 1,000 rows ({limits}) than {baseline(decision)}."
    )


def helps(decision: Decision) -> str:
    saved = decision.saving
    answer = "Yes" if saved.low > 0 else "No" if saved.high <= 0 else "Not clearly"
    sentence = saving(decision)
    return f"{answer}. It {sentence[0].lower()}{sentence[1:]}"


def prices(decision: Decision) -> str:
    if decision.cost_miss is None or decision.cost_false_alarm is None:
        return "costs differ by row"
    if decision.pricing == "equal":
        return "no costs given, so they are equal"
    costs = f"miss {trimmed(decision.cost_miss, 4)}, false alarm {trimmed(decision.cost_false_alarm, 4)}"
    return f"which implies {costs}" if decision.pricing == "implied" else costs


def rule(decision: Decision) -> str:
    if decision.flagged is None:
        if decision.pricing == "equal":
            return "Each row gets its likeliest class. No costs were given, so every error costs 1."
        return "Each row gets the action with the least expected cost under the cost matrix."
    if decision.threshold is None:
        return "Costs differ by row, so each row is flagged when its probability reaches its own threshold."
    cut = wording.threshold(decision.threshold)
    return f"Rows are flagged at a probability of {cut} or more ({prices(decision)})."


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
    amount = f"{per_thousand(regret.value)} per 1,000 rows"
    if regret.kind == "bound":
        return f"no other threshold saves more than {amount}"
    return f"the best threshold in hindsight saves {amount if regret.value else 'nothing'}"


def challenger_regret(regret: Regret) -> str:
    if not regret.value:
        return "the challenger gives no evidence of a better model"
    how = "at least" if regret.kind == "bound" else "about"
    return f"a better model saves {how} {per_thousand(regret.value)} per 1,000 rows"


def kind(regret: Regret) -> str:
    return f"{regret.confidence:.0%} bound" if regret.kind == "bound" else regret.kind


def regrets(audit: Audit) -> list[str]:
    phrases = {"threshold": threshold_regret, "challenger": challenger_regret}
    return [f"{phrases[name](regret)} ({kind(regret)})" for name, regret in audit.regret.items()]


def left_to_gain(audit: Audit) -> str:
    text = "; ".join(regrets(audit)) or "these rows alone cannot say. A second model, as challenger, could"
    return f"{text[0].upper()}{text[1:]}."


def group_name(group: Subgroup) -> str:
    return f"{wording.name(group.column)} = {wording.name(group.name)}"


def for_whom(groups: Sequence[Subgroup], noun: str = "subgroup") -> str:
    if failed := failing(groups):
        worst = failed[0]
        return (
            f"The probabilities are off in {len(failed):,} of {counted(len(groups), noun)}, most clearly "
            f"{group_name(worst)}: predicted {percent(worst.predicted)}, "
            f"observed {percent(worst.check.figure.value)}."
        )
    unsure = sum(group.check.verdict is Verdict.TOO_FEW for group in groups)
    if not unsure:
        return f"The probabilities hold on average in each of the {counted(len(groups), noun)}."
    return f"No {noun} clearly fails, but {unsure:,} of {len(groups):,} cannot be confirmed from these rows."
