"""A change in an input, in words, for `monitor` and for `predict`."""

from collections.abc import Sequence

from oddsmith.display.wording import counted, name, percent, trimmed
from oddsmith.monitoring.drift import ChangeKind, ColumnChange

MOST_LISTED = 6

_WORDS = {
    ChangeKind.EMPTIED: "is empty in {share} of rows",
    ChangeKind.STUCK: "is stuck at {value}",
    ChangeKind.NEW_LEVELS: "has new levels in {share} of rows",
    ChangeKind.CHANGED_UNIT: "may have changed unit: values are {factor}",
    ChangeKind.HIGHER: "is higher than in training",
    ChangeKind.LOWER: "is lower than in training",
    ChangeKind.SHIFTED: "is distributed differently from training",
}


def what(change: ColumnChange) -> str:
    factor = change.factor or 1
    times = f"{trimmed(max(factor, 1 / factor), 5)} times {'larger' if factor > 1 else 'smaller'}"
    words = _WORDS[change.kind]
    if change.share >= 0.5 and "{share}" not in words and change.factor is None:
        words += ", and out of range in {share} of rows"
    return words.format(share=percent(change.share), factor=times, value=name(change.value))


def sentence(change: ColumnChange) -> str:
    points, decisions = f"{100 * change.probability_moved:.1f}", percent(change.decisions_changed)
    effect = f"probabilities by {points} points and changes {decisions} of decisions"
    return f"{name(change.column)} {what(change)}; that moves {effect}"


def drift_lines(changes: Sequence[ColumnChange], details: Sequence[str] = ()) -> list[tuple[str, str]]:
    """`details` has something to add to each change."""
    texts = [sentence(change) + "".join(details[place : place + 1]) for place, change in enumerate(changes)]
    if len(texts) > MOST_LISTED:
        rest = ", ".join(name(change.column) for change in changes[MOST_LISTED : 4 * MOST_LISTED])
        texts[MOST_LISTED:] = [f"and {counted(len(texts) - MOST_LISTED, 'more column')}, led by {rest}"]
    return [("" if place else "Drift", text) for place, text in enumerate(texts)]
