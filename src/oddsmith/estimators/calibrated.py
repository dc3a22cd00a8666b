"""Any classifier, with its outputs calibrated on rows that it was not fitted to."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from oddsmith.arrays import Floats, Folds, Ints
from oddsmith.calibrators import Calibrator, Rows, methods_for
from oddsmith.calibrators.against_rest import OneAgainstRest
from oddsmith.calibrators.choice import FOLDS, Contest
from oddsmith.calibrators.plan import Plan
from oddsmith.calibrators.remarks import backwards
from oddsmith.data.folds import make_folds
from oddsmith.data.labels import listing, places
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.estimators.base import lazy_on_dask
from oddsmith.estimators.held_out import Training, kind_of, outputs_of


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits one calibrator to `estimator`'s held-out outputs, pooled over the folds.

    `predict` is the likeliest class under `predict_proba`, always. For costs, see `DecisionClassifier`.

    Parameters
    ----------
    estimator : a classifier with `predict_proba` or else `decision_function`. It is cloned and fitted anew.
        To keep a fitted one, wrap it in `FrozenEstimator` or set `cv="prefit"`, and give `fit` new rows.
    method : "auto" or a calibrator's name. With more classes, a two-class method sets each against the rest.
    cv : a number of folds, a splitter, or a list of splits; the estimator is then refitted on all rows.
        A share such as 0.3 holds out that many rows, and keeps the very model that was calibrated.
    random_state : seeds the folds

    Attributes
    ----------
    estimator_, calibrator_, method_ : the fitted classifier, the map, and the map's name
    calibration_rows_ : the rows whose held-out outputs the map was fitted to
    """

    def __init__(self, estimator: Any, method: str = "auto", cv: Any = 5, *, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Folds keep `groups` whole or, given `time`, predict each period from earlier rows only."""
        if is_dask(X):
            raise InputError(
                "Folds need X in memory. Pass a Dask array of held-out scores to oddsmith.calibrate."
            )
        training = Training.of(self.estimator, X, y, sample_weight)
        plan = Plan.of(len(training.y), groups, time, check_random_state(self.random_state).randint(2**31))
        splits: Folds
        if isinstance(self.estimator, FrozenEstimator) or (isinstance(self.cv, str) and self.cv == "prefit"):
            check_is_fitted(self.estimator)
            model, splits = self.estimator, [(np.arange(0), np.arange(len(training.y)))]
            outputs = [outputs_of(model, training.x)]
        else:
            splits = self._splits(training, plan)
            model, outputs = training.held_out(splits, refit=not _is_share(self.cv))
        self.estimator_, self.classes_ = model, np.asarray(model.classes_)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(model, name):
                setattr(self, name, getattr(model, name))
        rows, plan = self._pooled(training, splits, np.concatenate(outputs), plan)
        self.calibrator_ = self._calibrate(rows, plan)
        self.method_ = self.calibrator_.method
        if warning := backwards(rows, self.classes_.tolist()):
            warnings.warn(warning, stacklevel=2)
        return self

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        prob = self.calibrator_.predict(outputs_of(self.estimator_, X))
        return prob if prob.ndim == 2 else np.stack([1 - prob, prob], axis=1)

    @lazy_on_dask
    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _splits(self, training: Training, plan: Plan) -> Folds:
        labels = np.unique(training.y, return_inverse=True)[1]
        keys = {"groups": plan.groups, "time": plan.time, "seed": plan.seed}
        if _is_share(self.cv):
            return [_held_back(make_folds(labels, 100, **keys), self.cv, len(labels), plan.time is not None)]
        if self.cv is None or (isinstance(self.cv, Integral) and int(self.cv) >= 2):
            return make_folds(labels, int(self.cv or FOLDS), **keys)
        if isinstance(self.cv, Real | str):
            raise InputError(f"cv is {self.cv!r}. Give two or more folds, a share, a splitter or 'prefit'.")
        rows, splits = np.arange(len(labels)), check_cv(self.cv).split(training.x, training.y, plan.groups)
        return [(rows[train], rows[test]) for train, test in splits]

    def _pooled(self, training: Training, splits: Folds, outputs: Floats, plan: Plan) -> tuple[Rows, Plan]:
        """The held-out outputs as rows to calibrate on, and how `auto` is to hold them out in turn."""
        index = np.concatenate([test for _, test in splits])
        fold = np.repeat(np.arange(len(splits)) % FOLDS, [len(test) for _, test in splits])
        weight = None if training.weight is None else training.weight[index]
        kept = slice(None) if weight is None else weight > 0
        self.calibration_rows_ = np.unique(index[kept])
        rows = Rows.of(outputs, self._codes(training.y[index]), weight, kind_of(self.estimator_))
        if np.count_nonzero(rows.class_totals) < 2:
            raise InputError("The held-out rows have only one class, and calibration needs two at least.")
        plan, rows = plan.take(index[kept]), replace(rows, counted=True)
        if plan.time is None and len(splits) > 1 and all(train.max() < test.min() for train, test in splits):
            return rows, Plan(time=index[kept])
        if plan.time is None and len(self.calibration_rows_) < len(rows):  # a row's repeats stay together
            return rows, replace(plan, groups=index[kept] if plan.groups is None else plan.groups)
        if plan.time is None and not isinstance(self.cv, Integral) and len(np.unique(fold[kept])) > 1:
            return rows, replace(plan, folds=fold[kept])
        return replace(rows, counted=False), plan

    def _codes(self, y: Any) -> Ints:
        seen, codes = np.unique(y, return_inverse=True)
        found = places(seen.tolist(), self.classes_.tolist())
        if None in found:
            raise InputError(
                f"y has the label {seen.tolist()[found.index(None)]!r}, but the fitted estimator knows only "
                f"{listing(self.classes_.tolist())}. Drop such rows, or refit the estimator."
            )
        return np.array(found)[codes]

    def _calibrate(self, rows: Rows, plan: Plan) -> Calibrator | OneAgainstRest:
        if rows.classes > 2 and self.method in set(methods_for(2)) - set(methods_for(rows.classes)):
            return OneAgainstRest.fit(rows, self.method)
        return Contest(rows, self.method, plan).fitted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _is_share(cv: Any) -> bool:
    return isinstance(cv, float) and 0 < cv < 1


def _held_back(folds: Folds, share: float, rows: int, latest: bool) -> tuple[Ints, Ints]:
    """A `share` of many small folds: the latest, or else evenly spaced, which keeps the classes' shares."""
    count = min(max(round(share * len(folds)), 1), max(len(folds) - 1, 1))
    chosen = np.arange(-count, 0) if latest else np.arange(count) * len(folds) // count
    test = np.concatenate([folds[place][1] for place in chosen])
    return np.setdiff1d(np.arange(rows), test), np.sort(test)
