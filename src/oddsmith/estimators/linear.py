"""The scikit-learn face of the linear learner."""

from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from oddsmith.arrays import Array
from oddsmith.design import linear_scores
from oddsmith.estimators.base import MarginClassifier, as_it_is
from oddsmith.estimators.forms import FormName
from oddsmith.inspection.coefficients import CoefficientTable, summarise
from oddsmith.inspection.inference import infer
from oddsmith.learners.fitting import fit_design


class LinearClassifier(MarginClassifier):
    """A linear model for any classification-calibrated loss, on dense or sparse rows.

    It minimises `(1 - l1_ratio) |w|^2 / 2 + l1_ratio |w|_1 + C * sum(weight * loss)`. The intercept is
    never penalised.

    Parameters
    ----------
    loss : a catalogue name, a formula in the margin `u`, a Loss, or `losses.per_class(...)`.
    C : a positive number, `np.inf` for no penalty, or "auto" to choose it on held-out loss.
    l1_ratio : from 0, a ridge, to 1, a lasso.
    fit_intercept : whether scores have a constant term.
    form : for three or more classes. "auto" is always calibrated: softmax for the logistic loss, each class
        against the rest for a loss with a link, and otherwise each pair. Or "one_vs_rest" or "one_vs_one".

    Attributes
    ----------
    coef_, intercept_ : with one row for two classes, and otherwise one a class or pair of classes.
    one_vs_one_ : whether the rows are pairs, in the order (0, 1), (0, 2), ..., and positive for the first.
    C_ : the C that was used.
    solution_ : its `objective`, its `gap` above the optimum, and its `status`.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 1, 0, 1, 1]
    >>> LinearClassifier().fit(X, y).predict([[0], [5]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        loss: Any = "logistic",
        C: float | str = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        form: FormName = "auto",
    ) -> None:
        self.loss = loss
        self.form = form
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept

    @property
    def penalty(self) -> str:
        """What `l1_ratio` amounts to. `SelectFromModel` reads it, to keep every column that a lasso uses."""
        return "l1" if self.l1_ratio == 1 else "elasticnet" if self.l1_ratio else "l2"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, count: Any = None) -> Self:
        """Fit the model to rows in memory, on a device or on a Dask cluster.

        Parameters
        ----------
        X : array, frame, sparse matrix or tensor of shape (rows, columns)
        y : column of labels
        sample_weight : column, optional
            How much each row matters.
        count : column, optional
            How many times each row was seen.

        Returns
        -------
        self
        """
        rows, intercept = self._rows(X, y, sample_weight, count), bool(self.fit_intercept)
        fitted = partial(
            fit_design, loss=self.loss, l1_ratio=self.l1_ratio, held_out=False, pairs=self._choose_form()
        )
        C, start = rows.solver_C(self.C), None
        if C == "auto" and rows.sample is not None:
            tuned = fitted(rows.sample.design(as_it_is, intercept=intercept), C=C)
            C, start = tuned.C, tuned.solution.coef
        fit = fitted(rows.all.design(as_it_is, intercept=intercept), C=C, start=start)
        self.coef_, self.intercept_ = np.atleast_2d(fit.coef.T), np.atleast_1d(fit.intercept)
        self._inference = infer(fit.problems[0], fit.solution, fit.separating, rows.all, as_it_is)
        self._keep(fit, rows)
        return self

    def summary(self, confidence: float = 0.95) -> CoefficientTable:
        """Each column's odds ratio for one of its own units, with a Wald interval, robust under weights.

        Parameters
        ----------
        confidence : float, default 0.95

        Returns
        -------
        CoefficientTable
            It prints as a table, and `to_table(path)` writes it.

        Examples
        --------
        >>> X, y, count = [[0], [0], [1], [1]], [0, 1, 0, 1], [30, 10, 10, 30]
        >>> model = LinearClassifier(C=float("inf")).fit(X, y, count=count)
        >>> round(model.summary().effects[0].odds_ratio, 3)
        9.0
        """
        check_is_fitted(self)
        labels = self.classes_.tolist()
        if self.one_vs_one_:
            labels = [f"{first} against {second}" for first, second in combinations(labels, 2)]
        return summarise(self.solution_, self._inference, self._names(), labels, confidence)

    def _names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{column}" for column in range(self.n_features_in_)]

    def _scores(self, x: Any) -> Array:
        coef = np.column_stack([self.coef_, self.intercept_])
        return linear_scores(x, coef[0] if len(coef) == 1 else coef)
