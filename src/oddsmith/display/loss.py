"""What `oddsmith loss` says about a loss: labelled lines for one, and a table for several."""

from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, TypeAlias

from oddsmith.theory.summary import LossSummary, MulticlassSummary, PerClassSummary, RegretBounds

if TYPE_CHECKING:
    from oddsmith.regret.cost_matrix import CostMatrixRegret

AnySummary: TypeAlias = LossSummary | PerClassSummary | MulticlassSummary
Lines: TypeAlias = Iterator[tuple[str, str]]

TERMS = (
    "Terms",
    "Regret is the extra cost per row over the best possible decisions. "
    "Excess risk is a model's mean loss less the least possible.",
)
_NO_LOWER_BOUND = "no bound: the loss falls without limit, so the least risk can be minus infinity"
_MOST_SHOWN = 10  # entries of a vector


@singledispatch
def lines(summary: AnySummary) -> Lines:
    """Pairs of a label and its text."""
    raise TypeError(summary)


@lines.register
def _two_class_lines(summary: LossSummary) -> Lines:
    at = summary.at_eta
    yield "Loss", summary.formula if summary.name == summary.formula else f"{summary.name}: {summary.formula}"
    yield "Calibrated", f"{_verdict(summary)}. {summary.reason}"
    yield (
        "Witness" if at.eta == summary.witness else "Example",
        f"at eta = {at.eta:.10g} the best score is {at.minimizers}",
    )
    yield (
        "Risk there",
        f"{at.best_risk:.4g} at best, {at.wrong_sign_risk:.4g} with the wrong sign: a gap of {at.gap:.4g}",
    )
    if summary.psi:
        yield "Least excess", _psi(summary.psi)
    yield _probabilities(summary.has_link)
    if not summary.psi:
        yield "Regret", _NO_LOWER_BOUND
    elif summary.bounds:
        yield from _regret_lines(summary.bounds, summary.threshold)
    elif summary.threshold != 0.5:
        yield "Decision", f"flag at risk >= {summary.threshold:.2%}; add --excess for a bound on regret"
    if summary.calibrated and summary.has_link:
        yield "More classes", "the verdict holds for each class against the rest too; see --classes 3"
    elif summary.calibrated and summary.psi:
        yield "More classes", "this verdict is for two classes, and with more it can fail; see --classes 3"


def _regret_lines(bounds: RegretBounds, threshold: float) -> Lines:
    given = f"given an excess risk of {bounds.excess:g}"
    if bounds.weighted_regret_bound is None:
        yield "Regret", f"at most {bounds.regret_bound:.4g} per row, {given} and equal costs"
        return
    if bounds.regret_bound is None:
        yield "Regret", "no bound for unequal costs, unless the loss is weighted"
    else:
        yield (
            "Regret",
            f"at most {bounds.regret_bound:.4g} per row, {given}, flagging at risk >= {threshold:.2%}",
        )
    yield (
        "If weighted",
        f"at most {bounds.weighted_regret_bound:.4g} per row, with the loss times the costs and a cut at 0",
    )


@lines.register
def _per_class_lines(summary: PerClassSummary) -> Lines:
    yield "Positives", summary.name
    yield "Negatives", summary.negative
    yield "Calibrated", f"{_verdict(summary)}. {summary.reason}"
    if summary.threshold is not None:
        ratio = (1 - summary.threshold) / summary.threshold
        yield (
            "Threshold",
            f"the best score changes sign at eta = {summary.threshold:.6g}, "
            f"which is right if a miss costs {ratio:.4g} times a false alarm",
        )
    else:
        yield "Witness", f"eta = {summary.witness:.6g}"
    yield _probabilities(summary.has_link)
    if summary.regret_bound is not None:
        yield (
            "Regret",
            f"at most {summary.regret_bound:.4g} per row, given an excess risk of {summary.excess:g}, "
            f"if a miss costs {summary.cost_miss:.4g} and a false alarm {summary.cost_false_alarm:.4g}",
        )
    elif summary.excess is not None:
        yield "Regret", _NO_LOWER_BOUND


@lines.register
def _multiclass_lines(summary: MulticlassSummary) -> Lines:
    yield "Loss", f"{summary.name}, for {summary.classes:,} classes"
    yield "Form", f"{summary.form}: {summary.formula}"
    yield "Calibrated", f"{_verdict(summary)}. {summary.reason}"
    if summary.p and summary.best_scores and summary.psi:
        yield (
            "Witness" if summary.witness else "Example",
            f"at p = {_vector(summary.p)} no scores beat {_vector(summary.best_scores)}",
        )
        yield (
            "Risk there",
            f"{summary.best_risk:.4g} at best, and {summary.gap:.4g} more with a wrong class on top",
        )
        yield "Least excess", _psi(summary.psi)
    elif summary.witness:
        yield "Witness", f"p = {_vector(summary.witness)}"
    if summary.regret_bound is not None:
        yield (
            "Regret",
            f"at most {summary.regret_bound:.4g} per row, given an excess risk of {summary.excess:g} "
            "and equal costs",
        )
    if summary.calibrated_forms:
        yield "Instead", f"it is calibrated with --form {' or '.join(summary.calibrated_forms)}"


def cost_matrix_lines(bound: "CostMatrixRegret") -> Lines:
    yield "Loss", "the log loss of any probabilities, with the cheapest action taken for each row"
    yield "Classes", ", ".join(map(str, bound.classes))
    yield "Actions", ", ".join(map(str, bound.actions))
    yield "Regret", f"at most {bound.value:.4g} per row, given an excess log loss of {bound.excess:g}"
    yield "By Pinsker", f"at most {bound.pinsker:.4g}, which is {bound.spread:.4g} * sqrt(excess / 2)"


def table(summaries: Sequence[AnySummary], *, with_eta: bool = False) -> str:
    """A row for each loss, without the columns that are empty for all."""
    rows = [
        {"Loss": summary.name, "Calibrated": _verdict(summary)} | _cells(summary, with_eta)
        for summary in summaries
    ]
    columns = [[title, *(row[title] for row in rows)] for title in rows[0] if any(row[title] for row in rows)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


@singledispatch
def _cells(summary: AnySummary, with_eta: bool) -> dict[str, str]:
    raise TypeError(summary)


@_cells.register
def _two_class_cells(summary: LossSummary, with_eta: bool) -> dict[str, str]:
    bounds = summary.bounds
    return {
        "Convex": _yes(summary.convex),
        "Link": _yes(summary.has_link),
        "Psi(0.1)": _number(summary.psi and summary.psi[0.1], "none"),
        "Regret <=": _number(bounds.regret_bound, "no bound") if bounds else "",
        "If weighted": _number(bounds.weighted_regret_bound) if bounds else "",
        "Gap": _number(summary.at_eta.gap) * with_eta,
        "Best score": str(summary.at_eta.minimizers) * with_eta,
        "Formula": "" if summary.formula == summary.name else summary.formula,
    }


@_cells.register
def _per_class_cells(summary: PerClassSummary, with_eta: bool) -> dict[str, str]:
    return {
        "Negatives": summary.negative,
        "Threshold": _number(summary.threshold, "none"),
        "Link": _yes(summary.has_link),
        "Regret <=": _number(summary.regret_bound, "" if summary.excess is None else "no bound"),
    }


@_cells.register
def _multiclass_cells(summary: MulticlassSummary, with_eta: bool) -> dict[str, str]:
    return {
        "Form": summary.form,
        "Psi(0.1)": _number(summary.psi and summary.psi[0.1]),
        "Regret <=": _number(summary.regret_bound),
        "Witness": _vector(summary.witness) if summary.witness else "",
    }


def _verdict(summary: AnySummary) -> str:
    return f"{'yes' if summary.calibrated else 'NO'} ({'proved' if summary.proved else 'evidence'})"


def _probabilities(has_link: bool) -> tuple[str, str]:
    return "Probabilities", "a score determines one" if has_link else "scores do not determine them"


def _psi(psi: dict[float, float]) -> str:
    return ", ".join(f"psi({theta:g}) = {value:.4g}" for theta, value in psi.items())


def _vector(values: Sequence[float]) -> str:
    shown = ", ".join(f"{value:.4g}" for value in values[:_MOST_SHOWN])
    return (
        f"({shown})" if len(values) <= _MOST_SHOWN else f"({shown}, and {len(values) - _MOST_SHOWN:,} more)"
    )


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def _number(value: object, otherwise: str = "") -> str:
    return f"{value:.4g}" if isinstance(value, float) else otherwise
