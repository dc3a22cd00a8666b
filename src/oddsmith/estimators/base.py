"""What the linear and kernel estimators share: checking input, and turning scores into answers."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, wraps
from itertools import compress
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, column_or_1d, validate_data

from oddsmith import losses, views
from oddsmith.arrays import Array, is_polars, is_sparse, is_tensor, namespace, to_numpy
from oddsmith.data.alignment import align
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import check_weights, matched
from oddsmith.data.labels import column, factorize, first_row
from oddsmith.data.streamed import StreamedDataset
from oddsmith.design.chunks import aligned, by_chunks
from oddsmith.design.cluster import Cluster, is_dask
from oddsmith.errors import InputError
from oddsmith.estimators.chunked import chunked_dataset
from oddsmith.estimators.forms import FormName, class_scores, trains_pairs
from oddsmith.inspection.caveats import Caveats
from oddsmith.learners.base import Learner
from oddsmith.learners.fitting import LinearFit, trainable
from oddsmith.scoring import link

FLOATS = (np.float64, np.float32)

Method = TypeVar("Method", bound=Callable[..., Any])


def _has_link(estimator: Any) -> bool:
    try:
        return losses.get_binary(estimator.loss).has_link and estimator.form != "one_vs_one"
    except InputError:
        return True  # `fit` says what is wrong with the loss


def lazy_on_dask(method: Method) -> Method:
    """Let an estimator's method answer a Dask array or frame with a Dask array."""

    @wraps(method)
    def answer(self: Any, X: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, **options)
        check_is_fitted(self)
        if "capacity" in options or any(map(np.ndim, options.values())):
            raise InputError(
                "A capacity or a cost for each row needs the rows in memory. Compute them first."
            )
        own = partial(method, self, **options)
        return by_chunks(own, X, np.asarray(own(_blank_row(X))))

    return cast(Method, answer)


def _blank_row(X: Any) -> Any:
    """Like the rows of a Dask array or frame, and found without computing any."""
    if X.ndim != 2:
        raise InputError(f"X must have one row a case, but has shape {X.shape}. Reshape it.")
    return X._meta_nonempty[:1] if hasattr(X, "columns") else np.zeros((1, X.shape[1]))


@dataclass(frozen=True)
class TrainingRows:
    """An estimator's rows. A solver sees weights in units of one case, so `C` is converted both ways."""

    all: Dataset[Any] | StreamedDataset[Any]
    sample: Dataset[Any] | None = None  # on which to tune, where all the rows cannot be held out

    def solver_C(self, C: Any) -> Any:
        return float(C) * self.all.weight_unit if isinstance(C, Real) and float(C) > 0 else C


def as_it_is(x: Any) -> Any:
    return x


class AccuracyMixin(ClassifierMixin):
    """Gives a classifier a `score` that takes whatever its `fit` does."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows, by weight, for which `predict` gives `y`. Dask's rows stay where they are.

        Parameters
        ----------
        X : rows like those given to `fit`
        y : column of labels
        sample_weight : column, optional

        Returns
        -------
        float
        """
        columns = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
        if is_dask(X):
            chunks = Cluster.of_chunks(aligned(columns), lambda _, *own: [own] if len(own[0]) else [])
            right, total = chunks.total(lambda own: self._tally(*own))
        else:
            right, total = self._tally(*columns.values())
        return float(right / total)

    def _tally(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[float, float]:
        X, y, weight = matched(X=X, y=y, sample_weight=sample_weight).values()
        y, weight = column(y, name="y"), None if weight is None else to_numpy(weight)
        right = accuracy_score(y, self.predict(X), sample_weight=weight, normalize=False)
        return right, len(y) if weight is None else weight.sum()


class MarginClassifier(AccuracyMixin, BaseEstimator):
    """A subclass fits a Design and scores checked rows."""

    loss: Any
    C: float | str
    form: FormName

    def _scores(self, x: Any) -> Array:
        raise NotImplementedError

    def _names(self) -> list[str]:
        """Of the columns that have a coefficient each."""
        return []

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """One score a row for two classes, positive for `classes_[1]`; otherwise one a class.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of shape (rows,) or (rows, classes)
        """
        check_is_fitted(self)
        x = self._checked(X, reset=False)
        with np.errstate(invalid="ignore", over="ignore"):
            scores = self._require_finite(self._scores(x))
        return class_scores(scores, len(self.classes_)) if self.one_vs_one_ else scores

    def _choose_form(self) -> bool:
        """Whether to train each pair of classes, once they are known."""
        self.one_vs_one_ = trains_pairs(self.form, trainable(self.loss), len(self.classes_))
        return self.one_vs_one_

    def _require_finite(self, scores: Array) -> Array:
        finite = to_numpy(namespace(scores).isfinite(scores))
        if not finite.all():
            row = first_row(~finite.reshape(len(finite), -1).all(axis=1))
            raise InputError(f"Row {row} of X contains NaN or infinity. Fill or drop those cells.")
        return scores

    @lazy_on_dask
    def predict(self, X: Any) -> Any:
        """The likeliest class. For the cheapest action under costs, see `DecisionClassifier`.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of labels
        """
        scores = to_numpy(self.decision_function(X))
        return self.classes_[(scores >= 0).view(np.int8) if scores.ndim == 1 else scores.argmax(axis=1)]

    @available_if(_has_link)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, by the loss's link. Hinge has no link: use `CalibratedClassifier`.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of shape (rows, classes)
        """
        return link.probabilities(self.decision_function(X), self.loss_)

    @available_if(_has_link)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`, which stay finite where a probability would underflow.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of shape (rows, classes)
        """
        return link.log_probabilities(self.decision_function(X), self.loss_)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """Cells that are not finite are left for the pass over them that must be made anyway."""
        if is_tensor(X):
            if X.ndim != 2:
                raise InputError(f"X must have one row a case, but has shape {tuple(X.shape)}. Reshape it.")
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X.detach() if X.dtype.itemsize >= 4 and X.is_floating_point() else X.detach().float()
        if not reset:
            X = self._in_fitted_order(X)
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in FLOATS:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        x = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=FLOATS, ensure_all_finite=False)
        if is_sparse(x) and not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
        return x

    def _in_fitted_order(self, X: Any) -> Any:
        fitted, given = list(getattr(self, "feature_names_in_", ())), list(getattr(X, "columns", ()))
        return X[fitted] if given != fitted and sorted(map(str, given)) == sorted(fitted) else X

    def _rows(self, X: Any, y: Any, sample_weight: Any, count: Any) -> TrainingRows:
        """The training rows, after which `classes_` is known."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if is_dask(X):
            validate_data(self, _blank_row(X), skip_check_array=True)
            streamed, self.classes_ = chunked_dataset(X, y, sample_weight, count)
            return TrainingRows(streamed, streamed.sample)
        X, y, sample_weight, count = align(X=X, y=y, sample_weight=sample_weight, count=count).values()
        x = self._checked(X, reset=True)
        labels = self._encode(to_numpy(y) if is_tensor(y) or is_polars(y) else y)
        if len(labels) != x.shape[0]:
            raise InputError(f"X has {x.shape[0]} rows but y has {len(labels)}. Give one label a row.")
        weight = None if sample_weight is None else self._weights(sample_weight, labels)
        rows = Dataset(x, labels, len(self.classes_), weight, check_weights(None, count, len(labels))[1])
        if rows.count is None:
            return TrainingRows(rows)
        self._weights(rows.mass, labels)
        sample = rows.sample(Learner.most_rows)
        return TrainingRows(sample) if len(sample) == rows.cases else TrainingRows(rows, sample)

    def _encode(self, y: Any) -> Any:
        if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"):
            y = column_or_1d(y, warn=True)
            if y.dtype.kind == "f" and not np.isfinite(y).all():
                raise InputError(
                    f"y contains NaN or infinity in row {first_row(~np.isfinite(y))}. Drop such rows."
                )
            check_classification_targets(y)
        labels, classes = factorize(y, name="y")
        if None in classes:
            raise InputError(f"y is missing in row {first_row(labels == len(classes) - 1)}. Drop such rows.")
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}. Training needs rows of two at least.")
        self.classes_ = np.array(classes, dtype=y.dtype)
        return labels

    def _weights(self, sample_weight: Any, labels: Any) -> Any:
        sample_weight = to_numpy(sample_weight) if is_tensor(sample_weight) else sample_weight
        weight = _check_sample_weight(sample_weight, labels, dtype=np.float64, ensure_non_negative=True)
        totals = np.bincount(labels, weight)
        if not totals.all():
            raise InputError(
                f"Every row of class {self.classes_.tolist()[totals.argmin()]!r} has zero weight. "
                "Give the class some weight, or drop its rows."
            )
        return weight

    def _keep(self, fit: LinearFit, rows: TrainingRows) -> None:
        self.loss_, self.solution_ = losses.get_binary(self.loss), replace(fit.solution, hessian=None)
        self.C_ = self.C if isinstance(self.C, Real) else fit.C / rows.all.weight_unit
        if math.isinf(fit.C):  # the objective is then the rows' alone, in the weights' own unit
            unit = rows.all.weight_unit
            self.solution_ = replace(
                self.solution_, objective=fit.solution.objective * unit, gap=fit.solution.gap * unit
            )
        self.n_iter_ = max(1, fit.solution.steps)
        if not fit.solution.converged:
            caveats = Caveats(fit.solution.status, list(compress(self._names(), fit.separating)))
            warnings.warn(views.view(caveats).headline(), ConvergenceWarning, stacklevel=3)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
