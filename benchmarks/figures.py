"""Redraw the manual's figures: `python -m benchmarks.figures`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import known_truth
from oddsmith import KernelClassifier, LinearClassifier, plots
from oddsmith.display.plots import style

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def regret_under_its_bound():
    sizes = [50, 200, 800, 3200, 12_800]
    figure = Figure((9, 3.2), layout="constrained")
    for ax, loss in zip(figure.subplots(1, 3, sharey=True), known_truth.LOSSES, strict=True):
        regret, bound = np.array(
            [[known_truth.outcome(loss, rows, seed) for seed in range(5)] for rows in sizes]
        ).T
        style.axes(ax).set_title(loss.replace("_", " "))
        for values, name, colour, marker in (
            (bound, "bound", style.RED, "^"),
            (regret, "regret", style.BLUE, "o"),
        ):
            ax.loglog(sizes, values.T, marker, color=colour, markersize=3, alpha=0.5)
            ax.loglog(sizes, values.mean(axis=0), color=colour, label=name)
        style.label(ax, "Training rows")
    figure.axes[0].set_ylabel("Error rate above the best possible")
    figure.axes[0].legend(frameon=False, loc="lower left")
    return figure


def boundaries():
    x, y = known_truth.draw(500, 0)
    figure = Figure((11, 4.4), layout="constrained")
    for ax, model in zip(
        figure.subplots(1, 2), (LinearClassifier(), KernelClassifier(gamma=1.0, C=3)), strict=True
    ):
        plots.boundary(model.fit(x, y), x, y, thresholds=[0.5, 0.6], ax=ax)
    return figure


if __name__ == "__main__":
    for draw in (regret_under_its_bound, boundaries):
        draw().savefig(IMAGES / f"{draw.__name__}.png", dpi=90)
