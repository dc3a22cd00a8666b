"""Pictures of acting on predictions, beside flagging everyone and flagging nobody."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from oddsmith.decisions.curves import CostCurve, NetBenefit
from oddsmith.display import wording
from oddsmith.display.plots import style
from oddsmith.workflow.audit import Audit

_EVERYONE: dict[str, Any] = {"color": style.GREY, "lw": 1.3, "ls": (0, (5, 2)), "label": "Flag everyone"}
_NOBODY: dict[str, Any] = {"color": style.INK, "lw": 1.3, "ls": (0, (1, 1.6)), "label": "Flag nobody"}


def cost_curve(
    result: CostCurve | Audit,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    label: str | None = None,
) -> Axes:
    """The cost of each threshold, with the range of thresholds that cost about the same as the best.

    Parameters
    ----------
    result : Audit or CostCurve
        From `oddsmith.audit` or `decisions.cost_curve`.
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
    >>> audit = oddsmith.audit(y=[0, 1, 0, 1], prob=[0.2, 0.2, 0.7, 0.7], count=[80, 20, 30, 70], cost_miss=2)
    >>> ax = cost_curve(audit)
    """
    threshold, limits = _view(result, threshold)
    if isinstance(result, Audit):
        result = style.needed(result.curves.cost, "A cost curve")
    ax = style.axes(ax)
    scores = result.threshold[np.isfinite(result.threshold)]
    are_shares = scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1
    span = limits or ((0, 1) if are_shares else (scores.min(), scores.max()))
    x = np.clip([span[0], *result.threshold], *span)
    # Between two neighbouring scores the cost is that of the higher, which shows when there are few.
    steps = "steps-pre" if len(x) < 150 else "default"
    overlay, (bottom, top) = style.has_model(ax), _cost_limits(result)
    ax.plot(
        x, 1000 * np.append(result.cost[0], result.cost), lw=2, drawstyle=steps, **style.model_line(ax, label)
    )
    if overlay:
        ax.set_ylim(min(bottom, ax.get_ylim()[0]), ax.get_ylim()[1])
        style.legend(ax, 2)
        return ax
    ax.axvspan(*np.clip(result.similar, *span), color=style.BAND, lw=0, zorder=1, label="About the best")
    for cost, look in ((result.flag_all, _EVERYONE), (result.flag_none, _NOBODY)):
        beyond = f" ({style.short(1000 * cost)}, off the scale)" if 1000 * cost > top else ""
        ax.axhline(1000 * cost, **look).set_label(look["label"] + beyond)
    ax.set_ylim(bottom, top)
    if limits is not None:  # most thresholds of a rare event cost far more than is drawn
        first = result.threshold[np.argmax(1000 * result.cost <= top)]
        span = (max(span[0], min(first, threshold or 1, span[1]) / 5), span[1])
    ax.set_xlim(span)
    if are_shares:
        style.percent_axis(ax, "x", span, log_odds=limits is not None)
    _finish(ax, threshold, "Threshold" + " (log-odds scale)" * bool(limits), "Cost per 1,000 rows", columns=2)
    return ax


def net_benefit(
    result: NetBenefit | Audit,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    label: str | None = None,
) -> Axes:
    """The decision curve: the benefit of acting, for whatever costs a reader's own threshold implies.

    Parameters
    ----------
    result : Audit or NetBenefit
        From `oddsmith.audit` or `decisions.net_benefit`.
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
    >>> ax = net_benefit(audit)
    """
    threshold, limits = _view(result, threshold)
    if isinstance(result, Audit):
        result = style.needed(result.curves.net_benefit, "Net benefit")
    ax = style.axes(ax)
    overlay = style.has_model(ax)
    ax.plot(result.threshold, 1000 * result.model, lw=2, zorder=3, **style.model_line(ax, label))
    if overlay:
        style.legend(ax)
        return ax
    ax.plot(result.threshold, 1000 * result.flag_all, **_EVERYONE)
    ax.axhline(0, **_NOBODY)
    lowest = result.threshold[0]
    span = (max(limits[0], lowest), max(limits[1], 10 * lowest)) if limits else (0, 1)
    shown = result.threshold >= span[0]
    top = 1000 * np.maximum(result.model, result.flag_all)[shown].max(initial=0) or 10
    ax.set_ylim(-0.25 * top, 1.16 * top)
    style.percent_axis(ax, "x", span, log_odds=limits is not None)
    _finish(ax, threshold, "Threshold that your costs imply", "Net catches per 1,000 rows", columns=3)
    return ax


def _cost_limits(curve: CostCurve) -> tuple[float, float]:
    """Round the saving, which on a rare event is a sliver of the whole cost."""
    baseline = min(curve.flag_all, curve.flag_none)
    reach = max(baseline - curve.best.cost, 0.02 * baseline) or curve.cost.max() or 1e-3
    top = min(baseline + 1.5 * reach, curve.cost.max() + 0.3 * reach)
    return 1000 * max(curve.best.cost - 0.4 * reach, 0), 1000 * top


def _view(result: object, threshold: float | None) -> tuple[float | None, tuple[float, float] | None]:
    """The threshold to mark, and the limits of a log-odds axis if the audit's other pictures have one."""
    if not isinstance(result, Audit):
        return threshold, None
    threshold, curve = (
        result.decision.threshold if threshold is None else threshold,
        result.curves.reliability,
    )
    return threshold, style.widened((curve.edges[0], curve.edges[-1]), threshold) if curve.log_odds else None


def _finish(ax: Axes, threshold: float | None, x: str, y: str, columns: int) -> None:
    ax.yaxis.set_major_formatter(FuncFormatter(style.short))
    style.label(ax, x, y)
    style.legend(ax, columns)
    if threshold is not None:
        style.mark(ax, threshold, f"threshold {wording.threshold(threshold)}")
