"""The risk-coverage picture: what each threshold would do, beside the promise and the rule that keeps it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from oddsmith.display.certify import FIGURES
from oddsmith.display.plots import style
from oddsmith.workflow.certify.result import Certificate

_REACHES = {"coverage": "set_size", "error": "answered"}
_BEYOND = 4  # the axis goes this many times as far as the rule does, so that a rare event is not in a corner


def risk_coverage(result: Certificate, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Each promised rate against the share of rows flagged or answered, or against the size of the sets.

    Parameters
    ----------
    result : Certificate
        From `oddsmith.certify`.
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
    >>> ax = risk_coverage(oddsmith.certify(y=[0, 1] * 50, prob=[0.1, 0.3] * 50, recall=0.9))
    """
    ax, curve = style.axes(ax), result.curve
    earlier = ax.get_xlim()[1] if style.has_model(ax) else 0
    reach = _REACHES.get(next(iter(curve.rates)), "flagged")
    targets = dict(zip(curve.rates, result.promise.targets.values(), strict=True))
    for name, rates in curve.rates.items():
        look = style.model_line(ax, FIGURES[name] if label is None else f"{label}: {FIGURES[name].lower()}")
        colour = look["color"]
        ax.plot(curve.reach, rates, "o-" if len(rates) <= 25 else "-", lw=2, ms=3, **look)
        ax.fill_between(curve.reach, rates, curve.limits[name], color=colour, alpha=0.2, lw=0)
        ax.axhline(targets[name], color=colour, lw=1.2, ls=(0, (4, 3)))
        if result.certified:
            point = result.observed[reach], result.observed[name]
            ax.plot(*point, "o", color=style.INK, mec="white", ms=8, zorder=5, clip_on=False)
    handles = [*ax.get_legend_handles_labels()[0], Line2D([], [], color=style.GREY, ls="--", label="Target")]
    handles += [Line2D([], [], color=style.INK, marker="o", ls="", label="The rule")] * result.certified
    if reach != "set_size":
        style.percent_axis(ax, "x", (0, max(earlier, min(_BEYOND * result.observed.get(reach, 1), 1))))
    style.percent_axis(ax, "y", _limits(curve.rates, targets))
    style.label(ax, FIGURES[reach], FIGURES[name] if len(targets) == 1 else "Rate")
    style.legend(ax, 3, handles=handles)
    return ax


def _limits(rates: dict[str, np.ndarray], targets: dict[str, float]) -> tuple[float, float]:
    """An error rate and a coverage are near one end, and are drawn from there."""
    if "error" in rates:
        return 0, min(1.5 * max(rates["error"][-1], targets["error"]), 1)
    if "coverage" in rates:
        return max(1 - 1.1 * (1 - min(rates["coverage"].min(), targets["coverage"])), 0), 1
    return 0, 1.02
