"""From features and labels to a fitted predictor. This is all that the table workflow knows of learning."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.errors import InputError
from oddsmith.learners.predictor import Predictor
from oddsmith.threads import serial_blas

if TYPE_CHECKING:
    from oddsmith.arrays import Folds

MODELS = ("auto", "linear", "additive", "kernel")
CHOOSING_ROWS = 14_000  # more would hardly change a choice


@dataclass(frozen=True)
class Options:
    model: str = "auto"
    loss: Any = "logistic"
    C: float | str = "auto"
    seed: int = 0
    memory: int = 2_000_000_000  # bytes, for a matrix of curves or kernel values

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"No model is called {self.model!r}. Choose from {', '.join(MODELS)}.")


def choose(
    features: Features, labels: Ints, weight: Floats | None, folds: "Folds | None", options: Options
) -> Predictor:
    """Every label from 0 up must have a row. `folds` are given where rows are grouped or in time order."""
    from oddsmith.learners.basis import learn_basis
    from oddsmith.learners.candidate import Training
    from oddsmith.learners.contest import contest
    from oddsmith.learners.leaks import giveaways
    from oddsmith.learners.linear import trainable
    from oddsmith.learners.refit import in_memory, refit
    from oddsmith.learners.sample import Sample

    # Models are compared while their penalties are chosen, so a given penalty is the linear model's.
    model = "linear" if options.model == "auto" and options.C != "auto" else options.model
    training = Training(
        trainable(options.loss),
        options.C,
        options.seed,
        compared=model in ("auto", "kernel") and options.C == "auto",
    )
    if not training.has_link and options.C != "auto":
        raise InputError(
            f"{training.loss.name} is calibrated while its penalty is chosen. Leave C as 'auto'."
        )
    everything = Sample(features, labels, weight, learn_basis(features, weight), folds)
    sample = everything if model == "linear" else everything.thinned(CHOOSING_ROWS, options.seed)
    with serial_blas():  # large products go to threads by blocks, and small ones would only wait
        predictor = contest(sample, training, model, giveaways(features, labels))
    if sample is everything:
        return predictor
    return refit(predictor, in_memory(features, labels, weight, options.memory))
