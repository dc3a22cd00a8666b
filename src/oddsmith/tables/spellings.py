"""Which of a column's spellings are one label, and which only look alike."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.tables.cells import Notation, label_key, spell, tidy

Tally = Mapping[str, int]  # how many rows have each text


@dataclass(frozen=True)
class Spellings:
    labels: dict[str, str]  # of each text: its label's commonest spelling, or "" for an empty cell
    exact: bool  # whether letter case and leading zeros tell labels apart

    def merged(self, among: Collection[str] | None = None) -> list[str]:
        """The spellings of one label that has several, if any has."""
        found = defaultdict(set)
        for text, label in self.labels.items():
            if label and (among is None or label in among):
                found[label].add(tidy(text))
        return next((sorted(each) for each in found.values() if len(each) > 1), [])


def of_outcomes(tally: Tally, notation: Notation) -> Spellings:
    """Where a second class by mistake would be worse than two that are merged, since a merge is noted."""
    return _spellings(tally, notation, any(map(_case_has_meaning, _alike(tally, notation))))


def of_categories(tally: Tally, notation: Notation, *, declared: bool = False) -> Spellings:
    """Common spellings also stay apart if they are codes, such as 08 and 8, or `declared` as levels."""

    def differ(spellings: Tally) -> bool:
        common = [text for text, rows in spellings.items() if rows >= FEWEST_ROWS]
        return _case_has_meaning(spellings) or (len(common) > 1 and (declared or _are_padded_codes(common)))

    exact = any(map(differ, _alike(tally, notation)))
    return _spellings(tally, notation, exact, _literal(tally, notation, declared))


def places(labels: Iterable[object], among: Sequence[object]) -> list[int | None]:
    """Where each label is in `among`: spelt just so, or else like only one of them."""
    exact = {tidy(spell(label)): place for place, label in enumerate(among)}
    alike: dict[str, int | None] = {}
    for text, place in exact.items():
        alike[label_key(text)] = None if label_key(text) in alike else place
    return [exact.get(tidy(text), alike.get(label_key(text))) for text in map(spell, labels)]


def _spellings(tally: Tally, notation: Notation, exact: bool, literal: Collection[str] = ()) -> Spellings:
    commonest: dict[str, str] = {"": ""}
    labels = {}
    for text in sorted(tally, key=lambda text: (-tally[text], text)):
        key = label_key(text)
        key = "" if notation.is_missing(key) and key not in literal else tidy(text) if exact else key
        labels[text] = commonest[key] if key in commonest else commonest.setdefault(key, tidy(text))
    return Spellings(labels, exact)


def _alike(tally: Tally, notation: Notation) -> list[Tally]:
    """The sets of spellings that differ only in what `label_key` ignores."""
    keyed = defaultdict(list)
    for text in tally:
        keyed[label_key(text)].append(text)
    found: list[Tally] = []
    for key, texts in keyed.items():
        if len(texts) > 1 and not notation.is_missing(key):
            found.append(spellings := Counter[str]())
            for text in texts:
                spellings[tidy(text)] += tally[text]
    return found


def _case_has_meaning(spellings: Collection[str]) -> bool:
    """Whether no habit of typing explains them, as with codes kTpw and KtPw or genotypes AA and Aa."""
    spellings = {text.removesuffix(".") for text in spellings}
    mixed = [text for text in spellings if text not in (text.lower(), text.upper())]
    if len(spellings) > 1 and any(_is_genotype(text.lower()) for text in mixed):
        return True
    inner_capitals = [text for text in mixed if any(word[1:] != word[1:].lower() for word in _words(text))]
    habitual = {habit(text) for text in inner_capitals[:1] for habit in (str, str.title, str.capitalize)}
    return bool(inner_capitals) and not habitual.issuperset(mixed)


def _words(text: str) -> list[str]:
    return [word for word in text.replace("-", " ").replace("_", " ").split() if not word.isupper()]


def _is_genotype(text: str) -> bool:
    return text.isalpha() and text[::2] == text[1::2]


def _are_padded_codes(spellings: Collection[str]) -> bool:
    return sum(map(str.isdecimal, spellings)) > 1


def _literal(tally: Tally, notation: Notation, declared: bool) -> set[str]:
    """The keys of those words for an empty cell that are labels here, as NA is among EU and AS."""
    words = {text.strip() for text in tally if notation.is_missing(label_key(text))}
    has_blanks = "" in words
    if not (words := {word for word in words if word and label_key(word) not in notation.missing}):
        return set()
    others = [_shape(text.strip()) for text in tally if not notation.is_missing(label_key(text))]
    return {
        label_key(word)
        for word in words
        if (has_blanks and (declared or word.isalpha()))
        or (word.isalpha() and 2 * others.count(_shape(word)) > len(others))
    }


def _shape(text: str) -> list[tuple[bool, bool]]:
    return [(letter.isupper(), letter.islower()) for letter in text[:8]]
