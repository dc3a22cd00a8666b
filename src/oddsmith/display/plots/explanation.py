"""What each column adds to one row's log odds, and how much each matters over all the rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import sigmoid
from oddsmith.display import wording
from oddsmith.display.explanation import ExplanationView
from oddsmith.display.plots import style
from oddsmith.errors import InputError

if TYPE_CHECKING:
    from oddsmith.inspection.drivers import Drivers
    from oddsmith.inspection.explanation import Explanation

LONGEST_NAME = 34


def reasons(
    why: "Explanation", ax: Axes | None = None, *, row: int = 0, label: Any = None, most: int = 8
) -> Axes:
    """The way from a typical row's log odds to one row's own, a cell at a time and the largest first.

    Parameters
    ----------
    why : Explanation
        From `Model.explain`.
    ax : Axes, optional
    row : int, default 0
        The row's position among those that were explained.
    label : label, optional
        With more than two classes, the one whose log odds are drawn. By default it is the likeliest.
    most : int, default 8
        How many cells are drawn. The others share one bar.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> table = {"branch": ["a", "a", "b", "b"], "late": [0, 1, 0, 1], "loans": [900, 100, 600, 400]}
    >>> model = oddsmith.fit(table, "late", count="loans", model="linear", report=False)
    >>> why = model.explain({"branch": ["b"]})
    >>> oddsmith.plots.reasons(why).get_yticklabels()[1].get_text()
    'branch = b'
    """
    if not -len(why) <= row < len(why):
        raise InputError(f"There is no row {row} among the {len(why):,} that were explained. Count from 0.")
    binary = len(why.classes) == 2
    code = 1 if binary else why.class_codes(label)[row]
    base, end = (why.base, why.log_odds[row]) if binary else (why.base[code], why.log_odds[row, code])
    names, values = ExplanationView(why).leading(row, code, most)
    if others := np.count_nonzero(
        why.contributions[row] if binary else why.contributions[row, :, code]
    ) - len(names):
        names, values = (
            [*names, wording.counted(int(others), "other column")],
            [*values, end - base - sum(values)],
        )
    ax = style.axes(ax, (6.4, 1.5 + 0.3 * len(names)))
    edges, places = base + np.cumsum([0, *values]), np.arange(1, len(names) + 1)
    colours = [style.RED if value > 0 else style.BLUE for value in values]
    ax.barh(places, values, 0.66, edges[:-1], color=colours)
    ax.vlines(edges, np.arange(len(edges)), np.arange(len(edges)) + 1, color=style.GREY, lw=0.8)
    ax.plot([base, end], [0, len(edges)], "o", color=style.INK, ms=6)
    risks = why.base_probabilities[code], why.probabilities[row, code]
    texts = [wording.percent(risks[0]), *(f"{value:+z.2f}" for value in values), wording.percent(risks[1])]
    for place, (text, x) in enumerate(
        zip(texts, [base, *np.maximum(edges[:-1], edges[1:]), end], strict=True)
    ):
        ax.annotate(
            text, (x, place), (6, 0), textcoords="offset points", va="center", color=style.INK, size=9
        )
    _name_rows(ax, ["A typical row", *(style.literal(name, 38) for name in names), "This row"])
    width = max(np.ptp(edges), 0.5)
    limits = edges.min() - 0.06 * width, edges.max() + 0.22 * width
    ax.set_xlim(*limits)
    outcome = style.literal(why.classes[code], 16)
    if binary:
        ticks = style.odds_ticks(float(sigmoid(limits[0])), float(sigmoid(limits[1])), most=5)
        ax.set_xticks(np.log(ticks) - np.log1p(-np.array(ticks)), [f"{100 * tick:.6g}%" for tick in ticks])
    style.label(ax, f"Risk of {outcome} (bars in log odds)" if binary else f"Log odds of {outcome}")
    return ax


def importance(drivers: "Drivers", ax: Axes | None = None, *, most: int = 12) -> Axes:
    """A bar for each of a model's most important columns.

    Parameters
    ----------
    drivers : Drivers
        From `Model.summary()`.
    ax : Axes, optional
        By default, new axes.
    most : int, default 12
        How many columns are drawn.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, oddsmith
    >>> age, luck = np.random.default_rng(0).normal(50, 10, (2, 200))
    >>> rows = {"age": age, "ill": age > luck}
    >>> summary = oddsmith.fit(rows, "ill", model="additive", report=False).summary(rows)
    >>> ax = importance(summary)
    """
    shown = drivers.columns[:most]
    ax = style.axes(ax, (6.4, 0.9 + 0.26 * len(shown)))
    sizes = [driver.importance for driver in shown]
    bars = ax.barh(np.arange(len(shown)), sizes, 0.66, color=style.BLUE)
    ax.bar_label(bars, fmt="%.2f", padding=3, color=style.INK, size=9)
    _name_rows(ax, [style.literal(driver.column, LONGEST_NAME) for driver in shown])
    ax.set_xlim(0, 1.16 * max([*sizes, 0.1]))
    ax.locator_params(axis="x", nbins=5)
    style.label(ax, "Importance, in log odds")
    return ax


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(np.arange(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", visible=False)
