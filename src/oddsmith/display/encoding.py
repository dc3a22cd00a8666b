"""What an encoding left out, pooled or read in a way of its own, so that none of it goes unsaid."""

from collections.abc import Iterator

from oddsmith.data.labels import listing
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import Interval
from oddsmith.tables.columns.reasons import Reason

_MOST_NAMES = 30
_CAN_BE_KEPT = (Reason.ID, Reason.ROW_NUMBER, Reason.RARE)


def notes(encoder: Encoder) -> list[str]:
    return [*_dropped(encoder), *_rare(encoder), *_special(encoder), *_merged(encoder)]


def _dropped(encoder: Encoder) -> Iterator[str]:
    names: dict[tuple[str, bool], list[str]] = {}
    for name, reason in encoder.dropped.items():
        names.setdefault((reason.text, reason in _CAN_BE_KEPT), []).append(name)
    for (text, can_be_kept), own in names.items():
        remedy = " To use such a column, name it with --keep." * can_be_kept
        yield f"Dropped {listing(own, _MOST_NAMES)} ({text}).{remedy}"


def _rare(encoder: Encoder) -> Iterator[str]:
    if names := [column.name for column in encoder.categories if column.rare]:
        yield (
            f"In {listing(names, _MOST_NAMES)}, labels that are rare or identify someone are not saved, and "
            "count as unseen labels do. To save every label of a column, name it with --keep."
        )
    if names := [column.name for column in encoder.categories if column.saves_rare]:
        yield (
            f"The model saves every label of {listing(names, _MOST_NAMES)}, even those of a single row, "
            "since you named them with --keep or --categorical. If they name people, use --drop."
        )


def _special(encoder: Encoder) -> Iterator[str]:
    found = []
    for column in encoder.numbers:
        if isinstance(column, Interval):
            yield f"The model reads {column.name!r} as the days after {column.since.name!r}."
            column = column.date
        if special := column.special:
            cells = [*map(column.shown, special.codes), *map(repr, special.labels)]
            cells += ["rare words"] * special.pooled
            if cells:
                found.append(f"{', '.join(cells)} in {column.name!r}")
            elif special.limits:
                yield f"In {column.name!r}, a limit such as <5 is read as its number."
    if found:
        more = f"; and those of {len(found) - _MOST_NAMES:,} more columns" * (len(found) > _MOST_NAMES)
        yield f"These codes or words have effects of their own: {'; '.join(found[:_MOST_NAMES])}{more}."


def _merged(encoder: Encoder) -> Iterator[str]:
    merged = list(encoder.merged.items())
    for name, spellings in merged[:3]:
        what = "category" if name in encoder.offered else "outcome"
        yield f"In {name!r}, spellings such as {listing(spellings, 3)} count as one {what}."
    if merged[3:]:
        yield f"Spellings were merged likewise in {listing([name for name, _ in merged[3:]], _MOST_NAMES)}."
