"""The ways in which a cell may spell a label. A target cannot normalise text as `predict` does."""

import unicodedata
from collections.abc import Iterable, Iterator

from oddsmith.tables import cells

_TRUTHS = ({"true", "yes"}, {"false", "no"})


def in_each_case(words: Iterable[str]) -> list[str]:
    """Each word as it is, and then in the usual letter cases."""
    words = list(words)
    cases = (str.lower, str.upper, str.title, str.capitalize)
    return list(dict.fromkeys([*words, *(case(word) for word in words for case in cases)]))


def words_for_nothing(words: Iterable[str]) -> list[str]:
    return in_each_case([*sorted(words), "NaN", "NaT"])


def spellings_of(labels: Iterable[str]) -> list[str]:
    """Candidates only: the column itself says which level each of them has."""
    return in_each_case(spelling for label in labels for spelling in _spellings(label))


def _spellings(label: str) -> Iterator[str]:
    key = cells.label_key(label)
    yield from (label, key, unicodedata.normalize("NFD", label), f"'{label}'", f"{label}.")
    if key.removeprefix("-").isdigit():
        yield from (f"{key}.0", f"{key}.00")
    for synonyms in _TRUTHS:
        yield from sorted(synonyms) * (key in synonyms)
