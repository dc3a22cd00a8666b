"""Closed forms for the catalogue. They save a search, and keep their precision near zero."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.losses import Loss, catalogue


class ClosedForm(NamedTuple):
    best_risk: Callable[[Floats], Floats]  # of q = min(eta, 1 - eta)
    psi: Callable[[Floats], Floats]  # of z = |2 eta - 1|; for these losses it is also the gap


def _entropy(q: Floats) -> Floats:
    return -q * np.log(np.where(q > 0, q, 1.0)) - (1 - q) * np.log1p(-q)


def _logistic_psi(z: Floats) -> Floats:
    small = np.minimum(z, 0.5)
    return np.where(
        z < 0.5, small * np.arctanh(small) + np.log1p(-(small**2)) / 2, np.log(2) - _entropy((1 - z) / 2)
    )


_LINEAR = ClosedForm(lambda q: 2 * q, np.positive)
_QUADRATIC = ClosedForm(lambda q: 4 * q * (1 - q), np.square)
_FREE_AT_ZERO = ClosedForm(np.zeros_like, np.zeros_like)
_EXPONENTIAL = ClosedForm(lambda q: 2 * np.sqrt(q * (1 - q)), lambda z: z**2 / (1 + np.sqrt(1 - z**2)))

CLOSED_FORMS: dict[type[Loss], ClosedForm] = {
    catalogue.LogisticLoss: ClosedForm(_entropy, _logistic_psi),
    catalogue.HingeLoss: _LINEAR,
    catalogue.SquaredHingeLoss: _QUADRATIC,
    catalogue.SquaredLoss: _QUADRATIC,
    catalogue.ExponentialLoss: _EXPONENTIAL,
    catalogue.ModifiedHuberLoss: _QUADRATIC,
    catalogue.SmoothedHingeLoss: ClosedForm(
        lambda q: q * (3 - 4 * q) / (2 - 2 * q), lambda z: z**2 / (1 + z)
    ),
    catalogue.SigmoidLoss: _LINEAR,
    catalogue.RampLoss: ClosedForm(np.positive, np.positive),
    catalogue.SavageLoss: ClosedForm(lambda q: q * (1 - q), lambda z: z**2 / 4),
    catalogue.USquaredLoss: _FREE_AT_ZERO,
    catalogue.ExpIncreasingLoss: ClosedForm(_EXPONENTIAL.best_risk, np.zeros_like),
    catalogue.PerceptronLoss: _FREE_AT_ZERO,
}
