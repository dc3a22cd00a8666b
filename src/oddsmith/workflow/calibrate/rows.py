"""What a fresh calibration keeps of its rows, so that its evidence can be worked out on request."""

from dataclasses import dataclass

from oddsmith.arrays import Array
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.data.dataset import Dataset
from oddsmith.data.subgroups import Grouping


@dataclass(frozen=True, eq=False)
class CalibrationRows:
    sampled: Dataset[Array]  # as they were given
    search: CalibratorSearch  # on the same rows, weighted back to the population
    groupings: list[Grouping]
