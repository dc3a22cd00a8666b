"""The metrics of an audit. To add one, write its function from Predictions to Figures and list it here."""

from collections.abc import Callable

from oddsmith.metrics.calibration_error import ece_of, quantile_ece_of, smooth_ece_of
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.level import calibration_in_the_large_of, observed_expected_of
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import ranking_of
from oddsmith.metrics.scores import base_rate, brier_of, log_loss_of, scaled_brier_of
from oddsmith.metrics.slope import line_of
from oddsmith.metrics.smoothed import smoothed_gaps_of


def _briers(rows: Predictions) -> dict[str, Figure]:
    brier = brier_of(rows)
    return {"brier": brier} | ({"scaled_brier": scaled_brier_of(rows, brier.value)} if rows.binary else {})


# Each gives the figures that come of one calculation, or none if they do not apply to the rows.
METRICS: list[Callable[[Predictions], dict[str, Figure]]] = [
    lambda rows: {"log_loss": log_loss_of(rows)},
    _briers,
    lambda rows: ranking_of(rows) if rows.binary else {"accuracy": base_rate(rows)},
    lambda rows: {"observed_expected": observed_expected_of(rows)},
    lambda rows: {"calibration_in_the_large": calibration_in_the_large_of(rows)},
    lambda rows: vars(line_of(rows)),
    lambda rows: {"ece": ece_of(rows)},
    lambda rows: {"quantile_ece": quantile_ece_of(rows)},
    lambda rows: {"smooth_ece": smooth_ece_of(rows)},
    smoothed_gaps_of,
]


def measure(rows: Predictions) -> dict[str, Figure]:
    """Every metric that applies to these rows."""
    return {name: figure for metric in METRICS for name, figure in metric(rows).items()}
