"""A model in words: its description, the notes of its fit, and its sections of the report."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

from oddsmith import views
from oddsmith.data.labels import listing
from oddsmith.display import encoding, report, wording
from oddsmith.display.drivers import names, stand_in_sentences
from oddsmith.inspection.stand_ins import StandIns
from oddsmith.learners.linear import LinearModel
from oddsmith.learners.predictor import CandidateComparison, Entry
from oddsmith.solvers.solution import ADVICE
from oddsmith.workflow.fit import findings
from oddsmith.workflow.model import Model

_INPUTS_SHOWN = 60


@views.register(Model)
class ModelView(views.View[Model]):
    def headline(self) -> str:
        record = self.result.record
        predictor, (first, *others) = record.predictor, record.predictor.members
        whole = sum(member.share for member in predictor.members)
        blend = " + ".join(f"{one.share / whole:.0%} {one.component.name}" for one in predictor.members)
        parts = [blend if others else first.component.name, f"{predictor.loss} loss"]
        if not others and isinstance(linear := first.component, LinearModel):
            parts.append(f"C = {linear.C:.3g}" if linear.penalized else "no penalty")
        if first.calibrator is not None:
            parts.append("calibrated" if others else f"calibrated ({first.calibrator.method})")
        if repairs := [
            one.method for one in (predictor.calibrator, *record.recalibrations) if one is not None
        ]:
            parts.append(f"recalibrated ({', '.join(repairs)})")
        return ", ".join([*parts, f"fitted on {record.rows:,} rows"])

    def lines(self) -> list[tuple[str, str]]:
        return [("Note", note) for note in (*self._notes(), *self.result.record.notes)]

    def inputs(self) -> str:
        record = self.result.record
        sparse = [wording.counted(len(record.encoder.sparse), "sparse feature")] * bool(record.encoder.sparse)
        return names([*(column.name for column in record.encoder.columns), *sparse], _INPUTS_SHOWN)

    def _notes(self) -> Iterator[str]:
        record = self.result.record
        if record.rest:
            yield f"The outcome is {record.classes[1]!r} against the rest ({listing(record.rest)})."
        yield from encoding.notes(record.encoder)
        if record.rows_held:
            yield (
                f"This file, from the first release, holds {record.rows_held:,} training rows as kernel "
                "centres. Guard it as you do the data, or fit it again."
            )


@views.register(CandidateComparison)
class ComparisonView(views.View[CandidateComparison]):
    def headline(self) -> str:
        entries = self.result.entries
        chosen = next(one for one in entries if one.model == self.result.chosen)
        simplest, rows = entries[0].model, wording.counted(self.result.rows, "held-out row")
        if chosen is entries[0]:
            return f"on {rows}, no other model or blend was clearly better than the {simplest} model"
        gain = f"{-self.change(chosen):.1%}"
        return f"on {rows}, the chosen model's log loss was {gain} below the {simplest} model's"

    def change(self, entry: Entry) -> float:
        """Its log loss over the simplest model's, less one. The audit's is then the only log loss shown."""
        return entry.log_loss / self.result.entries[0].log_loss - 1


@views.register(findings.Findings)
class FindingsView(views.View[findings.Findings]):
    def lines(self) -> list[tuple[str, str]]:
        return [("Note", sentence(finding)) for finding in self.result.each]


@singledispatch
def sentence(finding: Any) -> str:
    """One finding of a fit. `@sentence.register` adds a function for the type in its annotation."""
    raise TypeError(f"No sentence is registered for {type(finding).__name__}.")


@sentence.register
def _held_at_edge(held: findings.HeldAtEdge) -> str:
    values = (
        "1 value lay far outside all the others, and was"
        if held.rows == 1
        else (f"{held.rows} values lay far outside all the others, and were")
    )
    return f"In {held.column!r}, {values} held within {held.low:.6g} to {held.high:.6g}. Is one mistyped?"


@sentence.register
def _giveaway(found: findings.Giveaway) -> str:
    return (
        f"{found.column} nearly separates the outcomes by itself. If it is not known beforehand, use --drop."
    )


@sentence.register
def _also_inputs(found: findings.AlsoInputs) -> str:
    verb = "is also an input" if len(found.columns) == 1 else "are also inputs"
    remedy = "--drop or --protected" if found.subgroups else "--drop"
    role = "subgroups" if found.subgroups else "costs"
    said = f"{names(found.columns)}, which you named for {role}, {verb} of the model."
    return f"{said} To prevent that, add {remedy}."


@sentence.register
def _stand_ins(found: StandIns) -> str:
    return " ".join(stand_in_sentences(found))


@sentence.register
def _nothing_found(_: findings.NothingFound) -> str:
    return "No model beat the base rate on held-out rows, so every row is given the base rate."


@sentence.register
def _monotone(monotone: findings.Monotone) -> str:
    parts = [
        f"{verb} with {listing(names, 30)}"
        for verb, sign in (("rises", 1), ("falls", -1))
        if (names := [name for name, own in monotone.directions.items() if own == sign])
    ]
    said = f"The probability only {', and only '.join(parts)}."
    if (price := monotone.price) is None:
        return said
    change, error = price.added / price.free, price.error / price.free
    return f"{said} That changed the held-out log loss by {change:+z.1%} (standard error {error:.1%})."


@sentence.register
def _not_optimal(found: findings.NotOptimal) -> str:
    return ADVICE[found.status]


@sentence.register
def _chosen_on_sample(sample: findings.ChosenOnSample) -> str:
    words = ", its words or sparse features" * sample.words
    rare = ", with rare outcomes drawn more often and weighted back" * sample.reweighted
    return (
        f"The model{words} and its penalty were chosen on a random sample of {sample.rows:,} of the "
        f"{sample.cases:,} rows{rare}. Its coefficients were then fitted to all."
    )


@sentence.register
def _fitted_on_sample(part: findings.FittedOnSample) -> str:
    if part.for_calibration:
        return (
            f"The {part.component} model learnt from {part.rows:,} of the {part.cases:,} rows, and others "
            "calibrated it, since this loss has no link from scores to probabilities."
        )
    return (
        f"The {part.component} learnt from {part.rows:,} of the {part.cases:,} rows. "
        "A larger --memory gives them more."
    )


@report.layout.register
def _comparison(comparison: CandidateComparison) -> report.Layout:
    view = ComparisonView(comparison)
    lead = f"The choice was {comparison.chosen}: {view.headline()}."
    return report.Layout("comparison", "Which model was chosen?", lead, comparison, {"change": view.change})
