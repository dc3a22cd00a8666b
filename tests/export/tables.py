"""Small tables with every kind of column, and new rows that are awkward to score."""

from datetime import date, datetime, time, timedelta
from functools import cache

import numpy as np
import pyarrow as pa

import oddsmith

QUOTED = "kind\"; DROP TABLE input; -- 'x'"
LEVELS = ["O'Brien", 'say "no"', "a\\b", "100%s", "Éclair au café", "=1+1", "');--", "東京", "yes", "7"]
LARGE = 3_000_000_000  # two of these overflow a 64-bit integer when they are multiplied


def loans(rows=240, seed=0, classes=2):
    """Numbers with gaps, whole numbers, and categories of which a pair and one with many levels matter."""
    random = np.random.default_rng(seed)
    amount, gap = random.lognormal(0, 1, rows), random.random(rows) < 0.15
    months, kind, shop = (
        random.integers(1, 9, rows),
        random.integers(0, 10, rows),
        random.integers(0, 6, rows),
    )
    score = np.cos(2 * amount) * ~gap + 2 * gap + kind % 3 - 1 + 2.5 * ((shop + months) % 2) - 1.5
    noisy = score + random.logistic(size=rows) / 2
    columns = {
        "amount": pa.array(amount, mask=gap),
        "months": months,
        "select": random.integers(1, 4, rows) * LARGE,
        QUOTED: pa.array(np.array(LEVELS)[kind], mask=random.random(rows) < 0.05),
        "shop": [f"shop {one}" for one in shop],
        "y": np.array(["it's low", "high", "mid"])[np.digitize(noisy, [0, 1.5][: classes - 1])],
    }
    return pa.table(columns)


@cache
def fitted(model="linear", classes=2, **options):
    positive = "high" if classes == 2 else None
    return oddsmith.fit(loans(classes=classes), "y", model=model, positive=positive, report=False, **options)


def with_rows(table, **cells):
    """The table, followed by copies of its first row with one cell changed."""
    first = table.slice(0, 1).to_pylist()[0]
    changed = [first | {name: cell} for name, values in cells.items() for cell in values]
    return pa.concat_tables([table, pa.Table.from_pylist(changed, table.schema)])


def awkward_loans():
    spellings = [
        "never seen",
        "",
        "N/A",
        " O'BRIEN ",
        "ÉCLAIR AU CAFÉ",
        "Éclair  au café",
        "True",
        "7.0",
        "'7'",
    ]
    table = with_rows(
        loans(30, seed=1).drop_columns("y"),
        amount=[None, float("nan"), 0.0, -1e300, 1e300, 1e-200],
        months=[None, 0, -5, 2**53],
        shop=[None, "Shop 3", "shop 30", "  shop 3        "],
        **{QUOTED: spellings},
    )
    return pa.concat_tables([table, pa.Table.from_pylist([{}], table.schema)])


def visits(rows=400, seed=0):
    """Dates, times, truths, special codes, words and limits, each of which moves the risk."""
    random = np.random.default_rng(seed)
    minutes = random.integers(0, 3 * 365 * 24 * 60, (3, rows)).tolist()
    code, word = (
        random.random(rows) < 0.3,
        random.choice(["", "<1", ">20", "refused"], rows, p=[0.7, *[0.1] * 3]),
    )
    member, years = random.random(rows) < 0.5, random.integers(1, 21, rows)
    columns = {
        "seen": [datetime(2022, 1, 1) + timedelta(minutes=one) for one in minutes[0]],
        "born": [date(1965, 1, 1) + timedelta(one // 200) for one in minutes[1]],
        "opens": [time(one // 60 % 24, one % 60) for one in minutes[2]],
        "waited": [timedelta(minutes=one % 5000) for one in minutes[1]],
        "member": member,
        "smoker": random.choice(["yes", "no", "unknown"], rows),
        "days": np.where(code, 999, random.integers(0, 30, rows)),
        "years": np.where(word == "", years.astype(str), word),
    }
    score = member + 2 * code - (word == "refused") + years / 10 - 2
    return pa.table(columns | {"y": score + random.logistic(size=rows) > 0})


def awkward_visits():
    return with_rows(
        visits(60, seed=1).drop_columns("y"),
        seen=[
            None,
            datetime(2024, 2, 29),
            datetime(2023, 12, 31, 23, 59, 59, 500000),
            datetime(1969, 12, 31, 5),
        ],
        born=[None, date(1900, 3, 1), date(2000, 2, 29), date(2100, 2, 28), date(1970, 1, 1)],
        opens=[None, time(0), time(23, 59, 59)],
        waited=[None, timedelta(0), timedelta(1), timedelta(40, 5)],
        member=[None],
        smoker=[None, "YES", "False", "1", "-"],
        days=[None, 998, 1000],
        years=[None, "n/a", "Refused", "< 1", "<1.0", "<3", "25+", "≥20", " 4.5 ", "1e1"],
    )
