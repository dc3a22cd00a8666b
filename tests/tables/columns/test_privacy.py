"""Nothing that identifies a person, or gives away one row's value, is saved or reported."""

import msgspec
import numpy as np
import pytest

import oddsmith
from oddsmith.data.features import UNSEEN
from oddsmith.display.encoding import notes
from oddsmith.tables import read
from oddsmith.tables.columns.identifiers import is_personal
from oddsmith.tables.columns.reasons import Reason

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.integers(10**8, 9 * 10**8, 200).tolist()
PEOPLE = {
    "e-mail": [f"p{n % 9973}@example.org" for n in NUMBERS],
    "nine digits": NUMBERS,
    "with hyphens": [f"{str(n)[:3]}-{str(n)[3:5]}-{str(n)[5:]}" for n in NUMBERS],
    "phone": [f"+44 (0)7 {str(n)[:4]} {str(n)[4:]}" for n in NUMBERS],
    "phone with a zero": [f"07{n}" for n in NUMBERS],
    "card": [f"4000 {n % 10**4:04} {n // 10**5:04} 1234" for n in NUMBERS],
    "street": [f"{n % 997 + 1} Long Acre Road" for n in NUMBERS],
}


def saved(encoder):
    return msgspec.json.encode(encoder).decode()


@pytest.mark.parametrize("kind", PEOPLE)
@pytest.mark.parametrize(("repeats", "empties"), [(1, 0), (1, 800), (5, 0), (40, 100)])
def test_what_names_a_person_is_an_id_however_it_repeats(learnt, kind, repeats, empties):
    people = PEOPLE[kind][: 200 // repeats]
    cells = [*map(str, people * repeats), *["N/A", ""] * (empties // 2)]
    encoder = learnt({"who": cells})
    assert encoder.dropped == {"who": Reason.ID}
    assert not any(str(person) in saved(encoder) for person in people)


@pytest.mark.parametrize(
    "label", ["2024-03-15", "15.03.2024", "10000-19999", "500-1000", "0.1234567891", "E11.9", "SW1A", "3 way"]
)
def test_dates_bands_and_codes_identify_no_one(label):
    assert not is_personal(label)


@pytest.mark.parametrize(
    "values",
    [
        1_700_000_000 + RANDOM.integers(10**7, size=200),  # Unix times
        RANDOM.integers(100, 999, 200) * 10**6,  # round prices
        RANDOM.lognormal(20, 2, 200).astype(int),  # revenues
    ],
)
def test_large_measurements_are_no_ids(learnt, values):
    assert not learnt({"x": values}).dropped


def test_neither_the_file_nor_the_page_holds_a_person(tmp_path):
    rows = np.arange(400)
    table = {
        "email": np.array(PEOPLE["e-mail"])[rows // 5],
        "ssn": RANDOM.integers(10**8, 10**9, 400),
        "referrer": np.where(rows < 8, "ann@example.org", np.array(["web", "shop"])[rows % 2]),
        "job": np.where(rows < 4, "Archbishop", np.array(["clerk", "nurse"])[rows // 2 % 2]),
        "note": [
            f"write to zed.quux@example.org {'soon' * int(row % 2)} {'Rumpel' * int(row < 4)}" for row in rows
        ],
        "pay": np.append(RANDOM.uniform(1000, 2000, 399), 2345.67),
        "y": rows // 5 % 2,
    }
    model = oddsmith.fit(table, "y", model="linear", text="note")
    model.save(tmp_path / "model.json")
    model.audit.to_html(tmp_path / "report.html")
    secrets = [
        "example.org",
        "quux",
        "archbishop",
        "rumpel",
        str(table["ssn"].max()),
        str(table["ssn"].min()),
    ]
    for written in (path.read_text().lower() for path in tmp_path.iterdir()):
        assert not [secret for secret in secrets if secret in written]
    assert "2345.67" not in saved(model.record.encoder)


def test_no_figure_of_an_encoder_is_a_row_s_own(learnt):
    values = RANDOM.lognormal(8, 1, 101)
    lone = np.append(np.zeros(100), 1234.5)
    encoder = learnt({"x": values, "lone": lone, "few": np.append(np.full(99, np.nan), [77.25, 77.25])})
    assert not [value for value in [*values, 1234.5, 77.25] if str(value) in saved(encoder)]


def test_rare_labels_share_a_level_with_unseen_ones(learnt):
    encoder = learnt({"x": ["a"] * 20 + ["b"] * 5 + ["c"] * 4 + ["C ", "d", "e", "e", "f", "g"]})
    assert encoder.schema.levels == [["a", "b", "c", "(rare)"]]
    new = read({"x": ["b", "e", "new"], "filler": [0] * 3})
    assert encoder.encode(new).codes[:, 0].tolist() == [1, 3, 3]


def test_one_odd_row_does_not_set_the_effect_of_unseen_labels(learnt):
    encoder = learnt({"x": ["a", "b"] * 20 + ["c"]})
    assert encoder.encode(read({"x": ["c", "new"], "filler": [0, 0]})).codes.tolist() == [[UNSEEN]] * 2


def test_what_the_user_names_is_used(learnt):
    columns = {"who": PEOPLE["e-mail"][:9] * 5 + ["lone@example.org"], "ssn": NUMBERS[:46]}
    kept = learnt(columns, keep=["who", "ssn"])
    assert not kept.dropped and len(kept.schema.levels[0]) == 10
    assert len(learnt(columns, categorical=["who"]).schema.levels[0]) == 9


def test_declared_codes_are_all_saved_with_a_note_but_declared_words_are_not(learnt):
    rows = [0] * 20 + [1] * 20 + [2, 3]
    columns = {
        "code": [row + 700 for row in rows],
        "job": [["clerk", "nurse", "pope", "king"][row] for row in rows],
    }
    encoder = learnt(columns, categorical=["code", "job"])
    assert encoder.schema.levels == [["700", "701", "702", "703"], ["clerk", "nurse"]]
    assert "saves every label of 'code'," in " ".join(notes(encoder))


def test_a_column_dropped_afterwards_leaves_only_its_name(learnt):
    encoder = learnt({"shop": ["north", "North", "south", "south"] * 8})
    fewer = encoder.without({"shop": Reason.ID})
    assert fewer.inputs == ["filler"] and "north" not in saved(fewer)


def test_no_range_or_knot_is_the_value_of_one_person_with_many_rows():
    random = np.random.default_rng(0)
    incomes, person = random.uniform(20_000, 90_000, 200).round(2), np.repeat(np.arange(200), 6)
    y = random.random(1200) < np.where(abs(incomes[person] - 55_000) < 15_000, 0.9, 0.1)
    table = {"patient_id": person, "income": incomes[person], "y": y}
    record = oddsmith.fit(table, "y", model="additive", report=False).record
    (scaling,), (member,) = record.predictor.basis.scalings, record.predictor.members
    knots = np.array(member.component.curves.knots.values[0]) * scaling.scale + scaling.center
    assert len(knots) > 5 and np.abs(knots[:, None] - incomes).min() > 0.01
    assert not any(str(income) in saved(record) for income in incomes)


@pytest.mark.parametrize("name", ["revenue", "PriceIDR", "total_assets"])
def test_an_amount_of_nine_digits_is_no_id(learnt, name):
    assert name in learnt({name: NUMBERS}).inputs


@pytest.mark.parametrize(("name", "used"), [("ean", True), ("product_code", True), ("balance_id", False)])
def test_the_long_codes_of_products_are_categories(learnt, name, used):
    encoder = learnt({name: NUMBERS[:20] * 10})
    assert [len(column.levels) for column in encoder.categories] == [20] * used
