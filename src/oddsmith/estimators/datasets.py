"""Real data that comes with scikit-learn, for the demonstration."""

from typing import Any

import numpy as np


def breast_cancer() -> dict[str, Any]:
    """569 biopsies from Wolberg, Street and Mangasarian (University of Wisconsin), as columns by name."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    columns = dict(zip(map(str, data.feature_names), data.data.T, strict=True))
    return columns | {"diagnosis": np.array(data.target_names)[data.target].tolist()}
