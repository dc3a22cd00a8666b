"""The scikit-learn face of the tree learner."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from oddsmith import losses
from oddsmith.arrays import Floats
from oddsmith.data.dataset import Dataset, unitless
from oddsmith.data.features import Features, Schema
from oddsmith.data.inputs import matched
from oddsmith.errors import InputError, checked_seed
from oddsmith.estimators.base import MarginClassifier
from oddsmith.learners.base import Task
from oddsmith.learners.basis import learn_basis
from oddsmith.learners.fitting import trainable
from oddsmith.learners.trees.learner import TreeLearner
from oddsmith.threads import serial_blas


class BoostedClassifier(MarginClassifier):
    """Boosted trees for any smooth loss that has a link, on numbers of which some may be NaN.

    These are the trees of `oddsmith.fit`. Held-out rows say how long to grow them, so nothing needs tuning.

    Parameters
    ----------
    loss : str or Loss, default "logistic"
        A catalogue name or a formula in the margin `u`, with a link and no kink.
    random_state : int, default 0
        The same seed gives the same trees on any number of threads.

    Attributes
    ----------
    classes_ : array
    loss_ : Loss

    Examples
    --------
    >>> import numpy as np
    >>> from oddsmith import BoostedClassifier
    >>> X = np.r_[np.linspace(-2, 2, 200), [np.nan] * 40][:, None]
    >>> BoostedClassifier().fit(X, abs(X[:, 0]) < 1).predict([[-1.5], [0], [np.nan]]).tolist()
    [False, True, False]
    """

    form = "auto"

    def __init__(self, loss: Any = "logistic", random_state: int = 0) -> None:
        self.loss = loss
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        count: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array or frame of numbers
        y : array
        sample_weight, count : array, optional
            How much each row matters, and how many times it was seen.
        groups, time : array, optional
            The rows that say when to stop are whole groups, or come later than those that grow the trees.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError("BoostedClassifier requires y to be passed, but the target y is None.")
        given = matched(X=X, y=y, weight=sample_weight, count=count, group=groups, time=time)
        features, labels = _features(self._checked(given.pop("X"), reset=True)), self._encode(given.pop("y"))
        if len(labels) != len(features):
            raise InputError(f"X has {len(features)} rows but y has {len(labels)}. Give one label a row.")
        loss = losses.get(trainable(self.loss))
        if given["weight"] is not None:
            given["weight"] = self._weights(given["weight"], labels)
        rows = Dataset.checked(features, labels, len(self.classes_), **given)[0]
        if not rows.class_cases.all():
            raise InputError("Every row of some class has a zero count. Count some, or drop its rows.")
        seed = checked_seed(self.random_state)
        rows = replace(rows, weight=unitless(rows.weight)).sample(TreeLearner.most_rows, seed)
        self.loss_, self.one_vs_one_, self._basis = loss, False, learn_basis(rows)
        with serial_blas():
            self._trees = next(TreeLearner().fit(Task(rows, self._basis, loss, seed=seed))).component()
        return self

    def _checked(self, X: Any, *, reset: bool) -> Floats:
        X = X if reset else self._in_fitted_order(X)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _scores(self, x: Floats) -> Floats:
        scores = self._trees.score(self._basis, _features(x))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = False, True
        return tags


def _features(x: Floats) -> Features:
    names = [f"{column:09}" for column in range(x.shape[1])]
    return Features(x, np.empty((len(x), 0), np.int32), None, Schema(names, [""] * len(names)))
