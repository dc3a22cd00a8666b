"""From features and labels to a fitted predictor. This is all that the table workflow knows of learning."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.calibrators import AnyCalibrator, Rows, fit_map
from oddsmith.errors import InputError
from oddsmith.learners.basis import learn_basis
from oddsmith.learners.features import Features
from oddsmith.learners.predictor import LinearPredictor
from oddsmith.losses import Loss

if TYPE_CHECKING:
    from oddsmith.solvers.folds import Folds

MODELS = ("auto", "linear")

# A tagged struct with `probabilities`, `check`, `description` and `notes`, which needs only NumPy to run.
Predictor: TypeAlias = LinearPredictor


@dataclass(frozen=True)
class Options:
    model: str = "auto"
    loss: Any = "logistic"
    C: float | str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"No model is called {self.model!r}. Choose from {', '.join(MODELS)}.")


def choose(
    features: Features, labels: Ints, weight: Floats | None, folds: "Folds | None", options: Options
) -> Predictor:
    """Every label from 0 up must have a row. `folds` are given where rows are grouped or in time order."""
    from oddsmith.learners.linear import fit_linear, trainable

    loss = trainable(options.loss)
    basis = learn_basis(features, weight)
    calibrated = not _link_serves(loss)
    if calibrated and options.C != "auto":
        raise InputError(f"{loss.name} is calibrated while its penalty is chosen. Leave C as 'auto'.")
    fit = fit_linear(
        basis.matrix(features), labels, weight, loss=loss, C=options.C, folds=folds, held_out=calibrated
    )
    if fit.solution.status == "separated":
        raise InputError(fit.solution.advice)
    coef, intercept = np.reshape(fit.coef, (basis.width, -1)), np.atleast_1d(fit.intercept)
    scores = fit.held_out_scores
    calibrator = (
        _calibrator(scores, labels, weight, options.seed) if calibrated and scores is not None else None
    )
    notes = [] if fit.solution.status == "converged" else [fit.solution.advice]
    C = min(fit.C, 1e300)  # JSON has no infinity
    return LinearPredictor(loss.name, C, basis, coef.T.tolist(), intercept.tolist(), calibrator, notes)


def _calibrator(scores: Floats, labels: Ints, weight: Floats | None, seed: int) -> AnyCalibrator:
    tested = ~np.isnan(scores.reshape(len(labels), -1)).any(axis=1)
    rows = Rows.of(scores[tested], labels[tested], None if weight is None else weight[tested], "scores")
    return cast(AnyCalibrator, fit_map(rows, "auto", seed=seed))


def _link_serves(loss: Loss) -> bool:
    """Whether the loss has a link, and one that never claims certainty."""
    return loss.has_link and bool(np.all(loss.probability(np.array([-20.0, 20.0])) > 0))
