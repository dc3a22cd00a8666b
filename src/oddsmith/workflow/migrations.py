"""From each released format of a saved file to the next. A migration changes the decoded JSON in place."""

from collections.abc import Callable
from typing import Any

import msgspec

from oddsmith.errors import InputError

VERSION = 2

Document = dict[str, Any]


def _start_from_the_population(calibrator: Document) -> None:
    """A map speaks of the population, and its policy used to start from the rows as they were sampled."""
    policy = calibrator["policy"]
    policy["shares"] = policy.get("base_rate") or policy["shares"]


_REASONS_1 = {
    "an id": "id",
    "free text, which --text would use": "free_text",
    "no word is in two rows": "no_words",
    "constant": "constant",
    "empty": "empty",
    "not numbers, labels or dates": "nested",
}


def _one_struct_a_column(model: Document) -> None:
    """Version 1 listed numbers, categories and texts apart. It read times in UTC, and years from 1969."""
    encoder = model["encoder"]
    day_first, columns = encoder.pop("day_first", None), {}
    for number in encoder.pop("numbers"):
        columns[number["name"]] = number
        if number["kind"] != "number":
            del number["sizes"]
            number.pop("unit", None)
        if number["kind"] == "date":
            number.update(cycles={}, day_first=day_first, first_year=1969, zone="UTC")
    for category in encoder.pop("categories"):
        if cycle := category.pop("cycle", None):
            columns[category["name"]]["cycles"][cycle] = category["levels"]
        else:
            columns[category["name"]] = category | {"kind": "category"}
    columns |= {text["name"]: text | {"kind": "text"} for text in encoder.pop("texts")}
    encoder["columns"] = [columns[name] for name in encoder["offered"] if name in columns]
    encoder["dropped"] = {name: _REASONS_1[reason] for name, reason in encoder["dropped"].items()}


# For each kind of file and each past version, the changes that lead to the next version.
MIGRATIONS: dict[tuple[str, int], list[Callable[[Document], None]]] = {
    ("model", 1): [_one_struct_a_column],
    ("calibrator", 1): [_start_from_the_population],
}


def migrated(kind: str, version: int, content: msgspec.Raw) -> msgspec.Raw:
    """`content` in today's format. It is checked afterwards, like any other file's."""
    if version == VERSION:
        return content
    document = msgspec.json.decode(content)
    try:
        for past in range(version, VERSION):
            for change in MIGRATIONS[kind, past]:
                change(document)
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"it is not laid out as version {version} was") from error
    return msgspec.Raw(msgspec.json.encode(document))
