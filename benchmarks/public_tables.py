"""The public tables as every contestant gets them: ids dropped, codes declared, and outcomes numbered."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.harness import DATA

TEST_SHARE = 0.3


@dataclass(frozen=True)
class PublicTable:
    file: str
    target: str | int
    drop: tuple = ()
    codes: str = "$^"  # a pattern for the columns of numbers that stand for categories
    reading: dict = field(default_factory=dict)
    many_classes: bool = False
    set_aside: bool = False  # never looked at while the learners were designed and tuned


_HEADLESS = {"header": None}
_STUDENT_CODES = "Marital|Application.mode|Course|Nacionality|qualification$|occupation"

TABLES = {
    "german": PublicTable("german_credit_tidy.csv", "risk"),
    "oil spill": PublicTable("oil_spill.csv", 49, reading=_HEADLESS),
    "magic": PublicTable("magic04.csv.gz", "class"),
    "electricity": PublicTable("electricity.csv.gz", "class"),
    "adult": PublicTable("adult_tidy.csv.gz", "income"),
    "diabetes": PublicTable(
        "diabetes_130_hospitals.csv.gz", "readmitted", ("encounter_id", "patient_nbr"), "_id$"
    ),
    "amazon": PublicTable("amazon_access.csv.gz", "ACTION", codes="."),
    "coupon": PublicTable("coupon.csv.gz", "Y"),
    "coil": PublicTable("coil_insurance.csv.gz", "CARAVAN"),
    "mammography": PublicTable("mammography.csv", 6, reading=_HEADLESS, set_aside=True),
    "bank": PublicTable(
        "bank_additional_full.csv.gz", "y", ("duration",), reading={"sep": ";"}, set_aside=True
    ),
    "credit default": PublicTable(
        "credit_default.csv.gz", -1, ("ID",), "SEX|EDUCATION|MARRIAGE", set_aside=True
    ),
    "job change": PublicTable("hr_job_change.csv.gz", "target", ("enrollee_id",), set_aside=True),
    "shoppers": PublicTable(
        "online_shoppers.csv.gz",
        "Revenue",
        codes="OperatingSystems|Browser|Region|TrafficType",
        set_aside=True,
    ),
    "satimage": PublicTable(
        "satimage_train.data.gz", 36, reading=_HEADLESS | {"sep": " "}, many_classes=True
    ),
    "letter": PublicTable("letter.csv.gz", "Letter", many_classes=True),
    "dropout": PublicTable(
        "student_dropout.csv.gz", "Status", codes=_STUDENT_CODES, many_classes=True, set_aside=True
    ),
}


def load(name):
    """A frame of numbers and pandas categories, and the outcomes."""
    table = TABLES[name]
    frame = pd.read_csv(DATA / "tables" / table.file, low_memory=False, **table.reading)
    y = frame.pop(frame.columns[-1] if table.target == -1 else table.target)
    if name == "diabetes":
        first = ~frame.duplicated("patient_nbr")
        frame, y = frame[first], y[first] == "<30"
    frame = frame.drop(columns=list(table.drop)).rename(columns=str)
    for column in frame:
        if re.search(table.codes, column) or not pd.api.types.is_numeric_dtype(frame[column]):
            frame[column] = frame[column].fillna("?").astype(str).astype("category")
    return frame, np.unique(y, return_inverse=True)[1]


def split(name, seed=0):
    """Training rows, test rows and their outcomes. Amazon's split is the published one."""
    frame, y = load(name)
    if name != "amazon":
        return train_test_split(frame, y, stratify=y, random_state=seed, test_size=TEST_SHARE)
    test = np.isin(np.arange(len(y)), np.loadtxt(DATA / "tables" / "amazon_access_test_rows.txt"))
    return frame[~test], frame[test], y[~test], y[test]
