import numpy as np
import pandas as pd
import pytest

from oddsmith import InputError
from oddsmith.data.features import UNSEEN
from oddsmith.tables import ReadOptions, read
from oddsmith.tables.columns import infer
from oddsmith.tables.columns.encoder import learn_encoder

ROWS = 60
AMOUNTS = (np.arange(ROWS) * 7 % 50 + 100).tolist()


def learnt(columns, options=None, **described):
    table = read(columns, options)
    encoder = learn_encoder(table, table.names, **described)
    return encoder, encoder.encode(table)


def doubts(encoder, columns):
    found = encoder.doubts(encoder.encode(read(columns)))
    return {message: np.flatnonzero(rows).tolist() for rows, message in found if rows.any()}


def test_each_kind_of_column_is_recognised():
    encoder, features = learnt(
        {
            "amount": [f"${amount}" for amount in AMOUNTS],
            "weight": [f"{amount} kg" for amount in AMOUNTS],
            "owner": ["Yes", "no", "TRUE"] * 20,
            "opened": [f"{day % 28 + 1} Jan 1970" for day in range(ROWS)],
            "drug": ["No"] * 55 + ["Steady"] * 5,
            "zip": ["00501", "10001"] * 30,
            "diagnosis": [str(amount % 11) for amount in AMOUNTS[:-1]] + ["V57"],
            "branch": [1, 2, 3] * 20,
        },
        categorical=["branch"],
    )
    assert encoder.schema.numbers == ["amount", "weight", "owner", "opened"]
    assert encoder.schema.categories == ["opened (weekday)", "drug", "zip", "diagnosis", "branch"]
    assert features.numbers[:2].tolist() == [[100, 100, 1, 0], [107, 107, 0, 1]]
    assert encoder.schema.levels[0][features.codes[0, 0]] == "Thursday"


def test_a_frame_s_categories_stay_categories():
    assert learnt(pd.DataFrame({"branch": pd.Categorical([1, 2, 3] * 20)}))[0].schema.categories == ["branch"]


def test_any_type_of_column_is_used_or_dropped():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("1970-01", periods=3, freq="M"),
            "wait": pd.to_timedelta([12, 24, 36], "h"),
            "band": pd.cut([1, 5, 9], 3),
            "tags": [["a"], ["b"], []],
        }
    )
    encoder, features = learnt(pd.concat([frame, frame]))
    assert features.numbers[:3].T.tolist() == [[0, 31, 59], [0.5, 1, 1.5]]
    assert (encoder.inputs, list(encoder.dropped)) == (["month", "wait", "band"], ["tags"])


def test_ids_and_constants_are_dropped_with_the_reason():
    columns = {
        "amount": np.arange(ROWS)[::-1] * 37 + 11,
        "n": np.arange(ROWS)[::-1],
        "customerId": np.arange(ROWS) * 37,
        "email": [f"{i}@example.org" for i in range(ROWS)],
        "note": [f"this is note number {i}" for i in range(ROWS)],
        "country": ["NZ", "nz "] * 30,
        "blank": [None] * ROWS,
    }
    assert {name: reason.text for name, reason in learnt(columns)[0].dropped.items()} == {
        **dict.fromkeys(["n", "customerId", "email"], "an id"),
        "note": "free text, which --text would use",
        "country": "constant",
        "blank": "empty",
    }
    assert learnt(columns, keep=["n"], text=["note"])[0].inputs == ["amount", "n", "note"]


def test_a_stray_word_among_numbers_is_an_error_and_not_a_category():
    columns = {"amount": [*map(str, AMOUNTS[:-2]), "-999", "refused"]}
    with pytest.raises(InputError, match=r"Row 60 of column 'amount'.*'refused'.*--missing"):
        learnt(columns)
    features = learnt(columns, ReadOptions(missing=["Refused", "-999"]))[1]
    assert np.flatnonzero(np.isnan(features.numbers)).tolist() == [58, 59]


def test_new_rows_are_encoded_as_the_training_rows_were():
    encoder, _ = learnt(
        {"kind": ["b", "a", None, "2"], "note": ["red red fox", "Red hen", "hen", ""]},
        text=["note"],
        keep=["kind"],
    )
    features = encoder.encode(read({"NOTE": ["RED, red owl", None, "hen"], "kind": [" A", "z", 2.0]}))
    assert encoder.schema.levels == [["", "2", "a", "b"]]
    assert features.codes[:, 0].tolist() == [2, UNSEEN, 1]
    assert features.sparse.toarray().tolist() == [[0, 2], [0, 0], [1, 0]]


def test_rows_unlike_the_training_rows_are_doubted():
    encoder, _ = learnt({"amount": AMOUNTS, "kind": ["a", "b"] * 30, "gaps": [None, *AMOUNTS[1:]]})
    usual = {"amount": AMOUNTS, "kind": ["a"] * ROWS, "gaps": AMOUNTS}
    assert doubts(encoder, usual) == {}
    assert doubts(
        encoder, {"amount": [1e9, None, 120], "kind": ["a", "a", "c"], "gaps": [None, 120, 120]}
    ) == {
        "out of range: amount is outside 99 to 150, the rounded training range": [0],
        "empty amount": [1],
        "unseen or empty category in kind": [2],
    }


def test_the_warnings_of_a_row_do_not_depend_on_its_batch():
    amounts = np.append(np.random.default_rng(0).lognormal(7, 1, 500), 0)
    encoder, _ = learnt({"amount": amounts, "gaps": [None, *amounts[1:]]})
    assert doubts(encoder, {"amount": amounts / 1000, "gaps": [None] * len(amounts)}) == {}


def test_too_many_categories_are_refused(monkeypatch):
    monkeypatch.setattr(infer, "MAX_LEVELS", 2)
    with pytest.raises(InputError, match=r"3 categories.*--drop"):
        learnt({"kind": ["a", "b", "c"] * 5})
