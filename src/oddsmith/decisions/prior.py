"""Prior shift: the classes' shares change while each class looks as it did."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import SUM_TOLERANCE, check_probabilities
from oddsmith.data.labels import MISSING
from oddsmith.errors import InputError

Rows = TypeVar("Rows", bound=Dataset[Any])


def shift_prior(prob: Any, *, old: Any, new: Any) -> Floats:
    """Probabilities made under the base rate `old`, restated for the base rate `new`.

    Parameters
    ----------
    prob : float, column or matrix
        P(positive), or a column for each class.
    old, new : float or list
        For two classes, the positive class's share. For more, every class's share.

    Returns
    -------
    ndarray
        Of the same shape as `prob`.

    Examples
    --------
    >>> shift_prior([0.5, 0.8], old=0.5, new=0.1).round(3).tolist()
    [0.1, 0.308]
    """
    if np.ndim(prob) == 0:
        return shift_prior([prob], old=old, new=new)[0]
    checked = check_probabilities(prob)
    width = 2 if checked.ndim == 1 else checked.shape[1]
    ratio = class_shares(new, width, name="new") / class_shares(old, width, name="old")
    if checked.ndim == 1:
        return checked * ratio[1] / (checked * ratio[1] + (1 - checked) * ratio[0])
    scaled = checked * ratio
    return scaled / scaled.sum(axis=1, keepdims=True)


def class_shares(rate: Any, classes: int, *, name: str = "base_rate") -> Floats:
    """Each class's share, from a base rate as `shift_prior` takes it."""
    shares = np.atleast_1d(np.asarray(rate, dtype=np.float64))
    if shares.shape == (1,) and classes == 2:
        shares = np.array([1 - shares[0], shares[0]])
    if shares.shape != (classes,) or not (shares > 0).all() or abs(shares.sum() - 1) > SUM_TOLERANCE:
        wanted = "a share between 0 and 1" if classes == 2 else f"{classes} positive shares that sum to 1"
        raise InputError(f"{name} is {rate!r}. Give {wanted}, exclusive of 0 and 1.")
    return shares / shares.sum()


def sampling_weights(
    codes: Ints,
    classes: int,
    *,
    weight: Floats | None = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
) -> Floats | None:
    """How many rows of the population one row of each class stands for, or None if nothing was sampled.

    Multiply each row's weight by `sampling_weights(...)[codes]`. The most densely sampled class gets 1.
    """
    if negatives_kept is not None and base_rate is not None:
        raise InputError("negatives_kept and base_rate both describe the sampling. Give only one of them.")
    if negatives_kept is not None:
        if classes != 2:
            raise InputError("negatives_kept needs two classes. For more, give each share with base_rate.")
        if not 0 < negatives_kept <= 1:
            raise InputError(f"negatives_kept is {negatives_kept}. Give the share kept, above 0 and up to 1.")
        return None if negatives_kept == 1 else np.array([1 / negatives_kept, 1.0])
    if base_rate is None:
        return None
    shares, totals = class_shares(base_rate, classes), np.bincount(codes, weight, classes)
    if not totals.all():
        raise InputError("base_rate reweights the classes, so each needs rows, and one has none.")
    return shares / totals / (shares / totals).min()


def weighted_back(data: Rows, negatives_kept: float | None, base_rate: Any) -> Rows:
    """The rows, standing for the population from which they were down-sampled."""
    if negatives_kept is None and base_rate is None:
        return data
    known = data.labels != MISSING
    mass = None if data.mass is None else data.mass[known]
    factors = sampling_weights(
        data.labels[known], data.classes, weight=mass, negatives_kept=negatives_kept, base_rate=base_rate
    )
    if factors is None:
        return data
    weight = (factors / factors.max())[data.labels]
    return replace(data, weight=weight if data.weight is None else weight * data.weight)
