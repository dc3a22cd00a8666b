"""A scikit-learn classifier's outputs for rows that it was not fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_method_params, column_or_1d

from oddsmith.arrays import Floats, Folds, Ints, is_tensor, to_numpy
from oddsmith.calibrators.source import Kind
from oddsmith.data.inputs import as_numbers
from oddsmith.data.labels import listing
from oddsmith.errors import InputError


def check_outcomes(y: Any) -> Any:
    if y is None:
        raise InputError("CalibratedClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(to_numpy(y) if is_tensor(y) else y, warn=True)
    if y.dtype.kind == "f":
        as_numbers(y, name="y")
    check_classification_targets(y)
    if len(np.unique(y)) == 1:
        raise InputError("y has only one class, and calibration needs two at least.")
    return y


def routing_is_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


@dataclass(frozen=True)
class Refitter:
    """Fits clones of `estimator` to some rows. Any of `params` that has a value a row is cut to match."""

    estimator: Any
    x: Any
    y: Any
    params: dict[str, Any]

    def fit(self, rows: Ints | None = None) -> Any:
        if rows is None:
            return clone(self.estimator).fit(self.x, self.y, **self.params)
        params = _check_method_params(self.x, self.params, rows)
        return clone(self.estimator).fit(self._part(rows, rows), self.y[rows], **params)

    def held_out(self, splits: Folds) -> tuple[Any, list[Floats]]:
        """The last split's model, and each split's outputs for its test rows."""
        classes, outputs = np.unique(self.y), []
        for number, (train, test) in enumerate(splits, start=1):
            if absent := np.setdiff1d(classes, self.y[train]).tolist():
                raise InputError(
                    f"Fold {number} has no training row of class {listing(absent)}. Use stratified folds "
                    "(cv=5), and give every class two rows, or groups, at least."
                )
            model = self.fit(train)
            outputs.append(outputs_of(model, self._part(test, train)))
        return model, outputs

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
