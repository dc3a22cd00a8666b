"""A saved model with a calibration added, so that one file takes raw rows to decisions."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from oddsmith.calibrators import AnyCalibrator
from oddsmith.calibrators.bias_temperature import BiasTemperature
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.logistic import Intercept
from oddsmith.calibrators.source import FLOAT_LIMITS, OutputSource
from oddsmith.data.dataset import Dataset
from oddsmith.errors import InputError
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.predict import Servable
from oddsmith.workflow.seen import RowsChecksum


def policy_after(old: Policy, fitted: AnyCalibrator, own: Policy) -> Policy:
    """`own` has the shares and costs of the calibration. Down-sampling that either knew of stays stated."""
    is_unchanged = isinstance(fitted, Identity)
    shares = (old.base_rate or old.shares) if is_unchanged and not own.base_rate else own.shares
    rule = old.rule if is_unchanged or not (old.rule and old.rule.is_certified) else None
    return replace(
        own, shares=shares, base_rate=shares if old.base_rate or own.base_rate else None, rule=rule
    )


def recalibrated(
    model: Servable, fitted: AnyCalibrator, policy: Policy, rows: RowsChecksum | None
) -> Servable:
    """The map was fitted to the population's probabilities, so the old change of base rate goes before it."""
    if (factors := model.policy.prior_factors) is not None:
        logs, source = np.log(factors).tolist(), OutputSource("prob", *FLOAT_LIMITS)
        shift: AnyCalibrator = BiasTemperature(1.0, tuple(logs), source=source)
        if len(logs) == 2:
            shift = Intercept(logs[1] - logs[0], source=source)
        model = model.recalibrated(shift, policy)
    after: Any = model.recalibrated(fitted, policy)
    if rows is None or isinstance(fitted, Identity):
        return after
    return type(after)(replace(after.record, calibrated_on=[*after.record.calibrated_on, rows]))


def refuse_unstated_sampling(policy: Policy, data: Dataset[Any]) -> None:
    """A map fitted to down-sampled rows as if they were the population would undo the model's correction."""
    factors = policy.prior_factors
    if factors is not None and data.class_mass @ np.log(factors) < 0:
        raise InputError(
            "These rows are balanced more like the model's down-sampled training rows than like its "
            "population. Say how they were sampled with negatives_kept (--negatives-kept), which is 1 if "
            "they were not, or give base_rate (--base-rate)."
        )
