"""What each of an audit's figures is called, and all of them as the rows of one table."""

from collections.abc import Iterator, Mapping
from typing import Any

from oddsmith.files import FilePath, replacing
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.tables import Confusion
from oddsmith.views import to_builtins
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.subgroups import Subgroup

# A title and a meaning. A metric that is not here goes by its name.
METRICS = {
    "log_loss": ("Log loss", "Overall quality; lower is better."),
    "brier": ("Brier score", "Mean squared error; lower is better."),
    "scaled_brier": ("Scaled Brier score", "0 is the base rate alone and 1 is perfect."),
    "auc": ("AUC", "Ranking: 0.5 is chance and 1 is perfect."),
    "gini": ("Gini", "Twice the AUC, less 1."),
    "ks": ("KS", "The widest gap between the shares of positives and negatives flagged."),
    "average_precision": ("Average precision", "Chance is the base rate and 1 is perfect."),
    "accuracy": ("Accuracy", "How often the top class is right."),
    "observed_expected": ("Observed over expected", "Ideally 1; above 1 the probabilities are too low."),
    "calibration_in_the_large": (
        "Calibration-in-the-large",
        "Ideally 0; the intercept with the slope held at 1.",
    ),
    "slope": ("Calibration slope", "Ideally 1; under 1 is too extreme."),
    "intercept": ("Calibration intercept", "Ideally 0; fitted with the slope."),
    "ece": ("ECE", "Mean gap between predicted and observed, in 15 bins of equal width."),
    "quantile_ece": ("ECE by quantiles", "The same, in 15 bins of equal weight."),
    "smooth_ece": ("Smooth ECE", "The same, without bins."),
    "ici": ("ICI", "Mean gap from a lowess curve of the outcomes."),
    "e90": ("E90", "Nine rows in ten have a smaller gap than this."),
}


def table_of(audit: Audit) -> list[dict[str, Any]]:
    return rows_of(_parts(audit))


def rows_of(parts: Iterator[tuple[str, str, str, Mapping[str, Any]]]) -> list[dict[str, Any]]:
    """A plain count or share of these rows has the kind "exact", and no interval."""
    rows = []
    for section, column, group, figures in parts:
        for name, found in figures.items():
            place = {"section": section, "column": column, "group": group, "figure": name}
            if isinstance(found, Figure):
                rows.append(place | to_builtins(found))
            elif isinstance(found, int | float):
                rows.append(place | to_builtins(Figure(found, kind="exact")))
    return rows


def write_table(rows: list[dict[str, Any]], path: FilePath) -> None:
    import pyarrow as pa  # only a file needs Arrow, which is slow to import

    from oddsmith.tables.table import Table
    from oddsmith.tables.writers import write

    # Text in a dictionary is written so that a spreadsheet cannot take it for a formula.
    columns = {
        name: pa.array([row[name] for row in rows], pa.string()).dictionary_encode()
        if isinstance(first, str)
        else pa.array([row[name] for row in rows], pa.float64())
        for name, first in rows[0].items()
    }
    with replacing(path) as scratch:
        write(scratch, [(Table({}, len(rows)), columns)])


def _parts(audit: Audit) -> Iterator[tuple[str, str, str, Mapping[str, Any]]]:
    sample, decision = audit.sample, audit.decision
    counted = {name: getattr(sample, name) for name in ("rows", "events", "without_outcome", "groups")}
    yield "sample", "", "", counted | {"predicted": audit.predicted, "observed": audit.checks["level"].figure}
    yield "metrics", "", "", audit.metrics
    for name, check in audit.checks.items():
        yield "checks", name, check.where or "", {"predicted": check.predicted, "observed": check.figure}
    for name, parts in audit.decompositions.items():
        yield "decompositions", name, "", parts.intervals
    own = {
        name: getattr(decision, name)
        for name in ("threshold", "cost", "baseline_cost", "saving", "rule_saves")
    }
    yield "decision", "", "", own | (_confusion(decision.confusion) if decision.confusion else {})
    for action, share in decision.actions.items():
        yield "decision", "action", action, {"share": share}
    yield (
        "regret",
        "",
        "",
        {name: Figure(found.value, kind=found.kind) for name, found in audit.regret.items()},
    )
    if audit.challenger is not None:
        yield "challenger", "", "", vars(audit.challenger) | audit.challenger.metrics
    for confusion in audit.thresholds:
        yield "thresholds", "threshold", f"{confusion.threshold:g}", _confusion(confusion)
    for place, decile in enumerate(audit.deciles, start=1):
        yield "deciles", "decile", str(place), vars(decile)
    for section in ("subgroups", "periods", "per_class"):
        for group in getattr(audit, section):
            yield section, group.column, group.name, _subgroup(group)
    for protected in audit.protected:
        yield "protected", protected.column, protected.name, vars(protected)


def _confusion(confusion: Confusion) -> dict[str, Any]:
    return {name: found for name, found in vars(confusion).items() if name != "threshold"}


def _subgroup(group: Subgroup) -> dict[str, Any]:
    return {"observed" if name == "check" else name: found for name, found in vars(group).items()} | {
        "observed": group.check.figure
    }
