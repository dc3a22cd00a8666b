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


# For each kind of file and each past version, the changes that lead to the next version.
MIGRATIONS: dict[tuple[str, int], list[Callable[[Document], None]]] = {
    ("model", 1): [],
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
