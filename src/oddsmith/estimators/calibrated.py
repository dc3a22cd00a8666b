"""Any classifier, with its outputs calibrated on rows that it was not fitted to."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, has_fit_parameter

from oddsmith.arrays import Floats, Folds, Ints
from oddsmith.calibrators import Calibrator, methods_for
from oddsmith.calibrators.against_rest import OneAgainstRest
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.data import CalibrationData
from oddsmith.data.alignment import align
from oddsmith.data.dataset import FOLDS, Dataset
from oddsmith.data.labels import listing, places
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.estimators.base import AccuracyMixin, lazy_on_dask
from oddsmith.estimators.held_out import Refitter, check_outcomes, kind_of, outputs_of, routing_is_enabled

MOST_COUNTED = 20_000_000  # cases, each of which the estimator is given as a row
_SMALL_FOLDS = 100  # of which a share is held back, so that it is met to about 1% of the rows


class CalibratedClassifier(AccuracyMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits one calibrator to `estimator`'s held-out outputs, pooled over the folds.

    `predict` is the likeliest class under `predict_proba`, always. For costs, see `DecisionClassifier`.

    Parameters
    ----------
    estimator : classifier
        With `predict_proba` or else `decision_function`. It is cloned and fitted anew. To keep a fitted one,
        wrap it in `FrozenEstimator` or set `cv="prefit"`, and give `fit` new rows.
    method : str
        "auto" or a calibrator's name. With more classes, a two-class method sets each against the rest.
    cv : int, float, splitter or list of splits
        With folds, the estimator is then refitted on all rows. A share such as 0.3 holds out that many rows,
        and keeps the very model that was calibrated.
    random_state : int or RandomState
        Seeds the folds.

    Attributes
    ----------
    estimator_, calibrator_, method_ : the fitted classifier, the map, and the map's name
    calibration_rows_ : the rows whose held-out outputs the map was fitted to

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.svm import LinearSVC
    >>> from oddsmith import CalibratedClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> CalibratedClassifier(LinearSVC(), method="platt").fit(X, y).predict_proba(X[:3]).shape
    (3, 2)
    """

    def __init__(self, estimator: Any, method: str = "auto", cv: Any = 5, *, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        count: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator on folds, and one map to what it says of the rows that were held out.

        Parameters
        ----------
        X, y
            As the estimator takes them. Columns that have a pandas index are matched by it.
        sample_weight, count : column
            How much each row matters, and how many times it was seen. The estimator gets the weights as they
            are, and the map does not depend on their unit.
        groups, time : column
            Folds keep groups whole, or predict each period from earlier rows only.
        **fit_params
            For the estimator's `fit` or, with metadata routing enabled, for whatever requests them.

        Returns
        -------
        self
        """
        if is_dask(X):
            raise InputError(
                "Folds need X in memory. Pass a Dask array of held-out scores to oddsmith.calibrate."
            )
        X, y, sample_weight, groups, time, count, fit_params = align(
            X=X, y=y, sample_weight=sample_weight, groups=groups, time=time, count=count, params=fit_params
        ).values()
        X, y = indexable(X, check_outcomes(y))
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        seen, labels = np.unique(y, return_inverse=True)
        rows: Dataset[Ints]
        splits: Folds
        rows, _ = Dataset.checked(
            np.arange(len(y)), labels, len(seen), weight=sample_weight, count=count, group=groups, time=time
        )
        seed = check_random_state(self.random_state).randint(2**31)
        if isinstance(self.estimator, FrozenEstimator) or (isinstance(self.cv, str) and self.cv == "prefit"):
            check_is_fitted(self.estimator)
            self.estimator_, splits = self.estimator, [(np.arange(0), np.arange(len(rows)))]
            outputs = [outputs_of(self.estimator, X)[rows.features]]
        else:
            for_estimator, for_splitter = self._routed(fit_params, sample_weight, groups)
            refitter, rows = Refitter(self.estimator, X, y, for_estimator), self._as_cases(rows)
            splits = self._splits(refitter, rows, for_splitter, seed)
            # First, so that the estimator itself says what is wrong with X, and of the right row.
            final = None if _is_share(self.cv) else refitter.fit(None if count is None else rows.features)
            last, outputs = refitter.held_out([(rows.features[a], rows.features[b]) for a, b in splits])
            self.estimator_ = last if final is None else final
        self.classes_ = np.asarray(self.estimator_.classes_)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        held_out, fold = self._held_out(rows, splits)
        self.calibration_rows_ = np.unique(held_out.features)
        codes = self._codes(seen)[held_out.labels]
        data = replace(held_out, features=np.concatenate(outputs), labels=codes, classes=len(self.classes_))
        self.calibrator_ = self._calibrate(CalibrationData.of(data, kind_of(self.estimator_)), fold, seed)
        self.method_ = self.calibrator_.method
        return self

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probabilities.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of shape (rows, classes)
        """
        check_is_fitted(self)
        prob = self.calibrator_.predict(outputs_of(self.estimator_, X))
        return prob if prob.ndim == 2 else np.stack([1 - prob, prob], axis=1)

    @lazy_on_dask
    def predict(self, X: Any) -> Any:
        """The class with the highest calibrated probability.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of labels
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def get_metadata_routing(self) -> MetadataRouter:
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def _routed(self, params: dict[str, Any], weight: Any, groups: Any) -> tuple[Any, Any]:
        """The keywords of the estimator's `fit`, and of a splitter's `split`."""
        if routing_is_enabled():
            routed = process_routing(self, "fit", sample_weight=weight, groups=groups, **params)
            return routed.estimator.fit, routed.splitter.split
        if weight is not None and has_fit_parameter(self.estimator, "sample_weight"):
            params = params | {"sample_weight": weight}
        elif weight is not None:
            name = type(self.estimator).__name__
            warnings.warn(f"{name} takes no sample_weight, so only the calibrator is weighted.", stacklevel=3)
        return params, {"groups": groups}

    def _as_cases(self, rows: Dataset[Ints]) -> Dataset[Ints]:
        if rows.count is not None and (rows.cases > MOST_COUNTED or get_tags(self).input_tags.pairwise):
            raise InputError(
                f"count repeats the rows of X, which cannot be a precomputed kernel or grow past "
                f"{MOST_COUNTED:,} rows. Pass held-out scores with their count to oddsmith.calibrate."
            )
        return rows if rows.count is None else rows.sample(rows.cases)

    def _splits(self, refitter: Refitter, cases: Dataset[Ints], params: dict[str, Any], seed: int) -> Folds:
        """Places among the cases. A user's own splits speak of rows, and so hold each out whole."""
        if _is_share(self.cv):
            return [_held_back(cases, self.cv, seed)]
        if self.cv is None or (isinstance(self.cv, Integral) and int(self.cv) >= 2):
            return cases.folds(int(self.cv or FOLDS), seed)
        if isinstance(self.cv, Real | str):
            raise InputError(f"cv is {self.cv!r}. Give two or more folds, a share, a splitter or 'prefit'.")

        def among_cases(rows: Any) -> Ints:
            return np.flatnonzero(np.isin(cases.features, np.arange(len(refitter.y))[rows]))

        splits = check_cv(self.cv).split(refitter.x, refitter.y, **params)
        found = [(among_cases(train), among_cases(test)) for train, test in splits]
        return [(train, test) for train, test in found if len(test)]

    def _held_out(self, cases: Dataset[Ints], splits: Folds) -> tuple[Dataset[Ints], Ints | None]:
        """The tested cases, which `auto` must hold out as these splits do, and any folds for it to keep."""
        index = np.concatenate([test for _, test in splits])
        tested = cases.take(index)
        if tested.time is not None or len(splits) == 1 or isinstance(self.cv, Integral):
            return tested, None
        if all(train.max() < test.min() for train, test in splits):
            return replace(tested, time=index), None
        if len(np.unique(index)) < len(index):  # a case's repeats stay together
            return replace(tested, group=index if tested.group is None else tested.group), None
        return tested, np.repeat(np.arange(len(splits)) % FOLDS, [len(test) for _, test in splits])

    def _codes(self, seen: Any) -> Ints:
        found = places(seen.tolist(), self.classes_.tolist())
        if None in found:
            raise InputError(
                f"y has the label {seen.tolist()[found.index(None)]!r}, but the fitted estimator knows only "
                f"{listing(self.classes_.tolist())}. Drop such rows, or refit the estimator."
            )
        return np.array(found)

    def _calibrate(self, data: CalibrationData, fold: Ints | None, seed: int) -> Calibrator | OneAgainstRest:
        if np.count_nonzero(data.class_mass) < 2:
            raise InputError("The held-out rows have only one class, and calibration needs two at least.")
        if warning := data.warning(self.classes_.tolist()):
            warnings.warn(warning, stacklevel=3)
        if data.classes > 2 and self.method in set(methods_for(2)) - set(methods_for(data.classes)):
            return OneAgainstRest.fit(data, self.method)
        return CalibratorSearch(data, self.method, seed, fold).fitted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _is_share(cv: Any) -> bool:
    return isinstance(cv, float) and 0 < cv < 1


def _held_back(cases: Dataset[Ints], share: float, seed: int) -> tuple[Ints, Ints]:
    """About a `share` of the cases: the latest, or else whole groups with the classes in their own shares.

    With both, the earlier rows of the latest groups are not fitted. Where that would leave under half of the
    earlier rows, the groups alone decide, as they do for folds.
    """
    if cases.time is not None:
        periods = [test for _, test in replace(cases, group=None).folds(_SMALL_FOLDS, seed)][::-1]
        rows = np.cumsum([len(period) for period in periods])
        test = np.sort(np.concatenate(periods[: 1 + np.abs(rows - share * len(cases)).argmin()]))
        earlier = np.setdiff1d(np.arange(len(cases)), test)
        train = earlier if cases.group is None else earlier[~np.isin(cases.group[earlier], cases.group[test])]
        if 2 * len(train) >= len(earlier):
            return train, test
    folds = replace(cases, time=None).folds(_SMALL_FOLDS, seed)
    count = min(max(round(share * len(folds)), 1), len(folds) - 1)
    test = np.sort(np.concatenate([folds[place * len(folds) // count][1] for place in range(count)]))
    return np.setdiff1d(np.arange(len(cases)), test), test
