"""Which promises can be made of which rows, and the procedure that keeps each."""

from numbers import Real
from typing import Any

import msgspec
import numpy as np

from oddsmith.decisions import Costs, ErrorCosts, sampling_weights
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.outputs import Outputs
from oddsmith.scoring.rules.certified import Promise
from oddsmith.workflow.certify.procedures import Abstaining, Covering, Flagging, Procedure
from oddsmith.workflow.certify.sample import Strata

CONFIDENCE = 0.95


def checked_promise(stated: Promise) -> Promise:
    rates = {name: rate for name, rate in msgspec.structs.asdict(stated).items() if rate is not None}
    for name, rate in rates.items():
        if not (isinstance(rate, Real) and 0 < float(rate) < 1):
            raise InputError(f"{name} is {rate!r}. Give a share above 0 and below 1, such as 0.9 for 90%.")
    targets = stated.targets
    if not targets or (len(targets) > 1 and targets.keys() & {"max_error", "coverage"}):
        raise InputError(
            "Say what to promise: any of precision (--precision), recall (--recall) and false_alarm_rate "
            "(--false-alarm-rate); or max_error (--max-error) alone; or coverage (--coverage) alone."
        )
    default = {} if stated.coverage else {"confidence": CONFIDENCE}
    return Promise(**default | {name: float(rate) for name, rate in rates.items()})


def needs_base_rate(promise: Promise, strata: Strata | None) -> bool:
    """Recall, the false-alarm rate and a class's own coverage are the same whatever the classes' shares."""
    is_within_classes = promise.targets.keys() <= {"recall", "false_alarm_rate"}
    return not (is_within_classes or (strata is not None and strata.are_classes))


def procedure_for(
    promise: Promise,
    rows: Predictions,
    strata: Strata | None,
    costs: Costs,
    outputs: Outputs,
    negatives_kept: float | None,
    base_rate: Any,
) -> Procedure:
    """The one for this promise, unless something that it assumes is false."""
    if strata is not None and strata.are_classes and promise.coverage is None:
        raise InputError(
            f"{strata.column} is the outcome, which new rows lack. Only a coverage can be by class."
        )
    flags = promise.coverage is None and promise.max_error is None
    factors = sampling_weights(
        rows.labels, rows.classes, weight=rows.count, negatives_kept=negatives_kept, base_rate=base_rate
    )
    is_exact = flags and base_rate is None
    if factors is not None and np.ptp(factors) and needs_base_rate(promise, strata) and not is_exact:
        raise InputError(
            "This promise depends on the classes' shares, which down-sampling changed. Give rows that were "
            f"not down-sampled{', or say how with negatives_kept (--negatives-kept)' * flags}."
        )
    if flags:
        rows.needs_two_classes("A precision, a recall or a false-alarm rate")
        if not isinstance(costs, ErrorCosts):
            raise InputError(
                "A rule that flags has two actions, and the cost matrix has others. "
                "Give the costs as cost_miss (--cost-miss) and cost_false_alarm (--cost-false-alarm)."
            )
        return Flagging(promise, 1.0 if factors is None else float(factors[0] / factors[1]))
    if outputs.kind == "scores":
        raise InputError(
            "Scores do not say which class is likeliest. Calibrate them on other rows, and use that file."
        )
    if promise.max_error is not None:
        return Abstaining(promise, promise.max_error)
    assert promise.coverage is not None
    return Covering(promise, promise.coverage)
