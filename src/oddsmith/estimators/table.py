"""The scikit-learn face of `oddsmith.fit`, for tables as they come."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from oddsmith.arrays import Floats
from oddsmith.data.inputs import matched
from oddsmith.errors import InputError
from oddsmith.estimators.base import AccuracyMixin
from oddsmith.tables import spellings
from oddsmith.workflow.fit import fit
from oddsmith.workflow.fit.encoding import Columns


class TableClassifier(AccuracyMixin, BaseEstimator):
    """`oddsmith.fit` as an estimator of raw frames, with their categories, dates, texts and empty cells.

    It makes no report, since whatever runs it does the holding out.

    Parameters
    ----------
    model : str, default "auto"
        "linear", "additive", "trees" or "kernel"; or "auto" to compare them and blend those that help.
    loss : str or Loss, default "logistic"
    C : float or "auto", default "auto"
        The inverse of the penalty. Given a number, `model="auto"` is linear.
    drop, keep, categorical, text, protected, rising, falling : str or list of str, optional
        Columns, as in `oddsmith.fit`.
    history : {"auto", "recent", "all"}, default "auto"
        Where a column says when each row happened, "auto" learns from only the latest rows if that clearly
        predicts better. "recent" does so without one too, taking the table to be oldest first.
    random_state : int, default 0
        The seed.

    Attributes
    ----------
    classes_ : array
        Sorted. Of two, the second is the positive one.
    model_ : Model
        It can be saved, explained and exported.

    Examples
    --------
    >>> import pandas as pd
    >>> from oddsmith import TableClassifier
    >>> loans = pd.DataFrame({"home": ["own", "rent", None] * 20, "late": ["no", "yes", "yes"] * 20})
    >>> TableClassifier("linear").fit(loans[["home"]], loans["late"]).predict(loans[["home"]][:3]).tolist()
    ['no', 'yes', 'yes']
    """

    def __init__(
        self,
        model: str = "auto",
        *,
        loss: Any = "logistic",
        C: float | str = "auto",
        drop: Columns = None,
        keep: Columns = None,
        categorical: Columns = None,
        text: Columns = None,
        protected: Columns = None,
        rising: Columns = None,
        falling: Columns = None,
        history: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.loss = loss
        self.C = C
        self.drop = drop
        self.keep = keep
        self.categorical = categorical
        self.text = text
        self.protected = protected
        self.rising = rising
        self.falling = falling
        self.history = history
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
        """Choose and fit a model, as `oddsmith.fit` does.

        Parameters
        ----------
        X : table
            With raw numbers, categories, dates and empty cells.
        y : column of labels
        sample_weight, count, groups, time : column or str, optional
            As `weight`, `count`, `group` and `time` in `oddsmith.fit`. A column of `X` that is named here is
            no input.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError("TableClassifier requires y to be passed, but the target y is None.")
        roles = {"weight": sample_weight, "count": count, "group": groups, "time": time}
        names = {role: one for role, one in roles.items() if isinstance(one, str)}
        given = matched(X=X, y=y, **{role: one for role, one in roles.items() if role not in names})
        x, labels = self._checked(given.pop("X"), reset=True), column_or_1d(y := given.pop("y"), warn=True)
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise InputError("y contains NaN or infinity. Drop such rows.")
        check_classification_targets(labels)
        if len(classes := np.unique(labels)) < 2:
            raise InputError("y has only one class. Training needs rows of two at least.")
        given = {role: one if one is None else np.asarray(one) for role, one in given.items()}
        options = self.get_params(deep=False) | names | given
        options["seed"] = options.pop("random_state")
        positive = classes.tolist()[1] if len(classes) == 2 else None
        outcomes = y if hasattr(y, "name") else labels  # so that a column of that name is no input
        self.model_ = fit(x, outcomes, positive=positive, report=False, **options)
        places = spellings.places(classes.tolist(), self.model_.classes)
        if None in places or len(set(places)) < len(classes):
            raise InputError(
                "A class has zero weight, or is another's misspelling. Mend y, or drop its rows."
            )
        self.classes_, self._places = classes, np.array(places)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of shape (rows, classes)
        """
        check_is_fitted(self)
        return self.model_.predict_proba(self._checked(X, reset=False))[:, self._places]

    def predict(self, X: Any) -> Any:
        """The likeliest class. For the cheapest action under costs, see `DecisionClassifier`.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        array of labels
        """
        prob = self.predict_proba(X)
        return self.classes_[(prob[:, 1] >= 0.5).astype(int) if prob.shape[1] == 2 else prob.argmax(axis=1)]

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame's columns are matched by name, so new rows may have them in any order, and others too."""
        if hasattr(X, "columns"):
            return validate_data(self, X, skip_check_array=True) if reset else X
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
