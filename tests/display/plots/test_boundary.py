import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from oddsmith import InputError, LinearClassifier, plots
from tests.solvers.oracle import table


def drawn_lines(ax):
    return [contours.allsegs for contours in ax.collections if getattr(contours, "filled", True) is False]


def test_each_threshold_is_drawn_where_the_probability_equals_it():
    x, y, _ = table(0, 300, 2)
    frame = pd.DataFrame(x, columns=["income, $", "debt, $"])
    model = LinearClassifier().fit(frame, y)
    ax = plots.boundary(model, frame, y, thresholds=[0.5, 0.3], ax=Figure().subplots())
    for threshold, [[line]] in zip([0.5, 0.3], drawn_lines(ax), strict=True):
        on_line = pd.DataFrame(line, columns=frame.columns)
        assert model.predict_proba(on_line)[:, 1] == pytest.approx(threshold, abs=1e-3)
    assert ax.get_xlabel() == r"income, \$"


def test_hinge_is_drawn_with_its_margins():
    x, y, _ = table(0, 300, 2)
    model = LinearClassifier("hinge").fit(x, y)
    _, margins = drawn_lines(plots.boundary(model, x, ax=Figure().subplots()))
    assert np.abs(model.decision_function(np.vstack([line for [line] in margins]))) == pytest.approx(1)


def test_three_features_are_refused():
    x, y, _ = table(0, 50, 3)
    with pytest.raises(InputError, match="two features"):
        plots.boundary(LinearClassifier().fit(x, y), x)
