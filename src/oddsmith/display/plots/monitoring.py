"""A monitor's history, along the rows in time order."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from oddsmith.display.plots import style
from oddsmith.monitoring.limits import ODDS_TOLERANCE

if TYPE_CHECKING:
    from oddsmith.workflow.monitor import Monitoring

MOST_COLUMNS = 12
_MOST_POINTS = 40
_EVIDENCE = (1e-8, 1e2)  # the part that is drawn


def timeline(watch: "Monitoring", ax: Axes | None = None) -> Axes:
    """The predicted and the observed rate in each period, and where any alarm sounded.

    Parameters
    ----------
    watch : Monitoring
        From `oddsmith.monitor`.
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> ax = timeline(oddsmith.monitor(y=[0, 1] * 1500, prob=[0.5] * 2000 + [0.2] * 1000))
    """
    ax, periods = style.axes(ax), watch.periods
    ends = np.array([(one.first_row + one.last_row) / 2 for one in periods])
    seen = [one.observed for one in periods]
    rows, predicted = _pooled(
        ends, [one.expected.rate for one in periods], [one.expected.rows for one in periods]
    )
    odds = predicted / (1 - predicted)
    low, high = (odds * factor / (1 + odds * factor) for factor in (1 / ODDS_TOLERANCE, ODDS_TOLERANCE))
    ax.fill_between(rows, low, high, color=style.BAND, lw=0, label="Tolerated")
    ax.plot(rows, predicted, color=style.BLUE, marker=".", ms=4, label="Predicted")
    if watch.judged:
        sizes = [one.rows if one else 0 for one in seen]
        rows, rates = _pooled(ends, [one.rate if one else 0 for one in seen], sizes)
        ax.plot(rows, rates, "o", color=style.INK, ms=4, label="Observed")
    style.percent_axis(ax, "y", (0, min(1, 1.15 * ax.get_ylim()[1])))
    _along_rows(watch, ax, "Positives" if watch.binary else "Top class right")
    style.legend(ax)
    return ax


def evidence(watch: "Monitoring", ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """The evidence against the probabilities after each judged period, as a multiple of the alarm's level.

    Parameters
    ----------
    watch : Monitoring
        From `oddsmith.monitor`.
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
    >>> ax = evidence(oddsmith.monitor(y=[0, 1] * 1500, prob=[0.5] * 2000 + [0.2] * 1000))
    """
    ax = style.axes(ax)
    points = [(one.last_row, one.evidence) for one in watch.periods if one.evidence is not None]
    if watch.alarm is not None:  # so that the line meets the level where the alarm sounded
        points.append((watch.alarm, 1.0))
    rows, values = np.array(sorted(points)).reshape(-1, 2).T
    overlay, look = style.has_model(ax), style.model_line(ax, label, "Evidence")
    ax.plot(rows, values.clip(*_EVIDENCE), marker=".", ms=5, clip_on=False, **look)
    if not overlay:
        ax.axhline(1, color=style.INK, lw=1.2, ls="--", label="Alarm level")
    ax.set(yscale="log", ylim=_EVIDENCE)
    ax.set_yticks([1e-8, 1e-6, 1e-4, 1e-2, 1, 1e2], ["≤1e-8", "1e-6", "1e-4", "0.01", "1", "≥100"])
    ax.minorticks_off()
    _along_rows(watch, ax, "Evidence, over the alarm's level", marked=not overlay)
    style.legend(ax)
    return ax


def drift(watch: "Monitoring", ax: Axes | None = None) -> Axes:
    """For the inputs that changed, how far each moved the model in each period. Orange is enough to matter.

    Parameters
    ----------
    watch : Monitoring
        From `oddsmith.monitor`.
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, oddsmith
    >>> age, luck = np.random.default_rng(0).normal(50, 10, (2, 200))
    >>> rows = {"age": age, "ill": age > luck}
    >>> model = oddsmith.fit(rows, "ill", model="linear", report=False)
    >>> ax = drift(oddsmith.monitor(data={"age": age + 20}, using=model))
    """
    ax, columns = style.axes(ax), [one.worst.column for one in watch.columns[:MOST_COLUMNS]]
    moved = np.full((max(len(columns), 1), len(watch.periods)), np.nan)
    for place, period in enumerate(watch.periods):
        for change in (change for change in period.changes if change.column in columns):
            size = change.log_odds_moved / np.log(ODDS_TOLERANCE)
            moved[columns.index(change.column), place] = max(size, 1.05 * change.matters)
    stops = [(0, style.FAINT), (0.2, "#C9CFD6"), (0.2, "#F8CBA0"), (1, "#A03F00")]
    edges = [0, *(one.last_row for one in watch.periods)]
    colours = LinearSegmentedColormap.from_list("drift", stops)
    ax.pcolormesh(edges, np.arange(len(moved) + 1), moved, cmap=colours, vmin=0, vmax=5, rasterized=True)
    ax.set_yticks(np.arange(len(columns)) + 0.5, [style.literal(column, 18) for column in columns])
    ax.hlines(np.arange(1, len(moved)), 0, watch.rows, color="white", lw=2)
    ax.set_ylim(len(moved), 0)
    ax.grid(visible=False)
    _along_rows(watch, ax, marked=False)
    return ax


def _pooled(rows: Any, values: Any, sizes: Any) -> tuple[Any, Any]:
    """Neighbouring periods as one point, where there are too many to draw."""
    point = np.arange(len(rows)) // -(-len(rows) // _MOST_POINTS)
    totals = np.bincount(point, sizes)
    means = (
        np.bincount(point, np.multiply(one, sizes))[totals > 0] / totals[totals > 0] for one in (rows, values)
    )
    return next(means), next(means)


def _along_rows(watch: "Monitoring", ax: Axes, label: str = "", *, marked: bool = True) -> None:
    ax.set_xlim(0, watch.rows)
    if timed := watch.periods[0].start is not None:
        ticks = watch.periods[:1]
        for period in watch.periods:
            if period.first_row - ticks[-1].first_row >= 0.24 * watch.rows:  # room for a date
                ticks.append(period)
        ax.set_xticks([one.first_row - 1 for one in ticks], [style.literal(one.start) for one in ticks])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda row, _: f"{row:,.0f}"))
    style.label(ax, "Time, spaced by rows" if timed else "Row", label)
    if marked and watch.change is not None and watch.alarm is not None:
        ax.axvspan(watch.change.began, watch.alarm, color=style.RED, alpha=0.12, lw=0)
        ax.axvline(watch.alarm, color=style.RED, lw=1.4)
