"""How the odds change along one numeric column."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from oddsmith.display.plots import style

if TYPE_CHECKING:
    from oddsmith.inspection.drivers import EffectCurve


def effect_curve(curve: "EffectCurve", ax: Axes | None = None) -> Axes:
    """The odds as a multiple of those at the column's median, with the other columns held fixed."""
    ax = style.axes(ax, (5.2, 2.8))
    ax.axhline(1, color=style.GREY, lw=1)
    for label, ratios, colour in zip(curve.labels, curve.odds_ratios, style.COLOURS, strict=False):
        ax.plot(curve.values, ratios, color=colour, lw=2, label=" " + style.literal(label, 12))
    ax.set_yscale("log")
    # At least a doubling is in view, so that a slight effect looks slight.
    low, high = min(np.min(curve.odds_ratios) / 1.1, 0.48), max(np.max(curve.odds_ratios) * 1.1, 2.1)
    ax.set_ylim(low, high)
    stride = 2.0 if high / low < 100 else 10.0 ** np.ceil(np.log10(high / low) / 6)
    ax.yaxis.set_major_locator(FixedLocator((stride ** np.arange(-7.0, 8)).tolist()))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"\N{MULTIPLICATION SIGN}{ratio:g}"))
    ax.locator_params(axis="x", nbins=6)
    only = f"Odds of {style.literal(curve.labels[0], 16)}" if len(curve.labels) == 1 else "Odds"
    style.label(
        ax, style.literal(curve.column) + (f" ({style.literal(curve.unit)})" if curve.unit else ""), only
    )
    if len(curve.labels) > 1:
        style.legend(ax)
    return ax
