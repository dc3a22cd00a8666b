"""Pictures of a loss: its curve, the risks that it gives a row, and the regret that it guarantees."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

from oddsmith.arrays import Floats
from oddsmith.display.plots import style
from oddsmith.errors import InputError
from oddsmith.files import FilePath, replacing
from oddsmith.theory import Analysis, MulticlassAnalysis, PerClassAnalysis, analyze
from oddsmith.theory.risk import has_lower_bound

ETAS = (0.2, 0.5, 0.65, 0.9)
FORMATS = (".png", ".svg", ".pdf")
_SIDE = 90  # cells along an edge of the simplex
_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])


def loss_curve(analyses: Analysis | Sequence[Analysis], ax: Axes | None = None) -> Axes:
    """The loss against the margin, beside the 0-1 loss that it stands in for.

    Parameters
    ----------
    analyses : Analysis, or a list of them
        From `theory.analyze`. Each loss gets its own colour, and its name in the legend.
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> ax = loss_curve([analyze("hinge"), analyze("logistic")])
    """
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
    """The risk of each score for a few probabilities. Dots and thick lines mark the best scores.

    Parameters
    ----------
    analysis : Analysis
        From `theory.analyze`.
    ax : Axes, optional
        By default, new axes.
    etas : list of float, optional
        The true probabilities to draw a curve for.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> ax = conditional_risks(analyze("hinge"), etas=[0.5, 0.75])
    """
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
    analyses: Analysis | MulticlassAnalysis | Sequence[Analysis | MulticlassAnalysis],
    ax: Axes | None = None,
    *,
    excess: float | None = None,
) -> Axes:
    """The least excess risk for each regret, with the gap where it lies above.

    Parameters
    ----------
    analyses : Analysis, or a list of them
        From `theory.analyze`. Each loss gets its own colour, and its name in the legend.
    ax : Axes, optional
        By default, new axes.
    excess : float, optional
        An excess risk at which to mark the bound on regret.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> ax = psi_curve(analyze("logistic"), excess=0.04)
    """
    ax, theta, top = style.axes(ax), np.linspace(0, 1, 401), 0.0
    for analysis, look in _styled(analyses):
        psi = analysis.psi(theta)
        gap = analysis.gap((1 + theta) / 2) if isinstance(analysis, Analysis) else psi
        ax.plot(theta, psi, **look)
        if (gap - psi).max() > 1e-3 * gap.max():
            ax.plot(theta, gap, ":", color=look["color"], label="its gap, before the hull")
        if excess is not None:
            bound = analysis.regret_bound(excess)
            ax.plot([0, bound, bound], [excess, excess, 0], "--", color=look["color"], linewidth=1)
        top = max(top, gap.max())
    _frame(ax, (0, 1), top or 1.0, "Regret θ (extra error rate)", "Least excess risk ψ(θ)")
    return ax


def simplex(analysis: MulticlassAnalysis, ax: Axes | None = None) -> Axes:
    """Every distribution over three classes: red where a wrong class can be on top, else blue by gap.

    Parameters
    ----------
    analysis : MulticlassAnalysis
        From `theory.analyze(loss, classes=3)`.
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> ax = simplex(analyze("logistic", classes=3))
    """
    if analysis.classes != 3:
        raise InputError(f"The simplex is a picture of three classes, not {analysis.classes}. Use classes=3.")
    ax = style.axes(ax)
    points = np.array([(i, j, _SIDE - i - j) for i in range(_SIDE + 1) for j in range(_SIDE + 1 - i)]) / _SIDE
    mesh = Triangulation(*(points @ _CORNERS).T)
    centres = np.sort(points[mesh.triangles].mean(axis=1)).round(9)  # a gap ignores the order of the classes
    centres[:, 1:] += [-1e-3, 1e-3]  # and so that no cell sits on a tie for the lead
    gaps = analysis.gap(centres / centres.sum(axis=1, keepdims=True))
    blues = LinearSegmentedColormap.from_list("gap", ["#EAF3FA", style.BLUE]).with_extremes(under=style.RED)
    cells = ax.tripcolor(
        mesh, np.where(gaps > 0, gaps, -1), cmap=blues, vmin=0, vmax=gaps.max() or 1, rasterized=True
    )
    if gaps.any():
        bar = ax.inset_axes((0.9, 0.45, 0.025, 0.45))
        ax.figure.colorbar(cells, cax=bar).outline.set_visible(False)
        bar.set_title("Gap", color=style.INK, fontsize=style.FONT - 1)
        bar.tick_params(labelsize=style.FONT - 1, labelcolor=style.INK, length=2)
    for label, corner in enumerate(_CORNERS):
        tie = np.array([_CORNERS.mean(axis=0), (_CORNERS.sum(axis=0) - corner) / 2])
        ax.plot(*tie.T, color=style.INK, linewidth=0.7)
        offset = (0, 9 if corner[1] else -11)
        ax.annotate(
            f"Class {label + 1} certain",
            corner,
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            color=style.INK,
            fontsize=style.FONT - 1,
        )
    if not gaps.all():
        ax.fill([], [], color=style.RED, label="a wrong class can be on top")
    if analysis.witness:
        ax.plot(
            *np.array(analysis.witness) @ _CORNERS,
            "o",
            color="white",
            markeredgecolor=style.INK,
            label="witness",
        )
    if ax.get_legend_handles_labels()[0]:
        style.legend(ax)
    ax.set(xlim=(-0.15, 1.15), ylim=(-0.1, 0.96), aspect="equal")
    ax.set_axis_off()
    return ax


def save_overview(
    path: FilePath, analyses: Sequence[Any], *, eta: float | None = None, excess: float | None = None
) -> None:
    """The loss, what it does to a row, and psi, side by side. Several losses share the first and the last."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw to {path}. End its name with {', '.join(FORMATS)}.")
    first, own = analyses[0], dict.fromkeys(loss for analysis in analyses for loss in analysis.loss.by_class)
    panels: list[Callable[[Axes], Axes]] = [partial(loss_curve, [analyze(loss) for loss in own])]
    if isinstance(first, Analysis) and len(analyses) == 1:
        panels.append(
            partial(conditional_risks, first, etas=ETAS if eta is None else sorted({0.2, 0.5, eta}))
        )
    if isinstance(first, MulticlassAnalysis) and len(analyses) == 1 and first.classes == 3:
        panels.append(partial(simplex, first))
    if bounded := [analysis for analysis in analyses if has_lower_bound(analysis.loss)]:
        is_pair = isinstance(first, PerClassAnalysis)
        panels.append(
            partial(_gap_curves, bounded) if is_pair else partial(psi_curve, bounded, excess=excess)
        )
    figure = Figure(figsize=(style.SIZE[0] * len(panels), style.SIZE[1] + 0.3), layout="constrained")
    for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(ax)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)


def _gap_curves(analyses: Sequence[PerClassAnalysis], ax: Axes) -> Axes:
    """What the wrong sign costs at each probability. It vanishes at the pair's threshold."""
    ax, eta, top = style.axes(ax), np.linspace(0, 1, 401), 0.0
    for analysis, look in _styled(analyses):
        gap = analysis.gap(eta)
        ax.plot(eta, gap, **look)
        top = max(top, gap.max())
        if analysis.threshold:
            style.mark(ax, analysis.threshold, f"threshold {analysis.threshold:.4g}" * (len(analyses) == 1))
    _frame(ax, (0, 1), top or 1.0, "Probability η", "Least cost of the wrong sign")
    return ax


def _styled(analyses: Any) -> list[tuple[Any, dict[str, Any]]]:
    looks = cycle(product(("-", "--", "-."), style.COLOURS))
    return [
        (
            analysis,
            {
                "linestyle": dashes,
                "color": colour,
                "label": style.literal(analysis.loss.by_class[0].name, 28),
            },
        )
        for analysis, (dashes, colour) in zip(
            analyses if isinstance(analyses, Sequence) else [analyses], looks, strict=False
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
    bottom = min(0.0, ax.dataLim.ymin)
    ax.set(xlim=limits, ylim=(bottom - 0.03 * (top - bottom), top + 0.06 * (top - bottom)))
    style.label(ax, x, y)
    style.legend(ax, columns)
