"""The metrics of an audit. To add one, write its function from Predictions to a Figure and list it here."""

from collections.abc import Callable
from dataclasses import dataclass

from oddsmith.metrics.calibration_error import ece_of, quantile_ece_of, smooth_ece_of
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.level import observed_expected_of
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import auc_of
from oddsmith.metrics.scores import accuracy_of, brier_of, log_loss_of
from oddsmith.metrics.slope import line_of


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    measure: Callable[[Predictions], Figure]
    binary: bool | None = None  # True if only for two classes, False if only for more


METRICS = {
    "log_loss": Metric("Log loss", "Overall quality; lower is better.", log_loss_of),
    "brier": Metric("Brier score", "Mean squared error; lower is better.", brier_of),
    "auc": Metric("AUC", "Ranking: 0.5 is chance and 1 is perfect.", auc_of, binary=True),
    "accuracy": Metric("Accuracy", "How often the top class is right.", accuracy_of, binary=False),
    "ece": Metric("ECE", "Mean gap between predicted and observed, in 15 bins of equal width.", ece_of),
    "quantile_ece": Metric("ECE by quantiles", "The same, in 15 bins of equal weight.", quantile_ece_of),
    "smooth_ece": Metric("Smooth ECE", "The same, without bins.", smooth_ece_of),
    "slope": Metric(
        "Calibration slope", "Ideally 1; under 1 is too extreme.", lambda rows: line_of(rows).slope
    ),
    "intercept": Metric(
        "Calibration intercept", "Ideally 0; fitted with the slope.", lambda rows: line_of(rows).intercept
    ),
    "observed_expected": Metric(
        "Observed over expected", "Ideally 1; above 1 the probabilities are too low.", observed_expected_of
    ),
}


def measure(rows: Predictions) -> dict[str, Figure]:
    """Every metric that applies to these rows."""
    return {
        name: metric.measure(rows) for name, metric in METRICS.items() if metric.binary in (None, rows.binary)
    }
