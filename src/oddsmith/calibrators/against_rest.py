"""Two-class methods for more classes, as scikit-learn's users know them."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.choice import fit_map
from oddsmith.calibrators.data import CalibrationData


@dataclass(frozen=True)
class OneAgainstRest:
    """A two-class map for each class's column. Their probabilities are then scaled to sum to one."""

    maps: list[Calibrator]

    @classmethod
    def fit(cls, data: CalibrationData, method: str) -> "OneAgainstRest":
        def one(label: int) -> Calibrator:
            labels = (data.labels == label).view(np.int8)
            own = replace(data, features=data.features[:, label], labels=labels, classes=2)
            return fit_map(own, data.source.kind, method)

        return cls([one(label) for label in range(data.classes)])

    @property
    def method(self) -> str:
        return self.maps[0].method

    def predict(self, values: Floats) -> Floats:
        columns = [fitted.predict(own) for fitted, own in zip(self.maps, values.T, strict=True)]
        prob = np.stack(columns, axis=1) + np.finfo(float).tiny  # every map may say zero
        return prob / prob.sum(axis=1, keepdims=True)
