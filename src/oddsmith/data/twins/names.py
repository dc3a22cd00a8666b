"""What a column's name says of its meaning.

Patients with a few visits each and postcodes with a few customers each can give the very same cells. Only
the name then says whether the same values will be seen again.
"""

import re
from enum import Enum, auto
from functools import lru_cache


class Meaning(Enum):
    UNIT_ID = auto()  # patient_id, CustomerNo, device_key
    PERSON = auto()  # patient, member
    SOME_ID = auto()  # account, ref, batch_id
    CATEGORY = auto()  # postcode, product_id
    TIME = auto()  # order_date, week
    BIRTH = auto()  # date_of_birth
    UNKNOWN = auto()


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDS = "id|uuid|guid|key|no|nr|nbr|num|number|ref|reference|identifier|hash|token"
_PEOPLE = (
    "patient|subject|subj|participant|respondent|person|individual|customer|cust|client|user|member|"
    "subscriber|visitor|applicant|borrower|policyholder|cardholder|employee|student|pupil|donor|player"
)
_THINGS = (
    "account|acct|loan|policy|card|session|device|machine|unit|vehicle|household|driver|animal|firm|entity"
)
_MAY_RECUR = (
    rf"^(case|claim|encounter|visit|admission|family|company|ticker)( ?({_IDS}))?$|"
    r"^(full |sur|last )?name$|^[ac]id$"
)
_CATEGORIES = (
    "postcode|postal|post|zip|zipcode|city|town|county|district|region|area|state|country|neighbou?rhood|"
    "location|tract|airport|station|route|product|item|sku|brand|model|category|type|class|level|segment|"
    "store|shop|branch|merchant|seller|vendor|supplier|dealer|campaign|channel|department|dept|role|title|"
    "occupation|job|industry|diagnosis|diag|icd|drug|manager|mgr|agent|doctor|provider|hospital|school"
)
_TIMES = (
    "time|timestamp|datetime|date|minute|hour|day|week|month|quarter|year|period|season|stamp|epoch|created|"
    "elapsed|days|step|seq|sequence|ts|^t"
)
_MILESTONES = re.compile(
    r"\b(sign ?up|signed|join|hire|since|regist|enrol|open|start|first|last|built|found|expir|renew)"
)

# The first that matches the name's words, joined by spaces, is its meaning.
_PATTERNS = {
    Meaning.UNIT_ID: rf"\b({_PEOPLE}|{_THINGS}) ?({_IDS})$|\b({_PEOPLE}) ?(code|name)$|^id ?({_PEOPLE})$",
    Meaning.PERSON: rf"^({_PEOPLE}|[pu]id|mrn)$",
    Meaning.CATEGORY: rf"\b({_CATEGORIES})( ?({_IDS}|code|name))?$|^id ?({_CATEGORIES})$",
    Meaning.SOME_ID: rf"^({_THINGS}|{_IDS})$|\b(id|uuid|guid|key|ref|identifier)$|^id |{_MAY_RECUR}",
    Meaning.BIRTH: r"birth|\b(born|dob)\b",
    Meaning.TIME: rf"(?<!per )\b({_TIMES})( id| index| no| number)?$",
}


def meaning_of(name: str) -> Meaning:
    return _meaning_of_words(words_of_name(name))


def is_milestone(name: str) -> bool:
    """Whether it is a date in someone's life, such as that of joining, and so may be early in a new row."""
    return _MILESTONES.search(words_of_name(name)) is not None


def is_of_the_body(name: str) -> bool:
    """Whether it is something that a person has, and no product or place."""
    return (
        words_of_name(name) in ("age", "age years", "height cm", "bmi") or meaning_of(name) is Meaning.BIRTH
    )


def words_of_name(name: str) -> str:
    """In lower case, with spaces between them."""
    return " ".join(_WORD.findall(name)).lower()


@lru_cache(1024)  # the columns of a wide table differ only in their digits
def _meaning_of_words(words: str) -> Meaning:
    return next((key for key, pattern in _PATTERNS.items() if re.search(pattern, words)), Meaning.UNKNOWN)
