"""Pictures of the probabilities themselves: are they right, and do they rank well?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.display import wording
from oddsmith.display.plots import style
from oddsmith.metrics.ranking import Roc
from oddsmith.metrics.reliability_curve import Reliability
from oddsmith.metrics.tables import Decile
from oddsmith.workflow.audit import Audit

_DIAGONAL: dict[str, Any] = {"color": style.INK, "lw": 1, "ls": (0, (4, 3)), "zorder": 3}


def reliability(
    result: Reliability | Audit,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    label: str | None = None,
) -> Axes:
    """Observed against predicted with its band, above where the first model's rows of each outcome lie.

    Parameters
    ----------
    result : Audit or Reliability
        From `oddsmith.audit` or `metrics.reliability`.
    ax : Axes, optional
        By default, new axes.
    threshold : float, optional
        One to mark. By default, an audit's own.
    label : str, optional
        The curve's name. On axes that already have a model, it gets another colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> audit = oddsmith.audit(y=[0, 1, 0, 1], prob=[0.2, 0.2, 0.7, 0.7], count=[80, 20, 30, 70])
    >>> ax = reliability(audit, label="Ours")
    """
    top_class = isinstance(result, Audit) and not result.sample.binary
    if isinstance(result, Audit):
        threshold = result.decision.threshold if threshold is None else threshold
        result = result.curves.reliability
    ax = style.axes(ax, (5.2, 5.0))
    limits = style.widened((result.edges[0], result.edges[-1]), threshold) if result.log_odds else (0, 1)
    overlay, look = style.has_model(ax), style.model_line(ax, label, "Observed")
    limits = ax.get_xlim() if overlay else limits
    inside = (result.predicted >= limits[0]) & (result.predicted <= limits[1])
    points = np.array([result.predicted, result.observed, result.low, result.high])
    x, observed, low, high = np.clip(points[:, inside] if inside.sum() > 25 else points, *limits)
    ax.plot(x, observed, "o-" if len(x) <= 25 else "-", lw=2, ms=4, clip_on=False, zorder=4, **look)
    band = {"color": look["color"], "alpha": 0.2, "lw": 6 * (len(x) == 1), "zorder": 2}
    ax.fill_between(x, low, high, label="95% band" * (not overlay), **band)
    if overlay:
        style.legend(ax, 3)
        return ax
    ax.plot(limits, limits, **_DIAGONAL, label="Perfect")
    _grey_thin_regions(ax, result)
    style.percent_axis(ax, "y", limits, log_odds=result.log_odds)
    style.label(ax, y="Share right" if top_class else "Observed rate")
    style.legend(ax, 4)
    ax.tick_params(labelbottom=False)

    below = _panel_below(ax)
    _risks_by_outcome(below, result)
    quantity = "Confidence in the top class" if top_class else "Predicted probability"
    style.label(below, x=quantity + " (log-odds scale)" * result.log_odds)
    for panel in (ax, below):
        style.percent_axis(panel, "x", limits, log_odds=result.log_odds)
    if threshold is not None:
        style.mark(ax, threshold, f"threshold {wording.threshold(threshold)}")
        style.mark(below, threshold)
    return ax


def binned_reliability(
    result: Audit | Sequence[Decile], ax: Axes | None = None, *, label: str | None = None
) -> Axes:
    """The textbook diagram: the observed rate and its interval in each tenth of the rows, by prediction.

    Parameters
    ----------
    result : Audit, or its `deciles`
    ax : Axes, optional
        By default, new axes.
    label : str, optional
        The curve's name. On axes that already have a model, it gets another colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> audit = oddsmith.audit(y=[0, 1, 0, 1], prob=[0.2, 0.2, 0.7, 0.7], count=[80, 20, 30, 70])
    >>> ax = binned_reliability(audit)
    """
    bins = result.deciles if isinstance(result, Audit) else result
    predicted, observed, low, high = np.transpose(
        [(part.predicted, part.observed.value, part.observed.low, part.observed.high) for part in bins]
    )
    ax = style.axes(ax, (5.2, 4.2))
    overlay, look = style.has_model(ax), style.model_line(ax, label, "Observed")
    ax.plot(predicted, observed, "o-", lw=1.4, ms=5, clip_on=False, zorder=4, **look)
    ax.vlines(predicted, low, high, color=look["color"], lw=1.4, zorder=3)
    if not overlay:
        ax.plot([0, 1], [0, 1], **_DIAGONAL, label="Perfect")
    # The axes end where the rows do, so that the bins of a rare event are not crowded into a corner.
    ends = np.concatenate([predicted, low, high, ax.get_xlim() if overlay else []])
    margin = 0.04 * np.ptp(ends) + 1e-9
    for which in "xy":
        style.percent_axis(ax, which, (max(ends.min() - margin, 0), min(ends.max() + margin, 1)))
    top_class = isinstance(result, Audit) and not result.sample.binary
    style.label(
        ax,
        *(
            ("Mean confidence", "Share right")
            if top_class
            else ("Mean predicted probability", "Observed rate")
        ),
    )
    style.legend(ax)
    return ax


def roc(result: Roc | Audit, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """The share of positives caught against the share of negatives flagged, at every threshold.

    Parameters
    ----------
    result : Audit or Roc
        From `oddsmith.audit` or `metrics.roc`.
    ax : Axes, optional
        By default, new axes.
    label : str, optional
        The curve's name. On axes that already have a model, it gets another colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from oddsmith import metrics
    >>> ax = roc(metrics.roc([0, 0, 1, 1], [1, 3, 2, 4]), label="old")
    >>> ax = roc(metrics.roc([0, 0, 1, 1], [1, 2, 3, 4]), ax, label="new")
    """
    curve = style.needed(result.curves.roc, "An ROC curve") if isinstance(result, Audit) else result
    ax = style.axes(ax)
    overlay = style.has_model(ax)
    ax.plot(curve.false_alarm_rate, curve.hit_rate, lw=2, clip_on=False, **style.model_line(ax, label))
    if not overlay:
        ax.plot([0, 1], [0, 1], **_DIAGONAL, label="Chance")
    style.percent_axis(ax, "x")
    style.percent_axis(ax, "y")
    style.label(ax, "Negatives flagged", "Positives caught")
    style.legend(ax)
    return ax


def _panel_below(ax: Axes) -> Axes:
    if ax.figure.figure.get_layout_engine() is None:  # an engine makes room by itself
        left, bottom, width, height = ax.get_position().bounds
        ax.set_position((left, bottom + height * 0.3 / 1.3, width, height / 1.3))
        ax.set_in_layout(True)
    return style.axes(ax.inset_axes((0, -0.3, 1, 0.25)))


def _grey_thin_regions(ax: Axes, curve: Reliability) -> None:
    ends = curve.edges[np.flatnonzero(np.diff(curve.thin, prepend=False, append=False))]
    for i, (start, stop) in enumerate(ends.reshape(-1, 2)):
        ax.axvspan(start, stop, color=style.GREY, alpha=0.13, lw=0, zorder=2.5, label="Few rows" * (i == 0))


def _risks_by_outcome(ax: Axes, curve: Reliability) -> None:
    """Positives above the line and negatives below, each at its own scale, as one may be far rarer."""
    sides = ((curve.negatives, -1, style.GREY), (curve.positives, 1, style.ORANGE))
    for shares, sign, colour in sides:
        ax.stairs(sign * shares / (shares.max() or 1), curve.edges, fill=True, color=colour, alpha=0.85, lw=0)
    ax.set_yticks([-0.5, 0.5], [style.literal(outcome, 10) for outcome in curve.outcomes])
    ax.set_ylim(-1.08, 1.08)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(False, axis="y")
