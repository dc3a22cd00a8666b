"""Why a column is no input of a model."""

from enum import Enum


class Reason(Enum):
    ID = "id"
    ROW_NUMBER = "row_number"
    FREE_TEXT = "free_text"
    RARE = "rare"
    NO_WORDS = "no_words"
    CONSTANT = "constant"
    EMPTY = "empty"
    COPY = "copy"
    NESTED = "nested"

    @property
    def text(self) -> str:
        """As in `Model.dropped` and the JSON of `fit`."""
        return _TEXTS[self]


_TEXTS = {
    Reason.ID: "an id",
    Reason.ROW_NUMBER: "an id",
    Reason.FREE_TEXT: "free text, which --text would use",
    Reason.RARE: "its values are in too few rows",
    Reason.NO_WORDS: "no word is in enough rows",
    Reason.CONSTANT: "constant",
    Reason.EMPTY: "empty",
    Reason.COPY: "a copy of the column with the same header",
    Reason.NESTED: "not numbers, labels or dates",
}


class Unusable(Exception):
    """Raised for a column that says nothing about new rows."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason
