"""Fit the candidates to a sample, and make a predictor of the best."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import msgspec
import numpy as np

from oddsmith.calibrators import AnyCalibrator
from oddsmith.data.folds import make_folds
from oddsmith.learners.additive import fit_additive, learn_shape
from oddsmith.learners.blend import compare
from oddsmith.learners.candidate import Candidate, Training, calibrate, is_tested, train
from oddsmith.learners.component import Map
from oddsmith.learners.interactions import fit_kernels
from oddsmith.learners.predictor import Predictor
from oddsmith.learners.sample import MOST_INDICATORS, Sample
from oddsmith.progress import announce

ENOUGH_TO_COMPARE = 50  # rows; with fewer, a richer model that wins is mostly luck
ENOUGH_TESTED = 2500  # rows, where each fold costs a fit of every candidate at every penalty
ENOUGH_TO_REPAIR = 250  # held-out rows of each class; with fewer, a repair that wins is mostly luck


def contest(sample: Sample, training: Training, model: str, notes: list[str]) -> Predictor:
    # Words alone have nothing to curve, and a kernel would see too few of them.
    words_alone = len(sample.basis.sparse_scales) > MOST_INDICATORS and not sample.basis.scalings
    if model == "auto" and (words_alone or sample.size < ENOUGH_TO_COMPARE):
        model, training = "linear", replace(training, compared=False)
    if model != "linear":
        sample = _with_few_folds(sample, training)
    candidates = list(islice(_candidates(sample, training, model), None if training.compared else 1))
    shares, comparison = compare(sample, candidates) if training.compared else (np.ones(1), None)
    chosen = [(share, one) for share, one in zip(shares.tolist(), candidates, strict=True) if share]
    components = [msgspec.structs.replace(one.component, share=share) for share, one in chosen]
    notes = notes + list(dict.fromkeys(note for _, one in chosen for note in one.advice))
    calibrator = _repair(sample, chosen, training.seed) if training.compared else None
    return Predictor(training.loss.name, sample.basis, components, calibrator, comparison, notes)


def _candidates(sample: Sample, training: Training, model: str) -> Iterator[Candidate]:
    """Simplest first."""
    if model in ("auto", "linear"):
        announce("Fitting the linear model")
        yield train(sample, training, Map(sample.basis), guess=1.0)
    announce("Fitting the additive model")
    shape = learn_shape(sample)
    if model != "kernel":
        yield fit_additive(sample, training, shape)
    yield from fit_kernels(sample, training, shape.doubt)


def _repair(sample: Sample, chosen: list[tuple[float, Candidate]], seed: int) -> AnyCalibrator | None:
    """A recalibration of the choice's held-out log odds, if one clearly helps."""
    held_out = np.sum([share * np.asarray(one.held_out) for share, one in chosen], axis=0)
    rows = np.flatnonzero(is_tested(held_out))
    if (np.bincount(sample.labels[rows], minlength=sample.classes) < ENOUGH_TO_REPAIR).any():
        return None
    announce("Trying recalibration")
    repair = calibrate(sample.take(rows), held_out[rows], "logits", seed)
    return None if repair.method == "none" or repair.halfway else repair


def _with_few_folds(sample: Sample, training: Training) -> Sample:
    """Leaving one row out has a formula only for two classes and a smooth convex loss."""
    loss = training.loss
    if sample.folds is None and sample.classes == 2 and loss.convex and not loss.kinks:
        return sample
    folds = (sample.folds or make_folds(sample.labels, seed=training.seed))[::-1]
    needed = 1 + np.searchsorted(np.cumsum([len(test) for _, test in folds]), ENOUGH_TESTED)
    return replace(sample, folds=folds[:needed][::-1])
