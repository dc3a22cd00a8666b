"""A comparison of models as text, as JSON and as a page."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from oddsmith import views
from oddsmith.display import report
from oddsmith.display.audit import figures, sentences, summary
from oddsmith.display.wording import counted, listed, name, number, percent
from oddsmith.files import FilePath
from oddsmith.metrics.intervals import Figure
from oddsmith.views import to_builtins
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.rule import Pricing
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.compare.result import ModelComparison, Recommendation, SubgroupDifference

MOST_DRAWN = 6  # as many curves as there are colours
MOST_LISTED = 24


class Measure(NamedTuple):
    title: str
    scale: int = 1
    higher_is_better: bool = False

    def own(self, value: float) -> str:
        return number(self.scale * value)

    def signed(self, value: float) -> str:
        sign = "" if math.isnan(value) or abs(value) < 1e-12 else "+" if value > 0 else "-"
        return sign + number(abs(self.scale * value), 2)

    def span(self, figure: Figure) -> str:
        return "" if math.isnan(figure.low) else f"{self.signed(figure.low)} to {self.signed(figure.high)}"

    def difference(self, figure: Figure) -> str:
        return self.signed(figure.value) + (f" ({self.span(figure)})" if self.span(figure) else "")

    def finding(self, figure: Figure) -> str:
        if figure.low == figure.high == 0:
            return "same"
        if not (figure.low > 0 or figure.high < 0 or math.isinf(figure.value)):
            return "unclear"
        return "better" if (figure.value > 0) == self.higher_is_better else "worse"


def measures(versus: ModelComparison) -> dict[str, Measure]:
    """Those that were measured, with the one that decides first."""
    is_counting = versus.audits[versus.incumbent].decision.pricing is Pricing.EQUAL
    known = {
        "cost": Measure("Errors per 1,000" if is_counting else "Cost per 1,000", 1000),
        "log_loss": Measure("Log loss"),
        "brier": Measure("Brier score"),
        "auc": Measure("AUC", higher_is_better=True),
        "net_benefit": Measure("Net benefit per 1,000", 1000, higher_is_better=True),
    }
    measured = next(iter(versus.differences.values()))
    return {key: known[key] for key in (versus.decided_by, *known) if key in measured}


def own_figures(audit: Audit) -> dict[str, Figure]:
    wanted = ("log_loss", "brier", "auc", "accuracy", "slope")
    return {"cost": audit.decision.cost} | {key: audit.metrics[key] for key in wanted if key in audit.metrics}


def ranked(versus: ModelComparison) -> list[str]:
    """The challengers: the winner if it is one, and then from the most promising down."""
    loss = {model: own[versus.decided_by].value for model, own in versus.differences.items()}
    return sorted(loss, key=lambda model: (model != versus.winner, loss[model]))


def conclusion(versus: ModelComparison) -> str:
    """Switch, stay, or too few to tell, in one sentence."""
    measure, leader = measures(versus)[versus.decided_by], ranked(versus)[0]
    added, old, new = versus.differences[leader][versus.decided_by], name(versus.incumbent), name(leader)
    what = f"the {measure.title}" if versus.decided_by == "brier" else measure.title.lower()
    what += " rows" * (versus.decided_by == "cost")
    size, low, high = (
        number(abs(measure.scale * value), 2) for value in (added.value, added.low, added.high)
    )
    closest = ", the closest," * (len(versus.differences) > 1)
    if versus.verdict is Recommendation.SWITCH:
        losing = [_subgroup(group) for group in versus.subgroups[leader] if group.loses]
        but = f", though it does worse for {listed(losing)}" * bool(losing)
        return f"Switch to {new}: it lowers {what} by {size} ({high} to {low}) against {old}{but}."
    if added.low == added.high == 0:
        return f"Stay with {old}: {new}{closest} makes the same predictions."
    if versus.verdict is Recommendation.STAY:
        return f"Stay with {old}: {new}{closest} raises {what} by {size} ({low} to {high})."
    return (
        f"Too few to tell: against {old}, {new}{closest} could lower {what} by {low} or raise it by {high}."
    )


def checked(sample: Sample) -> str:
    return sentences.checked(sample).replace("The audit", "The comparison", 1)


def changes(versus: ModelComparison, model: str) -> str:
    swaps, rows = versus.swaps[model], versus.audits[model].sample.rows
    if not (changed := sum(swap.rows for swap in swaps)):
        return "no decision changes"
    better, worse = sum(swap.better for swap in swaps), sum(swap.worse for swap in swaps)
    return (
        f"{changed:,} of {counted(rows, 'decision')} change ({percent(changed / rows)}): "
        f"{better:,} for the better and {worse:,} for the worse"
    )


def losers(versus: ModelComparison, model: str) -> str:
    measure, groups = measures(versus)[versus.decided_by], versus.subgroups[model]
    losing = [
        f"{_subgroup(one)} by {measure.difference(one.difference)}"
        for one in worst_first(groups)
        if one.loses
    ]
    if losing:
        return f"worse for {listed(losing)}"
    return f"not clearly worse in any of {counted(len(groups), 'subgroup')}"


def worst_first(groups: tuple[SubgroupDifference, ...]) -> list[SubgroupDifference]:
    return sorted(groups, key=lambda group: (not group.loses, -group.difference.value))


def rules(versus: ModelComparison) -> list[str]:
    each = {model: sentences.rule(audit) for model, audit in versus.audits.items()}
    if len(set(each.values())) == 1:
        return [each[versus.incumbent]]
    return [f"{name(model)}: {rule}" for model, rule in each.items()]


def notes(versus: ModelComparison) -> list[str]:
    sample = versus.audits[versus.incumbent].sample
    found = [*sample.held_out.notes, *filter(None, [sentences.sampling(sample)])]
    if versus.decided_by == "brier":
        certain = [
            name(model)
            for model, audit in versus.audits.items()
            if audit.sample.zeros.rows or audit.sample.ones.rows
        ]
        found.append(
            f"The Brier score decides, since probabilities of exactly 0 or 1, as from {listed(certain)}, "
            "can make log loss infinite."
        )
    if sample.from_scores:
        found.append("Each score was turned into probabilities by cross-validation on these rows.")
    if (count := len(versus.differences)) > 1:
        found.append(f"Intervals are widened to allow for trying {count} challengers.")
    return found


def _subgroup(group: SubgroupDifference) -> str:
    return f"{name(group.column)} = {name(group.name)}"


def _labelled(label: str, texts: list[str]) -> list[tuple[str, str]]:
    return [(label * (place == 0), text) for place, text in enumerate(texts)]


@views.register(ModelComparison)
class ModelComparisonView(views.View[ModelComparison]):
    def headline(self) -> str:
        return conclusion(self.result)

    def lines(self) -> list[tuple[str, str]]:
        versus = self.result
        first = versus.audits[versus.incumbent]
        found = [("Checked on", summary.checked(first.sample)), *_labelled("Decision", rules(versus))]
        for model in ranked(versus):
            found += _labelled(
                "Challenger", [f"{name(model)}, against {name(versus.incumbent)}", *self._table(model)]
            )
            found.append(("Changes", changes(versus, model)))
            found += [("Subgroups", losers(versus, model))] if versus.subgroups[model] else []
        return found + [("Note", note) for note in notes(versus)]

    def _table(self, model: str) -> list[str]:
        versus, rows = self.result, []
        before, after = (own_figures(versus.audits[one]) for one in (versus.incumbent, model))
        for key, measure in measures(versus).items():
            own = (
                f"{measure.own(before[key].value)} -> {measure.own(after[key].value)}"
                if key in before
                else ""
            )
            added = versus.differences[model][key]
            rows.append((measure.title, own, measure.difference(added), measure.finding(added)))
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    def text(self) -> str:
        """The evidence comes first, and the conclusion last."""
        headline, *lines = super().text().split("\n")
        return "\n".join([*lines, headline])

    def to_dict(self) -> dict[str, Any]:
        versus = self.result
        sample = versus.audits[versus.incumbent].sample
        shared = ("target", "classes", "rows", "without_outcome", "groups", "weighted")
        return to_builtins(
            {
                "verdict": versus.verdict,
                "winner": versus.winner,
                "summary": conclusion(versus),
                "incumbent": versus.incumbent,
                "decided_by": versus.decided_by,
                **{key: getattr(sample, key) for key in shared},
                "notes": notes(versus),
                "differences": versus.differences,
                "swaps": versus.swaps,
                "subgroups": {
                    model: [vars(group) | {"loses": group.loses} for group in groups]
                    for model, groups in versus.subgroups.items()
                },
                "models": {
                    model: {"verdict": audit.verdict, "metrics": audit.metrics, "decision": audit.decision}
                    for model, audit in versus.audits.items()
                },
            }
        )

    def to_table(self, path: FilePath | None = None) -> list[dict[str, Any]]:
        rows = figures.rows_of(self._parts())
        if path is not None:
            figures.write_table(rows, path)
        return rows

    def _parts(self) -> Iterator[tuple[str, str, str, Mapping[str, Any]]]:
        versus = self.result
        for model, audit in versus.audits.items():
            yield "models", model, "", {"cost": audit.decision.cost} | audit.metrics
        for model, differences in versus.differences.items():
            yield "differences", model, "", differences
            for swap in versus.swaps[model]:
                yield "swaps", model, f"{swap.before} to {swap.after}", vars(swap)
            for group in versus.subgroups[model]:
                yield "subgroups", model, f"{group.column} = {group.name}", vars(group)

    def page(self, command: str | None = None) -> str:
        versus = self.result
        helpers: list[Callable[..., Any]] = [changes, checked, losers, own_figures, worst_first]
        return report.render(
            "compare.html",
            versus=versus,
            command=command,
            challengers=ranked(versus),
            conclusion=conclusion(versus),
            measures=measures(versus),
            notes=notes(versus),
            rules=rules(versus),
            MOST_DRAWN=MOST_DRAWN,
            MOST_LISTED=MOST_LISTED,
            **{helper.__name__: helper for helper in helpers},
        )
