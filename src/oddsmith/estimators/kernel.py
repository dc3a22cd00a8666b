"""The scikit-learn face of the kernel learner."""

from functools import partial
from typing import Any, Self

import numpy as np

from oddsmith import kernels
from oddsmith.arrays import Array, namespace, to_device_of, to_numpy
from oddsmith.design import ArrayDesign
from oddsmith.errors import InputError
from oddsmith.estimators.base import MarginClassifier, as_it_is
from oddsmith.estimators.forms import FormName
from oddsmith.learners.kernel.fitting import MEMORY, fit_kernel
from oddsmith.solvers.smooth import check_finite


class KernelClassifier(MarginClassifier):
    """A kernel model for any classification-calibrated loss: kernel logistic regression by default.

    It minimises `|f|^2 / 2 + C * sum(weight * loss)` with a free intercept: exactly on up to 2,000 rows,
    and beyond that over the functions spanned by a sample of the rows, the centres.

    Parameters
    ----------
    loss : a catalogue name, a formula in the margin `u`, a Loss, or `losses.per_class(...)`.
    kernel : "rbf", "laplace", "matern", "polynomial", "linear", a sum such as "rbf+linear", an object
        from `oddsmith.kernels`, a function of two matrices, or "precomputed".
    gamma : a number, or one a column; "scale" for 1 / the columns' total variance; or "auto" to choose it
        on held-out loss.
    C : a positive number, or "auto" to choose it on held-out loss.
    n_centers : how many rows become centres. "auto" doubles them if the boundary needs more.
    clip : if given, scores are held within [-clip, clip].
    memory : bytes for kernel values. Those that do not fit are recomputed in each pass.
    random_state : seeds the choice of centres.
    form : for three or more classes. "auto" is always calibrated: softmax for the logistic loss, each class
        against the rest for a loss with a link, and otherwise each pair. Or "one_vs_rest" or "one_vs_one".

    Attributes
    ----------
    centers_ : training rows, or for a precomputed kernel their positions. A saved model discloses them.
    dual_coef_, intercept_ : with one row for two classes, and otherwise one a class or pair of classes.
    one_vs_one_ : whether the rows are pairs, in the order (0, 1), (0, 2), ..., and positive for the first.
    kernel_, C_ : those that were used.
    solution_ : its `objective`, its `gap` above the optimum, and its `status`.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 1, 0, 0, 1, 1]
    >>> KernelClassifier(C=100).fit(X, y).predict([[0], [2.5], [5]]).tolist()
    [1, 0, 1]
    """

    def __init__(
        self,
        loss: Any = "logistic",
        kernel: Any = "rbf",
        gamma: Any = "scale",
        C: float | str = 1.0,
        n_centers: int | str = "auto",
        clip: float | None = None,
        memory: int = MEMORY,
        random_state: int | None = 0,
        form: FormName = "auto",
    ) -> None:
        self.loss = loss
        self.form = form
        self.kernel = kernel
        self.gamma = gamma
        self.C = C
        self.n_centers = n_centers
        self.clip = clip
        self.memory = memory
        self.random_state = random_state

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
        if self.clip is not None and not self.clip > 0:
            raise InputError(f"clip must be a positive number or None, not {self.clip!r}.")
        if count is not None and self._is_precomputed:
            raise InputError("A precomputed kernel has a column for each row, so it cannot take a count.")
        training = self._rows(X, y, sample_weight, count)
        design = training.all.design(as_it_is)
        if self._is_precomputed:
            if not design.resident:
                raise InputError(
                    "A precomputed kernel must be in memory. Compute it first, or name a kernel."
                )
            check_finite(design)
            rows = design.sample(design.rows)
            if design.columns != design.rows:
                raise InputError(
                    f"A precomputed kernel must be a square matrix, not {design.rows} by {design.columns}."
                )
            kernel: kernels.Kernel = kernels.Precomputed(rows.x)
            design = ArrayDesign(_positions(rows.x), rows.labels, rows.weight)
        else:
            kernel = kernels.get(self.kernel)
        fitted = partial(
            fit_kernel,
            gamma=1.0 if self._is_precomputed else self.gamma,
            n_centers=self.n_centers,
            memory=int(self.memory),
            seed=int(np.random.default_rng(self.random_state).integers(2**32)),
            loss=self.loss,
            pairs=self._choose_form(),
        )
        C = training.solver_C(self.C)
        if C == "auto" and training.sample is not None:
            tuned = fitted(training.sample.design(as_it_is), kernel, C=C)
            kernel, C = tuned.kernel, tuned.linear.C
        fit = fitted(design, kernel, C=C)
        self.kernel_, self.centers_ = None if self._is_precomputed else fit.kernel, fit.centers
        self.dual_coef_, self.intercept_ = np.atleast_2d(fit.coef.T), np.atleast_1d(fit.linear.intercept)
        self._keep(fit.linear, training)
        return self

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _scores(self, x: Any) -> Array:
        self._require_finite(
            x @ to_device_of(x, np.ones(x.shape[1]), x.dtype)
        )  # a kernel takes infinity to zero
        kernel, rows = (kernels.Precomputed(x), _positions(x)) if self.kernel_ is None else (self.kernel_, x)
        centers = self.centers_ if type(self.centers_) is type(rows) else _moved(self.centers_, rows)
        scores = kernels.kernel_scores(kernel.against(centers), rows, self.dual_coef_.T) + to_device_of(
            x, self.intercept_
        )
        scores = scores[:, 0] if len(self.intercept_) == 1 else scores
        return scores if self.clip is None else namespace(x).clip(scores, -self.clip, self.clip)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        return tags


def _positions(matrix: Any) -> Array:
    return to_device_of(matrix, np.arange(matrix.shape[0], dtype=np.float64)[:, None])


def _moved(centers: Any, rows: Any) -> Any:
    return centers if hasattr(centers, "tocsr") else to_device_of(rows, to_numpy(centers))
