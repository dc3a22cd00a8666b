"""Each kind of column is read as `predict` reads it, and a cell that it would refuse gets no answer."""

from datetime import timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

import oddsmith
from oddsmith.tables.cells import spell
from oddsmith.tables.options import ReadOptions
from tests.export.engines import assert_agrees, in_onnx, predicted
from tests.export.tables import awkward_visits, visits, with_rows


def fit(table, **options):
    return oddsmith.fit(table, "y", model="linear", report=False, **options)


@cache
def of_visits():
    model = fit(visits())
    kinds = {type(column).__name__ for column in model.record.encoder.columns}
    assert kinds == {"Date", "TimeOfDay", "Duration", "Truth", "Number"}
    wanted = {"seen (hour)", "seen (weekday)", "seen (month)", "days (special)", "years (special)"}
    assert wanted <= set(model.record.encoder.schema.categories)
    return model


def as_text(table, *names):
    for name in names:
        cells = pa.array(list(map(spell, table[name].to_pylist())))
        table = table.set_column(table.column_names.index(name), name, cells)
    return table


def assert_refused(engine, model, rows):
    """The first row is sound, and the others are not."""
    if engine is in_onnx:
        for place in range(1, len(rows)):
            with pytest.raises(Exception, match="a_row_has_a_cell_that_cannot_be_read"):
                engine(model, rows.take([0, place]))
        return
    prob, decisions = engine(model, rows)
    assert prob[0] == pytest.approx(predicted(model, rows[:1])[0][0])
    assert np.isnan(prob[1:]).all()
    assert decisions[1:] == [None] * (len(rows) - 1)


def test_dates_times_truths_codes_words_and_limits(engine):
    assert_agrees(engine, of_visits(), awkward_visits())


def test_a_table_that_was_loaded_as_text(engine):
    rows = as_text(awkward_visits(), "seen", "born", "opens", "member", "days")
    rows = with_rows(rows, seen=["2023-05-06T07:08", "2023-05-06", "NA"], opens=["7:05"], days=["999.0"])
    assert_agrees(engine, of_visits(), rows)


def test_a_negative_duration(onnx):
    rows = awkward_visits()[:1].drop_columns("waited")
    model = fit(
        visits().drop_columns("waited").append_column("waited", [np.arange(-200, 200).astype("m8[s]") * 60])
    )
    written = onnx(model, rows.append_column("waited", [["-01:30:00"]]))[0]
    assert written == pytest.approx(
        predicted(model, rows.append_column("waited", [[timedelta(hours=-1.5)]]))[0]
    )


def test_a_cell_that_cannot_be_read_gets_no_answer(engine):
    rows = with_rows(
        as_text(awkward_visits()[:1], "seen"),
        seen=["03-04-2023", "2023-13-01", "2023-05-06 07:08 PM", "2023-05-06 07:08:00+09:00"],
        smoker=["perhaps"],
        years=["1,234", "12abc"],
    )
    assert_refused(engine, of_visits(), rows)


def test_a_probability_or_a_cost_that_is_missing_or_impossible_gets_no_answer(engine):
    fix = oddsmith.calibrate(y=[0, 1, 0, 1] * 9, prob=[0.2, 0.2, 0.4, 0.7] * 9, method="platt")
    fix = fix.with_policy(fix.policy.with_costs(fix.classes, "loss"))
    rows = with_rows(pa.table({"prob": [0.3], "loss": [2.0]}), prob=[None, 1.2, -0.1], loss=[None, -1.0])
    assert_refused(engine, fix, rows)


def test_times_with_the_offsets_that_training_had(engine):
    def zoned(table):
        cells = [
            f"{one:%Y-%m-%dT%H:%M:%S}{('-05:00', '-04:00')[one.month // 7]}"
            for one in table["seen"].to_pylist()
        ]
        return pa.table({"seen": cells, "y": table["y"]})

    assert_agrees(engine, fit(zoned(visits())), zoned(visits(30, seed=1)))


def test_many_levels_rare_ones_and_those_that_differ_only_in_case(engine):
    random = np.random.default_rng(0)
    shop, genotype = random.zipf(1.3, 1500) % 150, random.choice(["AA", "Aa", "aa"], 1500)
    y = shop % 3 + (genotype == "Aa") + random.logistic(size=1500) > 1
    table = pa.table({"shop": shop, "genotype": genotype, "y": y})
    model = fit(table, categorical=["shop"])
    assert len(model.record.encoder.categories[0].levels) > 45
    assert model.record.encoder.categories[1].exact
    assert_agrees(engine, model, with_rows(table[:200], shop=[None, 151], genotype=["aA", "NULL", " aa"]))


def test_the_user_s_own_marks_for_an_empty_cell(engine, tmp_path):
    lines = [
        f"{i % 9 if i % 4 else -999},{('a', 'b', 'gone')[i % 3]},{int(i % 4 == 0 or i % 5 == 0)}"
        for i in range(90)
    ]
    (path := tmp_path / "marks.csv").write_text("\n".join(["x,kind,y", *lines]))
    model = fit(path, reading=ReadOptions(missing=("-999", "gone")))
    assert_agrees(engine, model, pa.table({"x": [-999, 3, None], "kind": ["a", "Gone", None]}))


def test_a_point_in_text_is_refused_after_training_on_decimal_commas(engine, tmp_path):
    lines = [f"{i * 70},5;{(i % 41, 'refused')[i % 9 == 0]};{i % 2}" for i in range(200)]
    (path := tmp_path / "commas.csv").write_text("\n".join(["x;years;y", *lines]))
    assert_refused(engine, fit(path), pa.table({"x": [1.234, 1.234], "years": ["3", "1.234"]}))


def test_no_rows(engine):
    assert engine(of_visits(), awkward_visits()[:0])[1] == []
