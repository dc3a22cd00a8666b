"""What the search for twins finds. A finding holds no cell of the table, so it can be saved and shown."""

from dataclasses import dataclass

import msgspec

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.names import is_milestone


class Identifier(msgspec.Struct, frozen=True, tag="identifier"):
    """A column that names a person or unit with several rows."""

    column: str
    groups: int
    kept_whole: bool = True  # False if other groups were given, or cut across these


class SharedValues(msgspec.Struct, frozen=True, tag="shared_values"):
    """Rows that are equal in `columns` are copies, or are of one person who has no identifier."""

    columns: tuple[str, ...]
    rows: int  # that have a twin
    groups: int  # that those rows make


class NearCopies(msgspec.Struct, frozen=True, tag="near_copies"):
    """Some rows are far closer to each other than to any other row."""

    rows: int
    groups: int


class TimeOrder(msgspec.Struct, frozen=True, tag="time_order"):
    """What predicts the outcome changes along a column, or down the file if there is no such column."""

    column: str | None

    @property
    def is_guess(self) -> bool:
        """Whether new rows need not follow the last: a file may be newest first, or site after site."""
        return self.column is None or is_milestone(self.column)


Finding = Identifier | SharedValues | NearCopies | TimeOrder


@dataclass(frozen=True, eq=False)
class Twins:
    """How to hold rows out, and why."""

    rows: int
    group: Ints | None = None
    time: Floats | None = None  # where it was found, the row's place in time, from 1
    findings: tuple[Finding, ...] = ()

    @property
    def identifiers(self) -> tuple[str, ...]:
        """The columns to keep out of the inputs."""
        return tuple(finding.column for finding in self.findings if isinstance(finding, Identifier))

    @property
    def kept_whole(self) -> tuple[str, ...]:
        """Those identifiers whose rows `group` keeps together."""
        return tuple(one.column for one in self.findings if isinstance(one, Identifier) and one.kept_whole)

    @property
    def time_is_guess(self) -> bool:
        return any(one.is_guess for one in self.findings if isinstance(one, TimeOrder))

    @property
    def clock(self) -> str | None:
        """The column that `time` was read from, if it was found in one."""
        return next((one.column for one in self.findings if isinstance(one, TimeOrder)), None)
