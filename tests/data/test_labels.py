import numpy as np
import pandas as pd
import polars as pl
import pytest

from oddsmith import InputError, metrics
from oddsmith.data.labels import MAX_CLASSES, encode


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize(
    ("y", "positive"),
    [
        ([0, 1, 1], None),
        ([0.0, 1.0, 1.0], None),
        ([-1, 1, 1], None),
        ([False, True, True], None),
        ([2, 1, 1], 1),
        ([2, 1, 1], "1"),
        (["ok", "fraud", "fraud"], "fraud"),
    ],
)
def test_every_spelling_of_two_classes_gives_the_same_codes(container, y, positive):
    labels = encode(container(y), positive=positive)
    assert labels.codes.tolist() == [0, 1, 1]
    assert labels.classes == (y[0], y[1])


def test_a_positive_among_many_is_set_against_the_rest():
    labels = encode(["a", "b", "c", "b"], positive="b")
    assert (labels.codes.tolist(), labels.classes, labels.rest) == ([0, 1, 0, 1], ("not b", "b"), ("a", "c"))


@pytest.mark.parametrize("y", [["fraud", "ok"], [1, 2], ["yes", "no"], ["ok", "ok"]])
def test_the_positive_class_is_never_guessed(y):
    with pytest.raises(InputError, match="positive"):
        metrics.log_loss(y, [0.8, 0.3])


def test_a_misspelt_positive_is_refused():
    assert metrics.log_loss(["fraud", "ok"], [0.8, 0.3], positive="fraud") == pytest.approx(0.2899092476)
    for y in (["fraud", "ok"], ["fraud", "fraud"]):
        with pytest.raises(InputError, match="y has no label 'Fraud'"):
            metrics.brier(y, [0.8, 0.3], positive="Fraud")


def test_the_stated_order_of_columns_is_obeyed():
    y, prob = ["spam", "ham"], [[0.8, 0.2], [0.3, 0.7]]
    assert metrics.log_loss(y, prob, classes=["spam", "ham"]) == pytest.approx(0.2899092476, abs=1e-9)
    assert metrics.brier(y, prob, classes=["spam", "ham"]) == pytest.approx(0.065, abs=1e-9)
    assert metrics.brier(y, pd.DataFrame(prob, columns=["p_spam", "p_ham"])) == pytest.approx(0.065)
    with pytest.raises(InputError, match="Which column is which class"):
        metrics.brier(y, prob)


def test_one_is_positive_whichever_column_it_has():
    prob = pd.DataFrame({"p_1": [0.2, 0.2], "p_0": [0.8, 0.8]})
    assert metrics.observed_expected([0, 1], prob) == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("y", "prob", "options", "message"),
    [
        ([0, 1, 1], [0.1, 1.2, -1], {}, r"1\.2 in row 2, outside"),
        ([0, 1, 1], [0.1, 0.2, np.nan], {}, "missing in row 3"),
        ([0, 1, 1], [0.1, None, 0.3], {}, "missing in row 2"),
        ([0, 1, 1], [0.1, "high", 0.3], {}, "'high' in row 2"),
        ([0, 1, 1], [0.1, np.inf, 0.3], {}, "infinite in row 2"),
        ([0, 1], [[0.5, 0.5], [0.5, 0.6]], {}, r"sums to 1\.1 in row 2"),
        ([0, 1], [[0.5, 0.5], [1.0]], {}, "differ in length"),
        ([0, 1, 1], [0.1, 0.2], {}, "from row 3"),
        ([0, None, 1], [0.1, 0.2, 0.3], {}, "missing in row 2"),
        (["a", np.nan], [0.1, 0.2], {"positive": "a"}, "missing in row 2"),
        (pd.Series([0, pd.NA], dtype="Int64"), [0.1, 0.2], {}, "missing in row 2"),
        (["a", "b", "z"], [[0.5, 0.5]] * 3, {"classes": ["a", "b"]}, "'z' in row 3"),
        ([0, 7], [[0.2, 0.3, 0.5]] * 2, {}, "7 in row 2"),
        ([1, 2, 3], [[0.2, 0.3, 0.5]] * 3, {}, "Which column"),
        ([0, 1, 2], [0.1, 0.2, 0.3], {}, "3 classes"),
        ([0, 1], [0.1, 0.2], {"weight": [1, -2]}, "negative in row 2"),
        ([0, 1], [0.1, 0.2], {"weight": [0, 0]}, "zero in every row"),
        ([], [], {}, "no rows"),
    ],
)
def test_bad_input_names_the_first_bad_row(y, prob, options, message):
    with pytest.raises(InputError, match=message):
        metrics.brier(y, prob, **options)


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="limit is 10,000 classes"):
        encode(np.arange(MAX_CLASSES + 1))
