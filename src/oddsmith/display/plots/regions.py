"""A fitted classifier over two features: its probability contours, and where each threshold cuts."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from oddsmith.arrays import Floats, to_numpy
from oddsmith.display.plots import style
from oddsmith.errors import InputError

GRID = 200
MOST_POINTS = 2000
_SHADES = LinearSegmentedColormap.from_list("risk", ["#B5D6EA", "#FFFFFF", "#F4C7A3"])
_DASHES = ("solid", "dashed", "dotted", "dashdot")


def boundary(
    model: Any, X: Any, y: Any = None, *, thresholds: Sequence[float] = (0.5,), ax: Axes | None = None
) -> Axes:
    """A classifier's probabilities over two columns, with a line where each threshold cuts.

    Parameters
    ----------
    model : estimator
        Any of two classes that was fitted to `X`. One with no probabilities, such as a hinge fit, is drawn
        with its boundary and its margins.
    X : array or frame with two columns
    y : column, optional
        The outcomes, to draw the rows too.
    thresholds : list of float, default (0.5,)
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from oddsmith import LinearClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> ax = boundary(LinearClassifier().fit(X, y), X, y, thresholds=[0.2, 0.3])
    """
    points = to_numpy(X).astype(float)
    if points.ndim != 2 or points.shape[1] != 2 or len(model.classes_) != 2:
        raise InputError("A boundary is drawn for two features and two classes. Fit a model to two columns.")
    ax = style.axes(ax, (5.6, 4.6))
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.where(high > low, 0.06 * (high - low), 1.0)
    across, up = np.meshgrid(*np.linspace(low - room, high + room, GRID).T)
    grid = _like(X, np.column_stack([across.ravel(), up.ravel()]))
    if hasattr(model, "predict_proba"):
        heights = model.predict_proba(grid)[:, 1].reshape(across.shape)
        shading = ax.contourf(across, up, heights, np.linspace(0, 1, 11), cmap=_SHADES)
        title = f"Probability of {style.literal(model.classes_[1])}"
        ax.figure.colorbar(shading, ax=ax, label=title, format=lambda share, _: f"{share:.0%}")
        lines = {f"flag at {100 * threshold:.3g}%": [threshold] for threshold in thresholds}
    else:
        heights = model.decision_function(grid).reshape(across.shape)
        lines = {"boundary": [0.0], "margins": [-1.0, 1.0]}
    if y is not None:
        _scatter(ax, points, to_numpy(y), model.classes_)
    for place, (name, levels) in enumerate(lines.items()):
        dashes = _DASHES[place % len(_DASHES)]
        ax.contour(across, up, heights, levels, colors=style.INK, linewidths=1.5, linestyles=dashes)
        ax.plot([], [], color=style.INK, linestyle=dashes, label=name)
    ax.grid(visible=False)
    style.label(ax, *map(style.literal, getattr(X, "columns", ("x0", "x1"))))
    style.legend(ax, columns=2)
    return ax


def _like(X: Any, values: Floats) -> Any:
    """`values` as the kind of frame that the model was given, so that it finds its columns' names."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return values
    return nw.from_dict(
        dict(zip(frame.columns, values.T, strict=True)), backend=frame.implementation
    ).to_native()


def _scatter(ax: Axes, points: Floats, labels: Any, classes: Any) -> None:
    shown = np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]
    for label, colour, marker in zip(classes, (style.BLUE, style.RED), "o^", strict=True):
        own = points[shown][labels[shown] == label]
        ax.scatter(
            own[:, 0],
            own[:, 1],
            s=12,
            color=colour,
            marker=marker,
            alpha=0.7,
            linewidths=0,
            label=style.literal(label),
        )
