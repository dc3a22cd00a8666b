"""What the text of one cell means: a label or a number, as people type them. Dates are in `dates`."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat"})
# These can be real categories, but among numbers or dates they only say that there is no value.
NO_VALUE = MISSING | {"-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "none", "unknown", "missing", "n.a"}
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
ZERO_PADDED = re.compile(r"\s*0[0-9]+\s*$")  # a code such as 00501, and no amount
NUMERIC_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?=$|[ ,T])", re.ASCII)
LONGEST_VALUE = 400  # characters; longer than any number or date


class AmbiguousCell(ValueError):
    """A cell with two readings. The message gives both, and the option that settles it."""


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers and dates. None means that nothing has settled it."""

    decimal: str | None = None
    day_first: bool | None = None  # as the user or the model says, which no cell overrules
    doubtful: str = ","  # while `decimal` is unsettled, the marks at which 1,234 or 1.234 is ambiguous
    missing: frozenset[str] = frozenset()  # further words for an empty cell, as their `label_key`
    zone: str | None = None  # whose clock times with an offset are shown on
    first_year: int | None = None  # of the hundred years in which a two-digit year lies
    seen_day_first: bool | None = None  # as the table's own cells show

    @property
    def order(self) -> bool | None:
        """Whether the day comes before the month."""
        return self.seen_day_first if self.day_first is None else self.day_first

    @property
    def plain(self) -> bool:
        """Whether whatever a program would read as a number means just that."""
        return self.decimal == "." or (self.decimal is None and "." not in self.doubtful)

    @property
    def missing_numbers(self) -> list[float]:
        """Numbers such as -999 that stand for an empty cell."""
        return [float(key) for key in self.missing if _WHOLE.fullmatch(key)]

    def is_missing(self, key: str) -> bool:
        return key in MISSING or key in self.missing

    def settled_by(self, texts: Iterable[str]) -> "Notation":
        """With each open question settled, where all the cells that can be read only one way agree."""
        marks, orders = set(), set()
        for text in filter(_PUNCTUATED.search, texts):
            if "." in marks and _PLAIN.fullmatch(text):
                continue  # it can add nothing, and a wide table has a million such cells
            if parts := NUMERIC_DATE.match(text.strip()):
                first, second = int(parts[1]), int(parts[3])
                orders |= {first > 12} if (first > 12) != (second > 12) else set()
            elif len(readings := _readings(_undress(text)[0])) == 1:
                marks |= set(readings)
        return replace(
            self,
            decimal=self.decimal or (marks.pop() if len(marks) == 1 else None),
            seen_day_first=orders.pop() if self.order is None and len(orders) == 1 else self.seen_day_first,
        )

    def informed_by(self, training: "Notation") -> "Notation":
        """What this table leaves open is read as in training, or refused if the two look unlike."""
        alike = ("." in self.doubtful) == (training.decimal == ",")
        return replace(
            self,
            decimal=self.decimal or (training.decimal if alike else None),
            doubtful=".," if training.decimal == "," else self.doubtful,
            missing=self.missing | training.missing,
        )

    def for_column(self, texts: Iterable[str]) -> "Notation":
        """Settled further by one column, but never so that a cell reads otherwise than it would alone."""
        if self.decimal is not None and self.order is not None:
            return self
        settled = self.settled_by(texts)
        if self.decimal is None and settled.decimal == "," and "." not in self.doubtful:
            return replace(settled, decimal=None, doubtful=".")  # alone, 1.234 would have had a decimal point
        return settled


# Labels

_WHOLE = re.compile(r"\+?(-?)0*?(0|[1-9][0-9]*+)(?:[.,]00?)?")


def spell(value: object) -> str:
    """A value of any type as text, so that 2 and 2.0, or True and "true", are one label."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return str(value)


def tidy(text: str) -> str:
    """Without the spaces and single quotes around it."""
    text = " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


@lru_cache(maxsize=2**14)
def label_key(text: str) -> str:
    """What every spelling of one label has in common."""
    key = unicodedata.normalize("NFKC", tidy(text)).casefold()
    key = key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key
    return whole[1] + whole[2] if (whole := _WHOLE.fullmatch(key)) else key


@lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """What every spelling of one column name has in common."""
    return " ".join(label_key(name).replace("_", " ").split())


# Numbers

_PUNCTUATED = re.compile(r"\d[.,/-]\d")
_PLAIN = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d+)?")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[£¥¢\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR)"
_CURRENCY_SIGN = re.compile(rf"^([-+(]?){_CURRENCY} ?| ?{_CURRENCY}(?=[-)]?$)")
_DIGITS = {
    mark: re.compile(
        rf"(?=[.,]?\d)(?:\d*|[1-9]\d{{0,2}}([{group} '\u2019])(?:\d{{2,3}}\1)*\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_LIMIT = re.compile(r"(?:[<>]=?|[≤≥])\s*")
_COMPARISONS = {"≤": "<=", "≥": ">="}
_GROUPING = {mark: str.maketrans(mark, ".", group + " '\u2019") for mark, group in (".,", ",.")}


def _undress(text: str) -> tuple[str, str, bool]:
    """The digits of a number without its currency, its sign, and whether it is a percentage."""
    text = unicodedata.normalize("NFKC", tidy(text[:LONGEST_VALUE] + " ?" * (len(text) > LONGEST_VALUE)))
    text = _CURRENCY_SIGN.sub(r"\1", text.replace("\N{MINUS SIGN}", "-"), count=1)
    sign = ""
    if text.startswith("(") and text.endswith(")"):
        text, sign = text[1:-1], "-"
    elif text.startswith(("-", "+")):
        text, sign = text[1:], text[0]
    elif text.endswith("-"):
        text, sign = text[:-1], "-"
    return text.removesuffix("%").strip(), sign, text.endswith("%")


def _readings(digits: str) -> dict[str, float]:
    """The value under each decimal mark with which `digits` is well formed."""
    return {
        mark: float(digits.translate(_GROUPING[mark])) for mark in ".," if _DIGITS[mark].fullmatch(digits)
    }


def parse_number(text: str, notation: Notation) -> float | None:
    """NaN for an empty cell, and None for one that is not a number."""
    key = label_key(text)
    if key in NO_VALUE or key in notation.missing:
        return math.nan
    digits, sign, percent = _undress(text)
    readings = _readings(digits)
    if digits.lower() in ("inf", "infinity", "∞"):
        value = math.inf
    elif notation.decimal is not None:
        if notation.decimal not in readings:
            return None
        value = readings[notation.decimal]
    elif not readings:
        return None
    elif len(set(readings.values())) == 2 and any(mark in digits for mark in notation.doubtful):
        raise AmbiguousCell(
            f"could be {readings['.']:.15g} or {readings[',']:.15g}. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    else:
        value = readings.get("," if notation.doubtful == "." else ".", next(iter(readings.values())))
    if percent and math.isfinite(value):  # by moving the point, since 7.3 / 100 is not 0.073
        mantissa, _, exponent = repr(value).partition("e")
        value = float(f"{mantissa}e{int(exponent or 0) - 2}")
    return -value if sign == "-" else value


def parse_truth(text: str, notation: Notation) -> float | None:
    """1 for yes or true and 0 for no or false; otherwise as a number."""
    key = label_key(text)
    return float(TRUTH[key]) if key in TRUTH else parse_number(text, notation)


def split_limit(text: str) -> tuple[str, str]:
    """The comparison and the number of a cell such as "<0.3" or "20+". The first is "" for other cells."""
    text = text.strip()
    if parts := _LIMIT.match(text):
        return _COMPARISONS.get(parts[0].strip(), parts[0].strip()), text[parts.end() :]
    return (">=", text[:-1]) if text.endswith("+") else ("", text)
