"""Tables as they really come: new rows are read as the old were, and no column is lost to a typo."""

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError, metrics
from oddsmith.tables import ReadOptions
from oddsmith.tables.columns.kinds import words

ROWS = 300
AMOUNTS = np.random.default_rng(0).integers(1000, 9999, ROWS)
OUTCOMES = (AMOUNTS + 1500 * np.random.default_rng(1).logistic(size=ROWS) > 5500).astype(int)


def fitted(cells, y=OUTCOMES, **options):
    return oddsmith.fit({"x": cells, "y": y}, "y", model="linear", report=False, **options)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return oddsmith.load(folder / "model.json")


def risk(model, cell):
    return model.predict_proba({"x": [cell]})[0, 1]


def test_the_order_of_day_and_month_is_remembered(tmp_path):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(AMOUNTS // 28, unit="D")
    model = reloaded(fitted(list(days.strftime("%d/%m/%Y"))), tmp_path)
    assert risk(model, "03/10/2024") == risk(model, "2024-10-03")


def test_words_for_an_empty_cell_are_remembered(tmp_path):
    cells = np.where(np.arange(ROWS) % 10, AMOUNTS.astype(str), "-999")
    model = reloaded(fitted(cells, reading=ReadOptions(missing="-999,refused")), tmp_path)
    assert risk(model, "-999") == risk(model, "refused") == risk(model, "")


def test_a_decimal_comma_is_remembered_or_asked_about(tmp_path):
    model = reloaded(
        fitted([f"{n:,}".replace(",", ".") for n in AMOUNTS], reading=ReadOptions(decimal=",")), tmp_path
    )
    (tmp_path / "alike.csv").write_text("x;note\n9.500;a\n")
    assert model.predict_proba(tmp_path / "alike.csv")[0, 1] == risk(model, 9500)
    with pytest.raises(InputError, match="--decimal"):
        risk(model, "9.500")


@pytest.mark.parametrize("typo", ["0950", "00"])
def test_one_padded_cell_does_not_turn_amounts_into_codes(typo):
    cells = [typo, *(str(n * 7) for n in AMOUNTS[1:])]
    assert risk(fitted(cells), "60001") == risk(fitted([int(cell) for cell in cells]), 60001)


def test_an_index_of_prices_is_no_id():
    table = {"price_index": AMOUNTS, "other": AMOUNTS % 2, "y": OUTCOMES}
    assert oddsmith.fit(table, "y", model="linear", report=False).dropped == {}


def test_a_full_stop_does_not_make_another_class():
    labels = np.array(["good", "bad", "good.", "Bad."])[OUTCOMES + 2 * (np.arange(ROWS) % 3 == 0)]
    assert risk(fitted(AMOUNTS, labels, positive="bad"), 7000) == pytest.approx(risk(fitted(AMOUNTS), 7000))


def test_a_last_label_that_was_cut_off_is_refused():
    with pytest.raises(InputError, match="cut off"):
        fitted(AMOUNTS, [*np.array(["good", "bad"])[OUTCOMES[:-1]], "ba"], positive="bad")


def test_merged_spellings_are_named():
    model = fitted(np.array(["north", "North", "south"])[AMOUNTS % 3])
    assert "In 'x', spellings such as 'North', 'north' count as one category." in model.notes()


def test_the_training_table_is_refused_as_its_own_test():
    table = {"x": AMOUNTS, "y": OUTCOMES}
    with pytest.raises(InputError, match="same rows"):
        oddsmith.fit(table, "y", test=dict(table))


def test_words_of_other_scripts():
    assert words("यह बुरा है") == ["यह", "बुरा", "है"]
    assert words("免费领取 iPhone") == ["iphone", "免费", "费领", "领取"]


def test_one_column_of_predictions_needs_its_class_named():
    with pytest.raises(InputError, match="positive"):
        metrics.brier(["bad", "good"], [0.8, 0.3], classes=["bad", "good"])
    assert metrics.brier([1, 0], [0.8, 0.3], classes=[1, 0]) == pytest.approx(0.065)


def test_a_wild_training_value_does_not_silence_the_warning_for_others():
    model = fitted([999_999_999, *AMOUNTS[1:]])
    assert "out of range" in model.warnings({"x": [500_000]})[0]
    assert risk(model, 500_000) < 0.999


def test_a_first_row_of_numbers_is_not_taken_for_a_header(tmp_path):
    frame = pd.DataFrame(np.column_stack([AMOUNTS, OUTCOMES]))
    frame.to_csv(tmp_path / "counted.csv", index=False)
    frame.to_csv(tmp_path / "bare.csv", index=False, header=False)
    assert oddsmith.fit(tmp_path / "counted.csv", "1", report=False).record.rows == ROWS
    with pytest.raises(InputError, match="--no-header"):
        oddsmith.fit(tmp_path / "bare.csv", str(OUTCOMES[0]))
