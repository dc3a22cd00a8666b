"""A card is read here as a clerk would read it: from its CSV alone."""

import csv
import io
import math
from itertools import groupby

import numpy as np
import pyarrow as pa
import pytest

import oddsmith
from oddsmith.tables.cells import spell
from tests.export.tables import QUOTED, fitted, loans, visits, with_rows


def fits(line, cell):
    if line["at_least"] or line["below"]:
        is_number = spell(cell).replace(".", "").isdigit() or isinstance(cell, float)
        return is_number and float(line["at_least"] or "-inf") <= float(cell) < float(line["below"] or "inf")
    if cell is None:
        return line["attribute"] in ("empty", "anything else")
    return line["attribute"] in (f"is {spell(cell)}", "anything else", "any value")


def by_hand(card, rows):
    """Each row's line in the table of totals."""
    lines = csv.DictReader(io.StringIO(str(card)))
    parts = {name: list(own) for name, own in groupby(lines, lambda line: line["characteristic"])}
    totals = {int(line["points"]): line for line in parts["(total)"]}

    def total(row):
        earned = [
            next(line for line in parts[name] if fits(line, row[name])) for name in row if name in parts
        ]
        assert len(earned) == len(card.characteristics)
        return sum(int(line["points"]) for line in [*parts["(base)"], *earned])

    return [totals[total(row)] for row in rows.to_pylist()]


def errors(model, card, rows):
    listed = np.array([float(line["probability"]) for line in by_hand(card, rows)])
    return np.abs(listed - model.predict_proba(rows)[:, 1])


ROWS = with_rows(loans(1500, seed=3), amount=[-1e9, 1e9], shop=["new"], months=[None])


@pytest.mark.parametrize("options", [{}, {"pdo": 200}, {"bands": 4}], ids=str)
@pytest.mark.parametrize("learner", ["linear", "additive"])
def test_the_stated_error_holds_and_is_nearly_reached(learner, options):
    card = fitted(learner).export("scorecard", **options)
    assert card.largest_error / 3 < errors(fitted(learner), card, ROWS).max() <= card.largest_error
    assert f"by at most {math.ceil(card.largest_error * 1e4) / 1e4:g}." in str(card)


def test_bands_are_as_few_as_asked():
    amount = fitted("additive").export("scorecard", bands=4).characteristics[0]
    assert 2 <= sum(one.attribute != "empty" for one in amount.attributes) <= 4


def test_the_scale_is_that_of_the_population_s_odds():
    model = fitted("linear", base_rate=0.05, cost_miss=9)
    totals = {one.points: one for one in model.export("scorecard", points=500, odds=19, pdo=40).totals}
    assert [totals[points].probability for points in (460, 500, 540)] == pytest.approx(
        [2 / 21, 1 / 20, 1 / 39]
    )
    assert all((one.decision == "high") == (one.probability >= 0.1) for one in totals.values())


def test_a_curved_calibration_is_in_the_table_of_totals():
    model = oddsmith.calibrate(data=loans(seed=2), y="y", using=fitted("additive"), method="isotonic").model
    card = model.export("scorecard")
    assert errors(model, card, ROWS).max() <= card.largest_error
    assert "approximate" in str(card)
    assert "approximate" not in str(fitted("additive").export("scorecard"))


def test_codes_words_and_truths_are_attributes():
    table = visits().select(["member", "days", "years", "y"])
    model = oddsmith.fit(table, "y", model="additive", report=False)
    card = model.export("scorecard")
    attributes = {own.attribute for one in card.characteristics for own in one.attributes}
    assert {"is true", "is 999", "is refused", "is <1"} <= attributes
    assert errors(model, card, table).max() <= card.largest_error


def test_a_flag_has_no_bands():
    table = pa.table({"flag": [0, 0, 0, 1, 1, 1] * 20, "y": [0, 0, 1, 0, 1, 1] * 20})
    (flag,) = oddsmith.fit(table, "y", model="linear", report=False).export("scorecard").characteristics
    assert [one.attribute for one in flag.attributes] == ["empty", "is 0 or less", "is 1 or more"]
    assert flag.attributes[1].points > flag.attributes[2].points == 0


def test_a_date_has_bands_of_whole_days_and_a_characteristic_for_each_cycle():
    card = oddsmith.fit(visits(), "y", model="linear", report=False).export("scorecard", pdo=200)
    parts = {one.name: one.attributes for one in card.characteristics}
    band = parts["seen"][2]
    assert (
        band.attribute
        == f"from {np.datetime64(int(band.at_least), 'D')}, below {np.datetime64(int(band.below), 'D')}"
    )
    assert band.below % 1 == 0
    assert "is Monday" in [one.attribute for one in parts["seen (weekday)"]]


def test_a_decision_that_needs_a_cost_column_is_left_open():
    model = fitted()
    card = model.with_policy(model.policy.with_costs(model.classes, "stake")).export("scorecard")
    assert {one.decision for one in card.totals} == {None}


def test_no_cell_is_a_formula():
    table = loans().select([QUOTED, "y"]).rename_columns(["=cmd()", "y"])
    table = table.set_column(
        1, "y", pa.array(["@bad" if one == "high" else "+ok" for one in table["y"].to_pylist()])
    )
    card = oddsmith.fit(table, "y", positive="@bad", model="linear", report=False).export("scorecard")
    assert not [cell for row in csv.reader(io.StringIO(str(card))) for cell in row if cell[:1] in set("=+@")]
