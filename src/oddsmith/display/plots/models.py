"""Pictures of several models: their curves on one pair of axes, and their paired differences."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oddsmith.display import compare
from oddsmith.display.plots import acting, probabilities, style
from oddsmith.errors import InputError
from oddsmith.workflow.compare.result import ModelComparison

_CURVES: dict[str, Callable[..., Axes]] = {
    "roc": probabilities.roc,
    "reliability": probabilities.binned_reliability,
    "cost_curve": acting.cost_curve,
    "net_benefit": acting.net_benefit,
}


def overlay(result: ModelComparison, ax: Axes | None = None, *, curve: str = "roc") -> Axes:
    """One curve for the first model and for each of up to five challengers.

    Parameters
    ----------
    result : ModelComparison
        From `oddsmith.compare`.
    ax : Axes, optional
        By default, new axes.
    curve : {"roc", "reliability", "cost_curve", "net_benefit"}, default "roc"

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> versus = oddsmith.compare(y=[0, 1] * 50, prob={"old": [0.4, 0.6] * 50, "new": [0.1, 0.8] * 50})
    >>> ax = overlay(versus, curve="net_benefit")
    """
    if curve not in _CURVES:
        raise InputError(f"curve is {curve!r}. Give one of {', '.join(_CURVES)}.")
    ax = style.axes(ax)
    for model in [result.incumbent, *compare.ranked(result)][: compare.MOST_DRAWN]:
        _CURVES[curve](result.audits[model], ax, label=style.literal(model, 16).replace(r"\$", "$"))
    for band in list(ax.patches):  # of good thresholds, which would be the first model's alone
        band.remove()
    entries = sorted(zip(*ax.get_legend_handles_labels(), strict=True), key=lambda one: not one[0].get_gid())
    longest = max(len(text) for _, text in entries)
    handles, labels = zip(*entries, strict=True)  # the models first, and together
    style.legend(ax, 3 if longest <= 16 else 2, handles=handles, labels=labels)
    return ax


def differences(result: ModelComparison, ax: Axes | None = None) -> Axes:
    """Each challenger less the incumbent, with its interval, by the measure that decides.

    Parameters
    ----------
    result : ModelComparison
        From `oddsmith.compare`.
    ax : Axes, optional
        By default, new axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import oddsmith
    >>> versus = oddsmith.compare(y=[0, 1] * 50, prob={"old": [0.4, 0.6] * 50, "new": [0.1, 0.8] * 50})
    >>> ax = differences(versus)
    """
    measure, models = (
        compare.measures(result)[result.decided_by],
        compare.ranked(result)[: compare.MOST_LISTED],
    )
    ax = style.axes(ax, (5.2, 1.2 + 0.3 * len(models)))
    for place, model in enumerate(models):
        added = result.differences[model][result.decided_by]
        colour = {"better": style.BLUE, "worse": style.RED}.get(measure.finding(added), style.GREY)
        ax.hlines(place, measure.scale * added.low, measure.scale * added.high, color=colour, lw=2)
        ax.plot(measure.scale * added.value, place, "o", color=colour)
    ax.axvline(0, color=style.INK, lw=1)
    ax.set_yticks(range(len(models)), [style.literal(model, 16) for model in models])
    ax.set_ylim(len(models) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.grid(False, axis="y")
    style.label(ax, f"{measure.title}, less that of {style.literal(result.incumbent, 16)}")
    return ax
