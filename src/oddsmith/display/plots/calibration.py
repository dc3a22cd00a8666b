"""Pictures of what a calibrator changes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.calibrators.evidence import Recalibration
from oddsmith.calibrators.identity import Identity
from oddsmith.display.plots import style
from oddsmith.errors import InputError


def recalibration(result: Any, ax: Axes | None = None) -> Axes:
    """The reliability curves of held-out rows, before and after calibration.

    Parameters
    ----------
    result : Calibration, or an Audit made with `recalibration="auto"`
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> ax = recalibration(oddsmith.calibrate(y=[0, 1] * 50, prob=[0.1, 0.3] * 50, method="platt"))
    """
    evidence = _evidence(result)
    before, after = evidence.curves
    shown = [(before, "Before", style.RED), (after, "After", style.BLUE)]
    if isinstance(evidence.map, Identity):
        shown = [(before, "Left alone", style.BLUE)]
    elif evidence.map.source.kind == "scores":
        del shown[0]
    ax, log_odds = style.axes(ax, (5.2, 4.4)), after.log_odds
    edges = np.concatenate([curve.edges for curve, _, _ in shown])
    limits = (edges.min(), edges.max()) if log_odds else (0, 1)
    for curve, label, colour in shown:
        points = np.array([curve.predicted, curve.observed])
        inside = (points[0] >= limits[0]) & (points[0] <= limits[1])
        x, observed = np.clip(points[:, inside] if inside.sum() > 25 else points, *limits)
        ax.plot(
            x, observed, "o-" if len(x) <= 25 else "-", color=colour, lw=2, ms=4, clip_on=False, label=label
        )
    ax.plot(limits, limits, color=style.INK, lw=1, ls=(0, (4, 3)), label="Perfect")
    for which in "xy":
        style.percent_axis(ax, which, limits, log_odds=log_odds)
    if len(evidence.classes) == 2:
        style.label(ax, "Predicted probability" + " (log-odds scale)" * log_odds, "Observed rate")
    else:
        style.label(ax, "Confidence in the top class" + " (log-odds scale)" * log_odds, "Share right")
    style.legend(ax)
    return ax


def _evidence(result: Any) -> Recalibration:
    evidence = getattr(result, "evidence", getattr(result, "recalibration", result))
    if not isinstance(evidence, Recalibration):
        raise InputError(
            "This picture needs held-out rows. Pass a fresh calibration, or audit with recalibration='auto'."
        )
    return evidence
