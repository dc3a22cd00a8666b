from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks import awkward_tables as tables
from benchmarks.awkward_tables import KINDS
from oddsmith.data.dataset import Dataset
from oddsmith.data.twins import Identifier, NearCopies, SharedValues, TimeOrder, find_twins
from oddsmith.data.twins.names import Meaning, meaning_of
from oddsmith.tables import read
from oddsmith.tables.columns.encoder import learn_encoder

TWINS = {
    "patients, integer id": Identifier,
    "patients, unnamed text id": Identifier,
    "patients, no id": SharedValues,
    "patients, no id, own risks": SharedValues,
    "copies with a noise column": SharedValues,
    "copies of a fifth": SharedValues,
    "oversampled": SharedValues,
    "jittered copies": NearCopies,
    "edited copies": NearCopies,
    "repeated texts": NearCopies,
    "drifting slopes": TimeOrder,
    "drifting rate": TimeOrder,
    "drifting rate, dated": TimeOrder,
    "drifting, dated, shuffled": TimeOrder,
    "drifting, time given": TimeOrder,
    "a rule that changes": TimeOrder,
    "slow series": TimeOrder,
    "spells": TimeOrder,
}


@pytest.fixture(autouse=True)
def few_fresh_cases(monkeypatch):
    monkeypatch.setattr(tables, "FRESH", 40)


def dataset(frame, target="y", **described):
    table = read(frame.drop(columns=target).rename(columns=str))
    classes, labels = np.unique(frame[target], return_inverse=True)
    return Dataset(
        learn_encoder(table, table.names, keep=["c", "postcode"], **described).encode(table),
        labels,
        len(classes),
    )


def drawn(kind, seed=0):
    frame, _, options = kind(np.random.default_rng(seed))
    if "count" in options:
        frame = frame.iloc[np.repeat(np.arange(len(frame)), frame.n)].drop(columns="n")
    return dataset(frame, text=["note"])


def test_a_panel_has_both_people_and_time():
    twins = find_twins(drawn(KINDS["drifting panel"]))
    assert (twins.identifiers, twins.clock) == (("customer",), "month")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "drifting panel"])
def test_twins_are_found_where_they_were_planted_and_nowhere_else(kind):
    found = [type(finding) for finding in find_twins(drawn(KINDS[kind])).findings]
    assert found == ([TWINS[kind]] if kind in TWINS else [])


@pytest.mark.parametrize("name", ["patient_id", "c", None])
@pytest.mark.parametrize("text", [False, True])
def test_no_patient_is_split_and_the_identifier_is_no_input(name, text):
    twins = find_twins(drawn(partial(tables.patients, name=name, text=text, together=True)))
    assert not np.ptp(twins.group.reshape(300, 5), axis=1).any()
    assert twins.group.max() >= 290
    assert (twins.identifiers, twins.time) == ((name,) if name else (), None)


@pytest.mark.parametrize("change", [{}, {"jitter": 0.1}, {"edits": 0.1}, {"noise": 3}])
def test_copies_stay_with_their_originals(change, monkeypatch):
    monkeypatch.setattr(tables, "shuffled", lambda random, frame: frame)
    group = find_twins(drawn(partial(tables.copies, **change))).group
    assert np.mean(group[:600] == group[600:]) > 0.98
    assert group.max() > 580


def test_a_kept_column_is_no_identifier_and_given_groups_are_handed_back():
    data = drawn(KINDS["patients, integer id"])
    assert find_twins(data, inputs=["patient_id"]).identifiers == ()
    twins = find_twins(replace(data, group=np.arange(1500) // 3))
    assert twins.identifiers == ("patient_id",)
    assert np.array_equal(twins.group, np.arange(1500) // 3)


def test_rows_that_name_nobody_are_not_one_person():
    frame = tables.patients(np.random.default_rng(0), name="customer_id", text=True, together=True).train
    frame.loc[:599, "customer_id"] = ["guest"] * 500 + [None] * 100
    twins = find_twins(dataset(frame))
    assert twins.findings[0] == Identifier("customer_id", 180)
    assert np.bincount(twins.group).max() < 20


def test_a_number_that_repeats_evenly_is_no_identifier():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": np.repeat(np.arange(80), 5), "x": random.normal(size=400)})
    frame["milligrams"] = 2.5 * frame.dose
    assert find_twins(dataset(tables.tossed(random, frame, (frame.dose - 40) / 3))).findings == ()


def test_tight_classes_are_no_copies():
    random = np.random.default_rng(0)
    y = random.integers(60, size=900)
    frame = pd.DataFrame(random.normal(size=(60, 6))[y] + 0.05 * random.normal(size=(900, 6))).assign(y=y)
    assert find_twins(dataset(frame)).findings == ()


def test_a_long_spell_early_in_the_file_does_not_hide_the_time():
    frame = tables.spells(np.random.default_rng(0)).train
    data = dataset(frame.assign(y=np.repeat(np.arange(21) % 2, [50, 430, *[80] * 19])))
    twins = find_twins(data)
    assert twins.findings == (TimeOrder(None),)
    folds = replace(data, group=twins.group, time=twins.time).folds()
    assert folds[-1][1].max() == len(data) - 1
    for train, test in folds:
        assert train.max() < test.min()
        assert not set(twins.group[train]) & set(twins.group[test])


def test_the_newest_row_may_come_first():
    frame = KINDS["drifting rate, dated"](np.random.default_rng(0)).train[::-1]
    time = find_twins(dataset(frame)).time
    assert frame.applied.iloc[np.argsort(time)].is_monotonic_increasing


@pytest.mark.parametrize("kind", ["edited copies", "patients, no id, own risks"])
def test_the_order_of_the_columns_changes_nothing(kind):
    frame = KINDS[kind](np.random.default_rng(0)).train
    one, two = (find_twins(dataset(frame[columns])) for columns in (frame.columns, frame.columns[::-1]))
    assert one.findings == two.findings
    assert np.array_equal(one.group, two.group)


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        (Meaning.UNIT_ID, ["patient_nbr", "CustomerID", "userid", "Account No.", "id_client"]),
        (Meaning.CATEGORY, ["customer_zip_code", "ProductId", "MGR_ID", "user_type"]),
        (Meaning.UNKNOWN, ["customers", "visits_per_patient", "hours_per_week", "paid"]),
    ],
)
def test_a_name_means_what_its_last_words_say(meaning, names):
    assert {meaning_of(name) for name in names} == {meaning}


@pytest.mark.parametrize(
    ("file", "target", "in_order", "shuffled"),
    [
        ("coupon.csv.gz", "Y", [SharedValues, TimeOrder], [SharedValues]),
        ("electricity.csv.gz", "class", [TimeOrder], []),
        ("magic04.csv.gz", "class", [], []),
        ("amazon_access.csv.gz", "ACTION", [], []),
        ("letter.csv.gz", "Letter", [], []),
    ],
)
def test_real_tables(data, file, target, in_order, shuffled):
    rows = dataset(pd.read_csv(data / "tables" / file), target)
    mixed = rows.take(np.random.default_rng(0).permutation(len(rows)))
    assert [[type(one) for one in find_twins(each).findings] for each in (rows, mixed)] == [
        in_order,
        shuffled,
    ]
