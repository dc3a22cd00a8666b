"""The columns along which the risk must rise or fall."""

from typing import Any

from oddsmith.data.labels import Labels, listing
from oddsmith.errors import InputError
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.table import Table


def directions_of(table: Table, labels: Labels, rising: Any, falling: Any) -> dict[str, int]:
    """1 for each column that `rising` names, and -1 for each that `falling` does."""
    rising, falling = table.select(rising), table.select(falling)
    if both := [name for name in rising if name in falling]:
        raise InputError(
            f"{listing(both)} is named by both --rising and --falling. Give each column one direction."
        )
    if (rising or falling) and not labels.binary:
        raise InputError(
            "--rising and --falling speak of one risk, and there are more than two classes. "
            "Name the outcome that they are for with positive (--positive)."
        )
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


def check_ordered(directions: list[str], encoder: Encoder) -> None:
    """Refuse a direction along anything but an input that is one number."""
    numbers = {column.name: column for column in encoder.numbers}
    for name in directions:
        if name not in encoder.inputs:
            raise InputError(
                f"Column {name!r} is not an input, so it cannot be rising or falling. Leave it out there."
            )
        if name not in numbers or numbers[name].cycle_codes:
            raise InputError(
                f"Column {name!r} holds labels or the times of a calendar, which have no one order. "
                "To make it rising or falling, give it as a plain number."
            )
