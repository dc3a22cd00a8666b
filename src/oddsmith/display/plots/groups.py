"""Observed against predicted for each subgroup or class."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import Ints
from oddsmith.display.plots import style
from oddsmith.errors import InputError
from oddsmith.workflow.audit import Audit, Verdict
from oddsmith.workflow.audit.subgroups import Subgroup, most_urgent

LONGEST_NAME = 22

# Shape and fill tell the verdicts apart where colour cannot.
_MARKS = {
    Verdict.OK: ("o", style.BLUE, style.BLUE, "OK"),
    Verdict.PROBLEM: ("D", style.RED, style.RED, "Problem"),
    Verdict.TOO_FEW: ("o", style.GREY, "white", "Too few"),
}


def subgroups(result: Audit | Sequence[Subgroup], ax: Axes | None = None, *, most: int = 24) -> Axes:
    """Each group's observed rate and its interval, over the range that its predictions allow.

    Parameters
    ----------
    result : Audit, or its `subgroups`, `periods` or `per_class`
    ax : Axes, optional
        By default, new axes.
    most : int, default 24
        Of more groups than this, those furthest from their predictions are drawn.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> audit = oddsmith.audit(y=[0, 1] * 50, prob=[0.4, 0.6] * 50, by=list("aabb") * 25)
    >>> ax = subgroups(audit)
    """
    groups = most_urgent(result.subgroups or result.per_class if isinstance(result, Audit) else result, most)
    if not groups:
        raise InputError("This audit has no subgroups to draw. Give it columns with by.")
    line, labels, headings = layout(groups)
    ax = style.axes(ax, (5.2, 1.2 + 0.26 * len(labels)))
    least, greatest = np.transpose([group.check.tolerated for group in groups])
    observed, low, high = np.transpose([(f.value, f.low, f.high) for f in (g.check.figure for g in groups)])
    ax.hlines(line, least, greatest, color=style.BAND, lw=11, zorder=2)
    predicted = [group.predicted for group in groups]
    ax.plot(predicted, line, "|", color=style.INK, ms=11, mew=1.4, zorder=3, label="Predicted")
    for verdict, (marker, colour, fill, name) in _MARKS.items():
        if (chosen := np.array([group.check.verdict is verdict for group in groups])).any():
            ax.hlines(line[chosen], low[chosen], high[chosen], color=colour, lw=1.4, zorder=4)
            ax.scatter(
                observed[chosen],
                line[chosen],
                30,
                fill,
                marker=marker,
                ec=colour,
                zorder=5,
                clip_on=False,
                label=name,
            )
    ax.set_yticks(range(len(labels)), [style.literal(label, LONGEST_NAME) for label in labels])
    ax.set_ylim(len(labels) - 0.4, -0.6)
    for heading in headings:
        ax.get_yticklabels()[heading].set_fontweight("bold")
    ax.tick_params(axis="y", length=0, labelsize=style.FONT - 1)
    ax.grid(False, axis="y")
    start, stop = min(least.min(), observed.min()), max(greatest.max(), observed.max())
    margin = 0.15 * (stop - start) + 1e-6
    style.percent_axis(ax, "x", (max(start - margin, 0), min(stop + margin, 1)))
    ax.locator_params(axis="x", nbins=5)
    style.label(ax, x="Observed rate")
    style.legend(ax, 4, right=True)
    return ax


def layout(groups: Sequence[Subgroup]) -> tuple[Ints, list[str], list[int]]:
    """Each group's line, every line's label, and the lines that name a column above its groups."""
    lines: list[int] = []
    labels: list[str] = []
    headings = []
    for column, members in groupby(groups, key=lambda group: group.column):
        headings.append(len(labels))
        labels += [column, *(group.name for group in members)]
        lines += range(headings[-1] + 1, len(labels))
    return np.array(lines), labels, headings
