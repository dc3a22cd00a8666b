"""`oddsmith loss`: is a loss calibrated, and what regret does it guarantee?"""

from collections.abc import Iterable
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any

from typer import Argument

from oddsmith.cli import options
from oddsmith.cli.options import Panel
from oddsmith.cli.output import labelled, print_json
from oddsmith.errors import InputError
from oddsmith.files import check_outputs

# A formula may begin with a minus sign, which would otherwise be taken for an option.
SETTINGS = {"ignore_unknown_options": True}


def command(
    losses: Annotated[
        list[str] | None,
        Argument(
            metavar="[LOSS]...",
            help="Catalogue names such as hinge or 'focal(2)', or formulas in the margin u such as "
            "'max(0, 1 - u)**2'. Several are compared. None lists the catalogue.",
            show_default=False,
        ),
    ] = None,
    excess: Annotated[
        float | None,
        Panel.LOSS.option(
            "--excess",
            "E",
            "Bound the regret of a model whose mean loss is this far above the least possible.",
        ),
    ] = None,
    eta: Annotated[
        float | None,
        Panel.LOSS.option(
            "--eta", "P", "Show the best score for a row with this probability of being positive."
        ),
    ] = None,
    cost_miss: Annotated[
        float | None, Panel.DECISIONS.option("--cost-miss", "N", "The cost of not flagging a positive.")
    ] = None,
    cost_false_alarm: Annotated[
        float | None, Panel.DECISIONS.option("--cost-false-alarm", "N", "The cost of flagging a negative.")
    ] = None,
    costs: options.CostFile = None,
    negative: Annotated[
        str | None,
        Panel.LOSS.option(
            "--negative", "LOSS", "Another loss for negative rows. Finds the risk at which the pair decides."
        ),
    ] = None,
    classes: Annotated[int, Panel.LOSS.option("--classes", "K", "The number of classes. By default, 2.")] = 2,
    form: Annotated[
        str | None,
        Panel.LOSS.option(
            "--form",
            "NAME",
            "For more classes: one_vs_rest, pairwise, max, constrained, or softmax for logistic.",
        ),
    ] = None,
    massart: Annotated[
        float | None,
        Panel.LOSS.option("--massart", "H", "Assume that 2 |eta - threshold| >= H for every row."),
    ] = None,
    tsybakov: Annotated[
        tuple[float, float] | None,
        Panel.LOSS.option(
            "--tsybakov", "A BETA", "Assume that P(0 < 2 |eta - threshold| <= s) <= A s^BETA for every s."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        Panel.OUTPUT.option(
            "--plot", "FILE", "Draw the loss, where it decides wrongly, and psi: .png, .svg or .pdf."
        ),
    ] = None,
    as_json: Annotated[
        bool, Panel.OUTPUT.option("--json", "", "Print JSON: an object for one loss, else a list.")
    ] = False,
) -> None:
    """Say whether minimising a loss leads to the right decision, and what regret it guarantees.

    Example:
      oddsmith loss 'max(0, 1 - u)**2' --excess 0.04
    """
    from oddsmith.display import loss as wording
    from oddsmith.losses import CATALOGUE, FAMILIES
    from oddsmith.theory import analyze, summary

    if unknown := [text for text in losses or [] if text.startswith("--") and text[2:3].isalpha()]:
        raise InputError(f"There is no option {unknown[0]}. See 'oddsmith loss --help'.")
    row = _given(eta=eta, massart=massart, tsybakov=tsybakov)
    error_costs = _given(cost_miss=cost_miss, cost_false_alarm=cost_false_alarm)
    variant = _given(negative=negative, form=form, classes=None if classes == 2 else classes)
    if costs:
        _refuse("--costs", row | error_costs | variant | _given(plot=plot))
        _bound_for_matrix(costs, losses or [], excess, as_json)
        return
    if excess is None and (massart is not None or tsybakov):
        raise InputError("A noise condition sharpens the bound from an excess risk. Add --excess.")
    if plot and not losses:
        raise InputError("Name the losses to draw, as in: oddsmith loss hinge --plot hinge.png")
    summarize: Any = summary.summarize
    if classes != 2:
        _refuse("--classes", row | error_costs)
        summarize = summary.summarize_multiclass
    elif negative is not None:
        _refuse("--negative", row)
        summarize = summary.summarize_per_class
    check_outputs([plot], [])
    analyses = [analyze(text, **variant) for text in losses or [*CATALOGUE, *FAMILIES]]
    summaries = [summarize(analysis, excess=excess, **row, **error_costs) for analysis in analyses]
    if plot:
        from oddsmith.display.plots.loss import save_overview

        save_overview(plot, analyses, eta=eta, excess=excess)
    if as_json:
        found = [each.to_dict() for each in summaries]
        print_json(found[0] if len(found) == 1 else found)
        return
    if len(summaries) == 1:
        _print_lines([*wording.lines(summaries[0]), *[wording.TERMS] * (excess is not None)])
    else:
        print(wording.table(summaries, with_eta=eta is not None))
    if massart is not None or tsybakov:
        _print_lines([("Assuming", "the noise condition that you gave")])
    if plot:
        print(labelled([("Wrote", str(plot))]))


def _bound_for_matrix(path: Path, names: list[str], excess: float | None, as_json: bool) -> None:
    from oddsmith import losses
    from oddsmith.display.loss import TERMS, cost_matrix_lines
    from oddsmith.regret import cost_matrix_upper
    from oddsmith.tables import read_costs

    if excess is None or not all(losses.get(name).score_is_log_odds for name in names):
        raise InputError(
            "--costs bounds the regret from an excess log loss, "
            f"as in: oddsmith loss logistic --costs {path} --excess 0.01"
        )
    bound = cost_matrix_upper(excess, read_costs(path))
    if as_json:
        print_json(
            {
                "excess": excess,
                "regret_bound": bound.value,
                "pinsker_bound": bound.pinsker,
                "spread": bound.spread,
            }
        )
    else:
        _print_lines([*cost_matrix_lines(bound), TERMS])


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _refuse(option: str, others: dict[str, Any]) -> None:
    if others:
        raise InputError(
            f"--{next(iter(others)).replace('_', '-')} does not go with {option}. Leave one out."
        )


def _print_lines(lines: Iterable[tuple[str, str]]) -> None:
    indent = "\n" + labelled([("", "")])
    print(
        labelled(
            (label, fill(text, 85, break_on_hyphens=False).replace("\n", indent)) for label, text in lines
        )
    )
