"""The look that every picture shares. It is applied to each axes, so no global setting changes."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from oddsmith.arrays import logit, sigmoid
from oddsmith.display import wording
from oddsmith.errors import InputError

Curve = TypeVar("Curve")

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
INK, GREY, FAINT, BAND = "#1F2933", "#66727F", "#E9ECEF", "#C3DEF0"
SIZE = (5.2, 3.7)  # inches; small enough that the text is still legible on a phone
FONT = 10
_MODEL = "model"  # marks the lines of models among those of an axes

# Shares worth a tick on a log-odds axis, the roundest first. Each stands for its complement too.
_ROUND_SHARES = (
    0.01,
    0.1,
    0.5,
    1e-3,
    1e-4,
    1e-5,
    1e-6,
    0.25,
    0.03,
    0.003,
    3e-4,
    0.05,
    0.02,
    0.005,
    0.002,
    0.15,
)


def axes(ax: Axes | None = None, size: tuple[float, float] = SIZE) -> Axes:
    """`ax` in the house style, or new axes if there are none."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=FONT, length=3)
    ax.grid(color=FAINT, linewidth=0.7)
    ax.set_axisbelow(True)
    return ax


def model_line(ax: Axes, name: str | None, default: str = "This model") -> dict[str, Any]:
    """The look of one more model's line on `ax`: the next colour, and its name in the legend."""
    drawn = models_drawn(ax)
    shown = literal(name) if name is not None else f"Model {drawn + 1}" if drawn else default
    # A legend leaves out any name that begins with an underscore.
    return {
        "color": COLOURS[drawn % len(COLOURS)],
        "label": f" {shown}" if shown[:1] == "_" else shown,
        "gid": _MODEL,
    }


def models_drawn(ax: Axes) -> int:
    return sum(line.get_gid() == _MODEL for line in ax.lines)


def has_model(ax: Axes) -> bool:
    """Whether a model is on `ax` already, and so are the lines that it is judged against."""
    return models_drawn(ax) > 0


def literal(text: object, most: int = 40) -> str:
    """A user's text, shortened, in the form that matplotlib draws as it is and not as mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > most:  # long names often differ only in how they end
        line = f"{line[: most - 1 - most // 3]}…{line[-(most // 3) :]}"
    return line.replace("$", r"\$")


def label(ax: Axes, x: str = "", y: str = "") -> None:
    ax.set_xlabel(x, color=INK, fontsize=FONT)
    ax.set_ylabel(y, color=INK, fontsize=FONT)


def legend(ax: Axes, columns: int = 3, *, right: bool = False, **options: Any) -> None:
    """A key above the axes, where it hides nothing."""
    ax.legend(
        loc="lower right" if right else "lower left",
        bbox_to_anchor=(int(right), 1),
        ncols=columns,
        frameon=False,
        fontsize=FONT - 0.5,
        labelcolor=INK,
        borderaxespad=0.5,
        borderpad=0.1,
        columnspacing=1.1,
        handlelength=1.5,
        handletextpad=0.5,
        **options,
    )


def percent_axis(ax: Axes, which: str, limits: Sequence[float] = (0, 1), *, log_odds: bool = False) -> None:
    """Label the "x" or "y" axis in per cent. On a log-odds scale the width goes to risks near 0 and 1."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    if log_odds:
        scale = ax.set_xscale if which == "x" else ax.set_yscale
        scale("function", functions=(lambda share: logit(np.clip(share, 1e-12, 1 - 1e-12)), sigmoid))
        axis.set_major_locator(FixedLocator(odds_ticks(limits[0], limits[1])))
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.6g}%"))
    (ax.set_xlim if which == "x" else ax.set_ylim)(limits[0], limits[1])


def widened(limits: tuple[float, float], share: float | None) -> tuple[float, float]:
    """Limits on a log-odds scale that leave room for `share` too."""
    if share is None or not 0 < share < 1:
        return limits
    return min(limits[0], sigmoid(logit(share) - 0.3)), max(limits[1], sigmoid(logit(share) + 0.3))


def mark(ax: Axes, x: float, text: str = "") -> None:
    """A vertical line at `x`, labelled at the top on the side that has room."""
    ax.axvline(x, color=GREEN, lw=1.4, zorder=3)
    if text:
        side = 1 if (ax.transScale + ax.transLimits).transform((x, 0.5))[0] < 0.45 else -1
        ax.annotate(
            text,
            (x, 1),
            (4 * side, -3),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="top",
            color="#006B4E",
            fontsize=FONT - 1,
            bbox={"boxstyle": "square,pad=0.1", "color": "white", "alpha": 0.8},
        )


def needed(curve: Curve | None, what: str) -> Curve:
    if curve is None:
        raise InputError(f"{what} needs two classes and two actions. Audit one class as positive.")
    return curve


def odds_ticks(low: float, high: float, most: int = 8) -> list[float]:
    room = (logit(high) - logit(low)) / most / (0.7 if min(low, 1 - high) < 5e-5 else 1)  # for longer labels
    ticks: list[float] = []
    for tick in (tick for share in _ROUND_SHARES for tick in (share, 1 - share) if low <= tick <= high):
        if all(abs(logit(tick) - logit(other)) >= room for other in ticks):
            ticks.append(tick)
    if len(ticks) < 2:  # the range is so narrow that the scale is almost linear
        ticks = [float(tick) for tick in MaxNLocator(4).tick_values(low, high) if low <= tick <= high]
    return sorted(ticks)


def short(value: float, _position: int = 0) -> str:
    """A number for an axis, such as 1,500, 20k or 3M."""
    size, suffix = next(
        (step for step in ((1e9, "B"), (1e6, "M"), (1e4, "k")) if abs(value) >= step[0]), (1, "")
    )
    return f"{wording.trimmed(value / (1000 if suffix == 'k' else size), 4)}{suffix}"
