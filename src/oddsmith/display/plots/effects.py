"""How the odds change along one numeric column."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from oddsmith.display.plots import style

if TYPE_CHECKING:
    from oddsmith.inspection.effects import EffectCurve

_BARS = 0.13  # the share of the height that the rows' bars may take
_WIDEST = 4  # times the curve's own range, past which a band is cut off


def effect_curve(curve: "EffectCurve", ax: Axes | None = None) -> Axes:
    """The odds as a multiple of those at the column's median, with their band and where the rows lie."""
    ax = style.axes(ax, (5.2, 2.8))
    ax.axhline(1, color=style.GREY, lw=1)
    _rows_beneath(curve, ax)
    each = zip(curve.labels, curve.odds_ratios, curve.low, curve.high, style.COLOURS, strict=False)
    for label, ratios, lows, highs, colour in each:
        ax.fill_between(curve.values, lows, highs, color=colour, alpha=0.2 / len(curve.labels) ** 0.5, lw=0)
        ax.plot(curve.values, ratios, color=colour, lw=2, label=" " + style.literal(label, 12))
    ax.set_yscale("log")
    # At least a doubling is in view, so that a slight effect looks slight.
    low = min(max(np.min(curve.low), np.min(curve.odds_ratios) / _WIDEST), 0.5)
    high = max(min(np.max(curve.high), np.max(curve.odds_ratios) * _WIDEST), 2.0) * 1.05
    ax.set_ylim(low * (low / high) ** (1.3 * _BARS), high)
    stride = (
        2.0 if high / low < 64 else 4.0 if high / low < 500 else 10.0 ** np.ceil(np.log10(high / low) / 5)
    )
    ax.yaxis.set_major_locator(FixedLocator([tick for tick in stride ** np.arange(-7.0, 8) if tick >= low]))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"\N{MULTIPLICATION SIGN}{ratio:.3g}"))
    if curve.dated:  # matplotlib counts days from 1970 too
        ax.xaxis.set_major_locator(dates := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        ax.locator_params(axis="x", nbins=5)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z,.10g}"))
    unit = f" ({style.literal(curve.unit)})" if curve.unit and not curve.dated else ""
    only = f"Odds of {style.literal(curve.labels[0], 16)}" if len(curve.labels) == 1 else "Odds"
    style.label(ax, style.literal(curve.column) + unit, only)
    if len(curve.labels) > 1:
        style.legend(ax)
    return ax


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
