"""How the odds change along one numeric column."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from oddsmith.display import wording
from oddsmith.display.plots import style

if TYPE_CHECKING:
    from oddsmith.inspection.effects import EffectCurve

_BARS = 0.13  # the share of the height that the rows' bars may take
_WIDEST = 2  # times the curve's own range, past which a band is cut off


def effect_curve(curve: "EffectCurve", ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """The odds as a multiple of those at the column's median, above where the rows lie.

    With two classes the curve has its band. With more, each class has a line, and bands would hide them.

    Parameters
    ----------
    curve : EffectCurve
        The `curve` of a numeric column in `Model.summary()`.
    ax : Axes, optional
        By default, new axes.
    label : str, optional
        The curve's name. On axes that already have a model, it gets another colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, oddsmith
    >>> age, luck = np.random.default_rng(0).normal(50, 10, (2, 200))
    >>> rows = {"age": age, "ill": age > luck}
    >>> summary = oddsmith.fit(rows, "ill", model="additive", report=False).summary(rows)
    >>> ax = effect_curve(summary.columns[0].curve)
    """
    ax = style.axes(ax, (5.2, 2.8))
    overlay, is_single = style.has_model(ax), len(curve.labels) == 1
    if not overlay:
        ax.axhline(1, color=style.GREY, lw=1)
        _rows_beneath(curve, ax)
    for outcome, ratios, lows, highs in zip(
        curve.labels, curve.odds_ratios, curve.low, curve.high, strict=True
    ):
        name = label if is_single else f"{label or ''} {wording.name(outcome, 14)}".strip()
        ax.plot(curve.values, ratios, lw=2, **(look := style.model_line(ax, name)))
        if is_single:
            ax.fill_between(curve.values, lows, highs, color=look["color"], alpha=0.2, lw=0)
    ax.set_yscale("log")
    # At least a doubling is in view, so that a slight effect looks slight.
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    lowest, highest = (np.min(curve.low), np.max(curve.high)) if is_single else (1, 1)
    low = min(np.clip(lowest, drawn.min() / _WIDEST, drawn.min()), 0.5)
    high = max(np.clip(highest, drawn.max(), drawn.max() * _WIDEST), 2.0) * 1.05
    ax.set_ylim(low * (low / high) ** (1.3 * _BARS), high)
    stride = (
        2.0 if high / low < 64 else 4.0 if high / low < 500 else 10.0 ** np.ceil(np.log10(high / low) / 5)
    )
    ax.yaxis.set_major_locator(FixedLocator([tick for tick in stride ** np.arange(-7.0, 8) if tick >= low]))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(FuncFormatter(_multiple))
    if curve.dated:  # matplotlib counts days from 1970 too
        ax.xaxis.set_major_locator(dates := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        ax.locator_params(axis="x", nbins=5)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z,.10g}"))
    unit = f" ({style.literal(curve.unit)})" if curve.unit and not curve.dated else ""
    only = f"Odds of {style.literal(curve.labels[0], 16)}" if is_single else "Odds"
    style.label(ax, style.literal(curve.column) + unit, only)
    if overlay or label is not None or not is_single:
        style.legend(ax)
    return ax


def _multiple(ratio: float, _position: int) -> str:
    sign = "\N{MULTIPLICATION SIGN}" if ratio >= 1 else "\N{DIVISION SIGN}"
    return sign + style.short(round(max(ratio, 1 / ratio)))


def _rows_beneath(curve: "EffectCurve", ax: Axes) -> None:
    """As the root of their density, so that a heap at one value does not flatten the rest."""
    values = np.array(curve.values)
    padded = np.pad(values, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    heights = np.sqrt(curve.rows / np.diff(edges))
    edges = edges.clip(values[0], values[-1])
    transform = ax.get_xaxis_transform()
    ax.stairs(
        _BARS * heights / heights.max(), edges, fill=True, color=style.GREY, alpha=0.35, transform=transform
    )
