"""Observed against predicted for each subgroup or class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from oddsmith.errors import InputError
from oddsmith.plots import style
from oddsmith.workflow.audit import Audit, Verdict
from oddsmith.workflow.audit.subgroups import Subgroup, most_urgent

# Shape and fill tell the verdicts apart where colour cannot.
_MARKS = {
    Verdict.OK: ("o", style.BLUE, style.BLUE, "OK"),
    Verdict.PROBLEM: ("D", style.RED, style.RED, "Problem"),
    Verdict.TOO_FEW: ("o", style.GREY, "white", "Too few"),
}


def subgroups(result: Audit | Sequence[Subgroup], ax: Axes | None = None, *, most: int = 24) -> Axes:
    """Each group's observed rate and its interval, over the range that its predictions allow.

    Of more than `most` groups, those furthest from their predictions are drawn.
    """
    groups = most_urgent(result.subgroups or result.per_class if isinstance(result, Audit) else result, most)
    if not groups:
        raise InputError("This audit has no subgroups to draw. Give it columns with by.")
    ax = style.axes(ax, (5.2, 1.2 + 0.26 * len(groups)))
    line = np.arange(len(groups))
    least, greatest = np.transpose([group.check.tolerated for group in groups])
    observed, low, high = np.transpose([(f.value, f.low, f.high) for f in (g.check.figure for g in groups)])
    ax.hlines(line, least, greatest, color=style.BAND, lw=11, zorder=2)
    predicted = [group.predicted for group in groups]
    ax.plot(predicted, line, "|", color=style.INK, ms=11, mew=1.4, zorder=3, label="Predicted")
    for verdict, (marker, colour, fill, name) in _MARKS.items():
        if (chosen := np.array([group.check.verdict is verdict for group in groups])).any():
            ax.hlines(line[chosen], low[chosen], high[chosen], color=colour, lw=1.4, zorder=4)
            look = {"color": colour, "mfc": fill, "ms": 5.5, "zorder": 5, "clip_on": False, "label": name}
            ax.plot(observed[chosen], line[chosen], marker, **look)
    several = len({group.column for group in groups}) > 1
    names = [
        f"{style.literal(g.column, 8)}: " * several + style.literal(g.name, 18 - 4 * several) for g in groups
    ]
    ax.set_yticks(line, names)
    ax.set_ylim(len(groups) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelsize=style.FONT - 1)
    ax.grid(False, axis="y")
    start, stop = min(least.min(), observed.min()), max(greatest.max(), observed.max())
    margin = 0.15 * (stop - start) + 1e-6
    style.percent_axis(ax, "x", (max(start - margin, 0), min(stop + margin, 1)))
    ax.locator_params(axis="x", nbins=5)
    style.label(ax, x="Observed rate")
    style.legend(ax, 4, right=True)
    return ax
