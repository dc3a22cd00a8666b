"""`oddsmith loss`: is a loss calibrated, and what regret does it guarantee?"""

from collections.abc import Iterator
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oddsmith.cli.output import labelled, print_json
from oddsmith.errors import InputError
from oddsmith.files import check_outputs

if TYPE_CHECKING:
    from oddsmith.theory.summary import RegretBounds, LossSummary

# A formula may begin with a minus sign, which would otherwise be taken for an option.
SETTINGS = {"ignore_unknown_options": True}


def command(
    losses: Annotated[
        list[str] | None,
        Argument(
            metavar="[LOSS]...",
            help="Catalogue names, or formulas in the margin u such as 'max(0, 1 - u)**2'. "
            "Several are compared. None lists the catalogue.",
            show_default=False,
        ),
    ] = None,
    excess: Annotated[
        float | None,
        Option(help="Bound the regret of a model whose mean loss is this far above the least possible."),
    ] = None,
    eta: Annotated[
        float | None, Option(help="Show the best score for a row with this probability of being positive.")
    ] = None,
    cost_miss: Annotated[float, Option(help="The cost of missing a positive.")] = 1.0,
    cost_false_alarm: Annotated[float, Option(help="The cost of flagging a negative.")] = 1.0,
    massart: Annotated[
        float | None, Option(metavar="H", help="Assume that 2 |eta - threshold| >= H for every row.")
    ] = None,
    tsybakov: Annotated[
        tuple[float, float] | None,
        Option(metavar="A BETA", help="Assume that P(0 < 2 |eta - threshold| <= s) <= A s^BETA for every s."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the loss, its risks and psi: .png, .svg or .pdf.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON: an object for one loss, else a list.")
    ] = False,
) -> None:
    """Say whether minimising a loss leads to the right decision, and what regret it guarantees."""
    from oddsmith.losses import CATALOGUE
    from oddsmith.theory import analyze
    from oddsmith.theory.summary import summarize

    if unknown := [text for text in losses or [] if text.startswith("--") and text[2:3].isalpha()]:
        raise InputError(f"There is no option {unknown[0]}. See 'oddsmith loss --help'.")
    if excess is None and (massart is not None or tsybakov):
        raise InputError("A noise condition sharpens the bound from an excess risk. Add --excess.")
    if plot and not losses:
        raise InputError("Name the losses to draw, as in: oddsmith loss hinge --plot hinge.png")
    check_outputs([plot], [])
    analyses = [analyze(text) for text in losses or CATALOGUE]
    costs = {"cost_miss": cost_miss, "cost_false_alarm": cost_false_alarm}
    summaries = [
        summarize(one, eta=eta, excess=excess, massart=massart, tsybakov=tsybakov, **costs)
        for one in analyses
    ]
    if plot:
        from oddsmith.display.plots.loss import save_overview

        save_overview(plot, analyses, eta=eta, excess=excess)
    if as_json:
        found = [summary.to_dict() for summary in summaries]
        print_json(found[0] if len(found) == 1 else found)
        return
    if len(summaries) == 1:
        print(labelled((label, _wrapped(text)) for label, text in _lines(summaries[0])))
    else:
        print(_table(summaries, with_eta=eta is not None))
    if excess is not None and (massart is not None or tsybakov):
        print(labelled([("Assuming", "the noise condition that you gave")]))
    if plot:
        print(labelled([("Wrote", str(plot))]))


def _wrapped(text: str) -> str:
    return fill(text, 85, break_on_hyphens=False).replace("\n", "\n" + labelled([("", "")]))


def _lines(summary: "LossSummary") -> Iterator[tuple[str, str]]:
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
    yield "Least excess", ", ".join(f"psi({theta:g}) = {value:.4g}" for theta, value in summary.psi.items())
    yield "Probabilities", "a score determines one" if summary.has_link else "scores do not determine them"
    if summary.bounds:
        yield from _regret_lines(summary.bounds, summary.threshold)
    elif summary.threshold != 0.5:
        yield "Decision", f"flag at risk >= {summary.threshold:.2%}; add --excess for a bound on regret"


def _regret_lines(bounds: "RegretBounds", threshold: float) -> Iterator[tuple[str, str]]:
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


def _verdict(summary: "LossSummary") -> str:
    return f"{'yes' if summary.calibrated else 'NO'} ({'proved' if summary.proved else 'evidence'})"


def _cells(summary: "LossSummary", with_eta: bool) -> dict[str, str]:
    cells = {
        "Loss": summary.name,
        "Calibrated": _verdict(summary),
        "Convex": "yes" if summary.convex else "no",
        "Link": "yes" if summary.has_link else "no",
        "Psi(0.1)": f"{summary.psi[0.1]:.4g}",
    }
    if bounds := summary.bounds:
        cells["Regret <="] = "no bound" if bounds.regret_bound is None else f"{bounds.regret_bound:.4g}"
        if bounds.weighted_regret_bound is not None:
            cells["If weighted"] = f"{bounds.weighted_regret_bound:.4g}"
    if with_eta:
        cells |= {"Gap": f"{summary.at_eta.gap:.4g}", "Best score": str(summary.at_eta.minimizers)}
    return cells | {"Formula": "" if summary.formula == summary.name else summary.formula}


def _table(summaries: list["LossSummary"], *, with_eta: bool) -> str:
    rows = [_cells(summary, with_eta) for summary in summaries]
    columns = [[title, *(row[title] for row in rows)] for title in rows[0] if any(row[title] for row in rows)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
