"""Columns and cells that name a row or a person. Values decide, and a column's name only moves the bar."""

import re
from collections.abc import Mapping

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.twins.names import words_of_name
from oddsmith.tables.columns.reasons import Reason
from oddsmith.tables.table import Table

ENOUGH_ROWS = 20  # to tell an id from a measurement by how seldom it repeats

_SAMPLE = 300
_DIFFERING, _DIFFERING_IF_NAMED = 0.8, 0.6  # shares of the filled rows
_ID_NAME = re.compile(r"(?i:(?:^|[^a-z])(?:id|key|nbr|no|nr|number|uuid)\W*$|^id[^a-z])|[a-z]I[dD]$")
# What pandas, R and Spark call the index or a column with no name, once they have read it back.
_INDEX_NAME = re.compile(r"(?i:unnamed.*|index|row|row.?names?|level_0|__\w*index\w*__)|\.\.\.1|_c0")
# Amounts in small currencies and the codes of products have as many digits as an account number.
_AMOUNT_NAME = re.compile(
    r"\b(amount|amt|price|revenue|sales|turnover|income|salary|wage|balance|limit|cost|value|budget|assets|debt|"
    r"profit|spend|total|cap|gdp|population|volume|size|bytes|count|views)s?\b"
)
_PRODUCT_NAME = re.compile(
    r"\b(sku|ean|upc|gtin|isbn|ndc|barcode|product|item|article)( ?(id|code|no|number))?$"
)
_STREETS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|close|terrace|square"
)
PERSONAL = re.compile(
    "|".join(
        (
            r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)*",  # an e-mail address
            r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?![\d.])",  # an internet address
            rf"\b\d{{1,5}}[a-z]?,? (?:[\w.']+ ){{1,3}}(?:{_STREETS})\b",
            r"\b(?:[^\W\d]{2,30}(?:straße|strasse|str\.|weg|straat|gatan)|(?:rue|calle|via) \D{3,30}) ?\d",
            r"\b\d{1,4},? (?:rue|avenue|boulevard|chemin) \w+",
            # A phone, card, account or social security number: nine digits or more, or 555-0123.
            # Dates and decimals are not, and neither are bands such as 10000-19999, which end in 00 or 99.
            r"(?<![\d.,:/-])(?!\d{4}-\d\d-\d\d\b|\d\d?[-.]\d\d?[-.]\d{4}\b|\d+\.\d+(?![\d.]))"
            r"(?![\d. ]{1,12}-[\d. ]{1,12}(?:00|99)\b(?!-))(?:\d(?:[-. ()]{0,2}\d){8,}|\d{3}-\d{4}\b)",
            r"\b[a-z]{2} ?\d\d ?\d\d ?\d\d ?[a-d]\b",  # a British National Insurance number
        )
    ),
    re.IGNORECASE,
)


def is_personal(text: str) -> bool:
    return PERSONAL.search(text[:400]) is not None


def are_personal(labels: list[str]) -> bool:
    """Whether most of these different labels identify someone."""
    sample = labels[:: 1 + len(labels) // _SAMPLE]
    return 2 * sum(map(is_personal, sample)) > len(sample)


def names_products(name: str) -> bool:
    return _PRODUCT_NAME.search(words_of_name(name)) is not None


def of_labels(name: str, tally: Mapping[str, int]) -> Reason | None:
    """`tally` has the rows of each label, without the empty cells."""
    labels, filled = list(tally), sum(tally.values())
    named = _ID_NAME.search(name) or _INDEX_NAME.fullmatch(name)
    if are_personal(labels) and not names_products(name):
        return Reason.ID
    if filled < ENOUGH_ROWS or len(labels) <= (_DIFFERING_IF_NAMED if named else _DIFFERING) * filled:
        return None
    return Reason.FREE_TEXT if np.mean([len(label.split()) for label in labels[:_SAMPLE]]) > 3 else Reason.ID


def of_numbers(table: Table, name: str, values: Floats, distinct: Floats, *, alone: bool) -> Reason | None:
    """`values` are in the rows' order, and `distinct` sorted. A table's only column is no row number."""
    if not distinct.item(-1).is_integer() or np.count_nonzero(distinct % 1):
        return None
    if _are_long_codes(distinct) and (_ID_NAME.search(name) or not _AMOUNT_NAME.search(words_of_name(name))):
        return Reason.ID
    if alone:
        return None
    if _is_nameless(table, name) and distinct[0] >= 0:
        return Reason.ROW_NUMBER
    if len(values := values[~np.isnan(values)]) < ENOUGH_ROWS:
        return None
    differing = len(distinct) > _DIFFERING_IF_NAMED * len(values)
    if differing and _ID_NAME.search(name):
        return Reason.ID
    # An index starts again in each part of a Dask frame, and of frames that were put one below another.
    if _INDEX_NAME.fullmatch(name) and (differing or np.mean(np.diff(values) == 1) > 0.5):
        return Reason.ROW_NUMBER
    if differing and (_avoid_ties(values, distinct) or _count_upwards(values)):
        return Reason.ROW_NUMBER
    return None


def _is_nameless(table: Table, name: str) -> bool:
    """Whether a header left out its first name, and only that."""
    return name == "column1" and table.named and "column2" not in table.columns


def _are_long_codes(distinct: Floats) -> bool:
    """Of nine digits or more and nearly all of one length, unlike amounts; and neither round nor times."""
    if len(distinct) < 3 or distinct[0] < 0 or (middle := distinct[len(distinct) // 2]) < 1e8:
        return False
    if _are_times(distinct) or np.mean(distinct % 100 == 0) > 0.5:
        return False
    return bool(np.mean(np.floor(np.log10(distinct + 0.5)) == np.floor(np.log10(middle))) > 2 / 3)


def _are_times(distinct: Floats) -> bool:
    """From 2008 to 2036: Unix seconds or their thousandths, or the digits of a date and a time."""
    low, high = distinct.item(0), distinct.item(-1)
    unix = any(1.2e9 * unit <= low and high <= 2.1e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    return unix or any(2008 * unit <= low and high <= 2037 * unit for unit in (1e8, 1e10))


def _avoid_ties(values: Floats, distinct: Floats) -> bool:
    """Whether neighbouring numbers are common and equal ones are not.

    A measurement of any smooth distribution has one pair of equal values for every two pairs that differ by
    one. Its chance of 19 neighbours and no tie is (2/3)^19, or 1 in 2,000.
    """
    neighbours, ties = np.count_nonzero(np.diff(distinct) == 1), len(values) - len(distinct)
    return bool(neighbours >= (ENOUGH_ROWS - 1) * (1 + ties))


def _count_upwards(values: Floats) -> bool:
    """Whether each is above the last at a steady pace, unlike a sorted measurement with tails."""
    if not (values[1:] > values[:-1]).all() or _are_times(values):
        return False
    steady = np.linspace(values[0], values[-1], len(values))
    # 1.63 is the Kolmogorov-Smirnov test's bound for evenly spread values, at the level of 1%.
    return bool(np.abs(values - steady).max() <= 1.63 * (values[-1] - values[0]) / np.sqrt(len(values)))
