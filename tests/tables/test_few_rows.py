"""A few rows are read without Arrow, and must get the features that they would have among many."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from oddsmith.errors import InputError
from oddsmith.tables import read
from oddsmith.tables.columns.encoder import learn_encoder

ROWS = 120
CODES = ["branch", "account"]


def cycled(*cells):
    return [cells[row % len(cells)] for row in range(ROWS)]


FRAME = pd.DataFrame(
    {
        "amount": cycled(0.1, np.nan, 2.5, -7.25, 1e20),
        "narrow": np.array(cycled(0.1, 0.7, 3.3), np.float32),
        "days": cycled(1, 2, 3, 4, 5, 999),
        "branch": cycled(7, 8, 2**40),
        "account": cycled(2**60 + 1, 2**60 + 2),
        "owns": cycled(True, False, False),
        "region": cycled("North", None, " south", "N/A", "", "South"),
        "written": cycled("$1,200.50", "3", None, "7%"),
        "exact": cycled(Decimal("1.10"), Decimal("2.25"), None),
        "opened": pd.date_range("2024-01-01", periods=ROWS, freq="3D"),
    }
)
FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype(
        {name: "category" for name in frame if name in (*CODES, "region")}
    ),
    "nullable": lambda frame: frame.convert_dtypes(),
    "backed by Arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "records": lambda frame: frame.to_dict("records"),
    "lists": lambda frame: frame.to_dict("list"),
    "array": lambda frame: frame.to_numpy(object),
}


@pytest.mark.parametrize("names", [list(FRAME), list(FRAME)[:5], list(FRAME)[:8], ["region"], ["opened"]])
@pytest.mark.parametrize("form", FORMS)
def test_a_row_has_the_same_features_in_any_batch(form, names):
    frame = FRAME[names]
    encoder = learn_encoder(read(frame), names, keep=names, categorical=CODES)
    assert set(encoder.inputs) == set(names)
    whole = encoder.encode(read(FORMS[form](frame)))
    for rows in [*(slice(row, row + 1) for row in range(6)), slice(0, 7)]:
        few = encoder.encode(read(FORMS[form](frame[rows])))
        assert_array_equal(few.numbers, whole.numbers[rows])
        assert_array_equal(few.codes, whole.codes[rows])


@pytest.mark.parametrize(
    ("cell", "complaint"), [(np.inf, "is infinite"), ("ten", "not a number"), (10**400, "")]
)
def test_a_bad_cell_is_refused_in_one_row_too(cell, complaint):
    encoder = learn_encoder(read(FRAME), ["amount", "region"])
    with pytest.raises(InputError, match=f"Row 1 of column 'amount'.*{complaint}"):
        encoder.encode(read({"amount": cell, "region": "North"}))


def test_a_few_rows_keep_their_declared_categories():
    frame = FRAME[:2].astype({"region": "category"})
    for table in map(read, (frame, pl.from_pandas(frame))):
        assert [name for name in table.names if name in table.categorical] == ["region"]
