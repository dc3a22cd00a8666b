"""A scikit-learn classifier's outputs for rows that it was not fitted to."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, column_or_1d, has_fit_parameter

from oddsmith.arrays import Floats, Folds, Ints, to_numpy
from oddsmith.calibrators.source import Kind
from oddsmith.data.inputs import as_numbers
from oddsmith.data.labels import listing
from oddsmith.errors import InputError


@dataclass(frozen=True)
class Training:
    estimator: Any
    x: Any
    y: Any
    weight: Floats | None

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, sample_weight: Any) -> "Training":
        if y is None:
            raise InputError("CalibratedClassifier requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        if y.dtype.kind == "f":
            as_numbers(y, name="y")
        check_classification_targets(y)
        if len(np.unique(y)) == 1:
            raise InputError("y has only one class, and calibration needs two at least.")
        X, y = indexable(X, y)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        return cls(estimator, X, y, sample_weight)

    def held_out(self, splits: Folds, *, refit: bool) -> tuple[Any, list[Floats]]:
        """The final model, and each split's outputs for its test rows."""
        if self.weight is not None and not has_fit_parameter(self.estimator, "sample_weight"):
            name = type(self.estimator).__name__
            warnings.warn(f"{name} takes no sample_weight, so only the calibrator is weighted.", stacklevel=3)
        # First, so that the estimator itself says what is wrong with X, and of the right row.
        final = self._fit(self.x, self.y, self.weight) if refit else None
        classes, outputs = np.unique(self.y), []
        for number, (train, test) in enumerate(splits, start=1):
            if absent := np.setdiff1d(classes, self.y[train]).tolist():
                raise InputError(
                    f"Fold {number} has no training row of class {listing(absent)}. Use stratified folds "
                    "(cv=5), and give every class two rows, or groups, at least."
                )
            weight = None if self.weight is None else self.weight[train]
            model = self._fit(self._part(train, train), self.y[train], weight)
            outputs.append(outputs_of(model, self._part(test, train)))
        return final if refit else model, outputs

    def _fit(self, x: Any, y: Any, weight: Floats | None) -> Any:
        weighted = weight is not None and has_fit_parameter(self.estimator, "sample_weight")
        return clone(self.estimator).fit(x, y, **{"sample_weight": weight} if weighted else {})

    def _part(self, rows: Ints, train: Ints) -> Any:
        """A precomputed kernel has a column for each training row."""
        x = _safe_indexing(self.x, rows)
        return _safe_indexing(x, train, axis=1) if get_tags(self.estimator).input_tags.pairwise else x


def kind_of(model: Any) -> Kind:
    """Probabilities come first, so that a model that is already good can be left alone."""
    if not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
        raise InputError(
            f"{type(model).__name__} has neither predict_proba nor decision_function to calibrate."
        )
    return "prob" if hasattr(model, "predict_proba") else "scores"


def outputs_of(model: Any, x: Any) -> Floats:
    is_prob, classes = kind_of(model) == "prob", len(model.classes_)
    raw = model.predict_proba(x) if is_prob else model.decision_function(x)
    values = as_numbers(to_numpy(raw), name="The estimator's output")
    # With three classes, one score for each pair has the right shape and the wrong meaning.
    by_pairs = not is_prob and getattr(model, "decision_function_shape", "") == "ovo"
    if values.ndim == 2 and (values.shape[1] != classes or by_pairs):
        raise InputError("The estimator must give one score a class. Set decision_function_shape='ovr'.")
    values = values.clip(0, 1) if is_prob else values
    if classes > 2 or values.ndim == 1:
        return values
    return values[:, 1] if is_prob else values[:, 1] - values[:, 0]
