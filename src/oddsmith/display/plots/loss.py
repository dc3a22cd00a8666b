"""Pictures of a loss: its curve, the risks that it gives a row, and the regret that it guarantees."""

from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oddsmith.arrays import Floats
from oddsmith.display.plots import style
from oddsmith.errors import InputError
from oddsmith.files import FilePath, replacing
from oddsmith.theory import Analysis

ETAS = (0.2, 0.5, 0.65, 0.9)
FORMATS = (".png", ".svg", ".pdf")


def loss_curve(analyses: Analysis | Sequence[Analysis], ax: Axes | None = None) -> Axes:
    """The loss against the margin, beside the 0-1 loss that it stands in for."""
    ax, shown = style.axes(ax), _styled(analyses)
    reach = max(_reach(analysis) for analysis, _ in shown)
    tops = []
    for analysis, look in shown:
        u = _scores(analysis, reach)
        values = analysis.loss.value(u)
        ax.plot(u, values, **look)
        tops.append(_ceiling(analysis, values))
    if max(tops) >= 1:
        ax.plot(
            [-reach, 0, 0, reach], [1, 1, 0, 0], color=style.GREY, linewidth=1, zorder=1, label="0-1 loss"
        )
    _frame(ax, (-reach, reach), max(tops), "Margin u (label times score)", "Loss")
    return ax


def conditional_risks(analysis: Analysis, ax: Axes | None = None, *, etas: Sequence[float] = ETAS) -> Axes:
    """The risk of each score for a few probabilities. Dots and thick lines mark the best scores."""
    ax = style.axes(ax)
    best = [analysis.minimizers(eta) for eta in etas]
    ends = [abs(end) for found in best for interval in found for end in interval if np.isfinite(end)]
    reach = max(_reach(analysis), 1.3 * max(ends, default=0))
    t, tops = _scores(analysis, reach), []
    for eta, found, colour in zip(etas, best, cycle(style.COLOURS), strict=False):
        risks, least = analysis.conditional_risk(eta, t), analysis.best_risk(eta)
        ax.plot(t, risks, color=colour, label=f"η = {eta:.7g}")
        tops.append(_ceiling(analysis, risks))
        for interval in found:
            marker = "o" if interval[0] == interval[1] else ""
            ax.plot(np.clip(interval, -reach, reach), [least] * 2, color=colour, linewidth=4.5, marker=marker)
        for place in found.approached:  # an open marker: the infimum is never reached
            marker = {np.inf: ">", -np.inf: "<"}.get(place, "o")
            ax.plot(
                np.clip(place, -reach, reach), least, marker, color=colour, fillstyle="none", clip_on=False
            )
    ax.axvline(0, color=style.GREY, linewidth=1, zorder=1)
    _frame(ax, (-reach, reach), max(tops), "Score t", "Conditional risk", columns=4)
    return ax


def psi_curve(
    analyses: Analysis | Sequence[Analysis], ax: Axes | None = None, *, excess: float | None = None
) -> Axes:
    """The least excess risk for each regret, with the gap where it lies above, and the bound at `excess`."""
    ax, theta, top = style.axes(ax), np.linspace(0, 1, 401), 0.0
    for analysis, look in _styled(analyses):
        psi, gap = analysis.psi(theta), analysis.gap((1 + theta) / 2)
        ax.plot(theta, psi, **look)
        if (gap - psi).max() > 1e-3 * gap.max():
            ax.plot(theta, gap, ":", color=look["color"], label="its gap, before the hull")
        if excess is not None:
            bound = analysis.regret_bound(excess)
            ax.plot([0, bound, bound], [excess, excess, 0], "--", color=look["color"], linewidth=1)
        top = max(top, gap.max())
    _frame(ax, (0, 1), top or 1.0, "Regret θ (extra error rate)", "Least excess risk ψ(θ)")
    return ax


def save_overview(
    path: FilePath, analyses: Sequence[Analysis], *, eta: float | None = None, excess: float | None = None
) -> None:
    """The three pictures side by side. Several losses share them, and have no picture of risks."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw to {path}. End its name with {', '.join(FORMATS)}.")
    panels = 3 if len(analyses) == 1 else 2
    figure = Figure(figsize=(style.SIZE[0] * panels, style.SIZE[1] + 0.3), layout="constrained")
    axes = figure.subplots(1, panels)
    loss_curve(analyses, axes[0])
    if len(analyses) == 1:
        conditional_risks(analyses[0], axes[1], etas=ETAS if eta is None else sorted({0.2, 0.5, eta}))
    psi_curve(analyses, axes[-1], excess=excess)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)


def _styled(analyses: Analysis | Sequence[Analysis]) -> list[tuple[Analysis, dict[str, Any]]]:
    looks = cycle(product(("-", "--", "-."), style.COLOURS))
    return [
        (analysis, {"linestyle": dashes, "color": colour, "label": style.literal(analysis.loss.name, 28)})
        for analysis, (dashes, colour) in zip(
            [analyses] if isinstance(analyses, Analysis) else analyses, looks, strict=False
        )
    ]


def _reach(analysis: Analysis) -> float:
    loss = analysis.loss
    corners = [1.5 * abs(at) for at in loss.kinks + loss.jumps if abs(at) < 20 * loss.scale.width]
    return max([4 * loss.scale.width, *corners])


def _scores(analysis: Analysis, reach: float) -> Floats:
    margins = analysis.loss.margins
    return np.union1d(np.linspace(-reach, reach, 401), margins[np.abs(margins) < reach])


def _ceiling(analysis: Analysis, values: Floats) -> float:
    """Steep tails are cut off, to leave room for the part near 0."""
    loss = analysis.loss
    return float(min(values.max(), loss.value(0.0) + 3 * loss.scale.height)) or 1.0


def _frame(ax: Axes, limits: tuple[float, float], top: float, x: str, y: str, columns: int = 2) -> None:
    ax.set(xlim=limits, ylim=(-0.03 * top, 1.06 * top))
    style.label(ax, x, y)
    style.legend(ax, columns)
