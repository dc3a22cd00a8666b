"""The notes of a calibration, a certificate, and a saved model that scored a table."""

from collections.abc import Iterator
from typing import TypeVar

from oddsmith import views
from oddsmith.data.labels import listing
from oddsmith.data.subgroups import SMALLEST
from oddsmith.workflow.notes import CalibrationNotes, CertificationNotes, Notes, ScoringNotes

AnyNotes = TypeVar("AnyNotes", bound=Notes)


class _NotesView(views.View[AnyNotes]):
    def sentences(self) -> Iterator[str]:
        raise NotImplementedError

    def lines(self) -> list[tuple[str, str]]:
        return [("Note", sentence) for sentence in self.sentences()]


@views.register(CalibrationNotes)
class CalibrationNotesView(_NotesView[CalibrationNotes]):
    def sentences(self) -> Iterator[str]:
        found = self.result
        if found.falls:
            yield "Higher scores go with a lower probability, so the map falls."
        if found.is_constant:
            yield "Every row has the same score, so only the base rate can be learnt."
        if found.certain:
            yield (
                f"{found.certain:,} of the rows came with a probability of exactly 0 or 1, "
                f"{found.certain_and_wrong:,} wrongly."
            )
        if found.absent:
            yield f"No row has the class {listing(found.absent)}, so its probability is a guess."
        if found.without_outcome:
            yield _without_outcome(found.without_outcome)
        if method := found.unshifted_by:
            yield f"{method} cannot shift a base rate, so the model must have allowed for the sampling."
        if found.lost_rule:
            yield "The model's certified rule does not hold for the new probabilities. Certify it again."


@views.register(CertificationNotes)
class CertificationNotesView(_NotesView[CertificationNotes]):
    def sentences(self) -> Iterator[str]:
        found = self.result
        if found.without_outcome:
            yield f"{_without_outcome(found.without_outcome)} The promise is about rows like the rest."
        if groups := found.groups_drawn_from:
            yield (
                f"One row was drawn from each of {groups:,} groups, whose rows are not independent. "
                "The promise is about such a row of a new group, so large groups count as much as small ones."
            )
        if rows := found.in_small_groups:
            yield f"Left out {rows:,} of the rows, in groups of {found.by} under {SMALLEST} rows."


@views.register(ScoringNotes)
class ScoringNotesView(_NotesView[ScoringNotes]):
    def sentences(self) -> Iterator[str]:
        if rows := self.result.unlike_training:
            yield (
                f"{rows:,} of these rows {'is' if rows == 1 else 'are'} unlike the model's training rows; "
                "oddsmith predict shows how."
            )
        if self.result.assumes_population:
            yield (
                "The model already allows for down-sampling, so these rows are taken to be the population's. "
                "If they were down-sampled too, say so with negatives_kept (--negatives-kept)."
            )


def _without_outcome(rows: int) -> str:
    return f"Left out {rows:,} of the rows, which have no outcome yet."
