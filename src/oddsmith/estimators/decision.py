"""Any probabilistic classifier, made to predict the cheapest action."""

from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from oddsmith.arrays import Floats, to_numpy
from oddsmith.data.alignment import align
from oddsmith.data.inputs import as_numbers
from oddsmith.data.labels import encode
from oddsmith.decisions import ErrorCosts, decide, resolve_costs
from oddsmith.errors import InputError
from oddsmith.estimators.base import AccuracyMixin, lazy_on_dask
from oddsmith.estimators.held_out import routing_is_enabled
from oddsmith.tables.cost_file import read_costs


class DecisionOptions(TypedDict, total=False):
    """The keywords of `decisions.decide`, but for the classes."""

    cost_miss: Any
    cost_false_alarm: Any
    costs: Any
    threshold: float | None
    capacity: float | str | None
    per: Any
    limited: Any


class DecisionClassifier(AccuracyMixin, MetaEstimatorMixin, BaseEstimator):
    """Wraps `estimator` so that `predict` gives the action of least expected cost.

    The costs take no part in fitting, so `set_params` can change them afterwards. To keep a classifier that
    is already fitted, wrap it in scikit-learn's `FrozenEstimator`.

    Parameters
    ----------
    estimator : classifier
        It must have `predict_proba`.
    cost_miss, cost_false_alarm : float
        The costs of the two errors, each 1 if not given.
    costs : mapping, frame, array or path
        Instead, a matrix of true classes by actions. A file is read once, and not for each prediction.
    positive : label
        The class that can be missed. By default it is the second of the sorted `classes_`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from oddsmith import DecisionClassifier
    >>> model = DecisionClassifier(DummyClassifier(), cost_miss=9).fit([[0]] * 5, [0, 0, 0, 0, 1])
    >>> model.threshold_, model.predict([[0]]).tolist()
    (0.1, [1])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cost_miss: float | None = None,
        cost_false_alarm: float | None = None,
        costs: Any = None,
        positive: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cost_miss = cost_miss
        self.cost_false_alarm = cost_false_alarm
        self.costs = costs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a copy of the classifier. The costs take no part.

        Parameters
        ----------
        X, y, sample_weight, **fit_params
            Whatever the classifier's own `fit` takes.

        Returns
        -------
        self
        """
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"{type(self.estimator).__name__} gives no probabilities, and decisions need them. "
                "Wrap it in CalibratedClassifier first."
            )
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        X, y, params = align(X=X, y=y, params=weights | fit_params).values()
        if routing_is_enabled():
            params = process_routing(self, "fit", **params).estimator.fit
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        self.classes_ = self.estimator_.classes_
        if len(self.classes_) < 2:
            raise InputError("y has one class, and a decision needs two or more.")
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        self._matrix = self.costs, read_costs(self.costs)
        self._costs()  # so that bad costs are refused now
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return MetadataRouter(owner=type(self).__name__).add(estimator=self.estimator, method_mapping=mapping)

    @property
    def threshold_(self) -> float:
        """The probability of the positive class at and above which it is predicted."""
        check_is_fitted(self)
        if not isinstance(costs := self._costs(), ErrorCosts):
            raise AttributeError("There is a threshold only with two classes and two actions.")
        return costs.threshold

    def predict_proba(self, X: Any) -> Floats:
        """The classifier's own probabilities.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of shape (rows, classes)
        """
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @lazy_on_dask
    def predict(self, X: Any, **options: Unpack[DecisionOptions]) -> NDArray[Any]:
        """The cheapest action for each row.

        Parameters
        ----------
        X : rows like those given to `fit`
        **options
            Those of `decisions.decide`, such as a `capacity` or costs that differ by row.

        Returns
        -------
        ndarray
            A class for each row, or an action of the cost matrix.
        """
        prob, order = as_numbers(self.predict_proba(X), name="predict_proba"), self._order()
        own: DecisionOptions = {"cost_miss": self.cost_miss, "cost_false_alarm": self.cost_false_alarm}
        options["costs"] = read_costs(options["costs"]) if "costs" in options else self._read_matrix()
        return decide(prob[:, order], classes=to_numpy(self.classes_)[order].tolist(), **own | options)

    def _read_matrix(self) -> Any:
        if self._matrix[0] is not self.costs:
            self._matrix = self.costs, read_costs(self.costs)
        return self._matrix[1]

    def _order(self) -> slice:
        """The classes with the positive one last. A matrix speaks of the classes in their sorted order."""
        if self.positive is None or self.costs is not None:
            return slice(None)
        if len(self.classes_) > 2:
            raise InputError("positive needs two classes. For more, give a cost matrix as costs.")
        return slice(None, None, 1 if np.argmax(encode(self.classes_, positive=self.positive).codes) else -1)

    def _costs(self) -> Any:
        return resolve_costs(
            to_numpy(self.classes_)[self._order()].tolist(),
            self.cost_miss,
            self.cost_false_alarm,
            self._read_matrix(),
        )

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        return tags
